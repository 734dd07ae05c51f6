"""An edit follows a passage that upstream moved to another section or file.

It is taken out of the fork and made in upstream's text, and then the merge goes as usual.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import zip_longest

from skillman._rules.merge import saving
from skillman._rules.merge.files import is_markdown
from skillman._rules.merge.following.alignment import Alignment, family
from skillman._rules.merge.following.blocks import Blocks, conditions, gap_between
from skillman._rules.merge.lines import counterparts, lines_of, matches
from skillman._rules.merge.markdown.neighbours import merge_unit
from skillman._rules.merge.markdown.units import Unit, units_of
from skillman._rules.merge.spans import Edit, cut, edits_of
from skillman._rules.merge.values import Move, settled, text_of
from skillman._rules.text.cues import Words, substance, topic
from skillman._rules.text.frontmatter import split
from skillman._rules.text.meaning import governs
from skillman._rules.text.words import likeness, shingles, words
from skillman._rules.tree import LINK, File, Tree, is_text, saved_like

# A shorter text, such as "Run the tests.", turns up again without having moved.
_FEWEST_WORDS = 4
_SAME = 2 / 3
_WORD = re.compile(r"\w")


class _File:
    """A file's body, with replacements of its blocks."""

    def __init__(self, file: File) -> None:
        self._file, self._document = file, split(saving.read(file.data).text)
        self.blocks = Blocks(self._document.body)
        self.replaced: dict[int, str] = {}
        self._inserted: dict[int, str] = defaultdict(str)

    def put(self, part: range, text: str, gap: str) -> None:
        """`gap` goes above an insertion."""
        if part:
            gap, units = self.blocks.gaps[part.start], self.blocks.units
            if text and part.start and units_of(text)[0].kind != units[part.start].kind:
                gap = gap or gap_between(units[part.start - 1].text, text)
            self.replaced |= dict.fromkeys(part, "")
            self.replaced[part.start] = text and gap + text
        else:
            self._inserted[part.start] += gap + text

    def file(self) -> File:
        texts = zip_longest(self.blocks.gaps, (it.text for it in self.blocks.units), fillvalue="")
        body = (
            self._inserted[at] + self.replaced.get(at, "".join(it)) for at, it in enumerate(texts)
        )
        return self._file._replace(
            data=saved_like(self._file.data, self._document.head + "".join(body))
        )


def follow_moves(
    base: Tree, ours: Tree, theirs: Tree, renames: dict[str, str]
) -> tuple[Tree, Tree, Tree, list[Move]]:
    """The three versions, with those edits moved over. `renames` are upstream's.

    Where both changed a passage that went to another file, the base's and the fork's versions of it
    are put there too, so that the question is asked in the new place.
    """
    changed = [path for path in prose(base) if base[path] != theirs.get(path)]
    edited = [path for path in prose(ours) if path in changed and ours[path] != base[path]]
    was, mine, other, moves = dict(base), dict(ours), dict(theirs), []
    contested: dict[str, dict[range, tuple[str, str]]] = defaultdict(dict)
    upstream = _Upstream(base, theirs, renames)
    for path in edited:
        own = renames.get(path, path)
        if own in theirs and _edits_are_in_place(base[path], ours[path], theirs[own]):
            continue
        old, fork = upstream.before(path), _File(ours[path])
        for edit, anchor in _anchored(old, fork.blocks):
            target, there = upstream.destination(path, anchor) or (own, range(0))
            if not there or (target != own and ours.get(target) != base.get(target)):
                continue
            file = upstream.file(target)
            if file.replaced.keys() & there or any({*it} & {*there} for it in contested[target]):
                continue
            text = _edit_made(old, fork.blocks, edit, cut(file.blocks.units, there))
            if text is not None:
                place = there if edit.old else range(there.stop, there.stop)
                file.put(place, text, fork.blocks.gaps[edit.new.start])
            elif edit.old and target != own and target not in renames.values():
                contested[target][there] = old.text(edit.old), fork.blocks.text(edit.new)
            else:
                continue
            fork.put(edit.new, old.text(edit.old), old.gaps[edit.old.start])
            mine[path], other[target] = fork.file(), file.file()
            moves.append(Move(target, file.blocks.title_above(there.start + 1)))
        if mine[path] != ours[path] and _File(mine[path]).blocks.keys == old.keys:
            mine[path] = _with_body_of(base[path], mine[path])
    for target, passages in contested.items():
        for side, tree in enumerate((was, mine)) if passages else ():
            for there, texts in passages.items():
                upstream.file(target).put(there, texts[side], "")
            tree[target] = upstream.file(target).file()
    return was, mine, other, moves


def _edits_are_in_place(base: File, ours: File, theirs: File) -> bool:
    """Whether upstream has left the lines at and around each edit. Then no parse is needed."""
    was, mine, other = (lines_of(saving.read(it.data).text) for it in (base, ours, theirs))
    # A blank line or a fence finds a counterpart anywhere.
    worded = [at for at, line in enumerate(was) if _WORD.search(line)]
    stayed, done = counterparts(was, other), (0, 0)
    for start, new_start, size in matches(was, mine):
        around = worded[max(0, bisect_left(worded, done[0]) - 1) : bisect_left(worded, start) + 1]
        if (start, new_start) != done and not all(at in stayed for at in around):
            return False
        done = start + size, new_start + size
    return True


class _Upstream:
    """Upstream's files are read when they are first needed, which for most is never."""

    def __init__(self, base: Tree, theirs: Tree, renames: dict[str, str]) -> None:
        self._base, self._theirs, self._renames = base, theirs, renames
        self.before = cache(lambda path: _File(base[path]).blocks)
        self.file = cache(lambda path: _File(theirs[path]))
        self._stayed = cache(self._find_stayed)

    def destination(self, path: str, part: range) -> tuple[str, range] | None:
        """The one new place of blocks that have left theirs, if nothing new governs them there."""
        old, own = self.before(path), self._renames.get(path, path)
        keys = cut(old.keys, part)
        if self._stayed(path) & {*part} or old.keys.count(keys[0]) > 1:
            return None
        about, phrases = topic(keys[0]), shingles(words(keys[0]))

        def is_it(blocks: Blocks, at: int, others: Words) -> bool:
            if blocks.keys[at : at + len(keys)] == keys:
                return True
            if len(keys) > 1 or _shape(blocks.units[at]) != _shape(old.units[part.start]):
                return False
            # Upstream may have reworded it, or written more into it.
            if (score := likeness(about, others)) >= _SAME or score < _SAME / 2:
                return score >= _SAME
            return len(phrases & shingles(words(blocks.keys[at]))) > _SAME * len(phrases)

        found = [
            (target, range(at, at + len(keys)))
            for target, at, others in self._new_blocks
            if is_it(self.file(target).blocks, at, others)
        ]
        if len(found) != 1:
            return None
        target, there = found[0]
        new = self.file(target).blocks
        has_left = target != own or new.title_above(there.start + 1) != old.title_above(
            part.start + 1
        )
        return (
            found[0] if has_left and _same_conditions(old, part.start, new, there.start) else None
        )

    def _find_stayed(self, path: str) -> set[int]:
        own = self._renames.get(path, path)
        if own not in prose(self._theirs):
            return set()
        return {*Alignment(self.before(path), self.file(own).blocks).forward}

    @cached_property
    def _new_blocks(self) -> list[tuple[str, int, Words]]:
        found, former = [], {new: old for old, new in self._renames.items()}
        for path in prose(self._theirs):
            if self._theirs[path] != self._base.get(was := former.get(path, path)):
                blocks = self.file(path).blocks
                old = Alignment(self.before(was), blocks).back if was in prose(self._base) else {}
                found += [
                    (path, at, topic(it)) for at, it in enumerate(blocks.keys) if at not in old
                ]
        return found


def _edit_made(base: Blocks, ours: Blocks, edit: Edit, moved: list[Unit]) -> str | None:
    """Where upstream also changed what it moved, the two changes must merge."""
    anchor = edit.old or range(edit.old.start - 1, edit.old.start)
    if cut(base.keys, anchor) == [unit.key for unit in moved]:
        return ours.text(edit.new)
    if not len(edit.old) == len(edit.new) == 1:
        return None
    parts = merge_unit(base.units[edit.old[0]], ours.units[edit.new[0]], moved[0])
    pieces = [part.piece for part in parts]
    return text_of(pieces) if settled(pieces) else None


def prose(tree: Tree) -> list[str]:
    return [p for p, it in tree.items() if is_markdown(p) and it.mode != LINK and is_text(it.data)]


def _anchored(base: Blocks, ours: Blocks) -> Iterator[tuple[Edit, range]]:
    """Each edit, and the blocks that it goes with: those it replaces, or the one it continues."""
    for edit in edits_of(base.keys, ours.keys, True):
        anchor = edit.old or range(max(edit.old.start - 1, 0), edit.old.start)
        last = ours.units[edit.new[-1]] if edit.new else None
        # A changed lead-in would come to govern whatever follows it in the new place.
        leads_in = (last and last.leads_in) or (anchor and base.units[anchor[-1]].leads_in)
        is_section = not edit.old and ours.headings(edit.new)
        if not leads_in and not is_section and len(substance(base.text(anchor))) >= _FEWEST_WORDS:
            yield edit, anchor


def _shape(unit: Unit) -> tuple[str, bool]:
    """A numbered step does not fit where a paragraph now stands, nor the reverse."""
    return family(unit), unit.number is None


def _same_conditions(old: Blocks, here: int, new: Blocks, there: int) -> bool:
    titles = {old.title_above(here), new.title_above(there)}
    is_scoped = len(titles) > 1 and any(map(governs, titles))
    return not is_scoped and conditions(old.units, here) == conditions(new.units, there)


def _with_body_of(base: File, fork: File) -> File:
    """With every edit gone, no blank line is left to make it look edited."""
    head, was = (split(saving.read(it.data).text) for it in (fork, base))
    data = base.data if head.head == was.head else saved_like(fork.data, head.head + was.body)
    return fork._replace(data=data)
