"""What a written answer lacks of the two texts that it replaces."""

from itertools import groupby

from skillman._rules.text.cues import word_set
from skillman._rules.text.words import FILLER, NEGATIONS, words

_MOST_PHRASES, _MOST_WORDS = 5, 12


def left_out(base: str, side: str, other: str, answer: str) -> str:
    """The phrases of one side that are missing, quoted. What the other side deleted may be."""
    excused = word_set(answer) | (word_set(base) - word_set(other))
    runs = groupby(side.split(), lambda token: bool(word_set(token) - excused))
    phrases = [
        " ".join(tokens[:_MOST_WORDS]) + "…" * (len(tokens) > _MOST_WORDS)
        for is_missing, run in runs
        if is_missing and _says_something(tokens := [*run])
    ]
    more = f" and {len(phrases) - _MOST_PHRASES} more" * (len(phrases) > _MOST_PHRASES)
    return ", ".join(f'"{phrase}"' for phrase in phrases[:_MOST_PHRASES]) + more


def _says_something(tokens: list[str]) -> bool:
    return any(word in NEGATIONS or word not in FILLER for word in words(" ".join(tokens)))
