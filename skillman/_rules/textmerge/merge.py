"""Merge one text file: by line, then by each finer rule on what is left."""

from skillman._rules.textmerge import saving
from skillman._rules.textmerge.diff import merge_lines
from skillman._rules.textmerge.markers import render
from skillman._rules.textmerge.values import Resolver, TextMerge, ask


def merge_text(
    path: str,
    base: bytes,
    ours: bytes,
    theirs: bytes,
    *,
    line_only: bool = False,
    resolver: Resolver | None = None,
    labels: tuple[str, str, str] = ("ours", "base", "theirs"),
    marker_size: int = 7,
) -> TextMerge:
    """Merge three versions of the file at `path`, whose name says what kind of text it is."""
    if base == ours or ours == theirs:
        return TextMerge(theirs, ())
    if base == theirs:
        return TextMerge(ours, ())
    versions = [saving.read(data) for data in (base, ours, theirs)]
    pieces = [ask(resolver, piece) for piece in merge_lines(*(v.text for v in versions))]
    text, hunks = render(pieces, labels, marker_size)
    return TextMerge(saving.write(text, *versions), hunks)
