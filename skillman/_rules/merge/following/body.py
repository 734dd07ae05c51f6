"""What the symmetric rules left of a Markdown body, taken one edit of the fork at a time.

Upstream's text is the ground. Each edit is put into it, dropped, or asked about where it belongs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from skillman._rules.merge.following.blocks import Blocks, gap_between
from skillman._rules.merge.following.leaning import has_rival, is_stranded, leans
from skillman._rules.merge.following.overrides import covers
from skillman._rules.merge.following.places import Place, Places
from skillman._rules.merge.lines import counterparts, lines_of, merge_lines
from skillman._rules.merge.markdown.fences import merge_fenced
from skillman._rules.merge.markdown.lead_ins import loses_its_lead_in
from skillman._rules.merge.markdown.neighbours import merge_unit
from skillman._rules.merge.markdown.units import Unit, filled, units_of
from skillman._rules.merge.spans import MOST_PAIRS, contains, cut, edits_of
from skillman._rules.merge.values import (
    DELETED,
    KEPT,
    Conflict,
    Override,
    Piece,
    Resolution,
    plain,
    settled,
    text_of,
)
from skillman._rules.text.words import words

PLACED = "placed"


class Declinable(NamedTuple):
    """A conflict in which the fork's side may stand unasked, and by which rule."""

    conflict: Conflict
    rule: str


Finding = Piece | Declinable


def follow_body(pieces: list[Piece], overrides: Sequence[Override]) -> Sequence[Finding]:
    """The three readings of the pieces differ only in what conflicts."""
    base, ours, theirs = (Blocks(text_of(pieces, side)) for side in ("base", "ours", "theirs"))
    if len(base) * sum(isinstance(piece, Conflict) for piece in pieces) > MOST_PAIRS:
        return pieces
    places = Places(base, ours, theirs)
    found: list[Finding] = []
    done, merged, above = 0, 0, None
    for place in places:
        if place.theirs.start < done:
            return pieces
        found += _upstreams(theirs, range(done, place.theirs.start), above)
        above = theirs.units[place.theirs.start - 1] if place.theirs.start > done else above
        found += _spaced(places, place, _decide(places, place, overrides), above)
        merged += len(place.base) == len(place.ours) == len(place.theirs) == 1
        done, above = place.theirs.stop, ours.units[place.ours[-1]] if place.ours else above
    found += [*_upstreams(theirs, range(done, len(theirs)), above), plain(theirs.gaps[-1])]
    return found if _reads_as_meant(found, places, merged) else pieces


def _decide(places: Places, place: Place, overrides: Sequence[Override]) -> Sequence[Finding]:
    base, ours, theirs = places.base, places.ours, places.theirs
    was, mine, other = (
        base.text(place.base),
        _with_context(places, place),
        theirs.text(place.theirs),
    )
    section = theirs.title_above(place.theirs.start + bool(place.theirs))
    question = Conflict(was, mine, other, section=section, gap=gap_between(mine, other))
    is_known = covers(overrides, replace(question, ours=ours.text(place.ours)))
    is_known = is_known and not is_stranded(places, place)
    is_untouched = cut(base.keys, place.base) == cut(theirs.keys, place.theirs)
    if cut(ours.keys, place.ours) == cut(theirs.keys, place.theirs):
        return [plain(other)]
    if places.is_reformatted(place.base, place.ours):
        return [plain(mine) if is_untouched else Resolution(other, "reformatted")]
    if not place.ours:
        if is_untouched:
            return []
        opens = base.units[place.base.start]
        level = opens.depth if opens.kind == "heading" else 6
        has_new_section = theirs.section_end(place.theirs.start + 1, level) < place.theirs.stop
        return [question if place.tied or has_new_section else Declinable(question, DELETED)]
    if place.base and not places.aligned.gap(place.base)[1] and contains(words(was), words(mine)):
        return [Resolution("", DELETED)]
    if place.tied or places.is_retitled(place):
        stands = is_known and not places.has_other_condition(place)
        return [Declinable(question, KEPT) if stands else question]
    if is_untouched:
        if is_known or not (has_rival(places, place) or (not place.base and leans(places, place))):
            return [Resolution(mine, "neighbours" if place.base else PLACED)]
        return [question]
    pieces = None
    if len(place.base) == len(place.ours) == len(place.theirs) == 1:
        units = base.units[place.base[0]], ours.units[place.ours[0]], theirs.units[place.theirs[0]]
        pieces = _within(*units)
    if pieces is None:
        return [Declinable(question, KEPT) if is_known else question]
    return [
        Declinable(piece, KEPT)
        if isinstance(piece, Conflict) and covers(overrides, piece)
        else piece
        for piece in (
            replace(it, section=section) if isinstance(it, Conflict) else it for it in pieces
        )
    ]


def _within(base: Unit, ours: Unit, theirs: Unit) -> list[Piece] | None:
    """One block on all sides: separate sentences merge, and code is asked about by line."""
    if base.kind == ours.kind == theirs.kind == "code":
        by_line = merge_lines(base.text, ours.text, theirs.text)
        merged = None if settled(by_line) else merge_fenced(base.text, ours.text, theirs.text)
        return [merged] if merged else [part for piece in by_line for part in _narrowed(piece)]
    pieces = [part.piece for part in merge_unit(base, ours, theirs)]
    return pieces if settled(pieces) else None


def _narrowed(piece: Piece) -> list[Piece]:
    """Only the lines of code that the fork edited, if upstream still has the first and the last."""
    if not isinstance(piece, Conflict) or not piece.base:
        return [piece]
    was, mine, other = map(lines_of, (piece.base, piece.ours, piece.theirs))
    edits = edits_of(was, mine, True)
    start, stop = edits[0].old.start - (not edits[0].old), edits[-1].old.stop
    revised = (it for it in edits_of(was, other, False) if it.revision)
    now = counterparts(was, other) | {it.old.start: it.new.start for it in revised}
    first = now.get(start) if start > 0 else 0
    last = now.get(stop - 1) if stop < len(was) else len(other) - 1
    if first is None or last is None or last < first or not was[max(start, 0)].strip():
        return [piece]
    start, own_stop = max(start, 0), len(mine) - (len(was) - stop)
    texts = map("".join, (was[start:stop], mine[start:own_stop], other[first : last + 1]))
    return [plain("".join(other[:first])), Conflict(*texts), plain("".join(other[last + 1 :]))]


def _with_context(places: Places, place: Place) -> str:
    """The fork's blocks, under what upstream has dropped of their heading and lead-ins."""
    ours, shown = places.ours, [*place.context, *place.ours] if place.ours else []
    text = "".join(ours.units[at].text for at in shown[:1])
    for above, at in pairwise(shown):
        text += _gap(ours, at, ours.units[above]) if at > above + 1 else ours.gaps[at]
        text += ours.units[at].text
    return text


def _upstreams(theirs: Blocks, part: range, above: Unit | None) -> list[Piece]:
    return [plain(_gap(theirs, part.start, above) + theirs.text(part))] if part else []


def _gap(text: Blocks, at: int, above: Unit | None) -> str:
    """A block keeps its own spacing, unless it now follows a block of another kind."""
    unit = text.units[at]
    if above is None:
        return text.gaps[0]
    is_as_before = at > 0 and (text.units[at - 1].kind, text.units[at - 1].depth) == above[1:]
    if is_as_before or unit.kind == "row":
        return text.gaps[at]
    return text.gaps[at] or ("" if unit.kind == above.kind == "item" else "\n")


def _spaced(
    places: Places, place: Place, findings: Sequence[Finding], above: Unit | None
) -> Iterator[Finding]:
    """The blank line above goes with whichever side has text."""
    mine = _gap(places.ours, place.ours.start, above) if place.ours else ""
    mine = _gap(places.ours, place.context[0], above) if place.context and place.ours else mine
    other = _gap(places.theirs, place.theirs.start, above) if place.theirs else ""
    for at, finding in enumerate(findings):
        piece = finding.conflict if isinstance(finding, Declinable) else finding
        if at == 0 and isinstance(piece, Conflict) and not (place.ours and place.theirs):
            piece = replace(piece, ours=mine + piece.ours, theirs=other + piece.theirs)
            finding = finding._replace(conflict=piece) if isinstance(finding, Declinable) else piece
        elif at == 0 and (isinstance(piece, Conflict) or piece.text):
            yield plain(max(mine, other))
        yield finding


def _reads_as_meant(findings: Sequence[Finding], places: Places, merged: int) -> bool:
    """Whether either answer leaves each block as it was, and the fork's under their lead-ins.

    None may run into a fence or a neighbour. So many may be `merged` from both sides, and so new.
    """
    pieces = [it.conflict if isinstance(it, Declinable) else it for it in findings]
    base, ours, theirs = places.base.units, places.ours.units, places.theirs.units
    kept, given_up = (filled(units_of(text_of(pieces, side))) for side in ("ours", "theirs"))
    is_whole = all(len({*it} - {*ours, *theirs}) <= merged for it in (kept, given_up))
    return is_whole and not loses_its_lead_in(kept, ours, base + theirs)
