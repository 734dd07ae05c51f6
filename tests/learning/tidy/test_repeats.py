import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman._learning.tidy.repeats import without_repeats
from skillman._skill.text.statements import statements

LONG = "Write every reply in plain English."


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- Be brief.\n- Cite.\n- Be brief.\n", "- Be brief.\n- Cite.\n"),
        ("- Be brief.\n* be  brief\n\nEnd\n", "- Be brief.\n\nEnd\n"),
        (f"{LONG}\n\nCite.\n\n{LONG}\n", f"{LONG}\n\nCite.\n"),
        (f"{LONG}\n\n{LONG}\n\n{LONG}\n\nEnd\n", f"{LONG}\n\nEnd\n"),
        ("## Style\n- A\n## Notes\n- A\n- B\n", "## Style\n- A\n## Notes\n- B\n"),
        ("# Me\n- A\n## Style\n- B\n- A\n", "# Me\n- A\n## Style\n- B\n"),
        ("- A\n  - x\n- A\n  - x\n- A\n  - y\n", "- A\n  - x\n- A\n  - y\n"),
    ],
)
def test_exact_repeats_go(before, after, saved):
    text, removed = without_repeats(saved(before))
    assert text == saved(after)
    assert removed


@pytest.mark.parametrize(
    "text",
    [
        "## Frontend\n- Run the tests\n## Backend\n- Run the tests\n",
        "- Push to main\n\n## Never\n- Push to main\n",
        "On Linux:\n- Use links\n\nOn a Mac:\n- Use links\n",
        "1. Run the tests\n2. Fix it\n3. Run the tests\n",
        "```\n- a\n- a\n```\n\n```\n- a\n- a\n```\n",
        "- Use `rm -r`\n- Use `rm -R`\n",
        "- [ ] Ship\n- [x] Ship\n",
        "- A\n\n<!-- generated -->\n\n- A\n",
        "---\ntags:\n- a\n- a\n---\n",
    ],
)
def test_what_only_looks_repeated_stays(text):
    assert without_repeats(text) == (text, [])


@given(st.lists(st.sampled_from(["- a", "- b", "  - a", "", "## Notes", "## X", LONG, "```"])))
def test_nothing_is_lost(lines):
    before = "\n".join(lines)
    after, _ = without_repeats(before)
    assert set(after.split()) == set(before.split())
    assert {it.text for it in statements(after)} == {it.text for it in statements(before)}
