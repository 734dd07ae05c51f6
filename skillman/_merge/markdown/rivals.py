"""Tell two separate additions from two versions of one, which may contradict each other."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skillman._merge.spans import MOST_PAIRS
from skillman._skill.text.cues import Words, substance, topic, word_set
from skillman._skill.text.meaning import governs
from skillman._skill.text.sentences import sentences
from skillman._skill.text.words import likeness, negative

# Shares of words in common. A three-word instruction with one word swapped has two in three.
_RESTATED = 2 / 3
_SAME_TOPIC = 1 / 2
_RELATED = 1 / 4
# Among more pairs of sentences than this, or in longer ones, a few words are shared by chance.
_FEW_PAIRS = 25
_FEW_WORDS = 8
# Sibling bullets often share a verb and a command. Texts that agree for longer set out alike.
_SAME_START = 4

_MARKER = r"[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]+)?"
_FIRST_CELL = re.compile(r" *\|((?:\\.|[^|\\])++)\|")
_HEADING = re.compile(r" *#+ +(.+)")
_ITEM = re.compile(r"[ \t]*[-*+][ \t]")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)
_LABELS = [
    _HEADING,
    re.compile(r"[ #*+-]*+((?:[^\W\d]+ )?\d+)[.:) *]"),
    _FIRST_CELL,
    re.compile(_MARKER + r"(\*\*[^*]+\*\*|`[^`]+`(?= *[-:=–—])|[^:\n]{1,30}(?=:\s))"),
]
_CHOICE = frozenset({"use", "prefer", "default", "only", "always", "instead"})


class _Claim(NamedTuple):
    topic: Words
    negative: bool
    chooses: bool


def are_rivals(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Return whether a new block of one side may be about the same thing as one of the other's.

    The signs are a shared label or block, the same opening words, and many words in common.
    """
    if not ours or not theirs:
        return False
    if are_apart := _are_separate_sections(ours, theirs):
        ours, theirs = _own_part(ours, theirs), _own_part(theirs, ours)
    if _labels(ours) & _labels(theirs):
        return True
    if {*map(str.strip, ours)} & {*map(str.strip, theirs)}:
        return True
    start = substance(ours[0])[:_SAME_START]
    if len(start) == _SAME_START and start == substance(theirs[0])[:_SAME_START]:
        return True
    mine, others = _claims(ours), _claims(theirs)
    pairs = len(mine) * len(others)
    # Too many pairs to compare count as rivals, which is the safe answer.
    if pairs > MOST_PAIRS or likeness(_subject(mine), _subject(others)) >= _SAME_TOPIC:
        return True
    few = pairs <= _FEW_PAIRS
    return any(_clash(one, other, few, are_apart) for one in mine for other in others)


def _are_separate_sections(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Return whether the additions open with unrelated headings that set no condition."""
    first, second = _HEADING.match(ours[0]), _HEADING.match(theirs[0])
    if not first or not second or governs(first[1]) or governs(second[1]):
        return False
    # "Allowed" and "Banned" would turn one bare list into opposite orders.
    is_bare = any(all(map(_ITEM.match, blocks[1:])) for blocks in (ours, theirs))
    shared = {*ours[1:]} & {*theirs[1:]}
    are_sentences = all(block.rstrip().endswith(".") for block in shared)
    has_own = all({*blocks[1:]} - shared for blocks in (ours, theirs))
    is_unrelated = not topic(first[1]) & topic(second[1])
    return is_unrelated and (not is_bare or (are_sentences and has_own))


def _own_part(blocks: Sequence[str], others: Sequence[str]) -> list[str]:
    """Return the blocks without the sentences that `others` has too, keeping the heading.

    What both say word for word cannot be two versions of anything.
    """
    shared = {part.strip() for block in others[1:] for part in sentences(block)}
    own = (
        "".join(sentence for sentence in sentences(block) if sentence.strip() not in shared)
        for block in blocks[1:]
    )
    return [blocks[0], *(block for block in own if block.strip())]


def _labels(blocks: Sequence[str]) -> set[Words]:
    """Return the blocks' labels: a heading, "Step 4", a row's first cell, a leading term."""
    found = (pattern.match(block) for block in blocks for pattern in _LABELS)
    return {word_set(label[1]) for label in found if label} - {frozenset()}


def _claims(blocks: Sequence[str]) -> list[_Claim]:
    """Return each sentence's topic, and whether it forbids or chooses something."""
    return [
        _Claim(about, negative(sentence), bool(word_set(sentence) & _CHOICE))
        for block in blocks
        for sentence in _statements(block)
        if (about := topic(sentence))
    ]


def _statements(block: str) -> list[str]:
    """Return a block's sentences, or for a table row only its first cell.

    The rows of a table are alike by design. They differ in what their first cell names.
    """
    cell = _FIRST_CELL.match(block)
    return [cell[1]] if cell and topic(cell[1]) else sentences(_FENCE.sub("", block))


def _subject(claims: list[_Claim]) -> Words:
    return frozenset(word for claim in claims for word in claim.topic)


def _clash(one: _Claim, other: _Claim, few: bool, are_apart: bool) -> bool:
    """Return whether two sentences share so many words that they may contradict each other.

    Less is enough where only one of the two forbids, or both choose something. `few` says that few
    pairs are being compared, and `are_apart` that the two are in unrelated sections.
    """
    shared = likeness(one.topic, other.topic)
    opposed = one.negative != other.negative or (one.chooses and other.chooses)
    if not few:
        least = _SAME_TOPIC if opposed and not are_apart else _RESTATED
        return shared >= least and len(one.topic & other.topic) > 1
    brief = max(len(one.topic), len(other.topic)) <= _FEW_WORDS
    return shared >= (_RELATED if opposed and brief else _SAME_TOPIC)
