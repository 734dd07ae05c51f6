"""Take what the symmetric rules left of a Markdown body one edit of the fork at a time.

The result is upstream's text, in which each edit is either made or asked about.
"""

import re
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

from skillman._merge.following.blocks import (
    Blocks,
    changed_section,
    gap_between,
    same_titles,
)
from skillman._merge.following.passages import Comparison, Passage
from skillman._merge.lines import counterparts, merge_lines
from skillman._merge.markdown.fences import merge_fenced
from skillman._merge.markdown.lead_ins import loses_its_lead_in, wording
from skillman._merge.markdown.neighbours import merge_unit
from skillman._merge.markdown.rivals import are_rivals
from skillman._merge.markdown.units import TOP_RANK, Unit, filled, units_of
from skillman._merge.spans import MOST_PAIRS, cut, edits_of
from skillman._merge.values import (
    REFORMATTED,
    Conflict,
    Piece,
    Resolution,
    plain,
    settled,
    text_of,
)
from skillman._skill.text.cues import names, refers_back
from skillman._skill.text.words import words
from skillman._skill.tree import lines_of

PLACED = "placed"

_POINTS_ELSEWHERE = re.compile(
    r"\b(?:above|below|previous|preceding|earlier|aforementioned|next (?:step|section|phase))\b"
    r"|\b(?:steps?|phases?|stages?|items?|options?|rules?) #?\d|上述|以上|上記",
    re.IGNORECASE,
)


def follow_body(pieces: list[Piece]) -> list[Piece]:
    """Narrow each conflict to the fork's edits in it, and make those that need no question.

    The pieces come back unchanged if that would garble the text.
    """
    base = Blocks(text_of(pieces, "base"))
    if len(base) * sum(isinstance(piece, Conflict) for piece in pieces) > MOST_PAIRS:
        return pieces
    ours = Blocks(text_of(pieces, "ours"))
    theirs = Blocks(text_of(pieces, "theirs"))
    comparison = Comparison(base=base, ours=ours, theirs=theirs)
    passages = comparison.passages()
    if any(second.theirs.start < first.theirs.stop for first, second in pairwise(passages)):
        return pieces

    rules = _rules_by_block(pieces, theirs)
    rules.update(dict.fromkeys(_respaced_blocks(comparison), REFORMATTED))
    result: list[Piece] = []
    done = 0
    above: Unit | None = None
    for passage in passages:
        if between := range(done, passage.theirs.start):
            result += _upstream_pieces(theirs, between, above=above, rules=rules)
            above = theirs.units[between[-1]]
        decided = _decide(comparison, passage)
        result += _with_gap_above(comparison, passage, decided, above=above)
        if passage.ours and text_of(decided, "ours"):
            above = ours.units[passage.ours[-1]]
        done = passage.theirs.stop
    result += _upstream_pieces(theirs, range(done, len(theirs)), above=above, rules=rules)
    result.append(plain(theirs.gaps[-1]))
    return result if _reads_as_meant(result, comparison, passages) else pieces


# One passage


def _decide(comparison: Comparison, passage: Passage) -> list[Piece]:
    """Return the merged text of one passage, or the question about it."""
    base, ours, theirs = comparison.base, comparison.ours, comparison.theirs
    our_text = _with_context(ours, passage)
    their_text = theirs.text(passage.theirs)
    their_keys = cut(theirs.keys, passage.theirs)
    is_untouched = cut(base.keys, passage.base) == their_keys

    if cut(ours.keys, passage.ours) == their_keys:
        return [plain(their_text)]
    if comparison.is_reformatted(passage.base, passage.ours):
        return [plain(our_text) if is_untouched else Resolution(their_text, REFORMATTED)]

    section = theirs.title_above(passage.theirs.start + 1 if their_keys else passage.theirs.start)
    question = Conflict(
        base=base.text(passage.base),
        ours=our_text,
        theirs=their_text,
        section=section,
        gap=gap_between(our_text, their_text),
    )
    if passage.tied or passage.context:
        return [question]
    first = ours.units[passage.ours.start] if passage.ours else base.units[passage.base.start]
    old_titles = base.titles_over(passage.base.start, rank=first.rank)
    new_titles = theirs.titles_over(passage.theirs.start, rank=first.rank)
    if not same_titles(old_titles, new_titles):
        return [replace(question, section=changed_section(now=new_titles, before=old_titles))]

    if is_untouched:
        if not passage.ours:
            return [Resolution("", "neighbours")]
        if _has_rival(comparison, passage):
            return [question]
        if passage.base:
            return [Resolution(our_text, "neighbours")]
        return [Resolution(our_text, PLACED) if _stands_alone(comparison, passage) else question]
    if _is_one_block(passage):
        pieces = _merge_block(
            base=base.units[passage.base.start],
            ours=ours.units[passage.ours.start],
            theirs=theirs.units[passage.theirs.start],
            section=section,
        )
        return pieces or [question]
    return [question]


def _is_one_block(passage: Passage) -> bool:
    return len(passage.base) == len(passage.ours) == len(passage.theirs) == 1


def _merge_block(base: Unit, ours: Unit, theirs: Unit, section: str) -> list[Piece] | None:
    """Merge one block by the symmetric rules. Only code may come back with questions in it."""
    if not base.kind == ours.kind == theirs.kind == "code":
        pieces = [part.piece for part in merge_unit(base, ours, theirs)]
        return pieces if settled(pieces) else None
    by_line = merge_lines(base.text, ours.text, theirs.text)
    if not settled(by_line) and (merged := merge_fenced(base.text, ours.text, theirs.text)):
        return [merged]
    pieces = []
    for piece in by_line:
        if isinstance(piece, Conflict):
            pieces += _narrow_code(replace(piece, section=section))
        else:
            pieces.append(piece)
    return pieces


def _narrow_code(conflict: Conflict) -> list[Piece]:
    """Narrow a conflict to the lines that the fork edited, if upstream has the first and last."""
    if not conflict.base:
        return [conflict]
    base = lines_of(conflict.base)
    ours = lines_of(conflict.ours)
    theirs = lines_of(conflict.theirs)
    edits = edits_of(base, ours, ours=True)
    start, stop = edits[0].old.start, edits[-1].old.stop
    if not edits[0].old:
        # An insertion is shown with the line that it follows.
        start = max(start - 1, 0)

    upstream_line = counterparts(base, theirs)
    for edit in edits_of(base, theirs, ours=False):
        if edit.revision:
            upstream_line[edit.old.start] = edit.new.start
    first = upstream_line.get(start) if start > 0 else 0
    last = upstream_line.get(stop - 1) if stop < len(base) else len(theirs) - 1
    if first is None or last is None or last < first or not base[start].strip():
        return [conflict]
    narrowed = replace(
        conflict,
        base="".join(base[start:stop]),
        ours="".join(ours[start : len(ours) - (len(base) - stop)]),
        theirs="".join(theirs[first : last + 1]),
    )
    return [plain("".join(theirs[:first])), narrowed, plain("".join(theirs[last + 1 :]))]


# Whether an edit can be made without a question. The word lists here can only cause one.


def _has_rival(comparison: Comparison, passage: Passage) -> bool:
    """Tell whether upstream wrote something new in the section that may be on the same subject."""
    theirs = comparison.theirs
    old_keys = set(comparison.base.keys)
    start = max(theirs.headings_over(passage.theirs.start), default=0)
    section = theirs.keys[start : theirs.section_end(passage.theirs.start + 1)]
    added = [key for key in cut(comparison.ours.keys, passage.ours) if key not in old_keys]
    return any(are_rivals(added, [key]) for key in section if key not in old_keys)


def _stands_alone(comparison: Comparison, passage: Passage) -> bool:
    """Tell whether blocks that the fork added still make sense in upstream's changed text.

    They do not if they point at other text, use a name that upstream dropped, lead in to what
    follows, or have lost the list or the block that they continued.
    """
    base, ours, theirs = comparison.base, comparison.ours, comparison.theirs
    text = ours.text(passage.ours)
    dropped_names = names("".join(base.keys)).keys() - names("".join(theirs.keys)).keys()
    if _POINTS_ELSEWHERE.search(text) or dropped_names & names(text).keys():
        return False

    first, last = ours.units[passage.ours[0]], ours.units[passage.ours[-1]]
    if first.kind == "heading":
        is_numbered = wording(first) != words(first.text)
        heads_old_text = base.section_end(passage.base.stop) != passage.base.stop
        return not is_numbered and not heads_old_text
    if last.leads_in or ours.headings(passage.ours) or first.number is not None:
        return False

    above, below = passage.base.start - 1, passage.base.start
    keeps_block_above = comparison.aligned.forward.get(above) == passage.theirs.start - 1
    keeps_block_below = comparison.aligned.forward.get(below) == passage.theirs.start
    if refers_back(text.lstrip("-*+> ")) or first.kind in ("code", "other"):
        return keeps_block_above and base.keys[above] == theirs.keys[passage.theirs.start - 1]
    if first.rank > TOP_RANK:
        # An item or a row needs a neighbour from its own list or table.
        if keeps_block_above and base.units[above].rank > TOP_RANK:
            return True
        return keeps_block_below and base.units[below].rank == first.rank
    return True


# Putting the text together


def _with_context(ours: Blocks, passage: Passage) -> str:
    """Return the fork's text of a passage, under the context that upstream dropped."""
    if not passage.ours:
        return ""
    shown = [*passage.context, *passage.ours]
    text = ours.units[shown[0]].text
    for previous, index in pairwise(shown):
        if index == previous + 1:
            text += ours.gaps[index]
        else:
            text += _gap(ours, index, above=ours.units[previous])
        text += ours.units[index].text
    return text


def _rules_by_block(pieces: list[Piece], theirs: Blocks) -> dict[int, str]:
    """Return the symmetric rules that have settled pieces, by the block where each piece starts."""
    start_lines = theirs.start_lines()
    rules = {}
    line = 0
    for piece in pieces:
        if isinstance(piece, Resolution) and piece.rule:
            rules[bisect_right(start_lines, line) - 1] = piece.rule
        line += text_of([piece], "theirs").count("\n")
    return rules


def _respaced_blocks(comparison: Comparison) -> set[int]:
    """Return upstream's blocks at which the fork changed only blank lines or an item's number."""
    base, ours = comparison.base, comparison.ours
    unedited = counterparts(base.keys, ours.keys)
    # Adding or deleting a step changes the numbers below it, and the merge counts those again.
    same_steps = _count_steps(base) == _count_steps(ours)
    found = set()
    for old, new in unedited.items():
        is_respaced = unedited.get(old - 1) == new - 1 and base.gaps[old] != ours.gaps[new]
        is_renumbered = same_steps and base.units[old].number != ours.units[new].number
        if is_respaced or is_renumbered:
            _, unpaired = comparison.aligned.unpaired_around(range(old, old))
            found.add(comparison.aligned.forward.get(old, unpaired.start))
    return found


def _count_steps(blocks: Blocks) -> int:
    return sum(unit.number is not None for unit in blocks.units)


def _upstream_pieces(
    theirs: Blocks, part: range, above: Unit | None, rules: dict[int, str]
) -> list[Piece]:
    """Return some of upstream's blocks, each with the rule that the report should name."""
    pieces: list[Piece] = []
    for index in part:
        gap = _gap(theirs, index, above=above) if index == part.start else theirs.gaps[index]
        pieces += [plain(gap), Resolution(theirs.units[index].text, rules.get(index, ""))]
    return pieces


def _gap(blocks: Blocks, index: int, above: Unit | None) -> str:
    """Return the blank lines for a block: its own, unless it now follows another kind of block."""
    if above is None:
        return blocks.gaps[0]
    unit, gap = blocks.units[index], blocks.gaps[index]
    if gap or unit.kind == "row" or unit.kind == above.kind == "item":
        return gap
    if index > 0:
        previous = blocks.units[index - 1]
        if previous.kind == above.kind and previous.depth == above.depth:
            return gap
    return "\n"


def _with_gap_above(
    comparison: Comparison, passage: Passage, pieces: list[Piece], above: Unit | None
) -> list[Piece]:
    """Put blank lines above a passage. If one side has no text, they go with the other's."""
    if not text_of(pieces, "ours") and not text_of(pieces, "theirs"):
        return pieces
    our_gap = their_gap = ""
    if passage.ours:
        start = passage.context[0] if passage.context else passage.ours.start
        our_gap = _gap(comparison.ours, start, above=above)
    if passage.theirs:
        their_gap = _gap(comparison.theirs, passage.theirs.start, above=above)
    first = pieces[0]
    if isinstance(first, Conflict) and not (passage.ours and passage.theirs):
        first = replace(first, ours=our_gap + first.ours, theirs=their_gap + first.theirs)
        return [first, *pieces[1:]]
    return [plain(max(our_gap, their_gap, key=len)), *pieces]


def _reads_as_meant(pieces: list[Piece], comparison: Comparison, passages: list[Passage]) -> bool:
    """Tell whether, with either answer, no block runs into another or loses its lead-in."""
    ours, theirs = comparison.ours.units, comparison.theirs.units
    with_ours = filled(units_of(text_of(pieces, "ours")))
    with_theirs = filled(units_of(text_of(pieces, "theirs")))
    # A block that was merged from both sides is the only kind that neither side has.
    most_new_blocks = sum(map(_is_one_block, passages))
    for merged in (with_ours, with_theirs):
        if len(set(merged).difference(ours, theirs)) > most_new_blocks:
            return False
    return not loses_its_lead_in(with_ours, side=ours, base=comparison.base.units + theirs)
