"""The modes that a disk has lost: the executable bit, and that a small file stands for a link.

As for git, the index has them. For what upstream ships, so do the library's records.
"""

import os
import posixpath
import re
from collections.abc import Callable, Mapping

from skillman._rules.tree import EXECUTABLE, LINK, REGULAR, File, Tree
from skillman._storage import layout
from skillman._storage.files.shipped import recorded_executables, waiting_executables
from skillman._storage.layout import Place
from skillman._storage.machine import Machine

_PLUGIN_LINK = re.compile(rb"(?:\.\./)+%b/[^/\n]+" % re.escape(layout.SERVED).encode())
_SIDE_SUFFIX = re.compile(r"\.(?:fork|upstream)-version\Z")


class Modes:
    def __init__(self, place: Place, machine: Machine) -> None:
        self._place = place
        self._machine = machine
        self._indexes: dict[str, dict[str, int]] = {}

    def restored(self, folder: str, tree: Tree) -> Tree:
        """A folder that was just read, with the modes that it would have on any other machine."""
        if folder.startswith(layout.PLUGINS):
            links = {path: LINK for path, it in tree.items() if _PLUGIN_LINK.fullmatch(it.data)}
            tree = self.with_modes(tree, links)
        if not self._machine.is_lossy:
            return tree
        mode_of = self._of_waiting_merge(folder) or self._of_folder(folder)
        return self.with_modes(tree, {path: mode_of(path) for path in tree})

    def with_modes(self, tree: Tree, known: Mapping[str, int]) -> Tree:
        """Files with the modes that they are known to have, unless the disk can say otherwise."""
        return {path: self.with_mode(it, known.get(path, it.mode)) for path, it in tree.items()}

    def with_mode(self, file: File, mode: int) -> File:
        if file.mode in (mode, LINK):
            return file
        if mode == LINK and b"\n" not in file.data:  # Else it has been given a text of its own.
            return File(file.data, LINK)
        if self._machine.keeps_modes:
            return file
        return File(file.data, EXECUTABLE if mode == EXECUTABLE else REGULAR)

    def _of_folder(self, folder: str) -> Callable[[str], int]:
        tracked, prefix = self._tracked_near(folder.replace(os.sep, "/"))
        recorded = recorded_executables(self._place, folder)

        def mode_of(path: str) -> int:
            in_git = tracked.get(prefix + path)
            if in_git and (in_git == LINK or recorded is None or folder.startswith(layout.LOCAL)):
                return in_git
            return EXECUTABLE if path in (recorded or ()) else REGULAR

        return mode_of

    def _of_waiting_merge(self, folder: str) -> Callable[[str], int] | None:
        """The fork's modes, but for those that upstream has changed."""
        areas = [os.path.join(self._place.state, it) for it in ("conflicts", "conflict-inputs")]
        area, slot = os.path.split(folder)
        if area not in areas:
            return None
        in_fork = self._of_folder(layout.local_folder(slot.partition("@")[0]))
        before, after = waiting_executables(self._place, slot)

        def mode_of(path: str) -> int:
            side, _, inner = path.partition("/")
            if area == areas[0]:
                side, inner = "merged", _SIDE_SUFFIX.sub("", path)
            if side == "upstream" or (side == "merged" and (inner in before) != (inner in after)):
                return EXECUTABLE if inner in after else REGULAR
            return in_fork(inner)

        return mode_of

    def _tracked_near(self, folder: str) -> tuple[dict[str, int], str]:
        """One call of git serves for the folder's neighbours too."""
        from skillman._storage.git.index import read_index

        area = layout.STORE if folder.startswith(f"{layout.STORE}/") else posixpath.dirname(folder)
        if area not in self._indexes:
            entries = read_index(self._place.absolute(area))
            self._indexes[area] = {path: it.node.mode for path, it in entries.items()}
        return self._indexes[area], f"{folder[len(area) + 1 :]}/"
