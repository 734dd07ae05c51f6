"""Each edit of the fork, with the part of upstream's text that answers to it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from skillman._rules.merge.following.alignment import Alignment
from skillman._rules.merge.following.blocks import (
    Blocks,
    conditions,
    end_of,
    governors,
    same_but_for_format,
)
from skillman._rules.merge.markdown.lead_ins import lead_in_of, wording
from skillman._rules.merge.markdown.rivals import are_rivals
from skillman._rules.merge.markdown.units import TOP_RANK, Unit
from skillman._rules.merge.spans import Edit, cut, edits_of
from skillman._rules.text.cues import topic
from skillman._rules.text.meaning import governs
from skillman._rules.text.words import likeness

_MOSTLY = 1 / 2


class Place(NamedTuple):
    """Blocks of the base, the fork and upstream. It is `tied` when it takes in a changed lead-in.

    `context` has the fork's heading and lead-ins for it that upstream has dropped.
    """

    base: range
    ours: range
    theirs: range
    tied: bool = False
    context: tuple[int, ...] = ()


class Places:
    def __init__(self, base: Blocks, ours: Blocks, theirs: Blocks) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.aligned = Alignment(base, theirs)
        self._edits = list(self._fork_edits())

    def __iter__(self) -> Iterator[Place]:
        """In upstream's order, and apart from each other."""
        found: list[Place] = []
        for edit in self._edits:
            place = self._place(edit)
            if found and self._share_a_lead_in(found[-1], place):
                place = _joined(found.pop(), place)
            while found and _collide(found[-1], place):
                place = self._closed(_joined(found.pop(), place))
            found.append(place)
        found = [self._trimmed(place._replace(ours=self._in_fork(place))) for place in found]
        done, given = 0, set[int]()
        for place in sorted(found, key=lambda it: (it.theirs.start, bool(it.theirs))):
            if not place.theirs and place.theirs.start < done:
                place = place._replace(theirs=range(done, done))
            context = (it for it in place.context if it not in given and it not in place.ours)
            yield place._replace(context=tuple(context))
            done = place.theirs.stop
            given.update(place.context)

    def is_reformatted(self, old: range, new: range) -> bool:
        return same_but_for_format(self.base, old, self.ours, new)

    def is_retitled(self, place: Place) -> bool:
        """Whether it would stand under a heading that upstream has worded otherwise."""
        was, now = self.base.heading_above(place.base.start), place.theirs.start
        if any(map(self._opens_section, [*place.context, *place.ours][:1])):
            return False
        heading = self.theirs.heading_above(now)
        before = None if was is None else self.base.units[was]
        return wording(before) != wording(None if heading is None else self.theirs.units[heading])

    def has_other_condition(self, place: Place) -> bool:
        """Whether its heading is retitled, and forbids or sets a condition before or after."""
        titles = (
            self.base.title_above(place.base.start),
            self.theirs.title_above(place.theirs.start),
        )
        return self.is_retitled(place) and any(map(governs, titles))

    def _share_a_lead_in(self, first: Place, second: Place) -> bool:
        """One that upstream dropped. Asked apart, the second could be kept without it."""
        shared = {*first.context} & {*second.context}
        return not first.theirs and not second.theirs and not all(map(self._opens_section, shared))

    def _opens_section(self, at: int) -> bool:
        return self.ours.units[at].kind == "heading"

    def _fork_edits(self) -> Iterator[Edit]:
        """Edits that touch are one, unless each stands by itself."""
        edits: list[Edit] = []
        for edit in edits_of(self.base.keys, self.ours.keys, True):
            for part in self._by_section(edit):
                if edits and self._belong_together(edits[-1], part):
                    last = edits.pop()
                    part = Edit(_hull(last.old, part.old), _hull(last.new, part.new), True)
                edits.append(part)
        return iter(edits)

    def _by_section(self, edit: Edit) -> Iterator[Edit]:
        """A new section is apart from the edit above it, and a deleted one from the next."""
        old, new = edit.old, edit.new
        if not new:
            cuts, level = {old.start, old.stop}, 6
            for at in self.base.headings(old):
                if self.base.units[at].depth <= level:
                    cuts, level = cuts | {at}, self.base.units[at].depth
            yield from (Edit(range(a, b), new, True) for a, b in pairwise(sorted(cuts)))
        elif (headings := self.ours.headings(new[1:])) and not self.base.headings(old):
            yield Edit(old, range(new.start, headings[0]), True)
            yield Edit(range(old.stop, old.stop), range(headings[0], new.stop), True)
        else:
            yield edit

    def _belong_together(self, first: Edit, second: Edit) -> bool:
        if first.old.stop != second.old.start or any(
            self.is_reformatted(edit.old, edit.new) for edit in (first, second)
        ):
            return False
        side, start = (self.ours, second.new) if second.new else (self.base, second.old)
        if side.units[start.start].kind == "heading":
            return False
        leads_in = lead_in_of(self.ours.units, first.new)
        return not (first.revision and second.revision) or bool(
            leads_in and leads_in.kind != "heading"
        )

    def _place(self, edit: Edit) -> Place:
        place = Place(
            edit.old, edit.new, self._counterpart(edit) if edit.old else self._rival(edit)
        )
        if self.is_reformatted(edit.old, edit.new):
            return place
        if not place.theirs and edit.new:
            place = self._with_its_steps(self._lodged(place))
            if self._has_its_lead_ins(place):
                return self._with_dependents(place)
        return self._closed(self._with_dependents(self._with_lead_ins(place)))

    def _counterpart(self, edit: Edit) -> range:
        """Upstream's version of these blocks: none, if it has deleted them."""
        theirs, aligned = self.theirs, self.aligned
        paired = [aligned.forward[at] for at in edit.old if at in aligned.forward]
        old_gap, gap = aligned.gap(edit.old)
        about = topic(self.base.text(edit.old) + self.ours.text(edit.new))
        free = range(gap.start, min(theirs.section_end(gap.start), gap.stop))
        if paired:
            start, stop = paired[0], paired[-1] + 1
        elif old_gap == edit.old and free and len(free) <= len(old_gap):
            return free
        elif old_gap == edit.old and free:
            start = max(free, key=lambda at: likeness(about, topic(theirs.keys[at])))
            stop = start + 1
        elif len(old_gap) == len(free) == len(gap):
            start = gap.start + edit.old.start - old_gap.start
            return range(start, start + len(edit.old))
        else:
            return range(gap.start, gap.start)

        def continues(at: int) -> bool:
            own = topic(theirs.keys[at]) if at in gap else frozenset()
            return len(own & about) > _MOSTLY * len(own) and theirs.units[at].kind != "heading"

        while continues(start - 1):
            start -= 1
        while continues(stop):
            stop += 1
        first = self.base.units[edit.old.start]
        if first.kind == "heading" and self.base.section_end(edit.old.stop) == edit.old.stop:
            stop = max(stop, min(theirs.section_end(stop, first.depth), gap.stop))
        return range(start, stop)

    def _rival(self, edit: Edit) -> range:
        """What upstream added at the place of the fork's addition, on the same subject."""
        _, gap = self.aligned.gap(edit.old)
        added, theirs = cut(self.ours.keys, edit.new), self.theirs
        level = self.ours.units[edit.new.start].depth if self._opens_section(edit.new.start) else 0
        rivals, at = [], gap.start
        while at < gap.stop:
            is_section = level and theirs.units[at].kind == "heading"
            stop = theirs.section_end(at + 1) if is_section else end_of(theirs.units, at)
            entry = range(at, min(stop, gap.stop))
            rivals += [entry] if are_rivals(added, cut(theirs.keys, entry)) else []
            at = entry.stop
        about = topic(self.ours.text(edit.new))
        return max(
            rivals,
            key=lambda it: likeness(about, topic(theirs.text(it))),
            default=range(gap.start, gap.start),
        )

    def _lodged(self, place: Place) -> Place:
        """Find room in upstream's text for blocks that have nothing there to answer to."""
        base, theirs, first = self.base, self.theirs, self.ours.units[place.ours.start]
        old_gap, gap = self.aligned.gap(place.base)
        ours, start = self.ours, place.ours.start
        above = [ours.heading_above(start), *governors(ours.units, start)]
        context = tuple(at for at in above if at is not None and self._in_base(at) in old_gap)
        # A step makes no sense without the steps before it.
        if first.kind == "heading" or first.number is not None:
            context = context[: first.kind != "heading" and above[0] in context]
        if context and (home := self._same_heading(context[0])) is not None:
            at = theirs.section_end(home + 1)
            return place._replace(theirs=range(at, at), context=context[1:])
        opener = context[0] if context else start
        first, place = ours.units[opener], place._replace(context=context)
        if first.kind == "heading":
            is_last = place.base.stop == old_gap.stop != old_gap.start
            at = theirs.section_end(gap.stop if is_last else gap.start, first.depth)
            if not context and base.section_end(place.base.stop) != place.base.stop:
                at = gap.stop  # It takes in the text below it, so it stays above that.
            return place._replace(theirs=range(at, at))
        at = min(theirs.section_end(gap.start), gap.stop)
        at = gap.start if place.base.start == old_gap.start else at
        is_listed = first.rank > TOP_RANK or bool(governors(ours.units, opener))
        while 0 < at < len(theirs) and self._would_split(at, first.rank, is_listed=is_listed):
            at += 1
        return place._replace(theirs=range(at, at))

    def _same_heading(self, at: int) -> int | None:
        """Where upstream has moved a main section. Lower titles, such as "Example", recur."""
        heading, theirs = self.ours.units[at], self.theirs
        if heading.kind != "heading" or heading.depth > 2:
            return None
        found = [it for it, key in enumerate(theirs.keys) if key == heading.key]
        return found[0] if len(found) == 1 else None

    def _has_its_lead_ins(self, place: Place) -> bool:
        own = governors(self.ours.units, place.ours.start)
        return bool(own) and {*own} <= {*place.context}

    def _would_split(self, at: int, rank: int, *, is_listed: bool) -> bool:
        above, below = self.theirs.units[at - 1 : at + 1]
        if is_listed:
            return below.rank > rank
        is_inside = below.kind == "row" or min(above.rank, below.rank) > TOP_RANK
        return is_inside or bool(governors(self.theirs.units, at))

    def _with_lead_ins(self, place: Place) -> Place:
        """Under a lead-in that upstream changed, the whole list is one question."""
        base, theirs, start = self.base.units, self.theirs.units, place.theirs.start
        if place.ours:
            spliced = self._spliced(place)
            was, now = conditions(self.ours.units, place.ours.start), conditions(spliced, start)
            known = conditions(base, place.base.start) if place.base else was
        else:
            spliced, was = theirs, conditions(base, place.base.start)
            known, now = was, conditions(theirs, start) if place.theirs else was
        if now == was or (now == known and place.base):
            return place
        same = next(
            (at for at, it in enumerate(zip(was, now, strict=False)) if it[0] != it[1]), None
        )
        depth = min(len(was), len(now)) if same is None else same
        old, new = place.base, place.theirs
        side, at = (self.ours.units, place.ours.start) if place.ours else (base, old.start)
        for lead_in in governors(side, at)[depth:][:1]:
            lead_in = self._in_base(lead_in) if place.ours else lead_in
            old = _hull(old, range(lead_in, end_of(base, lead_in))) if lead_in < len(base) else old
        for lead_in in governors(spliced, start)[depth:][:1]:
            new = _hull(new, range(lead_in, end_of(theirs, lead_in)))
        context = tuple(at for at in place.context if self._in_base(at) < old.start)
        return place._replace(base=old, theirs=new, tied=True, context=context)

    def _with_dependents(self, place: Place) -> Place:
        """What upstream has under these blocks goes with them, unless the fork has it so too."""
        old, new, tied = place.base, place.theirs, place.tied
        if not old:
            return place
        if not new:
            return self._with_its_list(place)
        below = range(old.stop, max(end_of(self.base.units, at) for at in old))
        now_below = range(new.stop, max(end_of(self.theirs.units, at) for at in new))
        mine = lead_in_of(self.ours.units, place.ours)
        other = lead_in_of(self.theirs.units, new)
        if mine and mine.kind == "heading":
            was = self.base.units[old[-1]]
            if other and wording(was) == wording(other) != wording(mine):
                return self._with_first_change(place)
        elif cut(self.base.keys, below) != cut(self.theirs.keys, now_below):
            is_changed = wording(mine) != wording(other) or not place.ours
            is_changed = is_changed or (bool(now_below) and self._turns_what_follows(place))
            if is_changed and (mine or other or now_below):
                old, new = _hull(old, below), _hull(new, now_below)
                tied = tied or bool(below)
        return place._replace(base=old, theirs=new, tied=tied)

    def _turns_what_follows(self, place: Place) -> bool:
        """Whether the fork's blocks would put upstream's next one under other lead-ins."""
        after = place.theirs.start + len(place.ours)
        was = conditions(self.theirs.units, place.theirs.stop)
        return conditions(self._spliced(place), after) != was

    def _spliced(self, place: Place) -> list[Unit]:
        """Upstream's text with the fork's side of this place."""
        theirs, part = self.theirs.units, place.theirs
        return theirs[: part.start] + cut(self.ours.units, place.ours) + theirs[part.stop :]

    def _with_its_list(self, place: Place) -> Place:
        """A lead-in that upstream deleted is kept only together with what it led in to."""
        whole = _hull(place.base, range(place.base.start, end_of(self.base.units, place.base[-1])))
        is_gone = not any(at in self.aligned.forward for at in whole)
        return place._replace(base=whole) if place.ours and is_gone else place

    def _with_its_steps(self, place: Place) -> Place:
        """A step of a list that upstream deleted is kept only together with the other steps."""
        units, start, stop = self.base.units, place.base.start, place.base.stop
        if not place.base or units[start].number is None:
            return place
        while start and units[start - 1].rank > TOP_RANK:
            start -= 1
        while stop < len(units) and units[stop].rank > TOP_RANK:
            stop += 1
        is_gone = not any(at in self.aligned.forward for at in range(start, stop))
        return place._replace(base=range(start, stop)) if is_gone else place

    def _with_first_change(self, place: Place) -> Place:
        """A heading that only the fork changed is asked about with upstream's change under it."""
        old, new = place.base, place.theirs
        was = self.base.keys[old.stop : self.base.section_end(old.stop)]
        now = self.theirs.keys[new.stop : self.theirs.section_end(new.stop)]
        if was == now:
            return place
        same = next((at for at, it in enumerate(now) if was[at : at + 1] != [it]), len(now))
        old, new = (
            range(part.start, part.stop + min(same + 1, len(keys)))
            for part, keys in ((old, was), (new, now))
        )
        return place._replace(base=old, theirs=new, tied=True)

    def _closed(self, place: Place) -> Place:
        """Take in the partner of each block, so that neither answer drops or repeats one."""
        old, new, aligned = place.base, place.theirs, self.aligned
        if olds := [aligned.back[at] for at in new if at in aligned.back]:
            old = _hull(old, range(olds[0], olds[-1] + 1))
        if news := [aligned.forward[at] for at in old if at in aligned.forward]:
            new = _hull(new, range(news[0], news[-1] + 1)) if new else range(news[0], news[-1] + 1)
        wider = place._replace(base=old, theirs=new, context=() if new else place.context)
        return place if (old, new) == (place.base, place.theirs) else self._closed(wider)

    def _trimmed(self, place: Place) -> Place:
        """Less the blocks at either end that all three have."""
        texts = self.base, self.ours, self.theirs
        parts = [place.base, place.ours, place.theirs]

        def is_shared(end: int) -> bool:
            keys = (it.keys[part[end]] for it, part in zip(texts, parts, strict=True))
            return min(map(len, parts)) > 1 and len({*keys}) == 1

        while is_shared(-1):
            parts = [part[:-1] for part in parts]
        while is_shared(0):
            parts = [part[1:] for part in parts]
        return place._replace(base=parts[0], ours=parts[1], theirs=parts[2])

    def _in_fork(self, place: Place) -> range:
        """Its own edits, and the unchanged blocks that it has taken in around them."""
        inside = [
            edit for edit in self._edits if _holds(place.ours, edit.new, place.base, edit.old)
        ]
        first, last = inside[0], inside[-1]
        return range(
            first.new.start - (first.old.start - place.base.start),
            last.new.stop + place.base.stop - last.old.stop,
        )

    def _in_base(self, at: int) -> int:
        """The base's block for one of the fork's, or the first of the edit that made it."""
        edit = next((it for it in reversed(self._edits) if it.new.start <= at), None)
        if edit is None:
            return at
        return edit.old.start if at in edit.new else edit.old.stop + at - edit.new.stop


def _hull(one: range, other: range) -> range:
    return range(min(one.start, other.start), max(one.stop, other.stop))


def _holds(ours: range, new: range, base: range, old: range) -> bool:
    return all(a.start <= b.start and b.stop <= a.stop for a, b in ((ours, new), (base, old)))


def _collide(first: Place, second: Place) -> bool:
    crossed = bool(first.theirs and second.theirs) and second.theirs.start < first.theirs.stop
    return crossed or second.base.start < first.base.stop


def _joined(first: Place, second: Place) -> Place:
    parts = [place.theirs for place in (first, second) if place.theirs] or [first.theirs]
    base, ours = _hull(first.base, second.base), _hull(first.ours, second.ours)
    return Place(base, ours, _hull(parts[0], parts[-1]), first.tied or second.tied, first.context)
