"""A section that one side moved: move it in the other two versions too, and merge as usual."""

from collections import Counter
from itertools import pairwise

from skillman._merge.lines import counterparts
from skillman._merge.markdown.units import Unit
from skillman._merge.values import pick

Versions = tuple[list[Unit], list[Unit], list[Unit]]
_Sections = dict[str, list[Unit]]


def follow_moves(
    base: list[Unit], ours: list[Unit], theirs: list[Unit]
) -> tuple[Versions, set[str]] | None:
    """Return the versions with their sections in the new order, and the headings that moved.

    Return None if nothing moved, the sides chose different orders, or reordering would put a
    section under another heading.
    """
    versions = base, ours, theirs
    shared = _unique_headings(base) & _unique_headings(ours) & _unique_headings(theirs)
    sections = [_sections(units, shared) for units in versions]
    old_order, our_order, their_order = map(list, sections)
    order = pick(old_order, our_order, their_order)
    if order is None or order == old_order:
        return None
    mover = sections[1 if order == our_order else 2]
    if any(_nests_wrongly(found, mover, order) for found in sections):
        return None
    base, ours, theirs = (
        [unit for heading in order for unit in _spaced_like(mover[heading], found[heading])]
        for found in sections
    )
    stayed = counterparts(order, old_order)
    return (base, ours, theirs), {heading for at, heading in enumerate(order) if at not in stayed}


def _unique_headings(units: list[Unit]) -> set[str]:
    counts = Counter(unit.text for unit in units if unit.kind == "heading")
    return {heading for heading, count in counts.items() if count == 1}


def _sections(units: list[Unit], headings: set[str]) -> _Sections:
    """Return each of these headings with its units. What precedes the first is under ""."""
    current: list[Unit] = []
    sections = {"": current}
    for unit in units:
        if unit.kind == "heading" and unit.text in headings:
            current = sections[unit.text] = []
        current.append(unit)
    return sections


def _nests_wrongly(sections: _Sections, mover: _Sections, order: list[str]) -> bool:
    """Return whether the new order would put a section under a heading that the mover lacks.

    `sections` is one version, and `mover` the version whose order wins.
    """
    successors = dict(pairwise(sections))
    for heading, below in pairwise(order):
        if successors.get(heading) == below:
            continue
        for unit in sections[heading][1:]:
            outranks_next = unit.kind == "heading" and unit.rank < mover[below][0].rank
            if outranks_next and unit not in mover[heading]:
                return True
    return False


def _spaced_like(model: list[Unit], section: list[Unit]) -> list[Unit]:
    """Return a section with the blank lines that end `model` in place of its own.

    The last section has no blank line after it, so a move changes the spacing too.
    """
    return section[: _end_of_text(section)] + model[_end_of_text(model) :]


def _end_of_text(units: list[Unit]) -> int:
    return max((at + 1 for at, unit in enumerate(units) if unit.kind != "blank"), default=0)
