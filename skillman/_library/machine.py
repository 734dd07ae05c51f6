"""What this machine's disk can hold. None of it is ever a setting of the library."""

import errno
import os
import posixpath
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property

from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.system import IS_WINDOWS, read_bytes
from skillman._git.config import GitConfig, common_dir
from skillman._git.index import read_index
from skillman._library.shipped import recorded_executables, waiting_executables
from skillman._skill.tree import EXECUTABLE, LINK, REGULAR, File, Tree

_PROBED_FALSE = re.compile(rb"(?i)(?:filemode|symlinks)\s*=\s*(?:false|no|off|0)")

_PLUGIN_LINK = re.compile(rb"(?:\.\./)+%b/[^/\n]+" % re.escape(layout.SERVED).encode())
_SIDE_SUFFIX = re.compile(r"\.(?:fork|upstream)-version\Z")


class Machine:
    """Whether this machine keeps links, modes and the case of names."""

    def __init__(self, place: Place, config: GitConfig) -> None:
        self._place = place
        self._config = config

    @cached_property
    def is_lossy(self) -> bool:
        """Whether a file may be read back with another mode than it was written with."""
        if IS_WINDOWS:
            return True
        # `git init` has tried the disk and noted what it found, which spares starting git.
        with suppress(OSError):
            if _PROBED_FALSE.search(read_bytes(f"{common_dir(self._place)}/config")):
                return not (self.keeps_modes and self._config.flag("core.symlinks", True))
        return False

    @cached_property
    def keeps_modes(self) -> bool:
        return not IS_WINDOWS and self._config.flag("core.filemode", True)

    @cached_property
    def why_no_links(self) -> str | None:
        """Why links cannot be served here, or None if they can."""
        # Git must make them too, or each pull would put a text file in a link's place.
        if not self._config.flag("core.symlinks", True):
            return "core.symlinks is false"
        place = self._place
        if os.path.isdir(place.state):
            folder = place.state
        else:
            folder = place.git_dir or place.root
        return None if _can_link(folder) else "the system refuses them"

    @cached_property
    def ignores_case(self) -> bool:
        if self._place.git_dir is None:
            return sys.platform in ("darwin", "win32")
        return os.path.exists(f"{self._place.git_dir}/head")

    def cannot_hold(self, paths: Collection[str]) -> dict[str, str]:
        """Return those of one folder's paths that cannot be written here, and why."""
        if not (IS_WINDOWS or self.ignores_case):
            return {}
        from skillman._skill.file_names import twins, unfit_for_windows

        return twins(paths) | (unfit_for_windows(paths) if IS_WINDOWS else {})


def _can_link(folder: str) -> bool:
    """Try to make a link in a folder. Where nothing at all can be written, go by the system."""
    probe = f"{folder}/probe-{os.urandom(4).hex()}"
    try:
        try:
            os.symlink("anywhere", probe, True)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
        if os.path.islink(probe):
            return True
        os.close(os.open(probe, os.O_CREAT | os.O_WRONLY))
    except OSError:
        return not IS_WINDOWS
    finally:
        with suppress(OSError):
            os.unlink(probe)
    return False


class Modes:
    """Gives files the modes that a disk has lost, from git's index and the records."""

    def __init__(self, place: Place, machine: Machine) -> None:
        self._place = place
        self._machine = machine
        self._indexes: dict[str, dict[str, int]] = {}

    def restored(self, folder: str, tree: Tree) -> Tree:
        """Return a folder that was just read, with the modes that it has on other machines."""
        if layout.key_at(folder).endswith(layout.PLUGIN_SUFFIX):
            links = [path for path, file in tree.items() if _PLUGIN_LINK.fullmatch(file.data)]
            tree = self.with_modes(tree, dict.fromkeys(links, LINK))
        if not self._machine.is_lossy:
            return tree
        mode_of = self._of_waiting_merge(folder) or self._of_folder(folder)
        return self.with_modes(tree, {path: mode_of(path) for path in tree})

    def with_modes(self, tree: Tree, known: Mapping[str, int]) -> Tree:
        """Return files with their known modes, unless the disk can say otherwise."""
        return {
            path: self.with_mode(file, known.get(path, file.mode)) for path, file in tree.items()
        }

    def with_mode(self, file: File, mode: int) -> File:
        """Return a file with its known mode, unless the disk can say otherwise."""
        if file.mode in (mode, LINK):
            return file
        if mode == LINK and b"\n" not in file.data:  # Else it has been given a text of its own.
            return File(file.data, LINK)
        if self._machine.keeps_modes:
            return file
        return File(file.data, EXECUTABLE if mode == EXECUTABLE else REGULAR)

    def _of_folder(self, folder: str) -> Callable[[str], int]:
        """Return a function that gives the mode of each file in a copy of a skill."""
        tracked, prefix = self._tracked_near(folder.replace(os.sep, "/"))
        recorded = recorded_executables(self._place, folder)

        def mode_of(path: str) -> int:
            """Return a file's mode as git tracks it, or else as the records have it."""
            in_git = tracked.get(prefix + path)
            if in_git and (in_git == LINK or recorded is None or folder.startswith(layout.LOCAL)):
                return in_git
            return EXECUTABLE if path in (recorded or ()) else REGULAR

        return mode_of

    def _of_waiting_merge(self, folder: str) -> Callable[[str], int] | None:
        """Return a function that gives the modes in a waiting merge's folder, or None for another.

        They are the fork's modes, but for those that upstream has changed.
        """
        merged_area = os.path.join(self._place.state, "conflicts")
        area, slot = os.path.split(folder)
        if area not in (merged_area, os.path.join(self._place.state, "conflict-inputs")):
            return None
        in_fork = self._of_folder(layout.local_folder(slot.partition("@")[0]))
        before, after = waiting_executables(self._place, slot)

        def mode_of(path: str) -> int:
            """Return upstream's mode for its own or a changed file, and else the fork's."""
            side, _, inner = path.partition("/")
            if area == merged_area:
                side, inner = "merged", _SIDE_SUFFIX.sub("", path)
            if side == "upstream" or (side == "merged" and (inner in before) != (inner in after)):
                return EXECUTABLE if inner in after else REGULAR
            return in_fork(inner)

        return mode_of

    def _tracked_near(self, folder: str) -> tuple[dict[str, int], str]:
        """Return the modes that git tracks around a folder, and the folder's prefix among them."""
        area = layout.STORE if folder.startswith(f"{layout.STORE}/") else posixpath.dirname(folder)
        if area not in self._indexes:
            entries = read_index(self._place.absolute(area))
            self._indexes[area] = {path: entry.node.mode for path, entry in entries.items()}
        return self._indexes[area], f"{folder[len(area) + 1 :]}/"
