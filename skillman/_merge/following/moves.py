"""Carry an edit of the fork to where upstream moved its section, if the headings are the same.

The edit is taken out of the fork and made in upstream's text. Then the merge goes as usual.
"""

from collections import defaultdict
from typing import NamedTuple

from skillman._merge import saving
from skillman._merge.following.blocks import Blocks, conditions, markdown_paths, same_titles
from skillman._merge.lines import counterparts
from skillman._merge.renames import renamed_files
from skillman._merge.spans import Edit, contains, cut, edits_of
from skillman._merge.values import Move
from skillman._skill.text.frontmatter import split
from skillman._skill.tree import File, Tree, decode, saved_like


class Carried(NamedTuple):
    """The fork without the edits that were carried, upstream with them, and where they went."""

    fork: Tree
    upstream: Tree
    moves: list[Move]


class _Editor:
    """A Markdown file, and the changes to make to its blocks."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._document = split(saving.read(file.data).text)
        self.blocks = Blocks(self._document.body)
        self._replaced: dict[int, str] = {}
        self._inserted: dict[int, str] = defaultdict(str)

    def replace(self, part: range, text: str, gap: str) -> None:
        """Put a text in the place of some blocks. If there are none, `gap` goes above it."""
        if not part:
            self._inserted[part.start] += gap + text
            return
        self._replaced.update(dict.fromkeys(part, ""))
        if text:
            self._replaced[part.start] = self.blocks.gaps[part.start] + text

    def file(self) -> File:
        """Return the file with the changes made."""
        text = self._document.head
        for index, unit in enumerate(self.blocks.units):
            text += self._inserted[index]
            text += self._replaced.get(index, self.blocks.gaps[index] + unit.text)
        text += self._inserted[len(self.blocks)] + self.blocks.gaps[-1]
        return self._file._replace(data=saved_like(self._file.data, text))


def carry_edits(base: Tree, fork: Tree, upstream: Tree) -> Carried:
    """Move each edit whose section upstream has moved from the fork into upstream's text."""
    renames = renamed_files(base, upstream)
    old_paths = {new: old for old, new in renames.items()}
    edited = [
        path
        for path in markdown_paths(base)
        if path in markdown_paths(fork)
        and fork[path] != base[path]
        and _lost_a_heading(base[path], upstream.get(renames.get(path, path)))
    ]
    if not edited:
        return Carried(fork=fork, upstream=upstream, moves=[])
    targets = {
        path: _Editor(upstream[path])
        for path in markdown_paths(upstream)
        if upstream[path] != base.get(path)
    }
    new_fork, new_upstream, moves = dict(fork), dict(upstream), []
    for path in edited:
        old = _Editor(base[path]).blocks
        source = _Editor(fork[path])
        own_path = renames.get(path, path)
        own_keys = targets[own_path].blocks.keys if own_path in targets else []
        stayed = counterparts(old.keys, own_keys)
        for edit in edits_of(old.keys, source.blocks.keys, ours=True):
            anchor = _anchor(old, source.blocks, edit)
            if not anchor or not _has_left(old, anchor, stayed=stayed):
                continue
            destination = _destination(old, anchor, targets=targets)
            if destination is None:
                continue
            target_path, there = destination
            if target_path != own_path:
                old_path = old_paths.get(target_path, target_path)
                if old_path in base and _had_already(base[old_path], old.text(anchor)):
                    continue
            target = targets[target_path]
            target.replace(
                there if edit.old else range(there.stop, there.stop),
                text=source.blocks.text(edit.new),
                gap=source.blocks.gaps[edit.new.start],
            )
            source.replace(edit.new, text=old.text(edit.old), gap=old.gaps[edit.old.start])
            new_fork[path] = source.file()
            new_upstream[target_path] = target.file()
            moves.append(Move(target_path, target.blocks.title_above(there.start)))
    return Carried(fork=new_fork, upstream=new_upstream, moves=moves)


def _lost_a_heading(old: File, new: File | None) -> bool:
    """Tell, without parsing, whether a line that starts with `#` has left its place in a file."""
    if new is None:
        return True
    headings = [line for line in decode(old.data).splitlines() if line.startswith("#")]
    return not contains(decode(new.data).splitlines(), headings)


def _anchor(base: Blocks, fork: Blocks, edit: Edit) -> range | None:
    """Return the blocks that an edit goes with: those it replaces, or the one that it follows.

    An edit to a heading or a lead-in has none, since it would come to govern other text. Nor has
    one whose headings the fork has changed.
    """
    if not same_titles(base.titles_over(edit.old.start), fork.titles_over(edit.new.start)):
        return None
    anchor = edit.old or range(max(edit.old.start - 1, 0), edit.old.start)
    units = cut(base.units, anchor) + cut(fork.units, edit.new)
    if any(unit.leads_in or unit.kind == "header" for unit in units):
        return None
    return anchor


def _has_left(base: Blocks, anchor: range, stayed: dict[int, int]) -> bool:
    """Tell whether upstream took some blocks from their place, together with their heading."""
    headings = base.headings_over(anchor.start)
    if not headings or base.keys.count(base.keys[anchor.start]) > 1:
        return False
    return not any(index in stayed for index in [headings[-1], *anchor])


def _destination(
    base: Blocks, anchor: range, targets: dict[str, _Editor]
) -> tuple[str, range] | None:
    """Find the one place where upstream has some blocks, under the same headings and lead-ins."""
    keys = cut(base.keys, anchor)
    found = [
        (path, range(start, start + len(keys)))
        for path, target in targets.items()
        for start, key in enumerate(target.blocks.keys)
        if key == keys[0] and target.blocks.keys[start : start + len(keys)] == keys
    ]
    if len(found) != 1:
        return None
    path, there = found[0]
    blocks = targets[path].blocks
    if not same_titles(base.titles_of(anchor.start), blocks.titles_of(there.start)):
        return None
    if conditions(base.units, anchor.start) != conditions(blocks.units, there.start):
        return None
    return path, there


def _had_already(file: File, text: str) -> bool:
    """Tell whether a file of the base has a text, so that upstream did not move it there."""
    return text in saving.read(file.data).text
