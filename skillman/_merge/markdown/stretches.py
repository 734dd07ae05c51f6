"""Widen each conflict of a line merge to whole units, so that the rules see whole paragraphs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from skillman._merge.lines import Region, one_conflict, regions
from skillman._merge.markdown.lead_ins import clashes
from skillman._merge.markdown.units import Unit, joined
from skillman._merge.values import Piece, plain, settled, text_of
from skillman._skill.tree import lines_of

_Point = tuple[int, int, int]


class Stretch(NamedTuple):
    """The same whole units of base, ours and theirs, and what a line merge makes of them.

    `ties` are ranges of its base that hold a changed lead-in and the other side's edit under it.
    """

    units: list[list[Unit]]
    below: Unit | None
    by_line: list[Piece]
    ties: Sequence[range] = ()


def stretches(base: list[Unit], ours: list[Unit], theirs: list[Unit]) -> Iterator[Stretch]:
    """Yield the three versions as consecutive stretches of whole units, each merged by line.

    A changed lead-in and the other side's edit under it are joined in one stretch, as a conflict.
    """
    found = list(_by_line(base, ours, theirs))
    starts = [0, *accumulate(len(stretch.units[0]) for stretch in found)]
    changed = [
        at
        for at, stretch in enumerate(found)
        if not stretch.units[0] == stretch.units[1] == stretch.units[2]
    ]
    ends = [starts[at + 1] for at in changed]
    # By the stretch that has the lead-in: the stretch of the edit under it, and their base range.
    ties: dict[int, list[tuple[int, range]]] = defaultdict(list)
    for lead_in, under, is_strict in clashes(base, ours, theirs):
        first, last = (
            changed[min(bisect_left(ends, span.stop), len(ends) - 1)] for span in (lead_in, under)
        )
        if is_strict or not settled(found[first].by_line + found[last].by_line):
            ties[first].append((last, range(lead_in.start, under.stop)))
    at = 0
    while at < len(found):
        first = last = at
        tied: list[range] = []
        while at <= last:
            for reach, tie in ties.get(at, ()):
                last = max(last, reach)
                tied.append(range(tie.start - starts[first], tie.stop - starts[first]))
            at += 1
        yield _tied(found[first:at], tied) if tied else found[first]


def _tied(parts: list[Stretch], ties: list[range]) -> Stretch:
    """Join consecutive stretches into one that is a single conflict."""
    units = [[unit for part in parts for unit in part.units[side]] for side in range(3)]
    return Stretch(units, parts[-1].below, one_conflict(*map(joined, units)), ties)


def _by_line(*versions: list[Unit]) -> Iterator[Stretch]:
    """Yield the line merge in stretches, cut wherever all three versions are between units."""
    starts = [[0, *accumulate(unit.text.count("\n") for unit in units)] for units in versions]
    boundaries = [set(lines) for lines in starts]
    base = versions[0]
    done = [0, 0, 0]
    pieces: list[Piece] = []
    for piece, point in _steps(regions(*map(joined, versions))):
        pieces.append(piece)
        if all(line in lines for line, lines in zip(point, boundaries, strict=True)):
            stops = [*map(bisect_left, starts, point)]
            below = None
            if not settled(pieces):
                rest = (base[at] for at in range(stops[0], len(base)))
                below = next((unit for unit in rest if unit.kind != "blank"), None)
            units = [
                units[start:stop] for units, start, stop in zip(versions, done, stops, strict=True)
            ]
            yield Stretch(units, below, pieces)
            done, pieces = stops, []


def _steps(found: Iterator[Region]) -> Iterator[tuple[Piece, _Point]]:
    """Yield each piece of a line merge, with the line that each version has then reached.

    Unchanged text comes a line at a time.
    """
    for base, ours, theirs, piece, unchanged in found:
        if unchanged:
            for count, line in enumerate(lines_of(text_of([piece])), 1):
                yield plain(line), (base.start + count, ours.start + count, theirs.start + count)
        else:
            yield piece, (base.stop, ours.stop, theirs.stop)
