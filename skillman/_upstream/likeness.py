"""Ranking the versions of a skill by how like an edited copy they are.

Texts are compared by phrases, which outlast rewrapping and edits elsewhere in a line. Where the
evidence is even, the older version is taken. Too old a base costs a question in the next merge,
while too new a base makes upstream's changes look like edits, and they never arrive.
"""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from skillman._merge.trees import same_tree
from skillman._skill.header import SKILL_FILE
from skillman._skill.tree import Tree, is_text
from skillman._sources.versions import Version

PHRASE_WORDS = 4
"""One word is in this many phrases, so a smaller lead than that decides nothing."""

RELATED = 0.25
"""The share of the shorter text's phrases that shows one skill to be a copy of another."""


class Candidate(NamedTuple):
    """A version of a skill, with its files."""

    version: Version
    files: Tree


class _Overlap(NamedTuple):
    """The phrases that a version shares with a copy, and those that either of them has."""

    shared: int
    either: int


class _Likeness(NamedTuple):
    """How like a copy a candidate is. `absent` counts its files that the copy does not have."""

    candidate: Candidate
    skill_file: _Overlap
    other_files: _Overlap
    absent: int


def likeliest(candidates: Sequence[Candidate], copy: Tree, date: int | None) -> list[Candidate]:
    """Return the version that a copy most likely came from, and then any that it may be from.

    SKILL.md decides, and the other files break its ties. `date` is when the copy was committed. It
    never overrules the text, since a rewritten history has false dates.
    """
    ours = _phrases_by_file(copy)
    compared = [_compare(candidate, ours) for candidate in candidates]
    close = _most_alike(compared, lambda likeness: likeness.skill_file)
    close = _most_alike(close, lambda likeness: likeness.other_files)

    # A copy that lost much of a version is less like it, though it has words of no other.
    most_shared = max(likeness.skill_file.shared for likeness in compared)
    fullest = [each for each in compared if most_shared - each.skill_file.shared < PHRASE_WORDS]
    doubts = [] if any(each in fullest for each in close) else fullest

    if date is not None:
        existing = [each for each in compared if each.candidate.version.date <= date]
        released = [each for each in existing if each.candidate.version.is_released]
        newest = min(released, key=lambda each: each.candidate.version.ages[0], default=None)
        if newest and newest in doubts:
            close, doubts = [newest], close
        close = [each for each in close if each.candidate.version.date <= date] or close
    close = [each for each in close if each.candidate.version.is_released] or close

    def rank(likeness: _Likeness) -> tuple[int, ...]:
        version = likeness.candidate.version
        unshared = [
            each.either - each.shared for each in (likeness.skill_file, likeness.other_files)
        ]
        if date is not None and version.date <= date:
            # People copy what is newest on the day.
            return *unshared, likeness.absent, version.ages[0]
        return *unshared, likeness.absent, -version.ages[0]

    best, *others = (likeness.candidate for likeness in (*sorted(close, key=rank), *doubts))
    return [best, *(other for other in others if not same_tree(other.files, best.files))]


def is_related(base: Tree, copy: Tree) -> bool:
    """Return whether a copy shares enough with a version, in SKILL.md or in all, to be of it."""
    theirs, ours = _phrases_by_file(base), _phrases_by_file(copy)
    # Unrelated skills have the same licence.
    texts = [path for path in {*theirs, *ours} if not path.upper().startswith("LICEN")]
    for paths in ([SKILL_FILE], texts):
        first = {phrase for path in paths for phrase in theirs.get(path, ())}
        second = {phrase for path in paths for phrase in ours.get(path, ())}
        # Any two skills of one name open with the same words.
        if len(first & second) - PHRASE_WORDS >= RELATED * min(len(first), len(second)):
            return True
    return False


def has_taken_from(version: Tree, *, base: Tree, before: Tree, after: Tree) -> bool:
    """Return whether a change to a copy of `base` brought in what sets another version apart.

    It must bring most of that. A line that was picked from a later version is only an edit.
    """
    apart = _all_phrases(version) - _all_phrases(base) - _all_phrases(before)
    taken = apart & _all_phrases(after)
    return len(taken) >= PHRASE_WORDS and 2 * len(taken) > len(apart)


def _compare(candidate: Candidate, ours: dict[str, frozenset[int]]) -> _Likeness:
    """Compare a candidate with a copy's phrases. A dropped file is one edit, whatever its size."""
    theirs = _phrases_by_file(candidate.files)

    def overlap(paths: Collection[str]) -> _Overlap:
        pairs = [(ours.get(path, frozenset()), theirs.get(path, frozenset())) for path in paths]
        shared = sum(len(first & second) for first, second in pairs)
        return _Overlap(shared, sum(len(first) + len(second) for first, second in pairs) - shared)

    absent = len(theirs.keys() - ours.keys())
    return _Likeness(candidate, overlap([SKILL_FILE]), overlap(ours.keys() - {SKILL_FILE}), absent)


def _most_alike(
    compared: list[_Likeness], part: Callable[[_Likeness], _Overlap]
) -> list[_Likeness]:
    """Return those whose share of common phrases is the highest, or within one word of that."""
    best = max(overlap.shared / max(overlap.either, 1) for overlap in map(part, compared))
    return [
        each for each in compared if best * part(each).either - part(each).shared < PHRASE_WORDS
    ]


def _all_phrases(tree: Tree) -> set[int]:
    return {phrase for file in tree.values() for phrase in _phrases(file.data)}


def _phrases_by_file(tree: Tree) -> dict[str, frozenset[int]]:
    """Return each file's phrases by its path. SKILL.md goes by that name in any letter case."""
    return {
        SKILL_FILE if path.lower() == SKILL_FILE.lower() else path: _phrases(file.data)
        for path, file in tree.items()
    }


# Most files are the same from one version to the next.
@lru_cache(256)
def _phrases(data: bytes) -> frozenset[int]:
    """Return the hash of each run of words in a file. A binary file counts as one word."""
    # With the padding, a word at the start or the end is in as many phrases as any other.
    padding = [b""] * (PHRASE_WORDS - 1)
    words = [*padding, *(data.split() if is_text(data) else [data]), *padding]
    starts = range(len(words) - len(padding))
    return frozenset(hash(tuple(words[start : start + PHRASE_WORDS])) for start in starts)
