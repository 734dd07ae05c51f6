"""Text as words, in any script, and the kinds of word that rules care about."""

import re
from collections.abc import Sequence, Set

# These scripts put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# To `\w`, the vowel signs of Indic scripts and combining accents are not letters.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]+|[{_MARKS}]+)+")
_CONTRACTED = re.compile(r"(?:\b(?:ca|wo|sha))?n['’]t\b|\bcannot\b|ない|ません", re.IGNORECASE)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ly|ies|es|(?<!s)s)$")

CODE_SPAN = r"``[^`].{0,500}?``|`[^`]{1,500}`"


def words(text: str) -> list[str]:
    """Return the lower-case words and numbers, without punctuation or Markdown's marks."""
    return _WORD.findall(text.casefold())


def shingles(sequence: Sequence[str]) -> set[tuple[str, ...]]:
    """Return every three words in a row, which stay the same when text is re-wrapped or moved."""
    return set(zip(sequence, sequence[1:], sequence[2:], strict=False))


def spoken(text: str) -> list[str]:
    """Return the words, with each contraction such as "don't" spelled out."""
    return words(_CONTRACTED.sub(" not ", text))


def negative(text: str) -> bool:
    return not NEGATIONS.isdisjoint(spoken(text))


def stem(word: str) -> str:
    """Return a crude stem, by which "commit", "commits" and "committing" are one word."""
    if not word.isalpha() or len(word) < 3:
        return word
    root = _ENDING.sub("", word)
    root = root.rstrip("ey") if len(root) > 3 else root
    return root[:-1] if root[-2:-1] == root[-1:] else root


def likeness(one: Set[object], other: Set[object]) -> float:
    """Return the share of their words that two texts have in common, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


FILLER = frozenset(
    words(
        "a an the and or but so then that this these those it its is are was were be been being am"
        " do does did to of in on at by for with as from into i you your we our us they their them"
        " he she his her me my s t ll re ve d m have has had will shall would please also just"
        " ever very really there here which who make sure remember always must should need needs"
        " each every any all"
    )
)
NEGATIONS = frozenset(
    words(
        "not no never none nothing nobody neither nor without avoid skip forbidden prohibited"
        " не нет ни никогда нельзя без nicht nie niemals kein keine ohne pas jamais sans nunca sin"
        " não sem 不 别 別 勿 没 沒 无 無 禁 未"
    )
)
CONDITIONS = frozenset(words("if when unless only before after on for in during while"))
BINDING = frozenset(words("always only must should may optional optionally if unless except"))
"""The words that say how far an instruction binds."""
