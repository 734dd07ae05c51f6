"""Each row of the table for a fork, the input on which it would do harm, and what always holds."""

import pytest
from hypothesis import example, given, settings

from skillman._merge.conflicts import marked_conflicts, resolve_markers
from skillman._merge.following.fork import merge_into_fork
from skillman._merge.trees import Strategy
from skillman._merge.values import prefer
from skillman._skill.tree import File
from tests.rules.merge.test_markdown import ORDERS_THAT_NOBODY_GAVE
from tests.rules.merge.test_properties import skills, versions_from, words

PASSAGE = "Deploy the image to the staging cluster after the nightly build."
MINE = "Deploy the image to the canary cluster after the nightly build."
BASE = f"# T\n\n## Ship\n\n{PASSAGE}\n\nTell the channel.\n\n## End\n\nClose the ticket.\n"
REWRITTEN = BASE.replace(f"{PASSAGE}\n\nTell the channel.", "Let the pipeline roll it out.")
WITHOUT = BASE.replace(f"{PASSAGE}\n\n", "")


def tree(files):
    files = files if isinstance(files, dict) else {"SKILL.md": files}
    return {path: File(it if isinstance(it, bytes) else it.encode()) for path, it in files.items()}


def follow(*versions, **strategy):
    return merge_into_fork(*map(tree, versions), Strategy(**strategy))


def text(result, path="SKILL.md"):
    return result.merge.tree[path].data.decode()


def head(*lines):
    return "---\n" + "".join(f"{line}\n" for line in lines) + "---\n"


def after_passage(added):
    return BASE.replace(PASSAGE, f"{PASSAGE}\n\n{added}")


GIVES_WAY = {
    "list markers": ("reformatted", "- Run it.\n", "* Run it.\n", "+ Skip that.\n"),
    "emphasis": ("reformatted", "Run *all* of it.\n", "Run _all_ of it.\n", "Skip that.\n"),
    "a table's padding": (
        "reformatted",
        "| a | b |\n|-|-|\n| x | 1 |\n",
        "| a   | b   |\n| --- | --- |\n| x   | 1   |\n",
        "See the manual.\n",
    ),
    "blank lines": ("reformatted", "Go.\n\nRun.\n", "Go.\n\n\nRun.\n", "Wait here.\n"),
    "a restyled value": ("reformatted", head("t: [a]"), head("t:", "- a"), head("t: b")),
    "a version": ("version", *(head(f"version: {it}") for it in ("1.0", "1.1", "2.0"))),
    "a date in the metadata": (
        "version",
        *(head("metadata:", "  tool:", "    a: b", f"  updated: 2026-01-0{it}") for it in "123"),
    ),
}


@pytest.mark.parametrize("name", GIVES_WAY)
def test_the_fork_gives_way_and_that_is_named(name):
    rule, base, fork, upstream = GIVES_WAY[name]
    result = follow(base, fork, upstream)
    assert (text(result), set(result.concessions)) == (upstream, {("SKILL.md", rule)})


def test_a_block_that_stands_alone_stays_in_its_rewritten_section():
    result = follow(BASE, after_passage("Invoices go to Finance."), REWRITTEN)

    assert text(result) == REWRITTEN.replace("out.", "out.\n\nInvoices go to Finance.")
    assert (result.moves, result.concessions) == ([("SKILL.md", "Ship")], [])


@pytest.mark.parametrize(
    ("old", "new"), [("# T\n", "# U\n"), ("# T\n\n", ""), ("2: Ship", "3: Ship")]
)
def test_the_line_merge_keeps_an_edit_under_another_title_or_step_number(old, new):
    base = BASE.replace("Ship", "Step 2: Ship")
    fork = base.replace("the channel", "the team")
    assert text(follow(base, fork, base.replace(old, new))) == fork.replace(old, new)


def test_upstreams_new_section_is_no_part_of_the_question_about_a_deleted_one():
    section = f"## Ship\n\n{PASSAGE}\n\nTell the channel.\n\n"
    fork, new = BASE.replace(section, ""), "## Audit\n\nKeep receipts.\n\n"
    upstream = BASE.replace(section, section.replace("staging", "test") + new)

    assert follow(BASE, fork, upstream).merge.conflicts
    assert text(follow(BASE, fork, upstream, side="ours")) == fork.replace("## End", f"{new}## End")


ASKED = {
    "the above": (BASE, after_passage("Time all of the above."), REWRITTEN),
    "a step's number": (BASE, after_passage("Repeat step 2 on Fridays."), REWRITTEN),
    "a pronoun": (BASE, after_passage("It needs a token."), REWRITTEN),
    "an entry under a lead-in that is gone": (
        "# T\n\nNever:\n\n- Push.\n\nEnd.\n",
        "# T\n\nNever:\n\n- Push.\n- Sign.\n\nEnd.\n",
        "# T\n\nAlways:\n\n- Lint.\n\nEnd.\n",
    ),
    "a row of a table that is gone": (
        "# T\n\n| a | b |\n|---|---|\n| x | 1 |\n",
        "# T\n\n| a | b |\n|---|---|\n| x | 1 |\n| y | 2 |\n",
        "# T\n\nSee the manual.\n",
    ),
    "an edit to what is gone": (BASE, BASE.replace(PASSAGE, MINE), WITHOUT),
    "an edit to what moved under a condition": (
        BASE,
        BASE.replace(PASSAGE, MINE),
        f"{WITHOUT}\n## Without approval\n\n{PASSAGE}\n",
    ),
    "a dropped negation": ("Do not push.\n", "Do push.\n", "Do not push or tag.\n"),
    "indented code": ("```\nif a:\n  b\n```\n", "```\nif a:\nb\n```\n", "```\nif a:\n  c\n```\n"),
    "a version among hooks": tuple(head("hooks:", f"  version: {it}") for it in "123"),
    "a comment's words": (head("t: [a] # x"), head("t: [a] # y"), head("t: b # z")),
    "a value's type": (head('t: "true"'), head("t: true"), head("t: [b]")),
    "a version of another thing": tuple(head("tool:", f"  version: {it}") for it in "123"),
    "a version with a remark": (head("version: 1"), head("version: 1 pinned"), head("version: 2")),
    "less of what upstream deleted": (BASE, BASE.replace(" nightly", ""), WITHOUT),
    "an edit to what moved to another section": (
        BASE,
        BASE.replace(PASSAGE, MINE),
        f"{WITHOUT}\n{PASSAGE}\n",
    ),
    "other quotation marks": ("Pass '$HOME'.\n", 'Pass "$HOME".\n', "Skip that.\n"),
    "spaces in inline code": ("Cut at `a b`.\n", "Cut at `a  b`.\n", "Skip that.\n"),
    "a star that is no emphasis": ("Remove tmp* now.\n", "Remove tmp_ now.\n", "Skip that.\n"),
    "a comment": (head("t: [a]"), head("t:", "- a # why"), head("t: b")),
    **{
        name: tuple(f"{it}\n" for it in versions[:3])
        for name, versions in ORDERS_THAT_NOBODY_GAVE.items()
    },
}


@pytest.mark.parametrize("name", ASKED)
def test_is_asked(name):
    assert follow(*ASKED[name]).merge.conflicts


@pytest.mark.parametrize("name", ORDERS_THAT_NOBODY_GAVE)
def test_a_condition_changed_by_upstream_is_asked_too(name):
    base, one, other = ASKED[name]
    result = follow(base, other, one)
    assert result.merge.conflicts or text(result) in (one, other)


SHIP = f"## Ship\n\n{PASSAGE}\n\nTell the channel.\n\n"
EXTRACTED = {"SKILL.md": BASE.replace(SHIP, ""), "ship.md": f"# T\n\n{SHIP}"}


def test_an_edit_follows_its_section_to_the_same_headings_in_another_file():
    result = follow(BASE, BASE.replace(PASSAGE, MINE), EXTRACTED)

    assert result.merge.tree == tree(
        {path: it.replace(PASSAGE, MINE) for path, it in EXTRACTED.items()}
    )
    assert result.moves == [("ship.md", "Ship")]


NESTED = f"# T\n\n## Sandbox\n\nPlay.\n\n#{SHIP}## Production\n\nTake care.\n\n## End\n\nRest.\n"
MOVED = NESTED.replace(f"#{SHIP}", "").replace("## End", f"#{SHIP}## End")
TOLD = NESTED.replace("the channel", "nobody")
# One side's change, and what the other did to its surroundings. Git merges several of these.
BETRAYED = {
    "its heading is reworded": (NESTED, TOLD, NESTED.replace("Ship", "Never")),
    "an outer heading is reworded, and the line merge stops": (
        NESTED,
        TOLD,
        NESTED.replace("Sandbox", "Live").replace("channel.\n", "channel.\n- Log it.\n"),
    ),
    "an outer heading is deleted": (NESTED, TOLD, NESTED.replace("## Sandbox\n\n", "")),
    "a heading comes between": (NESTED, TOLD, NESTED.replace("Play.", "Play.\n\n## Live")),
    "its section is moved under another": (NESTED, TOLD, MOVED),
    "a number that is the title changes": tuple(
        text.replace("Ship", f"Python {number}")
        for text, number in (
            (NESTED, 2),
            (TOLD, 2),
            (NESTED.replace("channel.\n", "channel.\n- Log it.\n"), 3),
        )
    ),
    "its section goes to a file with another title": (
        BASE,
        BASE.replace(PASSAGE, MINE),
        EXTRACTED | {"ship.md": f"# Production\n\n{SHIP}"},
    ),
    "what it deleted is moved": (BASE, WITHOUT, f"{WITHOUT}\n{PASSAGE}\n"),
    "what it deleted is moved and reworded": (BASE, WITHOUT, f"{WITHOUT}\n{MINE}\n"),
    "what it deleted is moved to another file": (
        BASE,
        WITHOUT,
        {"SKILL.md": WITHOUT, "ship.md": f"# Ship\n\n{PASSAGE}\n"},
    ),
}


@pytest.mark.parametrize("line_only", [False, True])
@pytest.mark.parametrize("name", BETRAYED)
def test_a_change_is_asked_about_when(name, line_only):
    base, one, other = BETRAYED[name]
    for fork, upstream in (one, other), (other, one):
        assert follow(base, fork, upstream, line_only=line_only).merge.conflicts
        for side in "ours", "theirs":
            assert not follow(base, fork, upstream, side=side).merge.conflicts


def test_turning_down_a_move_to_a_retitled_section_keeps_the_text():
    base, fork = (it.replace("Take care.", "A.\n\nB.\n\nC.\n\nD.") for it in (NESTED, MOVED))
    upstream = base.replace("Production", "Never")

    assert follow(base, fork, upstream).merge.conflicts
    assert text(follow(base, fork, upstream, side="theirs")) == upstream


@pytest.mark.parametrize("frame", ["{}\n", "```\n{}\n```\n"])
def test_a_question_is_about_the_forks_edit_alone(frame):
    lines = [f"- Check the {it} of the release." for it in ("name", "size", "date", "notes")]
    base = frame.format("\n".join(lines))

    result = follow(base, base.replace("size", "hash"), base.replace("Check", "Log"))

    ((_, question),) = marked_conflicts(result.merge.tree["SKILL.md"].data)
    assert question.ours == "- Check the hash of the release.\n"
    assert question.theirs == "- Log the size of the release.\n"


@pytest.mark.parametrize(
    "edits",
    [
        [("- Push.\n", "- Push.\n- Sign.\n"), ("- Tag.\n", "- Tag.\n- Drop.\n")],
        [("Never:", "Never ever:")],
    ],
)
def test_a_lead_in_that_upstream_deleted_is_one_question_with_its_list(edits):
    fork = base = "# T\n\nStart.\n\nNever:\n\n- Push.\n- Lint.\n- Tag.\n\nEnd.\n"
    for old, new in edits:
        fork = fork.replace(old, new)

    result = follow(base, fork, "# T\n\nStart.\n\nEnd.\n")

    ((_, question),) = marked_conflicts(result.merge.tree["SKILL.md"].data)
    assert question.ours.strip().startswith("Never") and "- Tag." in question.ours


def test_a_step_is_kept_with_the_others_that_upstream_deleted():
    base = f"# T\n\nStart.\n\n## Ship\n\n1. Lint.\n2. {PASSAGE}\n3. Tag.\n\n## End\n\nRest.\n"
    fork = base.replace(PASSAGE, MINE)

    assert text(follow(base, fork, "# T\n\nStart.\n\n## End\n\nRest.\n", side="ours")) == fork


def test_a_kept_subsection_brings_back_the_heading_that_upstream_deleted():
    fork = NESTED.replace("## End", "### Flags\n\nSkip tests.\n\n## End")
    upstream = NESTED.replace("## Production\n\nTake care.\n\n", "")

    assert text(follow(NESTED, fork, upstream, side="ours")) == fork.replace("Take care.\n\n", "")


def test_a_kept_passage_goes_to_its_section_where_upstream_moved_that():
    rest = "## End\n\nClose the ticket.\n\nThen rest.\n"
    base = f"## Ship\n\n{PASSAGE}\n\n# Later\n\n{rest}"
    upstream = f"{rest}\n## Ship\n\nAsk Ops.\n"

    merged = text(follow(base, base.replace(PASSAGE, MINE), upstream, side="ours"))

    assert merged == upstream.replace("Ask Ops.", f"{MINE}\n\nAsk Ops.")


@settings(max_examples=200)
@given(skills)
@example(versions_from(58531)).via("an edit that was moved into a question")
def test_each_sides_additions_are_kept_by_answering_for_that_side(versions):
    base, ours, theirs = map(words, versions)
    result = follow(*versions)
    marked = result.merge.tree["SKILL.md"].data
    kept, given_up = (words(resolve_markers(marked, prefer(it))) for it in ("ours", "theirs"))

    assert (ours - base).keys() <= kept.keys() <= (base | ours | theirs).keys()
    assert (theirs - base).keys() <= given_up.keys()
    if not result.merge.conflicts:
        assert all(kept[word] == 1 for word in ours - base)


def test_a_line_that_the_fork_reworded_is_no_move_of_a_similar_one_that_upstream_deleted():
    line = "- Be ready to go back and clarify if something is unclear"
    twin = "\n## Rules\n\n- Always go back and clarify if something is unclear\n"
    start = f"# T\n\n## Ask\n\n{line}\n\n## End\n\nClose the ticket.\n"

    result = follow(start + twin, start.replace(line, f"{line}, too"), start)

    assert text(result) == start.replace(line, f"{line}, too")


@pytest.mark.parametrize("added", ["Skip the tests.", "### Fast path\n\nSkip the tests."])
def test_text_does_not_follow_its_section_to_a_reworded_heading(added):
    fork = BASE.replace("Tell the channel.", f"Tell the channel.\n\n{added}")

    assert follow(BASE, fork, BASE.replace("## Ship", "## Production")).merge.conflicts


def test_an_edit_stays_in_its_subsection_when_an_outer_heading_is_reworded():
    base = BASE.replace("Tell the", "### News\n\nTell the")
    fork = base.replace("the channel", "the team")

    result = follow(base, fork, base.replace("## Ship", "## Release"))

    assert text(result) == fork.replace("## Ship", "## Release")
