"""What a sentence has to keep for another to count as saying the same thing."""

import re
from typing import NamedTuple

from skillman._skill.text.words import (
    CODE_SPAN,
    CONDITIONS,
    FILLER,
    NEGATIONS,
    negative,
    spoken,
    stem,
    words,
)

_TURNING_WORDS = {
    **dict.fromkeys(NEGATIONS, "not"),
    **{word: word for word in words("before after until unless except only instead over than")},
    **dict.fromkeys(("if", "when", "whenever"), "if"),
    **dict.fromkeys(("may", "might", "optionally", "sometimes"), "may"),
}
_NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate(words("zero one two three four five six seven eight nine ten"))
} | {"once": "1", "twice": "2"}

_LITERAL = re.compile(rf"({CODE_SPAN})|[\w@$~./-][\w@$~./:=#?&%+-]*|[<>≤≥=≠%$€£✅❌✓✗]", re.ASCII)
_TECHNICAL = re.compile(r"[/_@$=]|\w\.\w|^\.\w|^--?[A-Za-z]|^[^\w.~-]$", re.ASCII)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-ZА-Я]\w+")
_SPANS = re.compile(f"({CODE_SPAN})")


class Meaning(NamedTuple):
    """A sentence, reduced.

    `content` has the stems of its content words in order, and `literals` its names, paths and
    commands. `turns` pairs each word like "not" or "before" with the word that it bears on.
    """

    content: tuple[str, ...]
    literals: frozenset[str]
    names: frozenset[str]
    numbers: tuple[str, ...]
    turns: frozenset[tuple[str, str]]
    negations: int


def plain(text: str) -> str:
    """Return text without its wrapping, emphasis, first capital or last stop. Code stays exact."""
    parts = _SPANS.split(" ".join(text.split()))
    parts[::2] = [part.replace("**", "") for part in parts[::2]]
    bare = "".join(parts).rstrip(".:;。： ")
    return bare[:1].lower() + bare[1:]


def governs(title: str) -> bool:
    """Return whether a heading or lead-in forbids, or sets a condition on, what is under it."""
    return negative(title) or not CONDITIONS.isdisjoint(spoken(title)[:1])


def content_words(text: str) -> list[str]:
    """Return the stems of the words that carry a text's subject."""
    return [
        stem(word) for word in spoken(text) if word not in FILLER and word not in _TURNING_WORDS
    ]


def meaning(text: str) -> Meaning:
    """Reduce a sentence to the words, literals, numbers and negations that a rewording keeps."""
    flat = " ".join(text.split())
    content: list[str] = []
    turns: set[tuple[str, str]] = set()
    waiting: list[str] = []
    said = spoken(flat)
    for word in said:
        if word in _TURNING_WORDS:
            waiting.append(_TURNING_WORDS[word])
        elif word not in FILLER:
            content.append(stem(_NUMBER_WORDS.get(word, word)))
            turns.update((turn, content[-1]) for turn in waiting)
            waiting = []
    turns.update((turn, "") for turn in waiting)
    literals = set()
    for match in _LITERAL.finditer(flat):
        if code_span := match[1]:
            literals.add(code_span.strip("` "))
        elif _TECHNICAL.search(token := match[0].rstrip(".:?").strip("_")):
            literals.add(token)
    names = {stem(word) for name in _CAPITALISED.findall(flat) for word in words(name)}
    spelled = re.sub(r"[a-z]+", lambda word: _NUMBER_WORDS.get(word[0], " "), flat.lower())
    return Meaning(
        tuple(content),
        frozenset(literals),
        frozenset(names.intersection(content)),
        tuple(_NUMBER.findall(spelled)),
        frozenset(turns),
        sum(word in NEGATIONS for word in said),
    )
