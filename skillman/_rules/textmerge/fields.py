"""Edits to separate cells of a table row, or to a list item's term and its description."""

import re

from skillman._rules.textmerge.prose import merge_prose
from skillman._rules.textmerge.segments import cells
from skillman._rules.textmerge.values import Resolution, pick
from skillman._rules.textmerge.words import force, likeness, words

_TERM = re.compile(r"(\*\*[^*\n]+\*\*|`[^`\n]+`)((?::| +[-–—]+) .*)", re.DOTALL)
_SAME_SUBJECT = 0.5


def merge_row(base: str, ours: str, theirs: str) -> Resolution | None:
    return _merge_fields(cells(base), cells(ours), cells(theirs))


def merge_definition(base: str, ours: str, theirs: str) -> Resolution | None:
    """`**term** - description` is a row of two cells."""
    found = [match for text in (base, ours, theirs) if (match := _TERM.fullmatch(text))]
    return _merge_fields(*([*match.groups()] for match in found)) if len(found) == 3 else None


def _merge_fields(base: list[str], ours: list[str], theirs: list[str]) -> Resolution | None:
    if not len(base) == len(ours) == len(theirs):
        return None
    merged = [_merge_cell(*versions) for versions in zip(base, ours, theirs, strict=True)]
    if None in merged:
        return None
    # The first cell says what the others are about. With a new subject it is another row.
    subject = next((at for at, cell in enumerate(base) if words(cell)), 0)
    mine, other = ours[subject], theirs[subject]
    if words(mine) != words(other) and (
        likeness(words(mine), words(other)) <= _SAME_SUBJECT or force(mine) != force(other)
    ):
        return None
    return Resolution("".join(filter(None, merged)), "cells")


def _merge_cell(base: str, ours: str, theirs: str) -> str | None:
    if (cell := pick(base, ours, theirs)) is not None:
        return cell
    was, mine, other = (text.removeprefix("|").strip() for text in (base, ours, theirs))
    # A side that only lined the columns up changed nothing.
    if (content := pick(was, mine, other)) is not None:
        return min(cell for cell, text in ((ours, mine), (theirs, other)) if text == content)
    merged = merge_prose(was, mine, other) if was else None
    return base.replace(was, merged.text, 1) if merged else None
