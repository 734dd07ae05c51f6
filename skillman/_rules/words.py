"""Text as words, in any script."""

import re
from collections.abc import Sequence

# These scripts put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# To `\w`, the vowel signs of Indic scripts and combining accents are not letters.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]+|[{_MARKS}]+)+")


def words(text: str) -> list[str]:
    """Lower-case words and numbers, without punctuation or Markdown's marks."""
    return _WORD.findall(text.casefold())


def shingles(sequence: Sequence[str]) -> set[tuple[str, ...]]:
    """Every three words in a row: what stays the same when text is re-wrapped or moved."""
    return set(zip(sequence, sequence[1:], sequence[2:], strict=False))
