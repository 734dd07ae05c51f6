"""Edits to separate cells of a table row, or to separate entries of a list within a cell."""

from skillman._merge.markdown.prose import merge_prose
from skillman._merge.markdown.rivals import are_rivals
from skillman._merge.spans import spans
from skillman._merge.values import Resolution, pick
from skillman._skill.text.sentences import cells, entries
from skillman._skill.text.words import words


def merge_row(base: str, ours: str, theirs: str) -> Resolution | None:
    """Merge a table row cell by cell. Return None if a cell conflicts or the subjects differ."""
    was, mine, other = cells(base), cells(ours), cells(theirs)
    if not len(was) == len(mine) == len(other):
        return None
    # The first cell is the lead-in of the others.
    subject = next((at for at, cell in enumerate(was) if words(cell)), 0)
    merged = [*map(_merge_cell, was, mine, other)]
    if None in merged or words(mine[subject]) != words(other[subject]):
        return None
    return Resolution("".join(filter(None, merged)), "cells")


def _merge_cell(base: str, ours: str, theirs: str) -> str | None:
    """Merge one cell as a whole, else as prose, else as a list. Return None for a conflict."""
    if (cell := pick(base, ours, theirs)) is not None:
        return cell
    was, mine, other = (text.removeprefix("|").strip() for text in (base, ours, theirs))
    # A side that only lined the columns up changed nothing.
    if (content := pick(was, mine, other)) is not None:
        return min(cell for cell, text in ((ours, mine), (theirs, other)) if text == content)
    prose = merge_prose(was, mine, other) if was else None
    text = prose.text if prose else _merge_entries(entries(was), entries(mine), entries(other))
    if not text:
        return text
    return base.replace(was, text, 1)


def _merge_entries(base: list[str], ours: list[str], theirs: list[str]) -> str | None:
    """Merge a cell's entries, such as "`-a` all files", and join them with commas.

    Each entry names its own subject. Only the last may go on to speak of them all, so both sides
    must have kept it. Return None for a conflict.
    """
    if not (base and ours and theirs) or base[-1] not in ours or base[-1] not in theirs:
        return None
    merged: list[str] = []
    for span in spans((base, ours, theirs), leans=lambda *_: False):
        was, mine, other = span.of(base, ours, theirs)
        if (taken := pick(was, mine, other)) is not None:
            merged += taken
        elif not was and not are_rivals(mine, other):
            merged += mine + other
        else:
            return None
    return ", ".join(merged)
