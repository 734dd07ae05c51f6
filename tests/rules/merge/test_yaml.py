"""Frontmatter merges by key, keeps its text as written, and never repeats a key."""

import pytest

from skillman._merge.files import merge_text
from skillman._merge.values import Resolution, prefer


def skill(frontmatter):
    return f"---\n{frontmatter}\n---\nBody.\n".encode()


def merge(*versions, **options):
    return merge_text("SKILL.md", *map(skill, versions), **options)


MERGED = {
    "neighbouring keys": ("a: 1\nb: 2", "a: '9' # why\nb: 2", "a: 1\nb: 8", "a: '9' # why\nb: 8"),
    "new keys": ("a: 1", "a: 1\n# why\nb: 2", "a: 1\nc: 3", "a: 1\nc: 3\n# why\nb: 2"),
    "one new key at two places": ("a: 1", "k: v\na: 1", "a: 1\nk: v", "k: v\na: 1"),
    "a removed key": ("a: 1\nb: 2", "b: 2", "a: 1\nb: 3", "b: 3"),
    "reordered keys": ("a: 1\nb: 2", "a: 9\nb: 2", "b: 2\na: 1", "b: 2\na: 9"),
    "a value and its comment": ("a: 1", "a: 1 # why", "a: 2", "a: 2 # why"),
    "nested keys": (
        "m:\n  a: 1\n  b: 2",
        "m:\n  a: 9\n  b: 2",
        "m:\n  a: 1\n  b: 8",
        "m:\n  a: 9\n  b: 8",
    ),
    "a map that both add": (
        "a: 1",
        "m:\n  x: 1\na: 1",
        "a: 1\nm:\n  y: 2",
        "m:\n  y: 2\n  x: 1\na: 1",
    ),
    "a block list": ("t:\n- a\n- b", "t:\n- b\n- c", "t:\n- a\n- b\n- d", "t:\n- b\n- c\n- d"),
    "a flow list": ("t: [a]", "t: [a, 'b, c', s]", "t: [a, s, d]", "t: [a, 'b, c', s, d]"),
    "a flow map": (
        'm: {"x": {"a": 1, "b": 2}}',
        'm: {"x": {"a": 9, "b": 2}}',
        'm: {"x": {"a": 1, "b": 8}}',
        'm: {"x": {"a": 9, "b": 8}}',
    ),
    "a description's sentences": (
        'description: "Reads PDFs. Use for forms."',
        'description: "Reads big PDFs. Use for forms."',
        'description: "Reads PDFs. Use for tax forms."',
        'description: "Reads big PDFs. Use for tax forms."',
    ),
    "a folded description": (
        "description: >\n  Reads PDFs. Use for forms.",
        "description: >\n  Reads big PDFs. Use for forms.",
        "description: >\n  Reads PDFs. Use for tax forms.",
        "description: >\n  Reads big PDFs. Use for tax forms.",
    ),
    "quotes and text": (
        "description: Old",
        'description: "Old"',
        "description: New",
        'description: "New"',
    ),
    "a block and text": (
        "description: Reads PDFs and forms.",
        "description: >\n  Reads PDFs and forms.",
        "description: Reads big PDFs and forms.",
        "description: >\n  Reads big PDFs and forms.",
    ),
    "quotes that change how the text is spelled": (
        "title: Old",
        "title: 'Old'",
        "title: Bob's",
        "title: 'Bob''s'",
    ),
    "a style that cannot say the text": ('t: "a"', "t: a", 't: "b: c"', 't: "b: c"'),
    "not quite YAML": (
        "d: Rule: x\na: 1",
        "d: Rule: y\na: 1",
        "d: Rule: x\na: 2",
        "d: Rule: y\na: 2",
    ),
}


@pytest.mark.parametrize("name", MERGED)
def test_merges(name):
    *versions, expected = MERGED[name]
    merged = merge(*versions)
    assert merged.data == skill(expected)
    assert [hunk.rule for hunk in merged.hunks] == ["frontmatter"]
    assert not merge(*versions, line_only=True).clean


CONFLICTS = {
    "one nested value": tuple(f"metadata:\n  timeout: {n}" for n in (30, 60, 10)),
    "one key at two places": ("a: 1\nb: 2", "model: small\na: 1\nb: 2", "a: 1\nb: 2\nmodel: large"),
    "one nested key at two places": ("m:\n  a: 1", "m:\n  k: 1\n  a: 1", "m:\n  a: 1\n  k: 2"),
    "one key, quoted once": ("a: 1", "'k': 1\na: 1", "a: 1\nk: 2"),
    "one key, not quite YAML": ("d: Rule: x", "k: 1\nd: Rule: x", "d: Rule: x\nk: 2"),
    "a removed key, edited": ("a: 1\nb: 2", "a: 1", "a: 1\nb: 3"),
    "one item replaced twice": ("t: [a]", "t: [b]", "t: [c]"),
    "a list reordered and shortened": ("t: [a, b]", "t: [b, a]", "t: [a]"),
    "arguments": ("t: [run]", "t: [run, --port, 80]", "t: [run, --port, 90]"),
    "two items of one name": ("t:\n- a", "t:\n- a\n- id: x\n  v: 1", "t:\n- a\n- id: x\n  v: 2"),
    "a list indented anew": ("t:\n- a", "t:\n  - a\n  - b", "t:\n- a\n- c"),
    "a removed anchor, used": ("a: &x 1\nb: 2", "a: 1\nb: 2", "a: &x 1\nb: 2\nc: *x"),
    "a command": ("run: A. B", "run: X. B", "run: A. Y"),
}


@pytest.mark.parametrize("name", CONFLICTS)
@pytest.mark.parametrize("line_only", [False, True])
def test_stays_a_conflict_that_either_side_can_win(name, line_only):
    base, ours, theirs = CONFLICTS[name]
    assert not merge(base, ours, theirs, line_only=line_only).clean
    assert not merge(base, theirs, ours, line_only=line_only).clean
    for side, text in ("ours", ours), ("theirs", theirs):
        merged = merge(base, ours, theirs, line_only=line_only, resolver=prefer(side))
        assert merged.clean
        assert sorted(merged.data.split()) == sorted(skill(text).split())


def test_preferring_a_side_decides_only_the_key_in_conflict():
    merged = merge("a: 1\nb: 1", "a: 2\nb: 1", "a: 3\nb: 3", resolver=prefer("ours"))
    assert merged.data == skill("a: 2\nb: 3")


def test_an_answer_that_repeats_a_key_is_not_taken():
    def both(conflict):
        return Resolution(conflict.ours + conflict.theirs, "both")

    assert not merge("a: 1", "a: 2", "a: 3", resolver=both).clean


def test_both_sides_add_frontmatter():
    assert merge_text("x.md", b"Body.\n", skill("a: 1"), skill("a: 1\nb: 2")).data == skill(
        "a: 1\nb: 2"
    )


@pytest.mark.parametrize(
    "nest",
    [
        lambda leaf: "".join(" " * n + "k:\n" for n in range(300)) + " " * 300 + f"v: {leaf}",
        lambda leaf: "k: " + "{k: " * 2000 + str(leaf) + "}" * 2000,
    ],
)
def test_deep_nesting_is_a_conflict_and_no_crash(nest):
    assert not merge(*map(nest, range(3))).clean


@pytest.mark.parametrize("line_only", [False, True])
@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ("m:\n  a: 1\n  b: 2\n", "m:\n\tv: 1\n\ta: 1\n\tb: 2\n", "m:\n  a: 1\n  b: 2\n  v: 2\n"),
        ("m:\n  a: 1\n", "m:\n\ta: 1\n\tv: 1\n", "m:\n  a: 1\n  v: 2\n"),
        ("a: 1\nb: 2\nc: 3\n", "\tv: 1\na: 1\nb: 2\nc: 3\n", "a: 1\nb: 2\nc: 3\nv: 2\n"),
    ],
)
def test_tabs_on_one_side_never_leave_a_key_twice(base, ours, theirs, line_only):
    versions = (f"---\n{text}---\n".encode() for text in (base, ours, theirs))
    merged = merge_text("SKILL.md", *versions, line_only=line_only)
    assert not merged.clean or merged.data.count(b"v:") == 1
