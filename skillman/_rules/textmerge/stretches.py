"""Widen each conflict of a line merge to whole units, so that the rules see whole paragraphs."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from skillman._rules.textmerge.diff import Region, lines_of, regions
from skillman._rules.textmerge.units import Unit, joined
from skillman._rules.textmerge.values import Piece, plain, settled, text_of

_Point = tuple[int, int, int]


class Stretch(NamedTuple):
    """The same whole units of base, ours and theirs, and what a line merge makes of them."""

    units: list[list[Unit]]
    below: Unit | None
    by_line: list[Piece]


def stretches(*versions: list[Unit]) -> Iterator[Stretch]:
    starts = [[0, *accumulate(unit.text.count("\n") for unit in units)] for units in versions]
    boundaries = [set(lines) for lines in starts]
    base = versions[0]
    done = [0, 0, 0]
    pieces: list[Piece] = []
    for piece, point in _steps(regions(*map(joined, versions))):
        pieces.append(piece)
        if all(line in lines for line, lines in zip(point, boundaries, strict=True)):
            stops = [*map(bisect_left, starts, point)]
            rest = (base[at] for at in range(stops[0], len(base))) if not settled(pieces) else ()
            below = next((unit for unit in rest if unit.kind != "blank"), None)
            units = [units[a:b] for units, a, b in zip(versions, done, stops, strict=True)]
            yield Stretch(units, below, pieces)
            done, pieces = stops, []


def _steps(found: Iterator[Region]) -> Iterator[tuple[Piece, _Point]]:
    """Each piece, unchanged text a line at a time, with the line that each version has reached."""
    for base, ours, theirs, piece, unchanged in found:
        if unchanged:
            for count, line in enumerate(lines_of(text_of([piece])), 1):
                yield plain(line), (base.start + count, ours.start + count, theirs.start + count)
        else:
            yield piece, (base.stop, ours.stop, theirs.stop)
