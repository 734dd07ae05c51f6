"""Line merges, markers, resolvers, ways of saving, and the check that a merge still parses."""

import json
import subprocess
import sys

import pytest

from skillman._merge.conflicts import resolve_markers
from skillman._merge.files import merge_text
from skillman._merge.values import Conflict, Hunk, Resolution, prefer

CLASH = b"a\nb\nc\n", b"a\nours\nc\n", b"a\ntheirs\nc\n"
SENTENCES = b"Build it. Ship it.\n", b"Build it twice. Ship it.\n", b"Build it. Ship it today.\n"


def test_a_conflict_is_marked_with_the_base_shown():
    merged = merge_text("x.md", *CLASH, labels=("fork", "base", "up\nstream"), marker_size=9)
    assert merged.data.decode().splitlines() == [
        "a",
        "<<<<<<<<< fork",
        "ours",
        "||||||||| base",
        "b",
        "=========",
        "theirs",
        ">>>>>>>>> up stream",
        "c",
    ]
    assert merged.hunks == (Hunk(2, "conflict"),)
    assert not merged.clean


@pytest.mark.parametrize("path", ["SKILL.md", "a/B.MD", "x.markdown", "x.mdx", "x.mdc"])
def test_markdown_gets_the_finer_rules(path):
    merged = merge_text(path, *SENTENCES)
    assert merged.data == b"Build it twice. Ship it today.\n"
    assert merged.hunks == (Hunk(1, "sentences"),)
    assert not merge_text(path, *SENTENCES, line_only=True).clean


@pytest.mark.parametrize("path", ["run.sh", "requirements.txt", "md", "notes.md/Makefile"])
def test_other_files_merge_by_line(path):
    assert not merge_text(path, *SENTENCES).clean
    assert not merge_text(path, b"a\nb\n", b"A\nb\n", b"a\nB\n").clean
    assert merge_text(path, b"a\nb\nc\n", b"A\nb\nc\n", b"a\nb\nC\n").data == b"A\nb\nC\n"


def test_a_clean_line_merge_loads_no_parser():
    script = (
        "import sys; from skillman._merge.files import merge_text\n"
        "head = b'---\\nname: %s\\n---\\n'\n"
        "merged = merge_text('a.md', head % b'a' + b'x\\n', head % b'b' + b'x\\n', head % b'a')\n"
        "print(merged.clean, {'yaml', 'markdown_it'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True set()\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (b"a\nb\nc\n", b"A\r\nb\r\nc\r\n", b"a\nb\nC\n", b"A\r\nb\r\nC\r\n"),
        (b"a\r\nb\r\nc\r\n", b"A\r\nb\r\nc\r\n", b"a\nb\nC\n", b"A\nb\nC\n"),
        (b"a\n", b"\xef\xbb\xbfa\n", b"A\n", b"\xef\xbb\xbfA\n"),
        (b"\xef\xbb\xbfa\n", b"a\n", b"\xef\xbb\xbfA\n", b"A\n"),
        (b"a\nb\nc\n", b"A\nb\nc", b"a\nb\nc\nd\n", b"A\nb\nc\nd"),
        (b"a\r\nb", b"a\r\nb\r\n", b"a\r\nB", b"a\r\nB\r\n"),
        (b"a\r\nb\nc\r\nd\n", b"a\r\nb\nc\r\nD\n", b"A\r\nb\nc\r\nd\n", b"A\r\nb\nc\r\nD\n"),
        (b"a\nb\nc\n", b"a\nb\nc\nd\r\n", b"A\nb\nc\n", b"A\nb\nc\nd\r\n"),
        (b"\xe9\nb\nc\n", b"\xe9!\nb\nc\n", b"\xe9\nb\n\xff\n", b"\xe9!\nb\n\xff\n"),
        (b"a\x0cb\rc\n-\nd\n", b"a\x0cb\rC\n-\nd\n", b"a\x0cb\rc\n-\nD\n", b"a\x0cb\rC\n-\nD\n"),
        (b"a\n", b"", b"a\r\n", b""),
    ],
)
@pytest.mark.parametrize("path", ["x.md", "x.sh"])
def test_the_way_of_saving_merges_apart_from_the_text(path, base, ours, theirs, expected):
    for sides in (ours, theirs), (theirs, ours):
        merged = merge_text(path, base, *sides)
        assert (merged.data, merged.hunks) == (expected, ())


def test_a_resolver_is_asked_in_order_about_what_no_rule_settled():
    asked = []

    def resolver(conflict):
        asked.append(conflict)
        return Resolution("# Agreed", "person") if len(asked) == 1 else None

    versions = [
        b"# A%d\r\n\r\n%s\r\n# Z%d\r\n" % (n, text.replace(b"\n", b"\r\n"), n)
        for n, text in enumerate(SENTENCES)
    ]
    merged = merge_text("x.md", *versions, resolver=resolver)
    assert asked == [Conflict("# A0\n", "# A1\n", "# A2\n"), Conflict("# Z0\n", "# Z1\n", "# Z2\n")]
    assert merged.hunks == (Hunk(1, "person"), Hunk(3, "sentences"), Hunk(5, "conflict"))
    assert merged.data.startswith(b"# Agreed\r\n\r\nBuild it twice. Ship it today.\r\n")


@pytest.mark.parametrize("side", ["ours", "theirs"])
@pytest.mark.parametrize("size", [7, 12])
@pytest.mark.parametrize(
    "save", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")]
)
def test_markers_resolve_as_the_merge_would_have(side, size, save):
    versions = [save(b"%d\nkeep\n%d" % (n, n)) for n in range(3)]
    marked = merge_text("x.sh", *versions, marker_size=size).data
    expected = merge_text("x.sh", *versions, resolver=prefer(side)).data
    assert resolve_markers(marked, prefer(side)) == expected == versions[1 + (side == "theirs")]
    assert resolve_markers(marked, lambda _: None) == marked


@pytest.mark.parametrize(
    "text",
    [
        b"<<<<<<< ours\na\n=======\nb\n",
        b"a\n=======\nb\n>>>>>>> theirs\n",
        b"<<<<<<< ours\nTitle\n=======\n=======\nb\n>>>>>>> theirs\n",
        b"",
    ],
)
def test_a_broken_or_ambiguous_block_is_left_alone(text):
    assert resolve_markers(text, prefer("ours")) == text


def test_an_underlined_heading_is_no_divider():
    marked = b"<<<<<<< a\nTitle\n=======\n||||||| b\n=======\nx\n>>>>>>> c\n"
    assert resolve_markers(marked, prefer("ours")) == b"Title\n=======\n"


BROKEN = {
    "x.json": (
        '{\n"a": 1,\n"b": 2\n}\n',
        '{\n"k": 0,\n"a": 1,\n"b": 2\n}\n',
        '{\n"a": 1,\n"k": 9,\n"b": 2\n}\n',
    ),
    "x.toml": ("a = 1\n", "k = 0\na = 1\n", "a = 1\nk = 9\n"),
    "x.YAML": ("a: &x 1\nb: 2\n", "a: 1\nb: 2\n", "a: &x 1\nb: 2\nc: *x\n"),
    "x.yml": ("z: 0\n---\na: 1\n", "z: 0\n---\nk: 0\na: 1\n", "z: 0\n---\na: 1\nk: 9\n"),
    "x.py": ("f(\n a=1,\n)\n", "f(\n k=0,\n a=1,\n)\n", "f(\n a=1,\n k=9,\n)\n"),
}


@pytest.mark.parametrize("path", BROKEN)
@pytest.mark.parametrize("line_only", [False, True])
def test_a_clean_line_merge_that_breaks_the_file_is_a_conflict(path, line_only):
    versions = [text.encode() for text in BROKEN[path]]
    assert merge_text("x.unknown", *versions).clean
    assert not merge_text(path, *versions, line_only=line_only).clean
    for side, expected in ("ours", versions[1]), ("theirs", versions[2]):
        merged = merge_text(path, *versions, line_only=line_only, resolver=prefer(side))
        assert (merged.clean, merged.data) == (True, expected)


def test_an_answer_that_breaks_the_file_is_not_taken():
    versions = [b'{\n"a": %d\n}\n' % n for n in range(3)]
    assert not merge_text("x.json", *versions, resolver=lambda _: Resolution("?", "model")).clean
    merged = merge_text("x.json", *versions, resolver=lambda _: Resolution('"a": 3', "model"))
    assert json.loads(merged.data) == {"a": 3}


@pytest.mark.parametrize("path", BROKEN)
@pytest.mark.parametrize("middle", [b"{% template %}", b"[" * 50_000, b"\0\xff"], ids=len)
def test_what_never_parsed_merges_by_line(path, middle):
    frame = b"# %s\n" + middle.replace(b"%", b"%%") + b"\n# %s\n"
    merged = merge_text(path, frame % (b"a", b"b"), frame % (b"A", b"b"), frame % (b"a", b"B"))
    assert merged.data == frame % (b"A", b"B")
