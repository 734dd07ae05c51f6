"""Run the Markdown rules on what a line merge left, and take back what does not read as meant."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from skillman._merge.markdown.lead_ins import loses_its_lead_in
from skillman._merge.markdown.moves import Versions, follow_moves
from skillman._merge.markdown.neighbours import Part, merge_units
from skillman._merge.markdown.numbering import Numbering
from skillman._merge.markdown.stretches import Stretch, stretches
from skillman._merge.markdown.units import Unit, units_of
from skillman._merge.values import Conflict, Piece, Resolution, Side, settled, text_of
from skillman._skill.tree import lines_of

# Taking one attempt back can spoil another. Each round reads the whole text, so they are few.
_ROUNDS = 4


def merge_body(base: str, ours: str, theirs: str) -> list[Piece]:
    """Merge a Markdown body, following moved sections unless that makes more conflicts."""
    versions = units_of(base), units_of(ours), units_of(theirs)
    pieces = _merge(versions)
    if moved := follow_moves(*versions):
        in_new_order, moved_headings = moved
        reordered = _merge(in_new_order)
        if _conflicts(reordered) <= _conflicts(pieces):
            return [_noting_move(piece, moved_headings) for piece in reordered]
    return pieces


def _conflicts(pieces: list[Piece]) -> int:
    return sum(isinstance(piece, Conflict) for piece in pieces)


def _noting_move(piece: Piece, headings: set[str]) -> Piece:
    if isinstance(piece, Resolution) and not piece.rule and piece.text in headings:
        return Resolution(piece.text, "move")
    return piece


def _merge(versions: Versions) -> list[Piece]:
    """Merge by line, and try the finer rules on each stretch that has a conflict.

    The result is read back as Markdown. An attempt that does not read as meant gives way to the
    stretch's next attempt, or to its line merge.
    """
    found = list(stretches(*versions))
    untried = {
        at: _attempts(stretch) for at, stretch in enumerate(found) if not settled(stretch.by_line)
    }
    attempts = {at: next(options, None) for at, options in untried.items()}
    for _ in range(_ROUNDS):
        if not any(attempts.values()):
            break
        parts: list[tuple[int | None, Part]] = []
        for at, stretch in enumerate(found):
            if attempt := attempts.get(at):
                parts += [(at, part) for part in attempt]
            else:
                parts += [(None, Part(piece)) for piece in stretch.by_line]
        drafts = [_Draft(parts, "ours", versions)]
        if not settled(part.piece for _, part in parts):
            drafts.append(_Draft(parts, "theirs", versions))
        spoilt = {at for draft in drafts for at in draft.spoilt}
        if not spoilt:
            return list(drafts[0].pieces())
        attempts |= {at: next(untried[at], None) for at in spoilt}
    return [piece for stretch in found for piece in stretch.by_line]


def _attempts(stretch: Stretch) -> Iterator[list[Part] | None]:
    """Yield the ways to merge a stretch: with our additions first, then with theirs first.

    The second keeps the step numbers that their text cites, and counts only if it has no conflict.
    """
    base, ours, theirs = stretch.units
    yield merge_units(base, ours, theirs, stretch.below, stretch.ties)
    swapped = merge_units(base, theirs, ours, stretch.below, stretch.ties)
    if swapped and settled(part.piece for part in swapped):
        yield swapped


class _Draft:
    """The result read back as Markdown, with its conflicts given to one side.

    Each part comes with the attempt that made it. `spoilt` holds the attempts to take back.
    """

    def __init__(
        self, parts: list[tuple[int | None, Part]], side: Side, versions: Versions
    ) -> None:
        self._parts = parts
        texts = [text_of([part.piece], side) for _, part in parts]
        self._lines = lines_of("".join(texts))
        self._part_starts = _starts(texts)
        self._units = units_of("".join(texts))
        self._unit_starts = _starts([unit.text for unit in self._units])
        self.spoilt = {*self._misread(), *self._renumber(Numbering(self._units, *versions))}
        self.spoilt.update(self._misled(*versions))

    def pieces(self) -> Iterator[Piece]:
        """Yield the draft's pieces, with its lists renumbered."""
        for at, (_, part) in enumerate(self._parts):
            start, stop = self._part_starts[at : at + 2]
            if isinstance(part.piece, Resolution):
                yield Resolution("".join(self._lines[start:stop]), part.piece.rule)
            else:
                yield part.piece

    def _misread(self) -> Iterator[int]:
        """Yield each attempt whose text runs into its neighbours, a fence or another table."""
        for (attempt, part), line in zip(self._parts, self._part_starts, strict=False):
            at = bisect_left(self._unit_starts, line)
            read = self._units[at : at + len(part.units)]
            if attempt is not None and list(part.units) != read:
                yield attempt

    def _misled(self, base: list[Unit], *sides: list[Unit]) -> Iterator[int]:
        """Yield each attempt that puts a side's new text under other lead-ins than it had."""
        for side, other in sides, sides[::-1]:
            for at in loses_its_lead_in(self._units, side, base + other):
                index = bisect_right(self._part_starts, self._unit_starts[at]) - 1
                attempt, part = self._parts[index]
                if attempt is not None and isinstance(part.piece, Resolution):
                    yield attempt

    def _renumber(self, numbering: Numbering) -> Iterator[int]:
        """Renumber the lists that attempts touched, and yield those where that is not safe."""
        for items in numbering.lists:
            first = bisect_right(self._part_starts, self._unit_starts[items[0]]) - 1
            last = bisect_left(self._part_starts, self._unit_starts[items[-1] + 1])
            inside = self._parts[first:last]
            attempts = {attempt for attempt, _ in inside if attempt is not None}
            changes = numbering.changes(items) if attempts else {}
            # While a conflict in the list is open, its length is not known.
            if changes is None or (changes and not settled(part.piece for _, part in inside)):
                yield from attempts
                continue
            for at, unit in changes.items():
                self._lines[self._unit_starts[at]] = lines_of(unit.text)[0]


def _starts(texts: list[str]) -> list[int]:
    """Return the line at which each of these consecutive texts starts, and last their end."""
    return [0, *accumulate(text.count("\n") for text in texts)]
