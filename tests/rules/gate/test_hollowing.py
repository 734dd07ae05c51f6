import textwrap

import pytest

from skillman._skill.hollowing import hollowing_warnings, new_elisions
from skillman._skill.tree import File
from tests.rules.releases import distinct_texts, needs_pack


def steps(word):
    return "".join(f"{word} crate{n} by {word}{n} shelf{n} before noon{n}.\n" for n in range(30))


def codes(before, after, **others):
    fork = {"SKILL.md": after, **others}
    found = hollowing_warnings(
        {"SKILL.md": File(before.encode())},
        {path: File(text.encode()) for path, text in fork.items()},
    )
    return [notice.code for notice in found]


def test_text_of_the_same_size_that_says_something_else():
    assert codes(steps("weigh"), "Be helpful and do good work at all times.\n" * 30) == ["replaced"]


def test_replaced_chinese():
    before = "".join(chr(0x4E00 + n) for n in range(400))
    assert codes(before, before[::-1]) == ["replaced"]
    assert codes(before, "\n".join(textwrap.wrap(before, 30))) == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: textwrap.fill(text, 33),
        lambda text: text + steps("paint") * 5,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "".join(f"- **{line}**\n" for line in reversed(text.splitlines())),
        lambda text: text[:100],
    ],
    ids=["re-wrapped", "added to", "CRLF", "restyled", "left to the gate"],
)
def test_what_is_not_replacing(edit):
    assert codes(steps("weigh"), edit(steps("weigh"))) == []


def test_text_moved_to_another_file():
    assert codes(steps("weigh"), "Read the notes.\n" * 90, notes=steps("weigh")) == []


@pytest.mark.parametrize(
    "line",
    [
        "(rest unchanged)",
        "The rest of the file remains the same.",
        "<!-- remaining sections unchanged -->",
        "// ... existing code ...",
        "[Previous content goes here]",
        "Steps 3-7 as before",
        "Examples omitted for brevity",
        "[...]",
        "Остальное без изменений.",
        "其余内容保持不变",
    ],
)
def test_elisions(line):
    assert [found.line for found in new_elisions("Intro\n", f"Intro\n{line}\n")] == [2]


@pytest.mark.parametrize(
    "line",
    [
        "Leave the lock file unchanged.",
        "The other steps are unchanged by this flag.",
        "Call the REST API, and wait...",
        "See [existing rules](rules.md).",
    ],
)
def test_ordinary_sentences(line):
    assert new_elisions("", line) == []


def test_an_elision_that_the_base_had_is_not_new():
    base = "Never write that the rest is\nunchanged.\n"
    assert codes(base, base.replace("is\n", "is ")) == []
    assert codes(base, base + "(rest unchanged)\n") == ["elision"]


@needs_pack
def test_real_skills_seldom_look_elided():
    texts = distinct_texts()
    assert sum(bool(new_elisions("", text)) for _, text in texts) < len(texts) / 20
