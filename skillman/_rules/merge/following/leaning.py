"""Whether a block that the fork added still says the same once the text around it has changed."""

import re

from skillman._rules.merge.following.places import Place, Places
from skillman._rules.merge.markdown.lead_ins import wording
from skillman._rules.merge.markdown.rivals import are_rivals
from skillman._rules.merge.markdown.units import TOP_RANK, Unit
from skillman._rules.merge.spans import cut
from skillman._rules.text.cues import names, refers_back
from skillman._rules.text.meaning import governs
from skillman._rules.text.words import words

_POINTS = re.compile(
    r"\b(?:above|below|previous|preceding|earlier|aforementioned|next (?:step|section|phase))\b"
    r"|\b(?:steps?|phases?|stages?|items?|options?|rules?) #?\d|上述|以上|上記",
    re.IGNORECASE,
)


def leans(places: Places, place: Place) -> bool:
    added = cut(places.ours.units, place.ours)
    text = places.ours.text(place.ours)
    dropped = names("".join(places.base.keys)).keys() - names("".join(places.theirs.keys)).keys()
    if _POINTS.search(text) or dropped & names(text).keys():
        return True
    if added[0].kind == "heading":
        return _section_leans(places, place, added[0])
    is_adopting = added[-1].leads_in or places.ours.headings(place.ours)
    if is_adopting or added[0].number is not None or places.is_retitled(place):
        return True
    above = place.base.start - 1
    is_after_its_own = places.aligned.forward.get(above) == place.theirs.start - 1
    if refers_back(text.lstrip("-*+> ")) or added[0].kind in ("code", "other"):
        return not is_after_its_own or not _is_unchanged(places, above)
    if added[0].rank > TOP_RANK:
        is_before_its_own = places.aligned.forward.get(above + 1) == place.theirs.start
        has_sibling = (is_after_its_own and places.base.units[above].rank > TOP_RANK) or (
            is_before_its_own and places.base.units[above + 1].rank == added[0].rank
        )
        return not has_sibling
    return False


def is_stranded(places: Places, place: Place) -> bool:
    """Whether it is a numbered step that upstream has dropped, and may have renumbered around."""
    opening = (places.ours.units[at] for at in [*place.context, *place.ours][:1])
    return bool(place.base) and not place.theirs and any(map(_is_numbered, opening))


def has_rival(places: Places, place: Place) -> bool:
    """Whether what upstream has newly written in that section may be on the same subject."""
    theirs, known = places.theirs, {*places.base.keys}
    start = theirs.heading_above(place.theirs.start) or 0
    section = theirs.keys[start : theirs.section_end(place.theirs.start + 1)]
    added = [key for key in cut(places.ours.keys, place.ours) if key not in known]
    return any(are_rivals(added, [key]) for key in section if key not in known)


def _section_leans(places: Places, place: Place, heading: Unit) -> bool:
    """It is a numbered step, takes in the base's text, or has lost or gained a condition."""
    base, stop = places.base, place.base.stop
    if _is_numbered(heading) or base.section_end(stop) != stop:
        return True
    was = _conditions_above(base.units[: place.base.start], heading.depth)
    return was != _conditions_above(places.theirs.units[: place.theirs.start], heading.depth)


def _is_numbered(unit: Unit) -> bool:
    if unit.kind == "heading":
        return wording(unit) != words(unit.text)
    return unit.number is not None


def _conditions_above(units: list[Unit], level: int) -> list[list[str]]:
    found = []
    for unit in reversed(units):
        if unit.kind == "heading" and unit.depth < level:
            level = unit.depth
            found += [wording(unit)] if governs(" ".join(wording(unit))) else []
    return found


def _is_unchanged(places: Places, at: int) -> bool:
    return places.base.keys[at] == places.theirs.keys[places.aligned.forward[at]]
