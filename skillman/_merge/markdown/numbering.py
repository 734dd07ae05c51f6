"""Renumber a list that both sides changed, unless the text refers to its items by number."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from skillman._merge.lines import counterparts
from skillman._merge.markdown.units import Unit

_REFERENCE = re.compile(
    r"(?:\b(?:steps?|rules?|items?|points?|options?|numbers?|no\.)\s+"
    r"|(?<![\w&])#|步骤 ?|手順 ?|第 ?)"
    r"(\d{1,4}(?:(?:, |,? and |,? or | to | through | ?[-–] ?)\d{1,4})*)(?!\.?\d)",
    re.IGNORECASE,
)


class _Place(NamedTuple):
    """An item's number on one side, its list's first number, and the increments in that list."""

    number: int
    start: int
    increments: frozenset[int]


class Numbering:
    """The numbered lists of a merged text, each as the indexes of its items in `merged`."""

    def __init__(self, merged: list[Unit], base: list[Unit], *sides: list[Unit]) -> None:
        self.lists = list(_lists(merged))
        self._merged = merged
        self._places = [_places(merged, side) for side in sides]
        cited_before = _references(base)
        self._cited = [_references(side) for side in sides]
        self._newly_cited = [cited - cited_before for cited in self._cited]
        # A list that starts past 1 carries on from the one before it.
        self._carried_on = {
            one[0]: start
            for one, other in pairwise(items for items in self.lists if not merged[items[0]].depth)
            if (start := merged[other[0]].number or 0) > 1
        }

    def changes(self, items: list[int]) -> dict[int, Unit] | None:
        """Return the items of one list that need another number, renumbered, by their index.

        Return None where no numbering is safe.
        """
        numbers = _numbers(self._merged, items)
        known = [places[at] for places in self._places for at in items if at in places]
        increments = {increment for place in known for increment in place.increments}
        # A list that is numbered 1, 1, 1 needs no counting.
        if not known or increments == {0}:
            return {}
        # One with irregular numbers is left alone, unless the merge has made two of them equal.
        if increments - {1}:
            repeats = len(set(numbers)) < len(numbers)
            return None if repeats and 0 not in increments else {}
        start = min(place.start for place in known)
        wanted = {at: number for number, at in enumerate(items, start)}
        changed = {at: number for at, number in wanted.items() if number != self._merged[at].number}
        runs_into_next_list = wanted[items[-1]] >= self._carried_on.get(items[0], inf)
        if changed and runs_into_next_list:
            return None
        if any(self._misleads(at, number) for at, number in wanted.items()):
            return None
        if any(self._outgrows(at, number) for at, number in changed.items()):
            return None
        return {at: self._merged[at].numbered(number) for at, number in changed.items()}

    def _misleads(self, at: int, number: int) -> bool:
        """Return whether this number would make a "see step 3" that meant the item miss it.

        A side that gave the item this number has seen to the references that it knew of.
        """
        had = [places[at].number if at in places else None for places in self._places]
        cited = self._newly_cited if number in had else self._cited
        return any(
            old != number and old in by_side for old, by_side in zip(had, cited, strict=True)
        )

    def _outgrows(self, at: int, number: int) -> bool:
        """Return whether going from 9 to 10 would leave the item's nested text under-indented."""
        item = self._merged[at]
        if len(str(number)) <= len(str(item.number)):
            return False
        below = [unit for unit in self._merged[at + 1 : at + 4] if unit.kind != "blank"]
        return bool(below) and _indent(below[0]) == _indent(item) + len(f"{item.number}. ")


def _indent(unit: Unit) -> int:
    return len(unit.text) - len(unit.text.lstrip(" "))


def _lists(units: list[Unit]) -> Iterator[list[int]]:
    """Yield each numbered list, nested ones too, as the indexes of its items."""
    unclosed: list[list[int]] = []
    for at, unit in enumerate(units):
        if unit.kind == "blank":
            continue
        while unclosed and not _stays_open(units[unclosed[-1][0]], unit):
            yield unclosed.pop()
        if unit.number is None:
            continue
        if not unclosed or units[unclosed[-1][0]].depth != unit.depth:
            unclosed.append([])
        unclosed[-1].append(at)
    yield from reversed(unclosed)


def _stays_open(first: Unit, unit: Unit) -> bool:
    """Return whether the numbered list whose first item is `first` goes on past a unit."""
    if unit.kind in ("header", "row", "other"):
        return _indent(unit) > _indent(first)
    return unit.rank > first.rank or (unit.rank == first.rank and unit.number is not None)


def _numbers(units: list[Unit], items: list[int]) -> list[int]:
    return [units[at].number or 0 for at in items]


def _places(merged: list[Unit], side: list[Unit]) -> dict[int, _Place]:
    """Return how one side numbered each item that it shares with the merge, by merged index."""
    places: dict[int, _Place] = {}
    for items in _lists(side):
        numbers = _numbers(side, items)
        increments = frozenset(below - above for above, below in pairwise(numbers))
        places |= {
            at: _Place(number, numbers[0], increments)
            for at, number in zip(items, numbers, strict=True)
        }
    same = counterparts([unit.key for unit in merged], [unit.key for unit in side])
    return {at: places[there] for at, there in same.items() if there in places}


def _references(units: list[Unit]) -> Counter[int]:
    """Count how often the text cites each number, as in "step 3" or "rules 2 and 4"."""
    return Counter(
        int(number)
        for unit in units
        if unit.kind != "heading"
        for numbers in _REFERENCE.findall(unit.text)
        for number in re.findall(r"\d+", numbers)
    )
