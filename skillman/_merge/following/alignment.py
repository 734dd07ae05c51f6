"""What upstream made of each block of the base, however much it rewrote.

This is looser than the merge's own diff. It says which texts a question should show together.
"""

from bisect import bisect, bisect_left
from itertools import pairwise

from skillman._merge.following.blocks import Blocks
from skillman._merge.lines import counterparts
from skillman._merge.markdown.units import Unit
from skillman._merge.spans import MOST_PAIRS
from skillman._skill.text.cues import Words, topic
from skillman._skill.text.words import likeness

# Shares of the words of substance. Unrelated blocks of one skill seldom reach the first.
_RELATED = 1 / 3
_CONTAINED = 2 / 3


class Alignment:
    """Pairs of an old block and a new one, in the order of both texts.

    `forward` maps the old position to the new one, and `back` the reverse.
    """

    def __init__(self, old: Blocks, new: Blocks) -> None:
        self._old = old
        self._new = new
        equal = counterparts(old.keys, new.keys)
        self._pairs = [(-1, -1), *equal.items(), (len(old), len(new))]
        for pair_up in (self._pair_similar_blocks, self._pair_headings, self._pair_steps):
            for old_part, new_part in self._unpaired_parts():
                pair_up(old_part, new_part)
        self.forward = dict(self._pairs[1:-1])
        self.back = {new_index: old_index for old_index, new_index in self.forward.items()}

    def unpaired_around(self, part: range) -> tuple[range, range]:
        """Return the old and the new blocks between the nearest pairs outside some old blocks."""
        above = self._pairs[bisect_left(self._pairs, (part.start, -1)) - 1]
        below = self._pairs[bisect_left(self._pairs, (part.stop, -1))]
        return _between(above, below)

    def _unpaired_parts(self) -> list[tuple[range, range]]:
        """Return each place where both texts have blocks without a partner."""
        parts = (_between(above, below) for above, below in pairwise(self._pairs))
        return [(old_part, new_part) for old_part, new_part in parts if old_part and new_part]

    def _pair_similar_blocks(self, old_part: range, new_part: range) -> None:
        """Pair blocks that share many words, the most similar first."""
        if len(old_part) * len(new_part) > MOST_PAIRS:
            return
        new_topics = {index: topic(self._new.keys[index]) for index in new_part}
        candidates = []
        for old_index in old_part:
            old_topic = topic(self._old.keys[old_index])
            family = _family(self._old.units[old_index])
            for new_index, new_topic in new_topics.items():
                if family == _family(self._new.units[new_index]) and _similar(old_topic, new_topic):
                    distance = abs((old_index - old_part.start) - (new_index - new_part.start))
                    score = likeness(old_topic, new_topic)
                    candidates.append((-score, distance, old_index, new_index))
        for _, _, old_index, new_index in sorted(candidates):
            self._add(old_index, new_index)

    def _pair_headings(self, old_part: range, new_part: range) -> None:
        """Pair reworded headings that are in the same place, or above the same text."""
        old_headings = self._old.headings(old_part)
        new_headings = self._new.headings(new_part)
        if not old_headings or not new_headings:
            return
        old_levels = [self._old.units[index].depth for index in old_headings]
        new_levels = [self._new.units[index].depth for index in new_headings]
        if old_levels == new_levels:
            for old_index, new_index in zip(old_headings, new_headings, strict=True):
                self._add(old_index, new_index)
        elif old_part.stop < len(self._old) and not self._old.is_heading(old_part.stop):
            self._add(old_headings[-1], new_headings[-1])

    def _pair_steps(self, old_part: range, new_part: range) -> None:
        """Pair reworded steps that have the same numbers between the same neighbours."""
        old_steps = _steps(self._old, old_part)
        new_steps = _steps(self._new, new_part)
        if list(old_steps.values()) == list(new_steps.values()):
            for old_index, new_index in zip(old_steps, new_steps, strict=True):
                self._add(old_index, new_index)

    def _add(self, old_index: int, new_index: int) -> None:
        """Add a pair, unless it crosses another or repeats one of its blocks."""
        position = bisect(self._pairs, (old_index, new_index))
        old_part, new_part = _between(self._pairs[position - 1], self._pairs[position])
        if old_index in old_part and new_index in new_part:
            self._pairs.insert(position, (old_index, new_index))


def _between(above: tuple[int, int], below: tuple[int, int]) -> tuple[range, range]:
    return range(above[0] + 1, below[0]), range(above[1] + 1, below[1])


def _family(unit: Unit) -> str:
    return "prose" if unit.kind in ("paragraph", "item") else unit.kind


def _similar(one: Words, other: Words) -> bool:
    shared = len(one & other)
    is_contained = shared > 2 and shared >= _CONTAINED * min(len(one), len(other))
    return is_contained or likeness(one, other) >= _RELATED


def _steps(blocks: Blocks, part: range) -> dict[int, tuple[int, int]]:
    """Return the number and the depth of each numbered item, by its position."""
    steps = {}
    for index in part:
        unit = blocks.units[index]
        if unit.number:
            steps[index] = (unit.number, unit.depth)
    return steps
