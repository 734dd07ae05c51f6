"""Duplicates and near-duplicates among skills, found without comparing every pair.

Each skill is filed under a few keys that its twins are likely to share: the words of its name, and
the smallest hashes of its description's words and of its body's phrases. Only skills that share a
key are compared. What many skills have is boilerplate, and makes none of them alike.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple
from zlib import crc32

from skillman._skill.text.meaning import content_words
from skillman._skill.text.words import likeness
from skillman._skill.tree import encode

_BOILERPLATE_HOLDERS = 3
_FEW_PHRASES = 16
_KEYS = 8
_NEIGHBOURS = 4
_SHORT_BODY = 2000
# A body is cut into phrases at punctuation, which runs at the speed of C and gives the same phrases
# however the text is wrapped or numbered.
_PHRASE_ENDS = b".,:;!?|`()"
_FOLD = bytes(ord(".") if byte in _PHRASE_ENDS else bytes([byte]).lower()[0] for byte in range(256))
_IGNORED_BYTES = b" \t\r\n*_#>+-0123456789"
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


class Twins(NamedTuple):
    first: str
    second: str
    likeness: Likeness


class Sketch(NamedTuple):
    """All that comparing needs of a skill, so that a library's text is never held at once."""

    name: frozenset[int]
    description: frozenset[int]
    phrases: Sequence[int]
    word_pairs: Sequence[int]


def sketch_of(skill: Compared) -> Sketch:
    """Reduce a skill to hashes of its name's words, its description's words and its phrases."""
    name = [word for word in content_words(skill.name) if not _COPY_MARK.fullmatch(word)]
    purpose = set(content_words(skill.description)) - {"use", "user", "ask", "skil"}
    # A short body has too few phrases for a reworded twin to share many.
    words = content_words(skill.body) if len(skill.body) < _SHORT_BODY else []
    pairs = map(" ".join, pairwise(word for word in words if not word.isdigit()))
    return Sketch(
        frozenset(_hashed(map(encode, name or [skill.name]))),
        frozenset(_hashed(map(encode, purpose))),
        _hashed(_phrases(skill.body)),
        _hashed(map(encode, pairs)),
    )


def find_twins(sketches: Mapping[str, Sketch]) -> list[Twins]:
    """Return the pairs of skills that are duplicates or nearly so, the most alike first."""
    own = _without_boilerplate(sketches)
    found = []
    for first, second in sorted(_candidates(own)):
        wholes = sketches[first], sketches[second]
        if alike := _compare(own[first], own[second], wholes):
            found.append(Twins(first, second, alike))
    return sorted(found, key=lambda pair: -sum(pair.likeness))


def groups(pairs: Iterable[tuple[str, str]], largest: int) -> list[list[str]]:
    """Join pairs into groups, in the order given.

    No group grows past `largest`, so that a chain of look-alikes stays bounded.
    """
    group_of: dict[str, frozenset[str]] = {}
    for first, second in pairs:
        joined = group_of.get(first, frozenset([first])) | group_of.get(second, {second})
        if len(joined) <= largest:
            group_of.update(dict.fromkeys(joined, joined))
    return sorted(sorted(group) for group in set(group_of.values()))


def _phrases(body: str) -> list[bytes]:
    folded = encode(body.replace("。", ".").replace("，", ".")).translate(_FOLD, _IGNORED_BYTES)
    return [phrase for phrase in folded.split(b".") if len(phrase) > 5]


def _hashed(texts: Iterable[bytes]) -> Sequence[int]:
    return array("L", sorted(set(map(crc32, texts))))


def _without_boilerplate(sketches: Mapping[str, Sketch]) -> dict[str, Sketch]:
    """Remove from each sketch the phrases and word pairs that several skills have.

    Skills with the very same body count as one, so that copies stay alike.
    """
    bodies = {hash(tuple(sketch.phrases)): sketch for sketch in sketches.values()}.values()
    holders = Counter(chain.from_iterable(chain(body.phrases, body.word_pairs) for body in bodies))
    common = {value for value, count in holders.items() if count >= _BOILERPLATE_HOLDERS}

    def own(values: Sequence[int]) -> Sequence[int]:
        return array("L", filterfalse(common.__contains__, values))

    return {
        key: sketch._replace(phrases=own(sketch.phrases), word_pairs=own(sketch.word_pairs))
        for key, sketch in sketches.items()
    }


def _candidates(sketches: Mapping[str, Sketch]) -> set[tuple[str, str]]:
    """Return the pairs of skills that share a label, and so are worth comparing."""
    filed: dict[Hashable, list[str]] = defaultdict(list)
    for key in sorted(sketches):
        for label in _labels(sketches[key]):
            filed[label].append(key)
    pairs: set[tuple[str, str]] = set()
    for keys in filed.values():
        # A label that many share is boilerplate or a crowd of copies. A chain will do for either.
        neighbours = _NEIGHBOURS if len(keys) <= 2 * _NEIGHBOURS else 1
        for index, first in enumerate(keys, 1):
            pairs.update((first, second) for second in keys[index : index + neighbours])
    return pairs


def _labels(sketch: Sketch) -> Iterator[Hashable]:
    """Yield the labels that a skill is filed under, which its twins are likely to share."""
    yield from (("name", sketch.name), sketch.description, hash(tuple(sketch.phrases)))
    yield from (("name", sketch.name - {word}) for word in sketch.name if len(sketch.name) > 1)
    yield from (("description", value) for value in sorted(sketch.description)[: _KEYS // 2])
    yield from (("body", value) for value in sketch.phrases[:_KEYS])


def _compare(one: Sketch, other: Sketch, wholes: tuple[Sketch, Sketch]) -> Likeness | None:
    """Return how alike two skills are, or None if they are not twins.

    Twins have nearly the same body, or the same purpose and some of the body.

    `wholes` are the two with their boilerplate.
    """
    name, description = likeness(one.name, other.name), likeness(one.description, other.description)
    # Siblings, such as a skill for Android and one for iOS, each name what the other lacks.
    siblings = bool(one.name - _subject(other) and other.name - _subject(one))
    # Where little else is left of them, what several skills share is their substance.
    is_bare = max(len(one.phrases), len(other.phrases)) < _FEW_PHRASES
    if is_bare and not siblings:
        body = _body_likeness(*wholes)
    else:
        body = _body_likeness(one, other)
    one_purpose = (body >= 0.3 and name + description >= 0.9) or (
        name >= 0.75 and description >= 0.6
    )
    if body >= 0.7 or (body >= 0.1 and description >= 0.9) or (one_purpose and not siblings):
        return Likeness(name, description, body)
    return None


def _subject(sketch: Sketch) -> Set[int]:
    return sketch.name | sketch.description


def _body_likeness(one: Sketch, other: Sketch) -> float:
    return max(
        likeness({*one.phrases}, {*other.phrases}), likeness({*one.word_pairs}, {*other.word_pairs})
    )
