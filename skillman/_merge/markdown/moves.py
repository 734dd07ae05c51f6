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
    """The versions in one order, and the headings that moved, if there is just one new order."""
    versions = base, ours, theirs
    shared = _unique_headings(base) & _unique_headings(ours) & _unique_headings(theirs)
    sections = [_sections(units, shared) for units in versions]
    was, mine, other = map(list, sections)
    order = pick(was, mine, other)
    if order is None or order == was:
        return None
    mover = sections[1 if order == mine else 2]
    if any(_captures(found, mover, order) for found in sections):
        return None
    base, ours, theirs = (
        [unit for heading in order for unit in _spaced_like(mover[heading], found[heading])]
        for found in sections
    )
    stayed = counterparts(order, was)
    return (base, ours, theirs), {heading for at, heading in enumerate(order) if at not in stayed}


def _unique_headings(units: list[Unit]) -> set[str]:
    counts = Counter(unit.text for unit in units if unit.kind == "heading")
    return {heading for heading, count in counts.items() if count == 1}


def _sections(units: list[Unit], headings: set[str]) -> _Sections:
    """Each of these headings with all that follows it. What precedes the first is under ""."""
    current: list[Unit] = []
    sections = {"": current}
    for unit in units:
        if unit.kind == "heading" and unit.text in headings:
            current = sections[unit.text] = []
        current.append(unit)
    return sections


def _captures(sections: _Sections, mover: _Sections, order: list[str]) -> bool:
    """Whether a heading that the mover lacks, carried along, would take in the next section."""
    successors = dict(pairwise(sections))
    return any(
        unit.kind == "heading" and unit.rank < mover[below][0].rank and unit not in mover[heading]
        for heading, below in pairwise(order)
        if successors.get(heading) != below
        for unit in sections[heading][1:]
    )


def _spaced_like(model: list[Unit], section: list[Unit]) -> list[Unit]:
    """The last section has no blank line after it, so a move changes the spacing too."""
    return section[: _end(section)] + model[_end(model) :]


def _end(units: list[Unit]) -> int:
    return max((at + 1 for at, unit in enumerate(units) if unit.kind != "blank"), default=0)
