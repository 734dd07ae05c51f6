"""What can be told of two texts from their words alone."""

import re
from collections import Counter

from skillman._skill.text.words import BINDING, FILLER, NEGATIONS, spoken, words

_NAME = re.compile(r"`([^`\n]+)`|(?<![\w./-])(?!e\.g|i\.e)([^\W_]++(?:[-_./][^\W_]++)+)")
_BACK_REFERENCE = re.compile(
    r"its?|this|that|these|those|they|such|then|otherwise|else|instead|but|however|or|[这這它否]"
)
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
# Any two steps of a procedure may share these.
_ROUTINE = words("add check read review run update verify item note rule section step")
_COMMON = FILLER.union(NEGATIONS, _ROUTINE)
_ROOT = 5

Words = frozenset[str]


def word_set(text: str) -> Words:
    return frozenset(words(text))


def topic(text: str) -> Words:
    """Return what a text is about: its words of substance, cut so that their forms are equal."""
    return frozenset(
        word.removesuffix("s")[:_ROOT] for word in substance(_LINK_TARGET.sub(" ", text))
    )


def substance(text: str) -> list[str]:
    return [word for word in spoken(text) if word not in _COMMON]


def force(text: str) -> Counter[str]:
    """Count the words that turn an instruction round, or say how far it binds."""
    return Counter(word for word in spoken(text) if word in NEGATIONS or word in BINDING)


def names(text: str) -> Counter[str]:
    """Count the inline code, and the words that are joined as the names of tools and files are."""
    return Counter(code or joined for code, joined in _NAME.findall(text))


def uses_dropped_name(base: str, one: str, other: str) -> bool:
    """Return whether `one` dropped a tool's or a file's name that `other` now uses more often."""
    was = names(base)
    dropped = was.keys() - names(one).keys()
    return bool(dropped and dropped & (names(other) - was).keys())


def refers_back(text: str) -> bool:
    """Return whether a text opens with a word, such as "this", that points at what came before."""
    return any(map(_BACK_REFERENCE.fullmatch, words(text[:200])[:1]))
