"""A fork's edits: its differences from the unedited copy, grouped as a person would name them.

They are never stored. The fork's files are the truth, and the edits are worked out from them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from skillman._merge.files import is_markdown
from skillman._merge.lines import matches
from skillman._skill.text.frontmatter import split
from skillman._skill.text.markdown import Heading, headings
from skillman._skill.text.words import words
from skillman._skill.tree import (
    LINK,
    File,
    Tree,
    changed_paths,
    encode,
    fingerprint,
    is_text,
    saved_like,
    text_of,
)

FORMATTING = "formatting"

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD_OR_PATH = re.compile(r"[\w./:@~-]+|\s+|.")
_WORD = re.compile(r"\w+|\s+|.")
# What a formatter adds or takes away: spaces, semicolons, escapes and trailing commas.
_LAYOUT = re.compile(r"[\s;\\]+|,(?=\s*[\])}])")
_EQUIVALENT_MARKS = str.maketrans({"'": '"', "*": "-", "_": "-", "+": "-"})


class Swap(NamedTuple):
    """One text that stands in place of another."""

    old: str
    new: str

    def apply(self, text: str) -> str:
        """Return a text with the swap made. Making it twice changes nothing more."""
        if self.old in self.new:
            parts = text.split(self.new)
            return self.new.join(part.replace(self.old, self.new) for part in parts)
        return text.replace(self.old, self.new)


class Hunk(NamedTuple):
    """Some lines of a file's base, from `start`, and the fork's lines in their place.

    A hunk with no `start` is about the whole file: added, deleted, binary, or given another mode.
    """

    path: str
    start: int | None
    removed: tuple[str, ...]
    added: tuple[str, ...]
    section: str = ""


@dataclass(frozen=True)
class Edit:
    """One customisation: all that changed in a section or a file, one swap, or the formatting."""

    section: str
    hunks: tuple[Hunk, ...]
    swap: Swap | None = None

    @cached_property
    def id(self) -> str:
        """A short name that lasts for as long as the edit's own text does."""
        identity: object = self.swap
        if self.section == FORMATTING:
            identity = FORMATTING
        elif self.swap is None:
            identity = [self.section, [(h.path, h.removed, h.added) for h in self.hunks]]
        return fingerprint(encode(ascii(identity)))[:8]

    @property
    def paths(self) -> list[str]:
        return sorted({hunk.path for hunk in self.hunks})

    @cached_property
    def signature(self) -> frozenset[str]:
        """The words that it brings and takes away, by which it is known again after a merge."""
        if self.section == FORMATTING:
            return frozenset([f"={FORMATTING}"])
        found = set()
        for hunk in self.hunks:
            before, after = set(words("".join(hunk.removed))), set(words("".join(hunk.added)))
            found |= {f"+{word}" for word in after - before}
            found |= {f"-{word}" for word in before - after}
        return frozenset(found or (f"={path} {self.section}" for path in self.paths))

    @property
    def diff(self) -> str:
        """Its lines with a sign before each, under the place where they are."""
        lines = []
        for hunk in self.hunks:
            lines.append(f"@@ {place_of(hunk.path, hunk.section)}\n")
            for sign, side in (("-", hunk.removed), ("+", hunk.added)):
                lines += [sign + line.removesuffix("\n") + "\n" for line in side]
        return "".join(lines)


def place_of(path: str, section: str) -> str:
    """Name a section of a file."""
    return f"{path} § {section}" if section else path


def find_edits(base: Tree, fork: Tree, swaps: Sequence[Swap] = ()) -> list[Edit]:
    """Return a fork's edits. A swap is one edit if it recurs, or if it is among `swaps`."""
    hunks = hunks_between(base, fork)
    swapped = {line: _swap_in(line, swaps) for hunk in hunks for line in _line_by_line(hunk)}
    counts = Counter(swapped.values())
    recurring = {swap for swap in counts if swap and (counts[swap] > 1 or swap in swaps)}

    by_swap: dict[Swap, list[Hunk]] = defaultdict(list)
    by_place: dict[tuple[str, str], list[Hunk]] = defaultdict(list)
    formatting = []
    for hunk in hunks:
        if hunk.start is not None and is_formatting("".join(hunk.removed), "".join(hunk.added)):
            formatting.append(hunk)
            continue
        for line in _with_swaps_apart(hunk, lambda line: swapped.get(line) in recurring):
            if (swap := swapped.get(line)) and swap in recurring:
                by_swap[swap].append(line)
            else:
                by_place[line.path, line.section].append(line)

    edits = [Edit(section or path, tuple(own)) for (path, section), own in by_place.items()]
    edits += [Edit(f"{swap.old} → {swap.new}", tuple(own), swap) for swap, own in by_swap.items()]
    if formatting:
        edits.append(Edit(FORMATTING, tuple(formatting)))
    return edits


def with_edits(base: Tree, fork: Tree, edits: Iterable[Edit]) -> Tree:
    """Return the base with only some of the fork's edits made."""
    by_path: dict[str, list[Hunk]] = defaultdict(list)
    for edit in edits:
        for hunk in edit.hunks:
            by_path[hunk.path].append(hunk)
    tree = dict(fork)
    for path in changed_paths(base, fork):
        hunks = by_path[path]
        if not hunks and path in base:
            tree[path] = base[path]
        elif not hunks:
            del tree[path]
        elif hunks[0].start is not None:
            text = _patched(lines_in(base[path]), hunks, order=_file_hunks(path, base, fork))
            tree[path] = fork[path]._replace(data=saved_like(fork[path].data, text))
    return tree


def is_formatting(before: str, after: str) -> bool:
    """Return whether two texts differ only as a formatter would make them differ.

    This groups edits and questions. It never settles one, since in code a quote may matter.
    """
    return _without_layout(before) == _without_layout(after)


def hunks_between(base: Tree, side: Tree) -> list[Hunk]:
    """Return every place where a tree differs from the base."""
    return [hunk for path in changed_paths(base, side) for hunk in _file_hunks(path, base, side)]


def lines_in(file: File | None) -> list[str]:
    """Return a text file's lines with their ends. Any other file has none."""
    if file is None:
        return []
    return _LINE.findall(text_of(file).removeprefix("\ufeff"))


def _without_layout(text: str) -> str:
    return re.sub("-+", "-", _LAYOUT.sub("", text).translate(_EQUIVALENT_MARKS))


def _file_hunks(path: str, base: Tree, side: Tree) -> list[Hunk]:
    """Return the hunks of one changed file, in order."""
    old, new = lines_in(base.get(path)), lines_in(side.get(path))
    if old == new or not (_is_editable(base.get(path)) and _is_editable(side.get(path))):
        if old == new:
            old = new = []
        return [Hunk(path, None, tuple(old), tuple(new))]
    old_sections, new_sections = _Sections(path, old), _Sections(path, new)
    hunks = []
    old_done = new_done = 0
    for old_start, new_start, size in matches(old, new):
        removed, added = range(old_done, old_start), range(new_done, new_start)
        if removed:
            hunks += _replacing_hunks(path, old_sections, removed, new_sections, added)
        elif added:
            for part in new_sections.split(added):
                title = new_sections.title_of(part)
                hunks.append(Hunk(path, old_done, (), new_sections.lines_at(part), title))
        old_done, new_done = old_start + size, new_start + size
    return hunks


def _replacing_hunks(
    path: str, old: "_Sections", removed: range, new: "_Sections", added: range
) -> list[Hunk]:
    """Return the hunks for some old lines and the new ones in their place.

    Unless the new lines have headings of their own, each further section that went is a hunk.
    """
    parts = [removed] if new.has_heading(added) else old.split(removed)
    first, *others = [
        Hunk(path, part.start, old.lines_at(part), (), old.title_of(part)) for part in parts
    ]
    first = first._replace(added=new.lines_at(added))
    if "".join(first.added).strip():
        first = first._replace(section=new.title_of(added))
    return [first, *others]


def _is_editable(file: File | None) -> bool:
    return file is not None and file.mode != LINK and is_text(file.data)


class _Sections:
    """Says which section each line of a file is in. Only Markdown has any."""

    def __init__(self, path: str, lines: list[str]) -> None:
        self._lines = lines
        self._is_markdown = is_markdown(path)

    @cached_property
    def _headings(self) -> list[Heading]:
        return headings("".join(self._lines)) if self._is_markdown else []

    def lines_at(self, part: range) -> tuple[str, ...]:
        return tuple(self._lines[part.start : part.stop])

    def has_heading(self, part: range) -> bool:
        return any(heading.line in part for heading in self._headings)

    def title_of(self, part: range) -> str:
        """Return the title of the section in which the text of some lines begins."""
        first = next((index for index in part if self._lines[index].strip()), part.start)
        above = [heading for heading in self._headings if heading.line <= first]
        if above:
            return above[-1].title
        if self._is_markdown and first < split("".join(self._lines)).head.count("\n"):
            return "frontmatter"
        return ""

    def split(self, part: range) -> Iterator[range]:
        """Split some lines before each of their highest headings, and the blank lines above it."""
        inside = [heading for heading in self._headings if heading.line in part]
        top = min((heading.level for heading in inside), default=0)
        start = part.start
        for heading in inside:
            stop = heading.line
            while stop > start and not self._lines[stop - 1].strip():
                stop -= 1
            if heading.level == top and stop > start:
                yield range(start, stop)
                start = stop
        yield range(start, part.stop)


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    """Return a hunk for each old line and a new one that may be its counterpart.

    Lines are paired from the top, and if their numbers differ also from the bottom.
    """
    if hunk.start is None:
        return []
    count = min(len(hunk.removed), len(hunk.added))
    pairs = {(offset, offset) for offset in range(count)}
    pairs |= {(len(hunk.removed) - back, len(hunk.added) - back) for back in range(1, count + 1)}
    return [_part_of(hunk, range(old, old + 1), range(new, new + 1)) for old, new in sorted(pairs)]


def _with_swaps_apart(hunk: Hunk, is_swap: Callable[[Hunk], bool]) -> list[Hunk]:
    """Split a hunk so that each line which is only a swap is a hunk of its own."""
    if not any(map(is_swap, _line_by_line(hunk))):
        return [hunk]
    old, new = range(len(hunk.removed)), range(len(hunk.added))
    lines = []
    for end, rest in ((slice(1), slice(1, None)), (slice(-1, None), slice(-1))):
        while old and new:
            line = _part_of(hunk, old[end], new[end])
            if len(old) != len(new) and line.removed != line.added and not is_swap(line):
                break
            lines.append(line)
            old, new = old[rest], new[rest]
    lines.append(_part_of(hunk, old, new))
    return sorted(
        (line for line in lines if line.removed != line.added), key=lambda line: line.start or 0
    )


def _part_of(hunk: Hunk, old: range, new: range) -> Hunk:
    """Return the hunk for some of another's removed and added lines."""
    return hunk._replace(
        start=(hunk.start or 0) + old.start,
        removed=hunk.removed[old.start : old.stop],
        added=hunk.added[new.start : new.stop],
    )


def _swap_in(line: Hunk, known: Sequence[Swap]) -> Swap | None:
    """Return the one swap that turns a line's old text into its new one, if there is one."""
    old, new = line.removed[0], line.added[0]
    for swap in (*known, _first_difference(old, new)):
        if swap.old.strip() and old != new and swap.apply(old) == new:
            return swap
    return None


def _first_difference(old: str, new: str) -> Swap:
    """Return the first words in which two lines differ, less the ends of a path that they share."""
    before, after = _WORD_OR_PATH.findall(old), _WORD_OR_PATH.findall(new)
    old_done = new_done = 0
    for old_start, new_start, size in matches(before, after):
        is_only_space = size == 1 and before[old_start].isspace() and old_start + 1 < len(before)
        differs = (old_done, new_done) != (old_start, new_start)
        if differs and not is_only_space:
            break
        if not differs:
            old_done, new_done = old_start + size, new_start + size
    gone = _WORD.findall("".join(before[old_done:old_start]))
    come = _WORD.findall("".join(after[new_done:new_start]))
    while gone and come and gone[-1] == come[-1]:
        del gone[-1], come[-1]
    while gone and come and gone[0] == come[0]:
        del gone[0], come[0]
    return Swap("".join(gone), "".join(come))


def _patched(lines: list[str], hunks: list[Hunk], order: list[Hunk]) -> str:
    """Return a text with some hunks applied. Those that start at one line keep their `order`."""
    # Equal hunks may start at one line, so each takes a place of its own in the order.
    places: dict[Hunk, list[int]] = defaultdict(list)
    for index, hunk in enumerate(order):
        places[hunk].append(index)

    def position(hunk: Hunk) -> tuple[int, int, int]:
        place = places[hunk].pop(0) if places[hunk] else len(order)
        return hunk.start or 0, len(hunk.removed), place

    parts, done = [], 0
    for hunk in sorted(hunks, key=position):
        assert hunk.start is not None
        parts += [*lines[done : hunk.start], *hunk.added]
        done = hunk.start + len(hunk.removed)
    return "".join(parts + lines[done:])
