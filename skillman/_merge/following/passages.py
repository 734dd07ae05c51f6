"""Pair each edit of the fork with the part of upstream's text that corresponds to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from skillman._merge.following.alignment import Alignment
from skillman._merge.following.blocks import (
    LOWEST_LEVEL,
    Blocks,
    conditions,
    end_of,
    lead_ins_over,
    rendering,
)
from skillman._merge.markdown.lead_ins import lead_in_of, wording
from skillman._merge.markdown.rivals import are_rivals
from skillman._merge.markdown.units import TOP_RANK, Unit
from skillman._merge.spans import Edit, cut, edits_of
from skillman._skill.text.cues import Words, topic
from skillman._skill.text.words import likeness

_MOSTLY = 1 / 2


@dataclass(frozen=True)
class Passage:
    """One edit of the fork, as blocks of the base, of the fork and of upstream.

    It is `tied` when one side changed a lead-in in it, and the other what stands under that.
    `context` has the fork's headings and lead-ins for it that upstream has dropped.
    """

    base: range
    ours: range
    theirs: range
    tied: bool = False
    context: tuple[int, ...] = ()


class Comparison:
    """The three versions of a text, lined up by the fork's edits."""

    def __init__(self, base: Blocks, ours: Blocks, theirs: Blocks) -> None:
        self.base = base
        self.ours = ours
        self.theirs = theirs
        self.aligned = Alignment(base, theirs)
        self.edits = self._fork_edits()

    def passages(self) -> list[Passage]:
        """Return the passages in upstream's order, joining those that overlap."""
        found: list[Passage] = []
        for edit in self.edits:
            passage = self._passage_for(edit)
            if found and self._share_a_dropped_lead_in(found[-1], passage):
                passage = _join(found.pop(), passage)
            while found and _overlap(found[-1], passage):
                passage = self._with_partners(_join(found.pop(), passage))
            found.append(passage)
        found = [self._trim(self._with_unedited_blocks(passage)) for passage in found]
        return _in_upstream_order(found)

    def is_reformatted(self, old: range, new: range) -> bool:
        """Tell whether some blocks of the fork render as some blocks of the base do."""
        if len(old) != len(new):
            return False
        pairs = zip(cut(self.base.units, old), cut(self.ours.units, new), strict=True)
        return all(rendering(before) == rendering(after) for before, after in pairs)

    # The fork's edits

    def _fork_edits(self) -> list[Edit]:
        """Return the fork's edits to the base, regrouped so that each makes one question.

        A diff knows nothing of sections, so its edits are first split at headings: a person may
        want one added or deleted section and not the next. It also reports neighbouring blocks
        apart, so parts that touch are then joined if they only make sense together.
        """
        edits: list[Edit] = []
        for edit in edits_of(self.base.keys, self.ours.keys, ours=True):
            for part in self._split_by_section(edit):
                if edits and self._belong_together(edits[-1], part):
                    last = edits.pop()
                    old, new = _covering(last.old, part.old), _covering(last.new, part.new)
                    part = Edit(old, new, ours=True)
                edits.append(part)
        return edits

    def _split_by_section(self, edit: Edit) -> list[Edit]:
        """Split a new section from the edit above it, and a deleted section from the next."""
        old, new = edit.old, edit.new
        if not new:
            cuts = {old.start, old.stop}
            level = LOWEST_LEVEL
            for heading in self.base.headings(old):
                if self.base.units[heading].depth <= level:
                    cuts.add(heading)
                    level = self.base.units[heading].depth
            parts = (range(start, stop) for start, stop in pairwise(sorted(cuts)))
            return [Edit(part, new, ours=True) for part in parts]
        new_headings = self.ours.headings(new[1:])
        if new_headings and not self.base.headings(old):
            return [
                Edit(old, range(new.start, new_headings[0]), ours=True),
                Edit(_empty_at(old.stop), range(new_headings[0], new.stop), ours=True),
            ]
        return [edit]

    def _belong_together(self, first: Edit, second: Edit) -> bool:
        """Tell whether two consecutive edits of the fork should be one question.

        They should if they touch, unless one only reformats, the second starts a section, or both
        only reword a block and the first is no lead-in.
        """
        if first.old.stop != second.old.start:
            return False
        if self.is_reformatted(first.old, first.new) or self.is_reformatted(second.old, second.new):
            return False
        if second.new:
            opens_section = self.ours.is_heading(second.new.start)
        else:
            opens_section = self.base.is_heading(second.old.start)
        if opens_section:
            return False
        if not first.revision or not second.revision:
            return True
        lead_in = lead_in_of(self.ours.units, first.new)
        return lead_in is not None and lead_in.kind != "heading"

    def _position_in_base(self, index: int) -> int:
        """Return the base's block for one of the fork's, or the start of the edit that made it."""
        for edit in reversed(self.edits):
            if index in edit.new:
                return edit.old.start
            if edit.new.start <= index:
                return edit.old.stop + index - edit.new.stop
        return index

    # Upstream's side of an edit

    def _passage_for(self, edit: Edit) -> Passage:
        """Find upstream's side of one edit, and widen it until either answer makes sense."""
        theirs = self._counterpart(edit) if edit.old else self._rival_addition(edit)
        passage = Passage(base=edit.old, ours=edit.new, theirs=theirs)
        if self.is_reformatted(edit.old, edit.new):
            return passage
        if edit.new and not theirs:
            passage = self._with_deleted_steps(self._with_position(passage))
            lead_ins = lead_ins_over(self.ours.units, passage.ours.start)
            if lead_ins and set(lead_ins) <= set(passage.context):
                return self._with_dependents(passage)
        return self._with_partners(self._with_dependents(self._with_lead_ins(passage)))

    def _counterpart(self, edit: Edit) -> range:
        """Return the range of upstream's blocks that corresponds to those that the fork edited.

        It is empty if upstream deleted them. Blocks are matched by their aligned partners, or else
        by their place, and the range grows over upstream's new blocks on the same subject.
        """
        forward = self.aligned.forward
        partners = [forward[index] for index in edit.old if index in forward]
        old_unpaired, unpaired = self.aligned.unpaired_around(edit.old)
        subject = topic(self.base.text(edit.old) + self.ours.text(edit.new))
        in_section = range(
            unpaired.start, min(self.theirs.section_end(unpaired.start), unpaired.stop)
        )
        if partners:
            start, stop = partners[0], partners[-1] + 1
        elif old_unpaired == edit.old and in_section:
            if len(in_section) <= len(old_unpaired):
                return in_section
            start = max(
                in_section, key=lambda index: likeness(subject, topic(self.theirs.keys[index]))
            )
            stop = start + 1
        elif len(old_unpaired) == len(in_section) == len(unpaired):
            start = unpaired.start + edit.old.start - old_unpaired.start
            return range(start, start + len(edit.old))
        else:
            return _empty_at(unpaired.start)

        while start - 1 in unpaired and self._is_about(start - 1, subject):
            start -= 1
        while stop in unpaired and self._is_about(stop, subject):
            stop += 1
        first = self.base.units[edit.old.start]
        if first.kind == "heading" and self.base.section_end(edit.old.stop) == edit.old.stop:
            # The edit is to a whole section, so all of upstream's section corresponds to it.
            stop = max(stop, min(self.theirs.section_end(stop, first.depth), unpaired.stop))
        return range(start, stop)

    def _is_about(self, index: int, subject: Words) -> bool:
        """Tell whether a block of upstream's text is mostly made of a subject's words."""
        own = topic(self.theirs.keys[index])
        return not self.theirs.is_heading(index) and len(own & subject) > _MOSTLY * len(own)

    def _rival_addition(self, edit: Edit) -> range:
        """Return what upstream added at the place of the fork's addition, on the same subject."""
        _, unpaired = self.aligned.unpaired_around(edit.old)
        added = cut(self.ours.keys, edit.new)
        rivals = []
        start = unpaired.start
        while start < unpaired.stop:
            if self.ours.is_heading(edit.new.start) and self.theirs.is_heading(start):
                stop = self.theirs.section_end(start + 1)
            else:
                stop = end_of(self.theirs.units, start)
            addition = range(start, min(stop, unpaired.stop))
            if are_rivals(added, cut(self.theirs.keys, addition)):
                rivals.append(addition)
            start = addition.stop
        if not rivals:
            return _empty_at(unpaired.start)
        subject = topic(self.ours.text(edit.new))
        return max(rivals, key=lambda rival: likeness(subject, topic(self.theirs.text(rival))))

    # Blocks of the fork that have no counterpart

    def _with_position(self, passage: Passage) -> Passage:
        """Choose where in upstream's text the fork's blocks go, and with what context."""
        context = self._dropped_context(passage)
        if context and (moved_heading := self._moved_heading(context[0])) is not None:
            position = self.theirs.section_end(moved_heading + 1)
            return replace(passage, theirs=_empty_at(position), context=context[1:])
        passage = replace(passage, context=context)
        first = context[0] if context else passage.ours.start
        if self.ours.is_heading(first):
            position = self._position_of_section(passage, level=self.ours.units[first].depth)
        else:
            position = self._position_of_block(passage, first=first)
        return replace(passage, theirs=_empty_at(position))

    def _dropped_context(self, passage: Passage) -> tuple[int, ...]:
        """Return the fork's headings and lead-ins for a passage that upstream dropped with it."""
        start = passage.ours.start
        first = self.ours.units[start]
        context = self.ours.headings_over(start, rank=first.rank)
        # A numbered step needs the steps before it too, which `_with_deleted_steps` sees to.
        if first.kind != "heading" and first.number is None:
            context += lead_ins_over(self.ours.units, start)
        dropped, _ = self.aligned.unpaired_around(passage.base)
        return tuple(index for index in context if self._position_in_base(index) in dropped)

    def _moved_heading(self, index: int) -> int | None:
        """Return where upstream has the fork's heading, if it has it exactly once.

        Only the first two levels count, since lower headings tend to recur.
        """
        heading = self.ours.units[index]
        if heading.kind != "heading" or heading.depth > 2:
            return None
        if self.theirs.keys.count(heading.key) != 1:
            return None
        return self.theirs.keys.index(heading.key)

    def _position_of_section(self, passage: Passage, level: int) -> int:
        """Return a position at which a section takes none of upstream's new text under itself."""
        old_unpaired, unpaired = self.aligned.unpaired_around(passage.base)
        heads_old_text = self.base.section_end(passage.base.stop) != passage.base.stop
        if heads_old_text and not passage.context:
            return unpaired.stop
        if old_unpaired and passage.base.stop == old_unpaired.stop:
            return self.theirs.section_end(unpaired.stop, level)
        return self.theirs.section_end(unpaired.start, level)

    def _position_of_block(self, passage: Passage, first: int) -> int:
        """Return a position in the same section that splits no list or table of upstream's."""
        old_unpaired, unpaired = self.aligned.unpaired_around(passage.base)
        if passage.base.start == old_unpaired.start:
            position = unpaired.start
        else:
            position = min(self.theirs.section_end(unpaired.start), unpaired.stop)
        while 0 < position < len(self.theirs) and self._would_split(position, block=first):
            position += 1
        return position

    def _would_split(self, position: int, block: int) -> bool:
        """Tell whether a block of the fork would come between blocks that belong together."""
        above, below = self.theirs.units[position - 1], self.theirs.units[position]
        rank = self.ours.units[block].rank
        if rank > TOP_RANK or lead_ins_over(self.ours.units, block):
            return below.rank > rank
        is_in_list = min(above.rank, below.rank) > TOP_RANK
        return is_in_list or below.kind == "row" or bool(lead_ins_over(self.theirs.units, position))

    def _share_a_dropped_lead_in(self, first: Passage, second: Passage) -> bool:
        """Tell whether two passages need one lead-in, so that neither can be kept alone."""
        if first.theirs or second.theirs:
            return False
        shared = set(first.context) & set(second.context)
        return any(not self.ours.is_heading(index) for index in shared)

    # Widening and trimming

    def _with_lead_ins(self, passage: Passage) -> Passage:
        """Widen a passage to its whole list, if upstream changed that list's lead-in."""
        base, theirs = passage.base, passage.theirs
        if passage.ours:
            source, start = self.ours.units, passage.ours.start
            target = self._spliced(passage)
        elif theirs:
            source, start = self.base.units, base.start
            target = self.theirs.units
        else:
            return passage
        before = conditions(source, start)
        after = conditions(target, theirs.start)
        if after == before or (base and after == conditions(self.base.units, base.start)):
            return passage

        shared = _common_start(before, after)
        if old_lead_ins := lead_ins_over(source, start)[shared:]:
            lead_in = self._position_in_base(old_lead_ins[0]) if passage.ours else old_lead_ins[0]
            if lead_in < len(self.base):
                base = _covering(base, range(lead_in, end_of(self.base.units, lead_in)))
        if new_lead_ins := lead_ins_over(target, theirs.start)[shared:]:
            lead_in = new_lead_ins[0]
            theirs = _covering(theirs, range(lead_in, end_of(self.theirs.units, lead_in)))
        context = [index for index in passage.context if self._position_in_base(index) < base.start]
        return replace(passage, base=base, theirs=theirs, tied=True, context=tuple(context))

    def _with_dependents(self, passage: Passage) -> Passage:
        """Widen a passage that ends in a lead-in, to take in what upstream changed under it.

        Otherwise a person could keep the fork's lead-in over text that it was not written for.
        """
        base, theirs = passage.base, passage.theirs
        if not base:
            return passage
        if not theirs:
            return self._with_deleted_list(passage)
        our_lead_in = lead_in_of(self.ours.units, passage.ours)
        their_lead_in = lead_in_of(self.theirs.units, theirs)
        is_reworded = wording(our_lead_in) != wording(their_lead_in)
        if our_lead_in and our_lead_in.kind == "heading":
            old_wording = wording(self.base.units[base[-1]])
            if their_lead_in and is_reworded and wording(their_lead_in) == old_wording:
                return self._with_first_change(passage)
            return passage

        old_below = _dependents(self.base, base)
        new_below = _dependents(self.theirs, theirs)
        if cut(self.base.keys, old_below) == cut(self.theirs.keys, new_below):
            return passage
        if not (our_lead_in or their_lead_in or new_below):
            return passage
        if is_reworded or not passage.ours or (new_below and self._changes_next_lead_ins(passage)):
            return replace(
                passage,
                base=_covering(base, old_below),
                theirs=_covering(theirs, new_below),
                tied=passage.tied or bool(old_below),
            )
        return passage

    def _changes_next_lead_ins(self, passage: Passage) -> bool:
        """Tell whether the fork's blocks would put upstream's next one under other lead-ins."""
        before = conditions(self.theirs.units, passage.theirs.stop)
        after = conditions(self._spliced(passage), passage.theirs.start + len(passage.ours))
        return after != before

    def _spliced(self, passage: Passage) -> list[Unit]:
        """Return upstream's blocks, with the fork's side of one passage."""
        units = list(self.theirs.units)
        units[passage.theirs.start : passage.theirs.stop] = cut(self.ours.units, passage.ours)
        return units

    def _with_deleted_list(self, passage: Passage) -> Passage:
        """Widen an edited lead-in to its list, if upstream deleted both."""
        end = end_of(self.base.units, passage.base[-1])
        whole = range(passage.base.start, end)
        if passage.ours and self._is_deleted(whole):
            return replace(passage, base=whole)
        return passage

    def _with_deleted_steps(self, passage: Passage) -> Passage:
        """Widen an edited step to its whole list, if upstream deleted that and wrote no other."""
        units = self.base.units
        start, stop = passage.base.start, passage.base.stop
        if not passage.base or units[start].number is None:
            return passage
        _, unpaired = self.aligned.unpaired_around(passage.base)
        if any(unit.number is not None for unit in cut(self.theirs.units, unpaired)):
            return passage
        while start > 0 and units[start - 1].rank > TOP_RANK:
            start -= 1
        while stop < len(units) and units[stop].rank > TOP_RANK:
            stop += 1
        if self._is_deleted(range(start, stop)):
            return replace(passage, base=range(start, stop))
        return passage

    def _is_deleted(self, part: range) -> bool:
        return not any(index in self.aligned.forward for index in part)

    def _with_first_change(self, passage: Passage) -> Passage:
        """Widen a heading that only the fork changed to upstream's first change under it."""
        base, theirs = passage.base, passage.theirs
        old_keys = self.base.keys[base.stop : self.base.section_end(base.stop)]
        new_keys = self.theirs.keys[theirs.stop : self.theirs.section_end(theirs.stop)]
        if old_keys == new_keys:
            return passage
        size = _common_start(old_keys, new_keys) + 1
        return replace(
            passage,
            base=range(base.start, base.stop + min(size, len(old_keys))),
            theirs=range(theirs.start, theirs.stop + min(size, len(new_keys))),
            tied=True,
        )

    def _with_partners(self, passage: Passage) -> Passage:
        """Widen a passage to the partner of each block, so that no answer drops or repeats one."""
        forward, back = self.aligned.forward, self.aligned.back
        while True:
            base, theirs = passage.base, passage.theirs
            if partners := [back[index] for index in theirs if index in back]:
                base = _covering(base, range(partners[0], partners[-1] + 1))
            if partners := [forward[index] for index in base if index in forward]:
                span = range(partners[0], partners[-1] + 1)
                theirs = _covering(theirs, span) if theirs else span
            if base == passage.base and theirs == passage.theirs:
                return passage
            context = () if theirs else passage.context
            passage = replace(passage, base=base, theirs=theirs, context=context)

    def _with_unedited_blocks(self, passage: Passage) -> Passage:
        """Widen the fork's side by the unedited blocks that the base's side has taken in."""
        inside = [
            edit
            for edit in self.edits
            if _contains(passage.ours, edit.new) and _contains(passage.base, edit.old)
        ]
        first, last = inside[0], inside[-1]
        start = first.new.start - (first.old.start - passage.base.start)
        stop = last.new.stop + (passage.base.stop - last.old.stop)
        return replace(passage, ours=range(start, stop))

    def _trim(self, passage: Passage) -> Passage:
        """Take off the end blocks that all three versions share, leaving each at least one."""
        base, ours, theirs = passage.base, passage.ours, passage.theirs
        while min(len(base), len(ours), len(theirs)) > 1:
            if self.base.keys[base[-1]] == self.ours.keys[ours[-1]] == self.theirs.keys[theirs[-1]]:
                base, ours, theirs = base[:-1], ours[:-1], theirs[:-1]
            elif self.base.keys[base[0]] == self.ours.keys[ours[0]] == self.theirs.keys[theirs[0]]:
                base, ours, theirs = base[1:], ours[1:], theirs[1:]
            else:
                break
        return replace(passage, base=base, ours=ours, theirs=theirs)


def _in_upstream_order(passages: list[Passage]) -> list[Passage]:
    """Sort passages by upstream's text. Only the first that needs some context keeps it."""
    ordered = []
    end = 0
    shown: set[int] = set()
    for passage in sorted(passages, key=lambda each: (each.theirs.start, bool(each.theirs))):
        theirs = passage.theirs
        if not theirs and theirs.start < end:
            theirs = _empty_at(end)
        context = [index for index in passage.context if index not in shown]
        context = [index for index in context if index not in passage.ours]
        ordered.append(replace(passage, theirs=theirs, context=tuple(context)))
        end = theirs.stop
        shown.update(passage.context, passage.ours)
    return ordered


def _dependents(blocks: Blocks, part: range) -> range:
    """Return the blocks after a part that belong to one of its blocks."""
    return range(part.stop, max(end_of(blocks.units, index) for index in part))


def _common_start(one: Sequence[object], other: Sequence[object]) -> int:
    """Count the items that two lists start with alike."""
    size = 0
    while size < min(len(one), len(other)) and one[size] == other[size]:
        size += 1
    return size


def _empty_at(position: int) -> range:
    return range(position, position)


def _covering(one: range, other: range) -> range:
    return range(min(one.start, other.start), max(one.stop, other.stop))


def _contains(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


def _overlap(first: Passage, second: Passage) -> bool:
    if first.theirs and second.theirs and second.theirs.start < first.theirs.stop:
        return True
    return second.base.start < first.base.stop


def _join(first: Passage, second: Passage) -> Passage:
    """Return one passage that covers two consecutive ones, with the first one's context."""
    if first.theirs and second.theirs:
        theirs = _covering(first.theirs, second.theirs)
    elif second.theirs:
        theirs = second.theirs
    else:
        theirs = first.theirs
    return Passage(
        base=_covering(first.base, second.base),
        ours=_covering(first.ours, second.ours),
        theirs=theirs,
        tied=first.tied or second.tied,
        context=first.context,
    )
