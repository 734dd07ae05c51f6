"""The plain line merge, which every other rule starts from."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from merge3 import Merge3
from patiencediff import PatienceSequenceMatcher

from skillman._merge.values import Conflict, Piece, pick, plain
from skillman._skill.tree import lines_of

# The stubs of the two libraries do not agree on this type.
_MATCHER: Any = PatienceSequenceMatcher


class Region(NamedTuple):
    """One stretch of all three versions, as ranges of lines, and what a line merge makes of it."""

    base: range
    ours: range
    theirs: range
    piece: Piece
    unchanged: bool = False


def matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Return equal runs as (start in old, start in new, size), and last an empty run."""
    return list(_MATCHER(None, old, new).get_matching_blocks())


def counterparts(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Map the index of each item of `old` that is still there to its index in `new`."""
    return {
        old_start + step: new_start + step
        for old_start, new_start, size in matches(old, new)
        for step in range(size)
    }


def regions(base: str, ours: str, theirs: str) -> Iterator[Region]:
    """Yield a three-way line merge as regions, unchanged and changed by turns."""
    versions = lines_of(base), lines_of(ours), lines_of(theirs)
    done: Sequence[int] = (0, 0, 0)
    for agreed in Merge3(*versions, sequence_matcher=_MATCHER).find_sync_regions():
        starts, ends = agreed[0::2], agreed[1::2]
        if starts != done:
            was, mine, other = (
                "".join(lines[start:stop])
                for lines, start, stop in zip(versions, done, starts, strict=True)
            )
            merged = pick(was, mine, other)
            piece = Conflict(was, mine, other) if merged is None else plain(merged)
            yield Region(*_ranges(done, starts), piece)
        if starts != ends:
            text = "".join(versions[0][starts[0] : ends[0]])
            yield Region(*_ranges(starts, ends), plain(text), unchanged=True)
        done = ends


def merge_lines(base: str, ours: str, theirs: str) -> list[Piece]:
    return [region.piece for region in regions(base, ours, theirs)]


def one_conflict(base: str, ours: str, theirs: str) -> list[Piece]:
    """Return the texts as one conflict, between the lines that all three start and end with."""
    versions = lines_of(base), lines_of(ours), lines_of(theirs)
    head = _shared(*versions)
    tail = _shared(*(lines[head:][::-1] for lines in versions))
    middle = ("".join(lines[head : len(lines) - tail]) for lines in versions)
    before, after = versions[0][:head], versions[0][len(versions[0]) - tail :]
    return [plain("".join(before)), Conflict(*middle), plain("".join(after))]


def _ranges(starts: Sequence[int], ends: Sequence[int]) -> tuple[range, range, range]:
    base, ours, theirs = map(range, starts, ends)
    return base, ours, theirs


def _shared(*versions: list[str]) -> int:
    """Return how many lines all the versions have in common at their start."""
    rows = zip(*versions, strict=False)
    return next((at for at, row in enumerate(rows) if len(set(row)) > 1), min(map(len, versions)))
