"""Each row of the table for a fork, the input on which it would do harm, and what always holds."""

from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skillman._rules.merge.conflicts import marked_conflicts, resolve_markers
from skillman._rules.merge.following.fork import merge_into_fork
from skillman._rules.merge.following.overrides import spots, upstreams_text, with_answers
from skillman._rules.merge.trees import Strategy
from skillman._rules.merge.values import prefer
from skillman._rules.tree import File
from tests.rules.merge.test_markdown import ORDERS_THAT_NOBODY_GAVE
from tests.rules.merge.test_properties import WORD, edit, skills, versions_from, words

PASSAGE = "Deploy the image to the staging cluster after the nightly build."
MINE = "Deploy the image to the canary cluster after the nightly build."
BASE = f"# T\n\n## Ship\n\n{PASSAGE}\n\nTell the channel.\n\n## End\n\nClose the ticket.\n"
REWRITTEN = BASE.replace(f"{PASSAGE}\n\nTell the channel.", "Let the pipeline roll it out.")
WITHOUT = BASE.replace(f"{PASSAGE}\n\n", "")


def tree(files):
    files = files if isinstance(files, dict) else {"SKILL.md": files}
    return {path: File(it if isinstance(it, bytes) else it.encode()) for path, it in files.items()}


def follow(*versions, overrides=(), side=None):
    return merge_into_fork(*map(tree, versions), overrides, Strategy(side))


def text(result, path="SKILL.md"):
    return result.merge.tree[path].data.decode()


def head(*lines):
    return "---\n" + "".join(f"{line}\n" for line in lines) + "---\n"


def after_passage(added):
    return BASE.replace(PASSAGE, f"{PASSAGE}\n\n{added}")


SETTLED = {
    "list markers": ("- Run it.\n", "* Run it.\n", "+ Skip that.\n", "+ Skip that.\n"),
    "a version": (*(head(f"version: {it}") for it in ("1.0", "1.1", "2.0")), head("version: 2.0")),
    "a restyled value": (head("t: [a]"), head("t:", "- a"), head("t: b"), head("t: b")),
    "less of what upstream deleted": (BASE, BASE.replace(" nightly", ""), WITHOUT, WITHOUT),
    "a block of its own": (
        BASE,
        after_passage("Invoices go to Finance."),
        REWRITTEN,
        REWRITTEN.replace("out.", "out.\n\nInvoices go to Finance."),
    ),
    "an edit to what moved to another section": (
        BASE,
        BASE.replace(PASSAGE, MINE),
        f"{WITHOUT}\n{PASSAGE}\n",
        f"{WITHOUT}\n{MINE}\n",
    ),
}


@pytest.mark.parametrize("name", SETTLED)
def test_is_settled_with_nothing_declined(name):
    *versions, expected = SETTLED[name]
    result = follow(*versions)
    assert (text(result), result.declined) == (expected, [])


def test_upstreams_new_section_arrives_beside_a_deleted_one():
    section = f"## Ship\n\n{PASSAGE}\n\nTell the channel.\n\n"
    fork, new = BASE.replace(section, ""), "## Audit\n\nKeep receipts.\n\n"

    result = follow(BASE, fork, BASE.replace(section, section.replace("staging", "test") + new))

    assert text(result) == fork.replace("## End", f"{new}## End")
    assert [it.rule for it in result.declined] == ["deleted"]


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


@pytest.mark.parametrize("moved", [PASSAGE, PASSAGE.replace("staging", "test")])
def test_an_edit_follows_its_passage_to_another_file(moved):
    upstream = {"SKILL.md": WITHOUT, "ship.md": f"# Ship\n\n{moved}\n"}

    result = follow(BASE, BASE.replace(PASSAGE, MINE), upstream, side="ours")

    assert (text(result), text(result, "ship.md")) == (WITHOUT, f"# Ship\n\n{MINE}\n")
    assert result.moves == [("ship.md", "Ship")]
    assert [it.path for it in result.asked] == ["ship.md"] * (moved != PASSAGE)


@pytest.mark.parametrize("frame", ["{}\n", "```\n{}\n```\n"])
def test_a_question_is_about_the_forks_edit_alone(frame):
    lines = [f"- Check the {it} of the release." for it in ("name", "size", "date", "notes")]
    base = frame.format("\n".join(lines))

    result = follow(base, base.replace("size", "hash"), base.replace("Check", "Log"))

    ((_, question),) = marked_conflicts(result.merge.tree["SKILL.md"].data)
    assert question.ours == "- Check the hash of the release.\n"
    assert question.theirs == "- Log the size of the release.\n"


@pytest.mark.parametrize(("title", "stands"), [("Release", True), ("Never", False)])
def test_an_override_outlasts_a_new_title_unless_that_turns_it_round(title, stands):
    fork, upstream = BASE.replace(PASSAGE, MINE), BASE.replace("staging", "test")
    kept = follow(BASE, fork, upstream, side="ours").asked
    later = upstream.replace("Ship", title).replace("test", "edge")

    result = follow(upstream, fork, later, overrides=kept)

    assert (len(result.declined), len(result.merge.conflicts)) == (stands, not stands)


def test_an_override_goes_with_its_passage_to_another_file():
    fork, upstream = BASE.replace(PASSAGE, MINE), BASE.replace("staging", "test")
    kept = follow(BASE, fork, upstream, side="ours").asked
    later = {"SKILL.md": WITHOUT, "ship.md": f"# Ship\n\n{PASSAGE.replace('staging', 'edge')}\n"}

    result = follow(upstream, fork, later, overrides=kept)

    assert text(result, "ship.md") == f"# Ship\n\n{MINE}\n"
    assert [it.path for it in result.declined] == ["ship.md"]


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


def test_a_kept_passage_goes_to_its_section_where_upstream_moved_that():
    rest = "## End\n\nClose the ticket.\n\nThen rest.\n"
    base = f"## Ship\n\n{PASSAGE}\n\n# Later\n\n{rest}"
    fork, upstream = base.replace(PASSAGE, MINE), base.replace("staging", "test")
    kept = follow(base, fork, upstream, side="ours").asked
    later = f"{rest}\n## Ship\n\nAsk Ops.\n"

    merged = text(follow(upstream, fork, later, overrides=kept))

    assert merged == later.replace("Ask Ops.", f"{MINE}\n\nAsk Ops.")


@pytest.mark.parametrize(
    ("steps", "is_asked"), [("1. Lint.\n2. Ask Ops.\n3. Tag.\n", False), ("Ask Ops.\n", True)]
)
def test_a_kept_step_stands_only_while_upstream_has_that_step(steps, is_asked):
    frame = "# T\n\nStart.\n\n{}\nEnd.\n"
    base = frame.format(f"1. Lint.\n2. {PASSAGE}\n3. Tag.\n")
    fork, upstream = base.replace(PASSAGE, MINE), base.replace("staging", "test")
    kept = follow(base, fork, upstream, side="ours").asked

    result = follow(upstream, fork, frame.format(steps), overrides=kept)

    assert bool(result.merge.conflicts) == is_asked
    assert is_asked or text(result) == fork


def test_a_file_that_both_added_is_asked_about_once():
    base, fork = {"a.md": "A.\n"}, {"a.md": "A.\n", "b.md": "Use vim.\n"}
    upstream = base | {"b.md": "Use nano.\n"}
    kept = follow(base, fork, upstream, side="ours").asked

    for later in base | {"b.md": "Use emacs.\n"}, base:
        result = follow(upstream, fork, later, overrides=kept)
        assert (result.merge.tree, len(result.declined)) == (tree(fork), 1)


@settings(max_examples=200)
@given(skills)
@example(versions_from(58531)).via("an edit that was moved into a question")
def test_the_forks_additions_stay_and_upstreams_arrive_or_are_reported(versions):
    base, ours, theirs = map(words, versions)
    result = follow(*versions)
    marked = result.merge.tree["SKILL.md"].data
    kept, given_up = (words(resolve_markers(marked, prefer(it))) for it in ("ours", "theirs"))
    declined = words("".join(it.upstream for it in result.declined).encode())

    assert (ours - base).keys() <= kept.keys() <= (base | ours | theirs).keys()
    assert (theirs - base).keys() <= (given_up | declined).keys()
    if not result.merge.conflicts:
        assert all(kept[word] == 1 for word in ours - base)


@settings(max_examples=200)
@given(skills, st.integers(0, 2**32))
@example(versions_from(34988735), 69309).via("the rest of a deleted block of code")
def test_an_override_never_reaches_past_its_passage(versions, seed):
    first = follow(*versions, side="ours")
    fork, base = text(first), versions[2].decode()
    overrides = [it.override for it in spots(first.asked, tree(base), tree(fork))]
    blocks = [f"{it}\n\n" for it in base.split("\n\n") if WORD.search(it)]
    later = "".join(edit(Random(seed), blocks * 3 if len(blocks) < 4 else blocks, "T9"))

    result = follow(base, fork, later, overrides=overrides)

    # Whatever upstream took out of the text around the overrides is gone, or is asked about.
    inside = words("".join(it.upstream for it in overrides).encode())
    removed = words(base.encode()).keys() - words(later.encode()).keys() - inside.keys()
    for declined in (it for it in result.declined if it.rule == "kept"):
        assert removed.isdisjoint(words(declined.fork.encode()))


@given(skills)
@example(versions_from(20448)).via("a deletion within a kept passage")
def test_taking_back_what_was_declined_loses_nothing_else(versions):
    result = follow(*versions, side="ours")
    upstream, fork = tree(versions[2]), result.merge.tree
    found = spots([*result.declined, *result.asked], upstream, fork)

    taken = with_answers(fork, upstream, [(it, upstreams_text(it, upstream)) for it in found])

    replaced = words("".join(it.override.fork for it in found).encode())
    restored = words("".join(it.override.upstream for it in found).encode())
    assert words(taken["SKILL.md"].data) == words(fork["SKILL.md"].data) - replaced + restored
