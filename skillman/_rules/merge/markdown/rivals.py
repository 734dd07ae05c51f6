"""Tell two separate additions from two versions of one, which may contradict each other."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skillman._rules.merge.spans import MOST_PAIRS
from skillman._rules.text.cues import Words, substance, topic, word_set
from skillman._rules.text.sentences import sentences
from skillman._rules.text.words import likeness, negative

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
_LABELS = [
    re.compile(r" *#+ +(.+)"),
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
    """Whether any of one side's new blocks may be about the same thing as one of the other's."""
    if not ours or not theirs:
        return False
    if _labels(ours) & _labels(theirs) or {*map(str.strip, ours)} & {*map(str.strip, theirs)}:
        return True
    start = substance(ours[0])[:_SAME_START]
    if len(start) == _SAME_START and start == substance(theirs[0])[:_SAME_START]:
        return True
    mine, others = _claims(ours), _claims(theirs)
    pairs = len(mine) * len(others)
    if pairs > MOST_PAIRS or likeness(_subject(mine), _subject(others)) >= _SAME_TOPIC:
        return True
    return any(_clash(one, other, pairs <= _FEW_PAIRS) for one in mine for other in others)


def _labels(blocks: Sequence[str]) -> set[Words]:
    """What blocks call themselves: a heading, "Step 4", a row's first cell, a leading term."""
    found = (pattern.match(block) for block in blocks for pattern in _LABELS)
    return {word_set(label[1]) for label in found if label} - {frozenset()}


def _claims(blocks: Sequence[str]) -> list[_Claim]:
    return [
        _Claim(about, negative(sentence), bool(word_set(sentence) & _CHOICE))
        for block in blocks
        for sentence in _statements(block)
        if (about := topic(sentence))
    ]


def _statements(block: str) -> list[str]:
    """The rows of a table are alike by design. They differ in what their first cell names."""
    cell = _FIRST_CELL.match(block)
    return [cell[1]] if cell and topic(cell[1]) else sentences(block)


def _subject(claims: list[_Claim]) -> Words:
    return frozenset(word for claim in claims for word in claim.topic)


def _clash(one: _Claim, other: _Claim, few: bool) -> bool:
    """Less likeness is enough where only one of the two forbids, or both choose something."""
    shared = likeness(one.topic, other.topic)
    opposed = one.negative != other.negative or (one.chooses and other.chooses)
    if not few:
        return (
            shared >= (_SAME_TOPIC if opposed else _RESTATED) and len(one.topic & other.topic) > 1
        )
    brief = max(len(one.topic), len(other.topic)) <= _FEW_WORDS
    return shared >= (_RELATED if opposed and brief else _SAME_TOPIC)
