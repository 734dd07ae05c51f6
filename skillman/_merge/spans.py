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
    """Cut base, ours and theirs into spans, each unchanged or with edits that belong together.

    Edits belong together if they overlap, if `leans` says so, or if they lie within one of `ties`,
    which are ranges of the base.
    """
    base, ours, theirs = versions
    mine, other = edits_of(base, ours, True), edits_of(base, theirs, False)
    edits = [*_clear_of(other, mine, base, ours), *_clear_of(mine, other, base, theirs)]
    edits.sort(key=lambda edit: (edit.old.start, edit.old.stop))
    span = Span(range(0), range(0), range(0))
    for group in _overlapping(edits, leans, ties):
        start, stop = group[0].old.start, max(edit.old.stop for edit in group)
        if start > span.base.stop:
            yield (span := _next_span(span, start, ()))
        yield (span := _next_span(span, stop, group))
    if len(base) > span.base.stop:
        yield _next_span(span, len(base), ())


def contains(whole: Sequence[str], part: Sequence[str]) -> bool:
    """Return whether all of `part` is in `whole`, in order."""
    rest = iter(whole)
    return all(item in rest for item in part)


def _clear_of(
    others: list[Edit], edits: list[Edit], base: Sequence[str], side: Sequence[str]
) -> Iterator[Edit]:
    """Yield one side's `edits`, with insertions moved up out of the `others` where possible.

    An insertion that ends in a blank line fits on either side of a blank line.
    """
    inside = {
        other.old.start + 1
        for other in others
        if len(other.old) > 1 and base[other.old.start] == "\n"
    }
    inside -= {edit.old.stop for edit in edits if edit.old}
    for edit in edits:
        old, new = edit.old, edit.new
        if not old and old.start in inside and side[new[-1]] == "\n":
            old, new = range(old.start - 1, old.stop - 1), range(new.start - 1, new.stop - 1)
        yield edit._replace(old=old, new=new)


def _next_span(last: Span, stop: int, edits: Sequence[Edit]) -> Span:
    """Return the span that follows `last`, ends at `stop` in the base, and has these edits."""

    def side(start: int, ours: bool) -> range:
        growth = sum(len(edit.new) - len(edit.old) for edit in edits if edit.ours == ours)
        return range(start, start + stop - last.base.stop + growth)

    base = range(last.base.stop, stop)
    return Span(base, side(last.ours.stop, True), side(last.theirs.stop, False), edits)


def _overlapping(edits: list[Edit], leans: Leans, ties: Sequence[range]) -> Iterator[list[Edit]]:
    """Group sorted edits that overlap, share a tie, or cannot be made apart."""
    group: list[Edit] = []
    latest: dict[bool, Edit] = {}
    stop = 0
    for edit in edits:
        other = latest.get(not edit.ours)
        joins = edit.old.start < stop
        if group and not joins:
            start = group[-1].old.start
            joins = any(tie.start <= start and edit.old.stop <= tie.stop for tie in ties)
        # An insertion joins the other side's insertion at its place, or an edit that it needs.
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
    """Return the edits that turn `base` into `side`. An item split in two is one edit."""
    edits: list[Edit] = []
    for edit in _aligned(base, side, ours):
        if edits and _is_split(base, side, last := edits[-1], edit):
            old, new = range(last.old.start, edit.old.stop), range(last.new.start, edit.new.stop)
            edits[-1] = Edit(old, new, ours)
        else:
            edits.append(edit)
    return edits


def _is_split(base: Sequence[str], side: Sequence[str], first: Edit, second: Edit) -> bool:
    """Return whether one edit inserts most of the words that the item next to it lost."""
    changed, inserted = (first, second) if first.old else (second, first)
    touching = first.new.stop == second.new.start
    if inserted.old or not touching or not len(changed.old) == len(changed.new) == 1:
        return False
    lost = word_set(base[changed.old.start]) - word_set(side[changed.new.start])
    return len(lost & word_set(" ".join(cut(side, inserted.new)))) > max(len(lost) * _MOSTLY, 2)


def _aligned(base: Sequence[str], side: Sequence[str], ours: bool) -> Iterator[Edit]:
    """Yield the diff's edits, with each item that was only reworded as an edit of its own."""
    old_done = new_done = 0
    for old_match, new_match, size in matches(base, side):
        pairs = _reworded(base, side, range(old_done, old_match), range(new_done, new_match))
        for old, new in pairs:
            yield from _trimmed_edit(base, side, range(old_done, old), range(new_done, new), ours)
            if base[old] != side[new]:
                # A rewording that adds or drops a negation no longer says the same thing.
                revision = negative(base[old]) == negative(side[new])
                yield Edit(range(old, old + 1), range(new, new + 1), ours, revision)
            old_done, new_done = old + 1, new + 1
        old_rest, new_rest = range(old_done, old_match), range(new_done, new_match)
        yield from _trimmed_edit(base, side, old_rest, new_rest, ours)
        old_done, new_done = old_match + size, new_match + size


def _trimmed_edit(
    base: Sequence[str], side: Sequence[str], old: range, new: range, ours: bool
) -> Iterator[Edit]:
    """Yield the edit from `old` to `new` without the equal items at its ends, if any is left."""
    while old and new and base[old[0]] == side[new[0]]:
        old, new = old[1:], new[1:]
    while old and new and base[old[-1]] == side[new[-1]]:
        old, new = old[:-1], new[:-1]
    if old or new:
        yield Edit(old, new, ours)


def _reworded(
    base: Sequence[str], side: Sequence[str], old: range, new: range
) -> list[tuple[int, int]]:
    """Return the index pairs of old items and their rewordings, in order, with none crossing.

    A pair shares half its words, or one nearly holds the other. The most alike are paired first.
    """
    if not 0 < len(old) * len(new) <= MOST_PAIRS:
        return []
    afters = [(new_index, after) for new_index in new if (after := word_set(side[new_index]))]
    candidates = []
    for old_index in old:
        before = word_set(base[old_index])
        if not before:
            continue
        for new_index, after in afters:
            score = likeness(before, after)
            held = len(before & after) / min(len(before), len(after))
            if score >= _MOSTLY or held >= _NEARLY_ALL:
                distance = abs((old_index - old.start) - (new_index - new.start))
                candidates.append((-score, distance, old_index, new_index))
    pairs = [(-1, -1), (old.stop, new.stop)]
    for _, _, old_index, new_index in sorted(candidates):
        at = bisect(pairs, (old_index, new_index))
        (old_above, new_above), (old_below, new_below) = pairs[at - 1], pairs[at]
        if old_above < old_index < old_below and new_above < new_index < new_below:
            pairs.insert(at, (old_index, new_index))
    return pairs[1:-1]
