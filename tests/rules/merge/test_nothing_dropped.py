"""An unattended merge keeps every change of both sides, under the headings where it was written.

Every word of a generated skill is unique, so each can be traced without the merge's own parser.
"""

import re
from itertools import count
from random import Random

from hypothesis import example, given, settings
from hypothesis import strategies as st
from merge3 import Merge3
from patiencediff import PatienceSequenceMatcher

from skillman._merge.following.fork import merge_into_fork
from skillman._merge.trees import Strategy
from skillman._skill.tree import File

WORD = re.compile(r"[BOT]x\d+")
HEADING = re.compile(r"(#+) (.*)")
TITLE = "# Title\n\n"
HEADINGS = ["## {}\n\n", "### {}\n\n", "#### {}\n\n"]
BLOCKS = [
    "{} {} *{}* {}.\n\n",
    "{} {}. {} {}\n{}. {}.\n\n",
    "- {} {} {}.\n- {} {} {}.\n  - {} {} {}\n\n",
    "{}:\n\n- {} {} {}.\n- {} {} {}.\n\n",
    "1. {} {} {}.\n2. {} {} {}.\n\n",
    "| {} {} | {} |\n|---|---|\n| {} {} | {} |\n| {} | {} {} |\n\n",
    "```\n{} {}\n{}\n```\n\n",
]
# Only the first four apply to the top of a file.
ACTIONS = ["reword", "reword", "add", "add section"]
ACTIONS += ["delete", "move", "shorten", "extend", "reformat", "demote"]
FIELDS = (
    "---\ndescription: {}. {}.\ntags: [{}, {}]\nversion: 1.{}\n"
    "metadata:\n  tool:\n    version: 1.{}\n---\n\n"
)


class Author:
    """Writes a skill as lists of blocks by path, or makes a few edits to one."""

    def __init__(self, random, letter):
        self.random = random
        self.words = (f"{letter}x{number}" for number in count())
        self.reworded = {}

    def fill(self, shape):
        return shape.format(*(next(self.words) for _ in range(shape.count("{}"))))

    def block(self):
        return self.fill(self.random.choice(BLOCKS))

    def section(self):
        heading = self.fill(self.random.choice(HEADINGS))
        return [heading, *(self.block() for _ in range(self.random.randint(1, 2)))]

    def skill(self):
        body = [block for _ in range(self.random.randint(2, 4)) for block in self.section()]
        return {"SKILL.md": [self.fill(FIELDS) + TITLE, *body], "more.md": [TITLE, *self.section()]}

    def edited(self, skill):
        """A block is changed once at most, but may be moved as well."""
        skill = {path: list(blocks) for path, blocks in skill.items()}
        touched = set()
        for _ in range(self.random.randint(1, 3)):
            blocks = skill[self.random.choice(["SKILL.md"] * 4 + ["more.md"])]
            start = self.random.randrange(len(blocks))
            stop = start + 1
            if start and self.random.random() < 0.5:
                while stop < len(blocks) and not blocks[stop].startswith("#"):
                    stop += 1
            words = set(WORD.findall("".join(blocks[start:stop])))
            if words and words.isdisjoint(touched) and all(word[0] == "B" for word in words):
                touched |= words
                self.edit(skill, blocks, start, stop, ACTIONS if start else ACTIONS[:4])
        return skill

    def edit(self, skill, blocks, start, stop, actions):
        action = self.random.choice(actions)
        block = blocks[start]
        word = self.random.choice(WORD.findall(block))
        if action == "reword":
            new_word = next(self.words)
            blocks[start] = re.sub(rf"\b{word}\b", new_word, block)
            self.reworded[new_word] = word
        elif action == "shorten":
            blocks[start] = re.sub(rf"(?<=\d) {word}\b", "", block)
        elif action == "extend":
            blocks[start] = re.sub(r"\.\n\n", self.fill(". {} {}.\n\n"), block)
        elif action == "reformat":
            blocks[start] = block.replace("*", "_").replace("- ", "* ").replace(" |", "  |")
        elif action == "demote":
            blocks[start] = block.replace("# ", "## ")
        elif action == "add":
            blocks.insert(stop, self.block())
        elif action == "add section":
            blocks[stop:stop] = self.section()
        else:
            taken = blocks[start:stop]
            del blocks[start:stop]
            if action == "move":
                if self.random.random() < 0.3:
                    self.edit(skill, taken, 0, 1, actions=["reword"])
                path = self.random.choice(["SKILL.md", "SKILL.md", "more.md", "new.md"])
                target = skill.setdefault(path, [TITLE])
                position = self.random.randint(1, len(target))
                target[position:position] = taken


def versions_from(seed):
    """The base, the fork and upstream, and the old word for each that replaced one."""
    random = Random(seed)
    base = Author(random, "B").skill()
    owner, maintainer = Author(random, "O"), Author(random, "T")
    skills = base, owner.edited(base), maintainer.edited(base)
    trees = [{path: File("".join(it).encode()) for path, it in skill.items()} for skill in skills]
    return trees, owner.reworded | maintainer.reworded


def contested(versions):
    """The words that a line merge does not place."""
    words = set()
    for path in versions[0]:
        texts = (tree[path].data.decode().splitlines(keepends=True) for tree in versions)
        for kind, *sides in Merge3(*texts, sequence_matcher=PatienceSequenceMatcher).merge_groups():
            if kind == "conflict":
                words.update(WORD.findall("".join(sides[1] + sides[2])))
    return words


def places(tree):
    """For each word, the headings over each place that has it."""
    found = {}
    for file in tree.values():
        chain = []
        for line in file.data.decode().split("\n"):
            heading = HEADING.match(line)
            if heading:
                chain = [(level, title) for level, title in chain if level < len(heading[1])]
            for word in WORD.findall(line):
                found.setdefault(word, []).append([title for _, title in chain])
            if heading:
                chain.append((len(heading[1]), heading[2]))
    return found


def own_version(tree):
    return set(re.findall(r"(?m)^version: 1\.(\w+)", tree["SKILL.md"].data.decode()))


def lines(tree):
    """Without the numbers of steps, which are counted again."""
    text = "".join(file.data.decode() for file in tree.values())
    return {line.lstrip("0123456789") for line in text.split("\n")}


def check(seed):
    """Check one merge, and tell whether it went through unattended."""
    versions, reworded = versions_from(seed)
    base, fork, upstream = versions
    result = merge_into_fork(base, fork, upstream, Strategy())
    if result.merge.conflicts:
        return False
    merged = places(result.merge.tree)
    old, ours, theirs = map(places, versions)
    rules = {concession.rule for concession in result.concessions}
    excused = own_version(fork) if "version" in rules else set()

    for side in ours, theirs:
        for word in side.keys() - old.keys() - excused:
            assert len(merged.get(word, [])) == 1, f"{word} is lost or doubled"
            (now,), (written,) = merged[word], side[word]
            if now != written and word not in contested(versions):
                # To a line merge, a heading that is reworded in place is the same heading.
                now, written = ([reworded.get(it, it) for it in chain] for chain in (now, written))
            is_upstreams_introduction = side is theirs and written in ([], ["Title"])
            assert now == written or is_upstreams_introduction, f"{word} is misplaced"
        assert not (old.keys() - side.keys()) & merged.keys(), "a deletion is undone"
    assert ours.keys() & theirs.keys() <= merged.keys() <= ours.keys() | theirs.keys()
    if not any(hunk.rule for file in result.merge.files for hunk in file.hunks):
        # With no rule named, not even formatting may give way.
        assert (lines(fork) | lines(upstream)) - lines(base) <= lines(result.merge.tree)
    return True


@settings(max_examples=600)
@given(st.integers(0, 2**32))
@example(3534184794).via("a carried edit whose heading the fork had moved")
@example(1304136779).via("a block merged from both sides, under a heading that one moved")
@example(1447433959).via("a deleted block that the other side swapped with the next")
@example(2216817151).via("a block that both sides moved and reworded")
@example(480049788).via("a deletion beside a moved block")
def test_an_unattended_merge_keeps_every_change_under_its_headings(seed):
    check(seed)


def test_the_generated_merges_are_of_both_kinds():
    assert 20 < sum(map(check, range(100))) < 95
