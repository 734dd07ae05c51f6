"""A lead-in and what stands under it are one instruction, in whatever language.

If one side changes "With approval:" and the other changes the step below it, their sum is an order
that nobody gave. Only the shape of the text is looked at, never what its words mean.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from skillman._merge.markdown.units import Unit, filled
from skillman._merge.spans import Edit, cut, edits_of
from skillman._skill.text.sentences import sentences
from skillman._skill.text.words import words

# A step's number is its position, and no part of what it says.
_POSITION = re.compile(r"^[\W_]*(?:[^\W\d]+ )?\d+(?:\.\d+)*[a-z]?(?=[.:)]|\s[-–—]|\s*$)")
_FULL_STOPS = tuple(".!?。！？")

_Wordings = list[list[str]]


class Clash(NamedTuple):
    """Where in the base one side changed a lead-in, and where the other changed what it governs.

    A `strict` one is a conflict even where a line merge sees none.
    """

    lead_in: range
    under: range
    strict: bool


def clashes(base: list[Unit], ours: list[Unit], theirs: list[Unit]) -> Iterator[Clash]:
    """Yield each place where one side reworded a lead-in and the other edited what is under it.

    A lead-in is a heading, or a block such as "With approval:" that introduces what follows. An
    edit that both sides made counts for neither.
    """
    sides = {True: ours, False: theirs}
    keys = [unit.key for unit in base]
    edits = {
        is_our_side: edits_of(keys, [unit.key for unit in side], is_our_side)
        for is_our_side, side in sides.items()
    }

    def change_of(edit: Edit) -> tuple[range, tuple[str, ...]]:
        return edit.old, tuple(unit.key for unit in cut(sides[edit.ours], edit.new))

    made_by_both = {*map(change_of, edits[True])} & {*map(change_of, edits[False])}
    for is_ours, side in sides.items():
        others = [edit for edit in edits[not is_ours] if change_of(edit) not in made_by_both]
        starts = [edit.old.start for edit in others]
        changed = {edit.old for edit in others if edit.old}
        for edit in edits[is_ours]:
            was, now = _open_lead_in(base, edit.old), _open_lead_in(side, edit.new)
            lead_in = now or was
            if change_of(edit) in made_by_both or not lead_in or wording(was) == wording(now):
                continue
            is_heading = lead_in.kind == "heading"
            # A heading that both changed is asked about anyway.
            if is_heading and edit.old in changed:
                continue
            end = reach(base, edit.old.stop, lead_in)
            for other in others[bisect_left(starts, edit.old.stop) : bisect_right(starts, end)]:
                added = filled(cut(sides[other.ours], other.new))
                is_inside = other.old.start < end or _continues(lead_in, added, other)
                if is_inside and _says_otherwise(cut(base, other.old), added):
                    yield Clash(edit.old, other.old, not is_heading)


def lead_in_of(units: list[Unit], part: range) -> Unit | None:
    """Return the last non-blank unit of `part` if it introduces what follows, else None.

    It does if it is a heading, ends in a colon, or has no full stop and stands over a list.
    """
    last = next((at for at in reversed(part) if units[at].kind != "blank"), None)
    if last is None:
        return None
    unit = units[last]
    below = next((unit for unit in units[last + 1 : last + 4] if unit.kind != "blank"), None)
    if unit.kind not in ("heading", "paragraph", "item") or below is None:
        return None
    is_unfinished = not unit.text.rstrip("*_\"') \n").endswith(_FULL_STOPS)
    heads_list = below.kind == "item" and below.rank > unit.rank
    return unit if unit.leads_in or (is_unfinished and heads_list) else None


def _open_lead_in(units: list[Unit], part: range) -> Unit | None:
    """Return a lead-in among the units of `part` that governs text after them, if any does.

    It is their last unit, or one that was edited together with the start of its list.
    """
    inner = (
        units[at]
        for at in part
        if units[at].kind != "heading"
        and lead_in_of(units, range(at, at + 1))
        and reach(units, at + 1, units[at]) > part.stop
    )
    return lead_in_of(units, part) or next(inner, None)


def loses_its_lead_in(merged: list[Unit], side: list[Unit], base: list[Unit]) -> list[int]:
    """Return the positions in `merged` of a side's new blocks whose lead-ins have changed."""
    known = {unit.key for unit in base}
    written_under: dict[str, list[_Wordings]] = {}
    for unit, above in zip(side, _lead_ins_above(side), strict=True):
        if unit.key not in known and unit.kind != "blank":
            written_under.setdefault(unit.key, []).append(above)
    return [
        at
        for at, (unit, above) in enumerate(zip(merged, _lead_ins_above(merged), strict=True))
        if unit.key in written_under and above not in written_under[unit.key]
    ]


def _lead_ins_above(units: list[Unit]) -> list[_Wordings]:
    """Return, for each unit, the words of the lead-ins that it stands under, headings aside."""
    above: list[_Wordings] = [[] for _ in units]
    for at, unit in enumerate(units):
        if unit.kind != "heading" and lead_in_of(units, range(at, at + 1)):
            said = wording(unit)
            for below in range(at + 1, reach(units, at + 1, unit)):
                above[below].append(said)
    return above


def wording(lead_in: Unit | None) -> list[str]:
    """Return the words of a heading, or of a lead-in's last sentence, without a step number."""
    if lead_in is None:
        return []
    text = _POSITION.sub("", lead_in.text.rstrip())
    if text and lead_in.kind != "heading":
        text = sentences(text)[-1]
    return words(text)


def reach(base: list[Unit], start: int, lead_in: Unit) -> int:
    """Return the position at which the units that a lead-in governs, from `start` on, end.

    They are its section's own text, its list, or one block.
    """
    end = start
    for at in range(start, len(base)):
        if base[at].kind == "blank":
            continue
        if not _is_under(lead_in, base[at], is_first=end == start):
            break
        end = at + 1
    return end


def _is_under(lead_in: Unit, unit: Unit, *, is_first: bool) -> bool:
    """Return whether a lead-in governs a unit. `is_first` says that the unit directly follows."""
    if unit.kind == "heading":
        return False
    if lead_in.kind == "item":
        return unit.rank > lead_in.rank
    is_example = unit.kind == "code" and not unit.text.lstrip().startswith("<!--")
    return is_first or unit.rank > lead_in.rank or is_example


def _continues(lead_in: Unit, added: list[Unit], edit: Edit) -> bool:
    """Return whether an insertion at the very end of a lead-in's list is one more entry of it."""
    return not edit.old and bool(added) and _is_under(lead_in, added[0], is_first=False)


def _says_otherwise(before: list[Unit], after: list[Unit]) -> bool:
    return [words(unit.key) for unit in filled(before)] != [words(unit.key) for unit in after]
