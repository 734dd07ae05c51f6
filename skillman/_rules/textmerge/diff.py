"""Comparing sequences of lines, sentences, cells or words."""

from collections.abc import Sequence

from merge3 import Merge3
from patiencediff import PatienceSequenceMatcher

from skillman._rules.textmerge.values import Conflict, Piece, plain


def lines_of(text: str) -> list[str]:
    """Split text that ends in LF. Unlike `splitlines`, only LF ends a line."""
    return [line + "\n" for line in text.split("\n")[:-1]]


def matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    return [(a, b, n) for a, b, n in PatienceSequenceMatcher(None, old, new).get_matching_blocks()]


def merge_lines(base: str, ours: str, theirs: str) -> list[Piece]:
    merger = Merge3(
        lines_of(base), lines_of(ours), lines_of(theirs), sequence_matcher=PatienceSequenceMatcher
    )
    return [
        Conflict(*map("".join, group[1:])) if group[0] == "conflict" else plain(group[1])
        for group in merger.merge_groups()
    ]
