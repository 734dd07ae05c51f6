"""Merge a stretch of Markdown unit by unit, so that edits which only touch do not conflict."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillman._merge.lines import merge_lines, one_conflict
from skillman._merge.markdown.additions import merge_additions
from skillman._merge.markdown.fences import merge_fenced
from skillman._merge.markdown.fields import merge_row
from skillman._merge.markdown.prose import merge_prose
from skillman._merge.markdown.rivals import are_rivals
from skillman._merge.markdown.splits import merge_split
from skillman._merge.markdown.units import Unit, filled, joined
from skillman._merge.spans import Edit, Span, cut, spans
from skillman._merge.values import Piece, Resolution, pick, settled, text_of

_PREFIX = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+(?:\[[ xX]\] )?)?")


class Part(NamedTuple):
    """A piece of the result, with the units that it is meant to read as."""

    piece: Piece
    units: tuple[Unit, ...] = ()


def merge_units(
    base: list[Unit],
    ours: list[Unit],
    theirs: list[Unit],
    below: Unit | None,
    ties: Sequence[range],
) -> list[Part] | None:
    """Merge a stretch unit by unit, or return None if it is better left to the line merge.

    `below` is the first unit after the stretch. Each of `ties` is a range of the base that must be
    one conflict, since it holds a changed lead-in and the other side's edit under it.
    """

    def leans(insertion: Edit, above: Edit) -> bool:
        added = filled(cut(ours if insertion.ours else theirs, insertion.new))
        return not above.revision and _belongs_to(filled(cut(base, above.old)), added)

    keys = ([unit.key for unit in units] for units in (base, ours, theirs))
    found = list(spans(keys, leans, ties))
    if are_rivals(_new_text(found, ours, True), _new_text(found, theirs, False)):
        return None
    parts: list[Part] = []
    for span in found:
        rest = (base[at] for at in range(span.base.stop, len(base)))
        following = next((unit for unit in rest if unit.kind != "blank"), below)
        versions = span.of(base, ours, theirs)
        if any(span.base.start <= tie.start and tie.stop <= span.base.stop for tie in ties):
            parts += map(Part, one_conflict(*map(joined, versions)))
        else:
            parts += _merge_span(*versions, following)
    if all(isinstance(part.piece, Resolution) and not part.piece.rule for part in parts):
        # No other rule was needed, so the report credits this one, at the first edited part.
        first = 1 if len(found) > 1 and not found[0].edits else 0
        parts[first] = _settle(list(parts[first].units), "neighbours")
    return parts


def _belongs_to(removed: list[Unit], added: list[Unit]) -> bool:
    """Return whether added units depend on the units just above, which the other side removed.

    A new section, bullet or row outlives its equals above. Anything else continued them.
    """
    if not removed or not added:
        return False
    stands_alone = added[0].kind in ("heading", "item", "row")
    return not stands_alone or added[0].rank > min(unit.rank for unit in removed)


def _new_text(found: list[Span], side: list[Unit], ours: bool) -> list[str]:
    """Return the units that one side wrote afresh, at places that the other side left alone."""
    return [
        unit.key
        for span in found
        if all(edit.ours == ours and not edit.revision for edit in span.edits)
        for edit in span.edits
        if not len(edit.old) == len(edit.new) == 1
        for unit in filled(cut(side, edit.new))
    ]


def _merge_span(
    base: list[Unit], ours: list[Unit], theirs: list[Unit], below: Unit | None
) -> Iterator[Part]:
    """Yield the merge of one span by the first rule that fits, or else one conflict.

    The rules are for a change by one side, additions by both, edits by both to one unit, and a unit
    that one side split and the other edited.
    """
    was, mine, other = ([unit.key for unit in units] for units in (base, ours, theirs))
    keys = pick(was, mine, other)
    if keys is not None:
        units = ours if keys == mine else theirs
        if len(base) == len(ours) == len(theirs):
            units = [*map(_with_merged_number, units, base, ours, theirs)]
        yield _settle(units, "")
    elif not base and (both := merge_additions(ours, theirs, below)):
        yield _settle(both, "additions")
    elif len(base) == len(ours) == len(theirs) == 1:
        yield from merge_unit(*base, *ours, *theirs)
    elif len(base) == 1 and (split := _merge_split(base[0], ours, theirs)):
        yield _settle(split, "sentences")
    else:
        yield from map(Part, one_conflict(joined(base), joined(ours), joined(theirs)))


def _merge_split(base: Unit, ours: list[Unit], theirs: list[Unit]) -> list[Unit] | None:
    edited, split = sorted((ours, theirs), key=len)
    return merge_split(base, edited[0], split) if len(edited) == 1 else None


def merge_unit(base: Unit, ours: Unit, theirs: Unit) -> Iterator[Part]:
    """Yield the merge of one unit that both sides edited: by line, else by its kind's rule."""
    by_line = merge_lines(base.text, ours.text, theirs.text)
    merged: Resolution | None
    if settled(by_line):
        merged = Resolution(text_of(by_line), "")
    else:
        merged = _merge_text(base, ours, theirs)
    if merged is None:
        yield from map(Part, by_line)
    else:
        reshaped = theirs if (ours.kind, ours.depth) == (base.kind, base.depth) else ours
        unit = _with_merged_number(reshaped._replace(text=merged.text), base, ours, theirs)
        yield _settle([unit], merged.rule)


def _merge_text(base: Unit, ours: Unit, theirs: Unit) -> Resolution | None:
    """Merge the text of a row, a fence, a paragraph or a list item. Return None for a conflict."""
    kinds = {base.kind, ours.kind, theirs.kind}
    if kinds == {"row"}:
        merged = merge_row(base.text[:-1], ours.text[:-1], theirs.text[:-1])
        return merged and Resolution(merged.text + "\n", merged.rule)
    if kinds == {"code"}:
        return merge_fenced(base.text, ours.text, theirs.text)
    if not kinds <= {"paragraph", "item"}:
        return None
    # An item's number is merged by the caller, and its bullet or checkbox apart from its words.
    texts = [
        unit.text if unit.number is None else unit.numbered(1).text for unit in (base, ours, theirs)
    ]
    contents = [_PREFIX.sub("", text, count=1) for text in texts]
    prefix = pick(*map(str.removesuffix, texts, contents))
    was, mine, other = (content[:-1] for content in contents)
    if prefix is None:
        return None
    if (content := pick(was, mine, other)) is not None:
        return Resolution(f"{prefix}{content}\n", "sentences")
    merged = merge_prose(was, mine, other)
    return merged and Resolution(f"{prefix}{merged.text}\n", merged.rule)


def _with_merged_number(unit: Unit, base: Unit, ours: Unit, theirs: Unit) -> Unit:
    """Return a list item with the number that a side gave it, or the higher if both did."""
    was, mine, other = base.number, ours.number, theirs.number
    if unit.number is None:
        return unit
    number = pick(was, mine, other) or max(mine or 0, other or 0)
    return unit if number == unit.number else unit.numbered(number)


def _settle(units: list[Unit], rule: str) -> Part:
    return Part(Resolution(joined(units), rule), tuple(units))
