"""The passages in which a fork has declined upstream's text, and finding them again.

A passage is known by its two texts, so it survives edits around it, and edits to either text.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from skillman._rules.merge import saving
from skillman._rules.merge.lines import counterparts, lines_of
from skillman._rules.merge.values import DELETED_FILE, Conflict, Override
from skillman._rules.text.cues import word_set
from skillman._rules.text.words import likeness
from skillman._rules.tree import Tree, decode, encode, saved_like

_ITEM_NUMBER = re.compile(r"^\d+(?=[.)]\s)")
_RELATED = 1 / 3


class Spot(NamedTuple):
    """An override with its texts as they now are, and their lines in the fork and in the base."""

    override: Override
    fork: range
    base: range


def spots(overrides: Iterable[Override], base: Tree, fork: Tree) -> list[Spot]:
    """Those that still stand. Two that overlap become one."""
    found: list[Spot] = []
    for path, group in groupby(sorted(overrides, key=lambda it: it.path), lambda it: it.path):
        if path in base and path in fork:
            pair, here = _Pair(_text(base, path), _text(fork, path)), list[Spot]()
            for spot in filter(None, map(pair.spot, group)):
                for other in [it for it in here if _overlap(spot, it)]:
                    here.remove(other)
                    spot = pair.joined(other, spot)
                here.append(spot)
            found += sorted(here, key=lambda spot: (spot.fork.start, spot.base.start))
        elif path in base and any(it.rule == DELETED_FILE for it in group):
            found.append(Spot(Override(path, "", "", DELETED_FILE), range(0), range(0)))
    return found


def carried(
    standing: Iterable[Spot], base: Tree, upstream: Tree, path_of: dict[str, str]
) -> Iterator[Override]:
    """The overrides with upstream's new text for their passages. `path_of` has its renames."""
    for override, _, lines in standing:
        path = path_of.get(override.path, override.path)
        if lines and path in upstream:
            pair = _Pair(_text(base, override.path), _text(upstream, path))
            override = override._replace(upstream=pair.new_text(pair.successor(lines)))
        yield override._replace(path=path)


def covers(overrides: Iterable[Override], conflict: Conflict) -> bool:
    """Whether all that is in question lies within these passages of one file."""
    theirs = {key for it in overrides for key in _keys(it.upstream)}
    ours = {key for it in overrides for key in _keys(it.fork)}
    was, mine = set(_keys(conflict.base)), set(_keys(conflict.ours))
    fences = {key for key in was if key.startswith(("```", "~~~"))}
    at_stake = was - (mine & {*_keys(conflict.theirs), *fences})
    return was != mine and at_stake <= theirs and mine - was <= ours


def was_kept(asked: Override, result: Tree) -> bool:
    """Whether the answer to a question was the fork's side, and that alone."""
    if asked.path not in result:
        return False
    lines = set(_keys(_text(result, asked.path)))
    ours, theirs = set(_keys(asked.fork)), set(_keys(asked.upstream))
    return ours <= lines and not (theirs - ours and theirs <= lines)


def with_answers(fork: Tree, base: Tree, answers: Iterable[tuple[Spot, str]]) -> Tree:
    """The fork with other text in these passages. A deleted file comes back with that text."""
    result = dict(fork)
    for spot, text in sorted(answers, key=lambda it: (it[0].fork.start, it[0].base.start))[::-1]:
        path = spot.override.path
        if spot.override.rule == DELETED_FILE:
            result[path] = base[path]._replace(data=encode(text))
            continue
        lines, start = lines_of(_text(result, path)), spot.fork.start
        if not text:
            start -= _blanks_above(lines, start) if spot.fork else 0
        elif not spot.fork:
            text = "\n" * _blanks_above(lines_of(_text(base, path)), spot.base.start) + text
        lines[start : spot.fork.stop] = [text]
        result[path] = fork[path]._replace(data=saved_like(fork[path].data, "".join(lines)))
    return result


def upstreams_text(spot: Spot, base: Tree) -> str:
    is_file = spot.override.rule == DELETED_FILE
    return decode(base[spot.override.path].data) if is_file else spot.override.upstream


def _blanks_above(lines: list[str], at: int) -> int:
    return next((count for count, line in enumerate(lines[:at][::-1]) if line.strip()), 0)


def _text(tree: Tree, path: str) -> str:
    return saving.read(tree[path].data).text


def _key(line: str) -> str:
    return _ITEM_NUMBER.sub("1", line.strip())


def _keys(text: str) -> list[str]:
    return [key for line in text.split("\n") if (key := _key(line))]


def _overlap(one: Spot, other: Spot) -> bool:
    """A deleted passage is a point in the fork, and may lie within another."""
    pairs = (one.fork, other.fork), (one.base, other.base)
    return any(a.start < b.stop and b.start < a.stop for a, b in pairs)


def _hull(one: range, other: range) -> range:
    if not one or not other:
        return one or other
    return range(min(one.start, other.start), max(one.stop, other.stop))


class _Lines:
    """A text's lines. Blank ones count for nothing, since any two texts share them."""

    def __init__(self, text: str) -> None:
        self.all = lines_of(text)
        self.filled = [at for at, line in enumerate(self.all) if line.strip()]
        self.keys = [_key(self.all[at]) for at in self.filled]

    def text(self, part: range) -> str:
        return "".join(self.all[part.start : part.stop])

    def find(self, text: str, shared: Iterable[int]) -> range | None:
        """Where the text is. Of several places, one that the other version does not share."""
        keys, same = _keys(text), set(shared)
        places = [
            self.filled[at : at + len(keys)]
            for at, key in enumerate(self.keys)
            if keys and key == keys[0] and self.keys[at : at + len(keys)] == keys
        ]
        best = min(places, key=same.issuperset, default=None)
        return range(best[0], best[-1] + 1) if best else None


class _Pair:
    """Two versions of a file, lined up."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = _Lines(old), _Lines(new)
        same = counterparts(self._old.keys, self._new.keys)
        self._same = {self._old.filled[a]: self._new.filled[b] for a, b in same.items()}

    def new_text(self, part: range) -> str:
        return self._new.text(part)

    def spot(self, override: Override) -> Spot | None:
        """With the base as the old version and the fork as the new. None if it has lapsed."""
        back = {b: a for a, b in self._same.items()}
        base = self._old.find(override.upstream, self._same)
        fork = self._new.find(override.fork, back)
        if base is None and fork is not None:
            base = _point(fork.start, back)
        elif base is not None and fork is None:
            is_edited = override.fork.strip()
            fork = (
                self.successor(base, override.fork) if is_edited else _point(base.start, self._same)
            )
        if base is None or fork is None:
            return None
        if all(at in self._same for at in self._old.filled if at in base) and all(
            at in back for at in self._new.filled if at in fork
        ):
            return None
        texts = override._replace(fork=self._new.text(fork), upstream=self._old.text(base))
        return Spot(texts, fork, base)

    def joined(self, first: Spot, second: Spot) -> Spot:
        """The first gives the rule, and the second, which is the older, the text departed from."""
        fork, base = _hull(first.fork, second.fork), _hull(first.base, second.base)
        override = first.override._replace(
            fork=self._new.text(fork), upstream=self._old.text(base), base=second.override.base
        )
        return Spot(override, fork, base)

    def successor(self, part: range, like: str = "") -> range:
        """What stands for these old lines in the new version, less what was added beside them."""
        start = _point(part.start, self._same).start
        stop = min((b for a, b in self._same.items() if a >= part.stop), default=len(self._new.all))
        lines = [at for at in self._new.filled if start <= at < stop]
        known = [word_set(key) for key in _keys(self._old.text(part) + like)]
        related = [
            at
            for at in lines
            if any(likeness(word_set(self._new.all[at]), it) >= _RELATED for it in known)
        ]
        lines = related or lines[: len(known)]
        return range(lines[0], lines[-1] + 1) if lines else range(start, start)


def _point(line: int, same: dict[int, int]) -> range:
    """The place in the other version that follows the last shared line above this one."""
    start = max((there + 1 for here, there in same.items() if here < line), default=0)
    return range(start, start)
