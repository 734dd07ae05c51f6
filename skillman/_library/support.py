"""Support files: those of a source that its skills refer to, and that lie in none of them."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from urllib.parse import unquote

from skillman._files import layout
from skillman._skill.relocation import Relocation, SourceMap, plan_rewrites
from skillman._skill.risks import is_script
from skillman._skill.tree import File, Tree, text_of

_MENTION = re.compile(
    rf"{re.escape(layout.SERVED_SUPPORT)}/(?P<name>[\w.-]*\w)(?P<path>/[\w%./-]*)?"
    # Between quotes or angle brackets, the path may go on after a space.
    r"""(?=(?P<rest> [^<>"'`#\n]{1,300})[>"'`#]|)"""
)


class Gatherer:
    """Collects the files that texts refer to, and what those refer to in turn.

    `read` returns the files at or under a path. A script takes its neighbours along, unless it lies
    in one of the folders `too_wide`.
    """

    def __init__(self, read: Callable[[str], Tree], too_wide: Collection[str]) -> None:
        self.files: dict[str, File] = {}
        self._read = read
        self._too_wide = too_wide
        self._taken: dict[str, bool] = {}
        self._followed: set[str] = set()

    def take(self, path: str) -> bool:
        """Add the files at or under a path. Return whether there are any."""
        if path not in self._taken:
            found = self._read(path)
            self.files |= found
            self._taken[path] = bool(found)
        return self._taken[path]

    def taking(self, move: Relocation) -> Relocation:
        """Return a relocation that takes each support file which it is asked about."""

        def support_at(path: str) -> str | None:
            if move.source.support_at(path) == layout.SERVED:
                return layout.SERVED
            return f"{layout.SERVED_SUPPORT}/{path}" if self.take(path) else None

        return move._replace(source=move.source._replace(support_at=support_at))

    def follow(self, move: Relocation) -> None:
        """Take what the files so far refer to, until there is nothing new."""
        taking = self.taking(move)
        while fresh := sorted(self.files.keys() - self._followed):
            self._followed.update(fresh)
            for path in fresh:
                plan_rewrites({path: self.files[path]}, taking)
                # A script imports its neighbours without spelling a path.
                folder = posixpath.dirname(path)
                if is_script(path, self.files[path]) and folder not in self._too_wide:
                    self.take(folder)


def mentioned_support(trees: Iterable[Tree]) -> dict[str, list[list[str]]]:
    """Return the support files that some rendered skills name, by the name of their set.

    Each mention is a list of the ways to read it, the likeliest first.
    """
    mentions: dict[str, list[list[str]]] = {}
    for tree in trees:
        for file in tree.values():
            if layout.SERVED_SUPPORT.encode() not in file.data:
                continue
            for match in _MENTION.finditer(text_of(file)):
                path = match["path"] or ""
                readings = [path + (match["rest"] or ""), path.rstrip("."), unquote(path)]
                readings = [reading.strip("/") for reading in readings]
                mentions.setdefault(match["name"], []).append(readings)
    return mentions


def needed_support(name: str, support: Tree, trees: Iterable[Tree]) -> Tree:
    """Return those of the support files `name` that some rendered skills need."""
    gatherer = Gatherer(partial(_files_at, support), too_wide=[""])
    nowhere = SourceMap(sibling_at=lambda path: None, support_at=lambda path: None)
    move = Relocation(key="", source_path="", old_places=[], new_place="", source=nowhere)
    mentions, count = mentioned_support(trees), -1
    while count < len(gatherer.files):
        count = len(gatherer.files)
        for readings in mentions.get(name, []):
            for reading in readings:
                if gatherer.take(reading):
                    break
        gatherer.follow(move)
        mentions = mentioned_support([gatherer.files])
    return gatherer.files


def _files_at(tree: Tree, path: str) -> Tree:
    return {inner: file for inner, file in tree.items() if f"{inner}/".startswith(f"{path}/")}
