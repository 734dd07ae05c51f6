"""Edits to separate sentences of a paragraph.

Any clause may be the condition of any other, and no list of words can tell which, so an instruction
and its condition always come from one side. `wording` has the little that merges within a sentence.
"""

from skillman._merge.markdown.rewrap import merge_rewrapped, unwrapped
from skillman._merge.markdown.rivals import are_rivals
from skillman._merge.markdown.wording import merge_wording
from skillman._merge.spans import Edit, contains, cut, spans
from skillman._merge.values import Resolution, pick
from skillman._skill.text import sentences as segments
from skillman._skill.text.cues import names, refers_back, uses_dropped_name
from skillman._skill.text.words import negative


def merge_prose(base: str, ours: str, theirs: str) -> Resolution | None:
    """Merge a paragraph that one side re-wrapped, or else sentence by sentence.

    Return None for a conflict, as when one side dropped a name that the other now relies on.
    """
    if (text := merge_rewrapped(base, ours, theirs)) is not None:
        return Resolution(text, "rewrap")
    if uses_dropped_name(base, ours, theirs) or uses_dropped_name(base, theirs, ours):
        return None
    # With a space in front, the first sentence looks like any other.
    text = _merge_sentences(*(segments.sentences(" " + text) for text in (base, ours, theirs)))
    return None if text is None else Resolution(text.lstrip(), "sentences")


def _merge_sentences(base: list[str], ours: list[str], theirs: list[str]) -> str | None:
    """Merge three lists of sentences into one text, or return None for a conflict."""

    def leans(insertion: Edit, above: Edit) -> bool:
        """Return whether an inserted sentence depends on what the other side changed above it."""
        one, other = (ours, theirs) if insertion.ours else (theirs, ours)
        was, now = "".join(cut(base, above.old)), "".join(cut(other, above.new))
        left_open = was.endswith(".") and not now.rstrip("*_").endswith((".", "!", "?"))
        if left_open or not now or negative(was) != negative(now):
            return True
        same_subject = above.revision and not names(was) - names(now)
        return refers_back(one[insertion.new.start]) and not same_subject

    merged: list[str] = []
    added: dict[bool, list[str]] = {True: [], False: []}
    keys = ([unwrapped(part) for part in parts] for parts in (base, ours, theirs))
    found = list(spans(keys, leans))
    if _adds_to_rewrite([edit for span in found for edit in span.edits], len(base)):
        return None
    # The sides that have changed a lead-in such as "On Linux:", which governs all that follows.
    relabelled: set[bool] = set()
    for span in found:
        was, mine, other = span.of(base, ours, theirs)
        sides = {edit.ours for edit in span.edits}
        if relabelled and sides - relabelled:
            return None
        if len(sides) == 1:
            for edit in span.edits:
                if not edit.revision:
                    added[edit.ours] += cut(ours if edit.ours else theirs, edit.new)
            now = mine if True in sides else other
            if was and segments.labels(was) != segments.labels(now):
                relabelled |= sides
            merged += now
        elif not sides or [*map(unwrapped, mine)] == [*map(unwrapped, other)]:
            # The sides differ in their wrapping at most.
            merged += pick(was, mine, other) or min(mine, other)
        elif not was and (both := _both_added(mine, other)):
            merged += both
        elif len(was) == len(mine) == len(other) == 1:
            sentence = merge_wording(was[0], mine[0], other[0])
            if not sentence or segments.labels([sentence]) != segments.labels(was):
                return None
            merged.append(sentence)
        else:
            return None
    return None if are_rivals(added[True], added[False]) else "".join(merged)


def _adds_to_rewrite(edits: list[Edit], size: int) -> bool:
    """Return whether one side added to a text of `size` sentences and the other replaced most."""
    for ours in (True, False):
        replaced = sum(len(edit.old) for edit in edits if edit.ours == ours and not edit.revision)
        other_side_added = any(edit.ours != ours and not edit.old for edit in edits)
        if replaced > max(size / 2, 1) and other_side_added:
            return True
    return False


def _both_added(ours: list[str], theirs: list[str]) -> list[str] | None:
    """Return the sentences that both sides added at one place, or None if they cannot combine."""
    for whole, part in (ours, theirs), (theirs, ours):
        if contains(whole, part):
            return whole
    # Within a line, each would follow on from the sentence before, and only one of them can.
    if not all(part.startswith("\n") for part in ours + theirs):
        return None
    has_lead_in = any(part.endswith(":") for part in ours + theirs)
    if has_lead_in or refers_back(ours[0]) or refers_back(theirs[0]) or are_rivals(ours, theirs):
        return None
    return ours + theirs
