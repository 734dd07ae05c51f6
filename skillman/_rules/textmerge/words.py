"""What can be told of two texts from their words alone."""

import re
from collections import Counter
from itertools import islice

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_NEGATION = (
    r"\b(?:no|not|never|none|nor|neither|cannot|avoid|skip|forbidden|prohibited)\b|n['’]t\b"
    r"|[不勿禁别別]|ない|ません"
)
_NEGATIVE = re.compile(_NEGATION)
_FORCE = re.compile(
    _NEGATION + r"|\b(?:always|only|must|should|may|optional(?:ly)?|if|unless|except)\b"
)
_NAME = re.compile(r"`([^`\n]+)`|(?<![\w./-])(?!e\.g|i\.e)([^\W_]++(?:[-_./][^\W_]++)+)")
_BACK_REFERENCE = re.compile(
    r"its?|this|that|these|those|they|such|then|otherwise|else|instead|but|however|or|[这這它否]"
)
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by do don for from in is it its of on or s so t that the then this "
        "to with you your always never no not "
        # Any two steps of a procedure may share these.
        "add check read review run update verify item note rule section step",
    )
)
_STEM = 5

Words = frozenset[str]


def words(text: str) -> Words:
    return frozenset(_WORD.findall(text.lower()))


def topic(text: str) -> Words:
    """What a text is about: its words without the filler, cut so that their forms are equal."""
    found = words(_LINK_TARGET.sub(" ", text)) - _FILLER
    return frozenset(word.removesuffix("s")[:_STEM] for word in found)


def opening(text: str, count: int) -> list[str]:
    """The first words of substance."""
    found = (word[0] for word in _WORD.finditer(text.lower()))
    return list(islice((word for word in found if word not in _FILLER), count))


def likeness(one: Words, other: Words) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def negative(text: str) -> bool:
    return bool(_NEGATIVE.search(text.lower()))


def force(text: str) -> Counter[str]:
    """The words that turn an instruction round, or say how far it binds."""
    return Counter(_FORCE.findall(text.lower()))


def names(text: str) -> Counter[str]:
    """Inline code, and words joined as the names of tools and files are."""
    return Counter(code or joined for code, joined in _NAME.findall(text))


def uses_dropped_name(base: str, one: str, other: str) -> bool:
    """Whether one side got rid of a tool's or a file's name that the other says more about."""
    was = names(base)
    dropped = was.keys() - names(one).keys()
    return bool(dropped and dropped & (names(other) - was).keys())


def refers_back(text: str) -> bool:
    """Whether a text opens by pointing at what comes before it."""
    first = _WORD.search(text.lower())
    return bool(first and _BACK_REFERENCE.fullmatch(first[0]))
