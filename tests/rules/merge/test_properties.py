"""What holds of every merge, on generated skills and on arbitrary bytes."""

import re
from collections import Counter
from itertools import count
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from skillman._merge.conflicts import resolve_markers
from skillman._merge.files import merge_text
from skillman._merge.values import prefer

SHAPES = [
    "## {}\n\n",
    "### {}\n\n",
    "{} {}. {} {}.\n\n",
    "{} {}. {}\n{}. {}.\n\n",
    "- {} {}.\n",
    "- {} {}.\n  - {}\n",
    "1. {} {}.\n2. {}.\n\n",
    "| {} | {} |\n|---|---|\n| {} | {} |\n| {} | {} |\n\n",
    "```\n{}\n{}\n```\n\n",
]
WORD = re.compile(r"\b[BOT]\d+\b")


def block(random, fresh):
    shape = random.choice(SHAPES)
    return shape.format(*(next(fresh) for _ in range(shape.count("{}"))))


def edit(random, blocks, letter):
    """A few edits as a person makes them. Each new word is unique, so that it can be traced."""
    fresh = (f"{letter}{n}" for n in count())
    blocks = list(blocks)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(blocks))
        action = random.choice(["reword", "reword", "add", "append", "delete", "move", "unwrap"])
        if action == "reword":
            blocks[at] = re.sub(
                rf"\b{random.choice(WORD.findall(blocks[at]))}\b", next(fresh), blocks[at]
            )
        elif action in ("add", "append"):
            blocks.insert(at if action == "add" else len(blocks), block(random, fresh))
        elif action == "delete":
            del blocks[at]
        elif action == "move":
            blocks.insert(random.randrange(len(blocks)), blocks.pop(at))
        else:
            blocks[at] = re.sub(r"(?<=\d)\n(?=\w+\.)", " ", blocks[at])
    return blocks


def versions_from(seed):
    random = Random(seed)
    fresh = (f"B{n}" for n in count())
    base = [block(random, fresh) for _ in range(random.randint(4, 6))]
    return ["".join(v).encode() for v in (base, edit(random, base, "O"), edit(random, base, "T"))]


def words(data):
    return Counter(WORD.findall(data.decode()))


skills = st.integers(0, 2**32).map(versions_from)
fragments = st.sampled_from(
    [
        *(
            b"---\n",
            b"\n",
            b"\n",
            b"\r\n",
            b"\r",
            b" ",
            b"  ",
            b"\t",
            b"\xef\xbb\xbf",
            b"\xff",
            b"\0",
        ),
        *(b"a", b"B. ", b"k: ", b"description: ", b"[", b"]", b"{", b"}", b"(", b")", b'"', b", "),
        *(b"- ", b"1. ", b"0. ", b"# ", b"> ", b"|", b"|-|\n", b"```\n", b"`", b"<x>\n", b"===\n"),
    ]
)
noise = st.lists(fragments, max_size=12).map(b"".join)
paths = st.sampled_from(["SKILL.md", "SKILL.md", "x.json", "x.yaml", "x.py", "x.toml", "x.sh"])


@given(paths, noise, noise)
def test_one_side_unchanged_gives_the_other(path, base, changed):
    assert merge_text(path, base, changed, base).data == changed
    assert merge_text(path, base, base, changed).data == changed
    assert merge_text(path, base, changed, changed).data == changed


@settings(max_examples=300)
@given(skills)
def test_nothing_added_is_dropped_and_nothing_is_invented(versions):
    base, ours, theirs = map(words, versions)
    merged = merge_text("SKILL.md", *versions)
    result = words(merged.data)
    assert (ours | theirs) - base <= result
    assert result.keys() <= (base | ours | theirs).keys()
    if merged.clean:
        assert all(result[word] == 1 for word in (ours | theirs) - base)
        assert (ours & theirs).keys() <= result.keys()


@settings(max_examples=300)
@given(skills)
def test_swapping_sides_changes_only_the_order_of_joint_additions(versions):
    base, ours, theirs = versions
    one, other = (merge_text("SKILL.md", base, *s) for s in ((ours, theirs), (theirs, ours)))
    assert one.clean == other.clean
    if one.clean:
        assert words(one.data) == words(other.data)
        assert one.data == other.data or "additions" in {hunk.rule for hunk in one.hunks}


@given(skills)
def test_crlf_and_a_bom_on_one_side_change_no_decision(versions):
    def saved(data):
        return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")

    base, ours, theirs = versions
    plain = merge_text("SKILL.md", *versions)
    merged = merge_text("SKILL.md", base, saved(ours), theirs)
    assert (merged.data, merged.hunks) == (saved(plain.data), plain.hunks)


@given(skills, st.sampled_from(["ours", "theirs"]))
def test_markers_read_back_as_they_were_written(versions, side):
    marked = merge_text("SKILL.md", *versions).data
    preferred = merge_text("SKILL.md", *versions, resolver=prefer(side))
    assert resolve_markers(marked, prefer(side)) == preferred.data


@settings(max_examples=300)
@given(paths, st.booleans(), noise, noise, st.tuples(noise, noise, noise))
def test_preferring_a_side_settles_any_bytes(path, fenced, before, after, middles):
    frame = b"---\n%s\n---\n" if fenced else b"%s"
    versions = [frame % (before + middle + after) for middle in middles]
    assert merge_text(path, *versions, resolver=prefer("theirs")).clean
