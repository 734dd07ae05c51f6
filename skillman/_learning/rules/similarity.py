"""Duplicates and near-duplicates among skills, found without comparing every pair.

Each skill is filed under a few keys that its twins are likely to share: the words of its name, and
the smallest hashes of its description's words and of its body's phrases. Only skills that share a
key are compared.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from skillman._rules.text.meaning import content_words
from skillman._rules.tree import encode

_SAMPLE = 128
_KEYS = 8
_NEIGHBOURS = 4
_SHORT_BODY = 2000
# A body is cut into phrases at punctuation, which runs at the speed of C and gives the same phrases
# however the text is wrapped or numbered.
_PHRASE_ENDS = b".,:;!?|`()"
_FOLD = bytes(ord(".") if byte in _PHRASE_ENDS else bytes([byte]).lower()[0] for byte in range(256))
_UNSPOKEN = b" \t\r\n*_#>+-0123456789"
_COPY_MARK = re.compile(r"v?\d+|copy|new|old|skill")


class Compared(NamedTuple):
    name: str
    description: str
    body: str


class Likeness(NamedTuple):
    """How alike two skills are, each part from 0 to 1."""

    name: float
    description: float
    body: float

    @property
    def are_twins(self) -> bool:
        """Nearly the same body; or the same purpose, and some of the same body."""
        purpose = (self.name + self.description) / 2
        return (
            self.body >= 0.7
            or (self.body >= 0.3 and purpose >= 0.45)
            or (self.name >= 0.75 and self.description >= 0.6)
            or (self.body >= 0.1 and self.description >= 0.9)
        )


class Twins(NamedTuple):
    first: str
    second: str
    likeness: Likeness


class Sketch(NamedTuple):
    """All that comparing needs of a skill, so that a library's text is never held at once."""

    name: frozenset[str]
    description: frozenset[int]
    body: tuple[int, ...]
    word_pairs: frozenset[tuple[str, str]]


def sketch_of(skill: Compared) -> Sketch:
    name = [word for word in content_words(skill.name) if not _COPY_MARK.fullmatch(word)]
    purpose = set(content_words(skill.description)) - {"use", "user", "ask", "skil"}
    # A short body has too few phrases for a reworded twin to share many.
    spoken = content_words(skill.body) if len(skill.body) < _SHORT_BODY else []
    return Sketch(
        frozenset(name or [skill.name]),
        frozenset(crc32(encode(word)) for word in purpose),
        tuple(sorted(set(map(crc32, _phrases(skill.body))))[:_SAMPLE]),
        frozenset(pairwise(word for word in spoken if not word.isdigit())),
    )


def find_twins(sketches: Mapping[str, Sketch]) -> list[Twins]:
    """Pairs of keys whose skills are duplicates or nearly so, the most alike first."""
    compared = (
        Twins(first, second, _compare(sketches[first], sketches[second]))
        for first, second in sorted(_candidates(sketches))
    )
    found = [pair for pair in compared if pair.likeness.are_twins]
    return sorted(found, key=lambda pair: -sum(pair.likeness))


def groups(pairs: Iterable[Twins], largest: int) -> list[list[str]]:
    """Pairs joined into groups, closest first, so that a chain of look-alikes stays bounded."""
    group_of: dict[str, frozenset[str]] = {}
    for first, second, _ in pairs:
        joined = group_of.get(first, frozenset([first])) | group_of.get(second, {second})
        if len(joined) <= largest:
            group_of.update(dict.fromkeys(joined, joined))
    return sorted(sorted(group) for group in set(group_of.values()))


def _phrases(body: str) -> list[bytes]:
    folded = encode(body.replace("。", ".").replace("，", ".")).translate(_FOLD, _UNSPOKEN)
    return [phrase for phrase in folded.split(b".") if len(phrase) > 5]


def _candidates(sketches: Mapping[str, Sketch]) -> set[tuple[str, str]]:
    filed: dict[Hashable, list[str]] = defaultdict(list)
    for key in sorted(sketches):
        for label in _labels(sketches[key]):
            filed[label].append(key)
    # A key that many share is boilerplate or a crowd of copies. Neighbours link up either.
    return {
        (first, second)
        for keys in filed.values()
        for index, first in enumerate(keys, 1)
        for second in keys[index : index + (_NEIGHBOURS if len(keys) <= 2 * _NEIGHBOURS else 1)]
    }


def _labels(sketch: Sketch) -> Iterator[Hashable]:
    yield from (("name", sketch.name), sketch.description, sketch.body)
    yield from (("name", sketch.name - {word}) for word in sketch.name if len(sketch.name) > 1)
    yield from (("description", value) for value in sorted(sketch.description)[: _KEYS // 2])
    yield from (("body", value) for value in sketch.body[:_KEYS])


def _compare(one: Sketch, other: Sketch) -> Likeness:
    bodies = [frozenset(one.body), frozenset(other.body)]
    # A full sample has seen only the hashes up to its largest, so both are cut there.
    if limits := [max(body) for body in bodies if len(body) == _SAMPLE]:
        limit = min(limits)
        bodies = [frozenset(filter(limit.__ge__, body)) for body in bodies]
    return Likeness(
        _overlap(one.name, other.name),
        _overlap(one.description, other.description),
        max(_overlap(*bodies), _overlap(one.word_pairs, other.word_pairs)),
    )


def _overlap(one: frozenset[Hashable], other: frozenset[Hashable]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
