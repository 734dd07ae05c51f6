"""Line up both sides' edits to a sequence, be it of blocks, sentences or list items.

A line merge stops where two edits touch. Here they stay apart unless they overlap.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from skillman._merge.lines import matches
from skillman._merge.values import T
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import likeness, negative

MOST_PAIRS = 250_000
"""Comparing each item with each other one stops here, which keeps the whole merge linear."""

_MOSTLY = 0.5
_NEARLY_ALL = 0.8


class Edit(NamedTuple):
    """One side's `new` items in place of the base's `old`. A revision still says the same thing."""

    old: range
    new: range
    ours: bool
    revision: bool = False


class Span(NamedTuple):
    """One stretch of all three sequences, with the edits that fall in it."""

    base: range
    ours: range
    theirs: range
    edits: Sequence[Edit] = ()

    def of(
        self, base: Sequence[T], ours: Sequence[T], theirs: Sequence[T]
    ) -> tuple[list[T], list[T], list[T]]:
        return cut(base, self.base), cut(ours, self.ours), cut(theirs, self.theirs)


Leans = Callable[[Edit, Edit], bool]
"""Whether an insertion makes no sense without what the other side's edit, just above, changed."""


def cut(items: Sequence[T], part: range) -> list[T]:
    return list(items[part.start : part.stop])


def spans(
    versions: Iterable[Sequence[str]], leans: Leans, ties: Sequence[range] = ()
) -> Iterator[Span]:
    """Cover base, ours and theirs, given in that order. The edits within a tie are one span."""
    base, ours, theirs = versions
    mine, other = edits_of(base, ours, True), edits_of(base, theirs, False)
    edits = [*_clear_of(other, mine, base, ours), *_clear_of(mine, other, base, theirs)]
    edits.sort(key=lambda edit: (edit.old.start, edit.old.stop))
    span = Span(range(0), range(0), range(0))
    for group in _overlapping(edits, leans, ties):
        start, stop = group[0].old.start, max(edit.old.stop for edit in group)
        if start > span.base.stop:
            yield (span := _next(span, start, ()))
        yield (span := _next(span, stop, group))
    if len(base) > span.base.stop:
        yield _next(span, len(base), ())


def contains(whole: Sequence[str], part: Sequence[str]) -> bool:
    """Whether all of `part` is in `whole`, in order."""
    rest = iter(whole)
    return all(item in rest for item in part)


def _clear_of(
    others: list[Edit], edits: list[Edit], base: Sequence[str], side: Sequence[str]
) -> Iterator[Edit]:
    """An insertion fits on either side of a blank line. Keep it out of the other side's edits."""
    inside = {e.old.start + 1 for e in others if len(e.old) > 1 and base[e.old.start] == "\n"}
    inside -= {edit.old.stop for edit in edits if edit.old}
    for edit in edits:
        old, new = edit.old, edit.new
        if not old and old.start in inside and side[new[-1]] == "\n":
            old, new = range(old.start - 1, old.stop - 1), range(new.start - 1, new.stop - 1)
        yield edit._replace(old=old, new=new)


def _next(last: Span, stop: int, edits: Sequence[Edit]) -> Span:
    def side(start: int, ours: bool) -> range:
        growth = sum(len(edit.new) - len(edit.old) for edit in edits if edit.ours == ours)
        return range(start, start + stop - last.base.stop + growth)

    base = range(last.base.stop, stop)
    return Span(base, side(last.ours.stop, True), side(last.theirs.stop, False), edits)


def _overlapping(edits: list[Edit], leans: Leans, ties: Sequence[range]) -> Iterator[list[Edit]]:
    group: list[Edit] = []
    latest: dict[bool, Edit] = {}
    stop = 0
    for edit in edits:
        other = latest.get(not edit.ours)
        joins = edit.old.start < stop or any(
            tie.start <= above.old.start and edit.old.stop <= tie.stop
            for above in group[-1:]
            for tie in ties
        )
        if other and not edit.old and other.old.stop == edit.old.start:
            joins = joins or not other.old or leans(edit, other)
        if group and not joins:
            yield group
            group = []
        group.append(edit)
        latest[edit.ours] = edit
        stop = max(stop, edit.old.stop)
    if group:
        yield group


def edits_of(base: Sequence[str], side: Sequence[str], ours: bool) -> list[Edit]:
    edits: list[Edit] = []
    for edit in _aligned(base, side, ours):
        if edits and _is_split(base, side, last := edits[-1], edit):
            old, new = range(last.old.start, edit.old.stop), range(last.new.start, edit.new.stop)
            edits[-1] = Edit(old, new, ours)
        else:
            edits.append(edit)
    return edits


def _is_split(base: Sequence[str], side: Sequence[str], first: Edit, second: Edit) -> bool:
    """Whether an insertion holds most of what the item beside it lost: they are one edit."""
    changed, inserted = (first, second) if first.old else (second, first)
    touching = first.new.stop == second.new.start
    if inserted.old or not touching or not len(changed.old) == len(changed.new) == 1:
        return False
    lost = word_set(base[changed.old.start]) - word_set(side[changed.new.start])
    return len(lost & word_set(" ".join(cut(side, inserted.new)))) > max(len(lost) * _MOSTLY, 2)


def _aligned(base: Sequence[str], side: Sequence[str], ours: bool) -> Iterator[Edit]:
    """The diff, with each changed stretch cut at the items that were only reworded."""
    at = to = 0
    for a, b, size in matches(base, side):
        for x, y in _reworded(base, side, range(at, a), range(to, b)):
            yield from _rest(base, side, range(at, x), range(to, y), ours)
            if base[x] != side[y]:
                revision = negative(base[x]) == negative(side[y])
                yield Edit(range(x, x + 1), range(y, y + 1), ours, revision)
            at, to = x + 1, y + 1
        yield from _rest(base, side, range(at, a), range(to, b), ours)
        at, to = a + size, b + size


def _rest(
    base: Sequence[str], side: Sequence[str], old: range, new: range, ours: bool
) -> Iterator[Edit]:
    while old and new and base[old[0]] == side[new[0]]:
        old, new = old[1:], new[1:]
    while old and new and base[old[-1]] == side[new[-1]]:
        old, new = old[:-1], new[:-1]
    if old or new:
        yield Edit(old, new, ours)


def _reworded(
    base: Sequence[str], side: Sequence[str], old: range, new: range
) -> list[tuple[int, int]]:
    """Pairs that share half their words, or where one nearly holds the other. Best pairs first."""
    if not 0 < len(old) * len(new) <= MOST_PAIRS:
        return []
    afters = [(y, after) for y in new if (after := word_set(side[y]))]
    candidates = []
    for x in old:
        before = word_set(base[x])
        for y, after in afters if before else ():
            score = likeness(before, after)
            held = len(before & after) / min(len(before), len(after))
            if score >= _MOSTLY or held >= _NEARLY_ALL:
                candidates.append((-score, abs((x - old.start) - (y - new.start)), x, y))
    pairs = [(-1, -1), (old.stop, new.stop)]
    for _, _, x, y in sorted(candidates):
        at = bisect(pairs, (x, y))
        if pairs[at - 1][0] < x < pairs[at][0] and pairs[at - 1][1] < y < pairs[at][1]:
            pairs.insert(at, (x, y))
    return pairs[1:-1]
