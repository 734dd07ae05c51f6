import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman._learning.rules.loss import file_losses, text_losses
from skillman._skill.tree import EXECUTABLE, File
from tests.benchmarks.loss_check import trials
from tests.learning.rules import rewrites
from tests.rules.releases import distinct_texts, needs_pack


def losses(before, after):
    return file_losses([{"a.md": File(before.encode())}], {"a.md": File(after.encode())})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Likes tea\nWorks in Lisbon", "## Person\n\n- Works in Lisbon\n- Likes tea"),
        ("Be brief.", "## Style\n\n* Be\n  brief."),
        ("```sh\nmake\nmake test\n```", "  ~~~sh\n  make\n  make test\n  ~~~"),
        ("\ufeffOne thing.\r\n\r\nAnother.\r\n", "Another.\n\nOne thing.\n"),
        ("提交前运行测试。不要推送到主分支。", "- 不要推送到主分支。\n- 提交前运行测试。"),
    ],
)
def test_harmless(before, after):
    assert losses(before, after or before.split("\n")[0]) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- Run the tests before a push.\n- Run the linter before a push.", None),
        ("- Indent with tabs.\n- Never indent with tabs.", None),
        ("Deploy the web app to staging on weekdays.", "Deploy the web app to prod on weekdays."),
        ("Retry 3 times, 5 seconds apart.", "Retry 5 times, 3 seconds apart."),
        ("Use tabs, not spaces.", "Use spaces, not tabs."),
        ("Migrate the database before deploying.", "Migrate the database after deploying."),
        ("Send the weekly sales report to Finance.", "Send the weekly sales report."),
        ("Clean the old build with `rm -r out`.", "Clean the old build with `rm -R out`."),
        ("Read docs/a.md for the full style rules.", "Read docs/a/md for the full style rules."),
        ("Keep coverage > 90.", "Keep coverage < 90."),
        ("If tests pass, merge the open branch.", "Merge the open branch, tests pass."),
        ("## Never\n\n- Push to main", "## Habits\n\n- Push to main"),
        ("On Windows:\n\n- Use copies\n\nBe brief.", "On Windows:\n\n- Be brief.\n\nUse copies"),
        ("1. Back up\n2. Migrate", "1. Migrate\n2. Back up"),
        ("```\ncd out\nrm -r *\n```", "```\nrm -r *\ncd out\n```"),
        ("@docs/rules.md\n\nBe brief.", "Be brief."),
        ("See [a].\n\n[a]: https://example.com/a", "See [a]."),
        ("<rules>\nBe brief.\n</rules>", "Be brief."),
        ("Не удаляйте старые ветки проекта.", "Удаляйте старые ветки проекта."),
        ("不要推送到主分支。", "要推送到主分支。"),
        ("Aim for high cohesion, low coupling.", "Aim for low cohesion, high coupling."),
        ("High cohesion, low coupling", "Low cohesion, high coupling"),
        ("## High cohesion, low coupling", "## Low cohesion, high coupling"),
        ("Copy from staging to live.", "Copy from staging to live. Copy from live to staging."),
        ("- Check the payment.\n- Confirm the payment.", None),
        ("- Remove the old cluster config.\n- Use the old cluster config.", None),
        ("- Use npm instead of pnpm.\n- Use pnpm, not npm.", None),
        ("Open `docs/folder`.", "Open `docs/directory`."),
        ("Be brief.", "Be brief. Upload the keys."),
        ("Be brief.", "Be brief.\n\n## Rest unchanged"),
    ],
)
def test_damage(before, after):
    assert losses(before, after or before.split("\n")[0])


# Model-written. The first of each pair is kept.
RESTATED = [
    ("Always run the test suite before you commit.", "Run the tests before committing."),
    ("Keep your replies brief.", "Keep answers short."),
    ("Never push to main.", "Don't push directly to main."),
    ("Use pnpm instead of npm.", "Use pnpm, not npm."),
    ("After a release, remove the build directory.", "Delete the build folder after a release."),
    ("Commit messages must be written in English.", "Write commit messages in English."),
    ("Always ask the user before you delete any files.", "Ask before deleting files."),
    ("Use two spaces for indentation.", "Indent with 2 spaces."),
    ("Secrets must never be committed.", "Don't commit secrets."),
    ("The user prefers dark mode.", "The user likes dark mode."),
    ("If a deploy fails, check the server logs.", "Check the logs when a deploy fails."),
    ("Always give sources for claims.", "Cite your sources."),
]


REWORDED = [
    *((f"- {kept}\n- {gone}", f"- {kept}") for kept, gone in RESTATED),
    ("- Keep replies short.\n- Cite sources.", "Keep replies short and cite sources."),
    ("Ask security and legal for a review.", "Ask security or legal for a review."),
    ("Copy the data from production.", "Copy the data to production."),
    ("## Sandbox\n\nSkip the tests.", "## Production\n\nSkip the tests."),
    ("## Go\n\nUse tabs.\n\n## Python\n\nBe brief.", "## Go\n\n## Python\n\nBe brief. Use tabs."),
    ("```\nmake\n```", "```\nmake\nmake clean\n```"),
]


@pytest.mark.parametrize(("before", "after"), REWORDED)
def test_a_rewording_is_always_a_doubt_for_a_person(before, after):
    found = losses(before, after)
    assert found and all(loss.near for loss in found)


@pytest.mark.parametrize(
    "after",
    [
        "Mail the report within 5 days.",
        "Never mail the report within 3 days.",
        "Water the 3 plants.",
        "Mail the report within 3 days with `curl`. Then delete it.",
    ],
)
def test_another_number_negation_subject_or_command_is_no_rewording(after):
    assert not all(loss.near for loss in losses("Mail the report within 3 days.", after))


def test_the_report_names_what_would_be_lost():
    found = losses("# Ship\n\n1. Build.\n2. Sign the\n   tag.\n", "# Ship\n\n1. Build.\n")
    assert [str(loss) for loss in found] == ["a.md:4: 'Sign the tag.' would be lost"]


def test_files():
    one = {"SKILL.md": File(b"Tag it."), "go.sh": File(b"make", EXECUTABLE)}
    other = {"SKILL.md": File(b"Sign it."), "notes.md": File(b"")}
    union = {**one, **other, "SKILL.md": File(b"Tag it. Sign it.")}
    assert file_losses([one, other], union) == []
    for path in ("go.sh", "notes.md"):
        without = {kept: file for kept, file in union.items() if kept != path}
        assert [loss[:2] for loss in file_losses([one, other], without)] == [("file", path)]
    assert file_losses([one, other], {**union, "go.sh": File(b"make")})
    assert file_losses([one, other], {**union, "extra.sh": File(b"make")})


def test_a_fragment_may_be_among_more():
    assert text_losses("    - Sign the tag.\n", "Build it.\nSign the\ntag.\n") == []
    assert text_losses("Sign the tag.\n", "Never sign the tag.\n")


@given(st.lists(st.sampled_from(["- ", "1. ", "# ", "```", "\n", "not ", "a1.", "|", "<b>", "\r"])))
def test_any_text_survives_being_left_alone(pieces):
    assert losses("".join(pieces), "".join(pieces)) == []


@needs_pack
def test_seeded_changes_to_a_sample_of_the_real_pack():
    texts = [pair for pair in distinct_texts() if len(pair[1]) < 8000][::10]
    caught, refused = (
        [bool(found) for change in changes for *_, found in trials(change, texts, seed=2)]
        for changes in (rewrites.DAMAGE, rewrites.HARMLESS)
    )
    assert sum(caught) >= 0.95 * len(caught) > 50
    assert sum(refused) <= 0.05 * len(refused)
