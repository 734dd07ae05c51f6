"""What upstream made of each block of the base, however much it rewrote.

This is looser than the merge's own diff. It never joins two texts: it says which to show together.
"""

from bisect import bisect, bisect_left
from collections.abc import Iterator
from itertools import pairwise

from skillman._rules.merge.following.blocks import Blocks
from skillman._rules.merge.lines import counterparts
from skillman._rules.merge.markdown.units import Unit
from skillman._rules.merge.spans import MOST_PAIRS
from skillman._rules.text.cues import topic
from skillman._rules.text.words import likeness

# Shares of the words of substance. Unrelated blocks of one skill seldom reach the first.
_RELATED = 1 / 3
_HELD = 2 / 3


class Alignment:
    """Pairs of blocks, in the order of both texts."""

    def __init__(self, old: Blocks, new: Blocks) -> None:
        self._old, self._new = old, new
        same = counterparts(old.keys, new.keys).items()
        self._pairs = [(-1, -1), *same, (len(old), len(new))]
        for before, after in list(self._gaps()):
            self._pair_alike(before, after)
        for before, after in list(self._gaps()):
            self._pair_headings(before, after)
        for before, after in list(self._gaps()):
            self._pair_steps(before, after)
        self.forward = dict(self._pairs[1:-1])
        self.back = {b: a for a, b in self.forward.items()}

    def gap(self, part: range) -> tuple[range, range]:
        """All that lies between the nearest pairs outside these old blocks, on both sides."""
        above = self._pairs[bisect_left(self._pairs, (part.start, -1)) - 1]
        below = self._pairs[bisect_left(self._pairs, (part.stop, -1))]
        return range(above[0] + 1, below[0]), range(above[1] + 1, below[1])

    def _gaps(self) -> Iterator[tuple[range, range]]:
        for above, below in pairwise(self._pairs):
            before, after = range(above[0] + 1, below[0]), range(above[1] + 1, below[1])
            if before and after:
                yield before, after

    def _pair_alike(self, before: range, after: range) -> None:
        if len(before) * len(after) > MOST_PAIRS:
            return
        news = [(b, self._new.units[b], topic(self._new.keys[b])) for b in after]
        candidates = []
        for a in before:
            unit, about = self._old.units[a], topic(self._old.keys[a])
            for b, other, others in news:
                score, shared = likeness(about, others), len(about & others)
                is_held = shared > 2 and shared >= _HELD * min(len(about), len(others))
                if family(unit) == family(other) and (score >= _RELATED or is_held):
                    candidates.append((-score, abs(a - before.start - b + after.start), a, b))
        for _, _, a, b in sorted(candidates):
            self._add(a, b)

    def _pair_headings(self, before: range, after: range) -> None:
        """A heading in other words is still the one above the same text, or in the same place."""
        olds, news = self._old.headings(before), self._new.headings(after)
        if not olds or not news:
            return
        if [self._old.units[a].depth for a in olds] == [self._new.units[b].depth for b in news]:
            for a, b in zip(olds, news, strict=True):
                self._add(a, b)
        elif before.stop < len(self._old) and self._old.units[before.stop].kind != "heading":
            self._add(olds[-1], news[-1])

    def _pair_steps(self, before: range, after: range) -> None:
        """So is a step in other words, if it has the same number between the same neighbours."""
        olds, news = (
            {at: (unit.number, unit.depth) for at in part if (unit := text.units[at]).number}
            for text, part in ((self._old, before), (self._new, after))
        )
        if [*olds.values()] == [*news.values()]:
            for a, b in zip(olds, news, strict=True):
                self._add(a, b)

    def _add(self, a: int, b: int) -> None:
        at = bisect(self._pairs, (a, b))
        above, below = self._pairs[at - 1], self._pairs[at]
        if above[0] < a < below[0] and above[1] < b < below[1]:
            self._pairs.insert(at, (a, b))


def family(unit: Unit) -> str:
    return "prose" if unit.kind in ("paragraph", "item") else unit.kind
