"""Check a merged body, whichever rule made it, and turn what would betray a change into a question.

A line merge can put one side's text under a heading that the other side changed. It can also bring
back text that one side removed, when the other side has moved it.
"""

import re
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from skillman._merge import saving
from skillman._merge.following.blocks import (
    Blocks,
    blocks_of,
    changed_section,
    gap_between,
    markdown_paths,
    rendering,
    same_titles,
    title_key,
    title_of,
)
from skillman._merge.lines import counterparts, merge_lines
from skillman._merge.markdown.units import Unit
from skillman._merge.spans import MOST_PAIRS, Edit, contains, cut, edits_of
from skillman._merge.values import Conflict, Piece, Resolution, Side, plain, text_of
from skillman._skill.text.cues import word_set
from skillman._skill.text.meaning import governs
from skillman._skill.text.words import likeness, words
from skillman._skill.tree import Tree, lines_of

# A line that may be a heading or its underline, or may hide one in a fence or in HTML.
_STRUCTURE = re.compile(r"[-+*>\d.)\s]*(?:#|<|```|~~~)|[>\s]*[-=]+\s*$")
# The share of words in common at which a moved block may be a deleted one, reworded.
_REWORDED = 2 / 3


class _Doubt(NamedTuple):
    """Blocks of the merged text that one side wants, and the other side's text for that place."""

    blocks: range
    base: str
    alternative: str
    section: str


def _may_misplace(pieces: list[Piece], ours: str, theirs: str) -> bool:
    """Tell, without parsing, whether a merge could have put a change under other headings.

    It could not if it only joined lines, and all that one side changed is above every change
    that the other side made to the structure.
    """
    if any(isinstance(piece, Conflict) or piece.rule for piece in pieces):
        return True
    merged = lines_of(text_of(pieces))
    our_changes = _changed_lines(lines_of(theirs), merged)
    their_changes = _changed_lines(lines_of(ours), merged)
    for changes, others in ((our_changes, their_changes), (their_changes, our_changes)):
        last = max((position for position, _ in others), default=-1)
        if any(position <= last and _STRUCTURE.match(line) for position, line in changes):
            return True
    return False


def _changed_lines(old: list[str], new: list[str]) -> list[tuple[int, str]]:
    """Return each line that was removed or added, with its position in the new text."""
    stayed = counterparts(old, new)
    stayed_at = set(stayed.values())
    changes = [(index, line) for index, line in enumerate(new) if index not in stayed_at]
    position = 0
    for index, line in enumerate(old):
        if index in stayed:
            position = stayed[index] + 1
        else:
            changes.append((position, line))
    return changes


class _HeadingCheck:
    """Tells whether a merged block is still under the headings that one side wrote it under."""

    def __init__(
        self, side: Side, own: Blocks, other: Blocks, merged: Blocks, by_line: list[Piece]
    ) -> None:
        self._side = side
        self._merged = merged
        self._own_title = own.title()
        self._merged_title = merged.title()
        self._other_titles = {
            title_key(title_of(unit)) for unit in other.units if unit.kind == "heading"
        }
        self._own_keys = set(own.keys)
        self._old_titles = _reworded_headings(own, merged)
        conflicts = [piece for piece in by_line if isinstance(piece, Conflict)]
        self._contested_lines = set(lines_of(text_of(conflicts, side)))

    def holds(self, index: int, written_under: list[str]) -> bool:
        """Tell whether a merged block is under the headings whose titles are `written_under`."""
        titles = self._merged.titles_of(index)
        if self._is_placed_by_line(index):
            titles = self._with_old_outer_titles(titles)
        if same_titles(titles, written_under):
            return True
        # The title of the whole text may change, as the skill's name may.
        if titles and self._merged.titles_of(index)[0] == self._merged_title:
            titles = titles[1:]
        if written_under and written_under[0] == self._own_title:
            written_under = written_under[1:]
        if self._side == "theirs" and not written_under:
            # This is upstream's introduction, and the fork's owner put a heading above it.
            return True
        return same_titles(titles, written_under)

    def _with_old_outer_titles(self, titles: list[str]) -> list[str]:
        """Put the old wording in place of each reworded heading above the text's own section.

        That section is the innermost one that the other side has too. Its own heading says what
        the text is for, as "Sandbox" does, so a new wording of that one is never passed over.
        """
        shared = [
            depth for depth, title in enumerate(titles) if title_key(title) in self._other_titles
        ]
        own = max(shared, default=0)
        return [self._old_titles.get(title, title) for title in titles[:own]] + titles[own:]

    def _is_placed_by_line(self, index: int) -> bool:
        unit = self._merged.units[index]
        return unit.key in self._own_keys and self._contested_lines.isdisjoint(lines_of(unit.text))


def _reworded_headings(old: Blocks, new: Blocks) -> dict[str, str]:
    """Return the old title of each heading that was reworded in place, by its new title.

    A heading that forbids or sets a condition, before or after, counts as another heading.
    """
    titles = {}
    for edit in edits_of(old.keys, new.keys, ours=True):
        if len(edit.old) != 1 or len(edit.new) != 1:
            continue
        before, after = old.units[edit.old.start], new.units[edit.new.start]
        if not before.kind == after.kind == "heading" or before.depth != after.depth:
            continue
        is_moved = after.key in old.keys or before.key in new.keys
        if not is_moved and not governs(title_of(before)) and not governs(title_of(after)):
            titles[title_of(after)] = title_of(before)
    return titles


def ask_about_misplaced(pieces: list[Piece], base: str, ours: str, theirs: str) -> list[Piece]:
    """Ask about each change that is under other headings than its side wrote it under."""
    if not _may_misplace(pieces, ours=ours, theirs=theirs):
        return pieces
    fork, upstream = Blocks(ours), Blocks(theirs)
    by_line = merge_lines(base, ours, theirs)
    pieces = _ask_about_side(pieces, side="ours", own=fork, other=upstream, by_line=by_line)
    return _ask_about_side(pieces, side="theirs", own=upstream, other=fork, by_line=by_line)


def _ask_about_side(
    pieces: list[Piece], side: Side, own: Blocks, other: Blocks, by_line: list[Piece]
) -> list[Piece]:
    """Ask about the misplaced changes of the side whose text is `own`."""
    merged = Blocks(text_of(pieces, side))
    written_under = _titles_in(own, merged, other=other)
    check = _HeadingCheck(side, own=own, other=other, merged=merged, by_line=by_line)
    changes = edits_of(other.keys, merged.keys, ours=True)
    sections: dict[Edit, str] = {}
    for change in changes:
        for index in change.new:
            chains = written_under[index]
            if chains and not any(check.holds(index, chain) for chain in chains):
                section = changed_section(now=merged.titles_of(index), before=chains[0])
                sections.setdefault(change, section)

    # A move is a deletion and an insertion. Turning down only the second would lose the text.
    in_question = {key for change in sections for key in cut(merged.keys, change.new)}
    doubts = []
    for change in changes:
        if change in sections or in_question.intersection(cut(other.keys, change.old)):
            text = other.text(change.old)
            if text and not change.new:
                text = other.gaps[change.old.start] + text
            section = sections.get(change, merged.title_above(change.new.start))
            doubts.append(_Doubt(change.new, base=text, alternative=text, section=section))
    return _with_questions(pieces, side, merged=merged, doubts=doubts)


def _titles_in(own: Blocks, merged: Blocks, other: Blocks) -> list[list[list[str]]]:
    """Return, for each merged block, the chains of headings under which one side has it.

    A block that holds changes of both sides goes by the block of that side that is most like it.
    One that is the other side's alone has no chains.
    """
    by_key: dict[str, list[list[str]]] = {}
    for index, key in enumerate(own.keys):
        by_key.setdefault(key, []).append(own.titles_of(index))
    found = [by_key.get(key, []) for key in merged.keys]
    other_keys = set(other.keys)
    for edit in edits_of(own.keys, merged.keys, ours=True):
        for index in edit.new:
            if not found[index] and merged.keys[index] not in other_keys:
                own_words = word_set(merged.keys[index])
                scores = {
                    candidate: likeness(own_words, word_set(own.keys[candidate]))
                    for candidate in edit.old or range(len(own))
                }
                if scores:
                    found[index] = [own.titles_of(max(scores, key=scores.__getitem__))]
    return found


def removed_and_moved(base: Tree, remover: Tree, mover: Tree) -> dict[str, str]:
    """Find the blocks that one side removed, and that the other has in some place.

    Return the base's text of each, by the key that the block has on the second side.
    """
    if not _may_revive(base, remover=remover, mover=mover):
        return {}
    changed = {
        path
        for path in {*base, *remover, *mover}
        if not base.get(path) == remover.get(path) == mover.get(path)
    }
    old_units = _units_in(base, changed)
    kept_units = _units_in(remover, changed)
    moved_units = _units_in(mover, changed)
    old_counts = Counter(unit.key for unit in old_units)
    moved_counts = Counter(unit.key for unit in moved_units)
    kept_keys = {unit.key for unit in kept_units}
    removed = [unit for unit in old_units if unit.key not in kept_keys]
    removers_own = [unit for unit in kept_units if unit.key not in old_counts]
    known_keys = kept_keys.union(old_counts)
    movers_own = [unit for unit in moved_units if unit.key not in known_keys]

    reformatted = set(map(rendering, removers_own))
    found = {
        unit.key: unit.text
        for unit in removed
        # One more copy than before is new text, and no move.
        if 0 < moved_counts[unit.key] <= old_counts[unit.key] and rendering(unit) not in reformatted
    }
    gone = [unit for unit in removed if unit.key not in moved_counts]
    # Where the first side wrote other text in a block's place, the merge compares the two there.
    replaced = _replaced_keys(base, remover)
    deleted = [unit for unit in gone if unit.key not in replaced]
    # A new block may instead be the mover's wording of one that the first side has kept.
    reworded = [
        unit for unit in old_units if unit.key in kept_keys and unit.key not in moved_counts
    ]
    for new, old in _most_similar(deleted + reworded, movers_own).items():
        if old.key not in kept_keys:
            found[new.key] = old.text
    return found


def _replaced_keys(base: Tree, side: Tree) -> set[str]:
    """Return the keys of the base's blocks in whose place a side has written one other block."""
    keys = set()
    for path in set(markdown_paths(base)).intersection(markdown_paths(side)):
        if base[path] != side[path]:
            old, new = blocks_of(base[path]), blocks_of(side[path])
            for edit in edits_of(old.keys, new.keys, ours=True):
                if len(edit.old) == len(edit.new) == 1 and new.keys[edit.new[0]] not in old.keys:
                    keys.add(old.keys[edit.old[0]])
    return keys


def _most_similar(old_units: list[Unit], new_units: list[Unit]) -> dict[Unit, Unit]:
    """Return the closest old block for each new one that has most of its words from one."""
    if len(old_units) * len(new_units) > MOST_PAIRS:
        return {}
    word_sets = {unit: word_set(unit.key) for unit in old_units + new_units}
    found = {}
    for new in new_units:
        scores = {
            old: likeness(word_sets[old], word_sets[new])
            for old in old_units
            if old.kind == new.kind
        }
        if scores and max(scores.values()) >= _REWORDED:
            found[new] = max(scores, key=scores.__getitem__)
    return found


def _may_revive(base: Tree, remover: Tree, mover: Tree) -> bool:
    """Tell, without parsing, whether in some file neither side has only added lines."""
    for path in markdown_paths(base):
        if base[path] not in (remover.get(path), mover.get(path)):
            old = _lines_in(base, path)
            sides = (_lines_in(remover, path), _lines_in(mover, path))
            if not any(contains(side, old) for side in sides):
                return True
    return False


def _lines_in(tree: Tree, path: str) -> list[str]:
    if path not in tree:
        return []
    return saving.read(tree[path].data).text.split("\n")


def _units_in(tree: Tree, paths: set[str]) -> list[Unit]:
    files = (tree[path] for path in markdown_paths(tree) if path in paths)
    return [unit for file in files for unit in blocks_of(file).units]


def ask_about_revived(pieces: list[Piece], side: Side, removed: dict[str, str]) -> list[Piece]:
    """Ask about the blocks that one side brings back, though the other side has `removed` them."""
    if not removed:
        return pieces
    merged = Blocks(text_of(pieces, side))
    doubts = []
    runs = groupby(range(len(merged)), key=lambda index: merged.keys[index] in removed)
    for is_removed, group in runs:
        run = list(group)
        # A ruler turns up again without having moved.
        if is_removed and any(words(merged.keys[index]) for index in run):
            blocks = range(run[0], run[-1] + 1)
            section = merged.title_above(blocks.start + 1)
            base = removed[merged.keys[run[0]]]
            base += "".join(merged.gaps[index] + removed[merged.keys[index]] for index in run[1:])
            doubts.append(_Doubt(blocks, base=base, alternative="", section=section))
    return _with_questions(pieces, side, merged=merged, doubts=doubts)


def _with_questions(
    pieces: list[Piece], side: Side, merged: Blocks, doubts: list[_Doubt]
) -> list[Piece]:
    """Make a conflict of each doubt. `merged` is the pieces' text with one side's answers."""
    if not doubts:
        return pieces
    gap_starts = merged.start_lines()
    for doubt in reversed(doubts):
        blocks = doubt.blocks
        start = gap_starts[blocks.start]
        text = merged.text(blocks)
        if blocks:
            gap = merged.gaps[blocks.start]
            gap_is_needed_below = blocks.stop < len(merged) and not merged.gaps[blocks.stop]
            if doubt.alternative or gap_is_needed_below:
                start += gap.count("\n")
            else:
                text = gap + text
        if side == "ours":
            ours, theirs = text, doubt.alternative
        else:
            ours, theirs = doubt.alternative, text
        conflict = Conflict(
            base=doubt.base,
            ours=ours,
            theirs=theirs,
            section=doubt.section,
            gap=gap_between(ours, theirs),
        )
        lines = range(start, gap_starts[blocks.stop])
        pieces = _replace_lines(pieces, side, lines=lines, conflict=conflict)
    return pieces


def _replace_lines(
    pieces: list[Piece], side: Side, lines: range, conflict: Conflict
) -> list[Piece]:
    """Put a conflict in the place of some lines, unless a question covers any of them already."""
    above: list[Piece] = []
    below: list[Piece] = []
    start = 0
    for piece in pieces:
        own_lines = lines_of(text_of([piece], side))
        stop = start + len(own_lines)
        if stop <= lines.start:
            above.append(piece)
        elif start >= lines.stop:
            below.append(piece)
        elif isinstance(piece, Conflict):
            return pieces
        else:
            if start < lines.start:
                above.append(Resolution("".join(own_lines[: lines.start - start]), piece.rule))
            if stop > lines.stop:
                below.append(plain("".join(own_lines[lines.stop - start :])))
        start = stop
    return [*above, conflict, *below]
