"""Both sides added steps, bullets, rows, paragraphs or sections at one place."""

from itertools import pairwise
from typing import NamedTuple

from skillman._merge.markdown.rewrap import unwrapped
from skillman._merge.markdown.rivals import are_rivals
from skillman._merge.markdown.units import BLANK, Unit, filled
from skillman._merge.spans import contains
from skillman._skill.text.sentences import sentences


class _Entry(NamedTuple):
    """A unit with all that belongs to it, and the blank lines above it."""

    rank: int
    units: list[Unit]
    ours: bool

    @property
    def content(self) -> tuple[str, ...]:
        return tuple(unit.key for unit in filled(self.units))


def merge_additions(ours: list[Unit], theirs: list[Unit], below: Unit | None) -> list[Unit] | None:
    """Return what both sides added at one place, once each, or None if that is a conflict.

    `below` is the first unit that follows the additions.
    """
    mine, other = _content(ours), _content(theirs)
    if mine == other:
        return max(ours, theirs, key=lambda units: (len(units), units))
    our_entries, their_entries = _entries(ours, True), _entries(theirs, False)
    if not our_entries or not their_entries:
        return ours if our_entries else theirs
    # The same words under a new heading or lead-in are not the same addition.
    one_holds_the_other = contains(mine, other) or contains(other, mine)
    if our_entries[0].rank == their_entries[0].rank and one_holds_the_other:
        return ours if len(mine) > len(other) else theirs
    # The text below cannot stand under both sides' last headings or items.
    if below and _adopts(our_entries[-1], below) and _adopts(their_entries[-1], below):
        return None
    shared = {entry.content for entry in our_entries} & {entry.content for entry in their_entries}
    ours_only = [entry for entry in our_entries if entry.content not in shared]
    theirs_only = [entry for entry in their_entries if entry.content not in shared]
    if are_rivals(_texts(ours_only), _texts(theirs_only)):
        return None
    # What continues the text above comes first, so that no heading or bullet adopts it.
    entries = sorted(our_entries + theirs_only, key=lambda entry: -entry.rank)
    return _spaced(entries, _trailing_blanks(ours), _trailing_blanks(theirs))


def _content(units: list[Unit]) -> list[str]:
    """Return each sentence of an addition, with its depth and the addition's heading above it.

    Words would not do: "Do not push" must not count as containing "push".
    """
    content = []
    heading = ""
    for unit in filled(units):
        if unit.kind == "heading":
            heading = unit.key
        if unit.kind in ("paragraph", "item"):
            parts = [part.strip() for part in sentences(unwrapped(unit.key.rstrip()))]
        else:
            parts = [unit.key]
        content += [f"{heading}{unit.depth} {part}" for part in parts]
    return content


def _entries(units: list[Unit], ours: bool) -> list[_Entry]:
    """Group added units into entries: each unit together with those nested under it."""
    entries: list[_Entry] = []
    pending: list[Unit] = []
    for unit in units:
        pending.append(unit)
        if unit.kind == "blank":
            continue
        if not entries or unit.rank <= entries[-1].rank:
            entries.append(_Entry(unit.rank, [], ours))
        entries[-1].units.extend(pending)
        pending = []
    return entries


def _adopts(entry: _Entry, below: Unit) -> bool:
    """Return whether an added heading or item would take the unit below it under itself."""
    return filled(entry.units)[0].kind in ("heading", "item") and entry.rank < below.rank


def _texts(entries: list[_Entry]) -> list[str]:
    return [text for entry in entries for text in entry.content]


def _trailing_blanks(units: list[Unit]) -> list[Unit]:
    last = max(at for at, unit in enumerate(units) if unit.kind != "blank")
    return units[last + 1 :]


def _spaced(entries: list[_Entry], *trailing: list[Unit]) -> list[Unit]:
    """Join entries, with a blank line where the sides meet, except in a table or a tight list.

    `trailing` holds the blank lines that end each side's addition. The longer run ends the result.
    """
    units = list(entries[0].units)
    for above, entry in pairwise(entries):
        kind = entry.units[0].kind
        tight = kind == "row" or (kind in ("item", "other") and not all(trailing))
        if above.ours != entry.ours and kind != "blank" and not tight:
            units.append(BLANK)
        units += entry.units
    return units + max(trailing, key=len)
