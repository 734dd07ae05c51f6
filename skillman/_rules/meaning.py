"""What a sentence has to keep for another to count as saying the same thing."""

import re
from typing import NamedTuple

from skillman._rules.words import words

CODE_SPAN = r"``[^`].{0,500}?``|`[^`]{1,500}`"

_FILLER = frozenset(
    words(
        "a an the and or but so then that this these those it its is are was were be been being am"
        " do does did to of in on at by for with as from into i you your we our us they their them"
        " he she his her me my s t ll re ve d m have has had will shall would please also just"
        " ever very really there here which who make sure remember always must should need needs"
        " each every any all"
    )
)
_NEGATIONS = words(
    "not no never none nothing nobody neither nor without avoid forbidden prohibited"
    " не нет ни никогда нельзя без nicht nie niemals kein keine ohne pas jamais sans nunca sin"
    " não sem 不 别 別 勿 没 沒 无 無 禁 未"
)
_TURNING_WORDS = {
    **dict.fromkeys(_NEGATIONS, "not"),
    **{word: word for word in words("before after until unless except only instead over than")},
    **dict.fromkeys(("if", "when", "whenever"), "if"),
    **dict.fromkeys(("may", "might", "optionally", "sometimes"), "may"),
}
_NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate(words("zero one two three four five six seven eight nine ten"))
} | {"once": "1", "twice": "2"}
_CONDITIONS = frozenset(words("if when unless only before after on for in during while"))

_CONTRACTED = re.compile(r"(?:\b(?:ca|wo|sha))?n['’]t\b|\bcannot\b|ない|ません", re.IGNORECASE)
_LITERAL = re.compile(rf"({CODE_SPAN})|[\w@$~./-][\w@$~./:=#?&%+-]*|[<>≤≥=≠%$€£✅❌✓✗]", re.ASCII)
_TECHNICAL = re.compile(r"[/_@$=]|\w\.\w|^\.\w|^--?[A-Za-z]|^[^\w.~-]$", re.ASCII)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-ZА-Я]\w+")
_SPANS = re.compile(f"({CODE_SPAN})")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ly|ies|es|(?<!s)s)$")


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
    """The text without its wrapping, emphasis, first capital or last stop. Code stays exact."""
    parts = _SPANS.split(" ".join(text.split()))
    parts[::2] = [part.replace("**", "") for part in parts[::2]]
    bare = "".join(parts).rstrip(".:;。： ")
    return bare[:1].lower() + bare[1:]


def governs(title: str) -> bool:
    """Whether a heading or lead-in forbids, or sets a condition on, what stands under it."""
    spoken = _spoken(title)
    return bool(spoken) and (spoken[0] in _CONDITIONS or not set(spoken).isdisjoint(_NEGATIONS))


def content_words(text: str) -> list[str]:
    """The stems of the words that carry a text's subject."""
    return [
        _stem(word) for word in words(text) if word not in _FILLER and word not in _TURNING_WORDS
    ]


def meaning(text: str) -> Meaning:
    flat = " ".join(text.split())
    content: list[str] = []
    turns: set[tuple[str, str]] = set()
    waiting: list[str] = []
    spoken = _spoken(flat)
    for word in spoken:
        if word in _TURNING_WORDS:
            waiting.append(_TURNING_WORDS[word])
        elif word not in _FILLER:
            content.append(_stem(_NUMBER_WORDS.get(word, word)))
            turns.update((turn, content[-1]) for turn in waiting)
            waiting = []
    turns.update((turn, "") for turn in waiting)
    literals = {
        match[1].strip("` ") if match[1] else token
        for match in _LITERAL.finditer(flat)
        if _TECHNICAL.search(token := match[0].rstrip(".:?").strip("_")) or match[1]
    }
    names = {_stem(word) for name in _CAPITALISED.findall(flat) for word in words(name)}
    spelled = re.sub(r"[a-z]+", lambda word: _NUMBER_WORDS.get(word[0], " "), flat.lower())
    return Meaning(
        tuple(content),
        frozenset(literals),
        frozenset(names.intersection(content)),
        tuple(_NUMBER.findall(spelled)),
        frozenset(turns),
        sum(word in _NEGATIONS for word in spoken),
    )


def _spoken(text: str) -> list[str]:
    return words(_CONTRACTED.sub(" not ", text))


def _stem(word: str) -> str:
    """Crude, and enough: "commit", "commits" and "committing" are one word."""
    if not word.isalpha() or len(word) < 3:
        return word
    stem = _ENDING.sub("", word)
    stem = stem.rstrip("ey") if len(stem) > 3 else stem
    return stem[:-1] if stem[-2:-1] == stem[-1:] else stem
