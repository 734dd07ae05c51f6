"""Replacing a file, link or folder in one move, so that no reader sees it half written."""

import errno
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from skillman._errors import SkillmanError
from skillman._files import system
from skillman._files.system import delete, make_writable
from skillman._git.objects import Node, Objects, node_of
from skillman._library.parking import Parking
from skillman._library.plan import ChangedMeanwhileError
from skillman._library.snapshot import Snapshot, scan
from skillman._skill.tree import EXECUTABLE, FOLDER, LINK, File, Tree

_STAGING = ".skillman-staging"


class Writer:
    """Puts stored content on disk, where what is there now is as the plan expects."""

    def __init__(self, files: Snapshot, objects: Objects) -> None:
        self._files = files
        self._objects = objects
        self._state = files.place.state
        self._staging: dict[str, str] = {}
        self.parking = Parking(files.place)

    def holds(self, path: str, node: Node | None) -> bool:
        """Return whether a path has this content on disk, or with None has nothing."""
        return self._compare(path, node)[0]

    def replace(
        self, path: str, old: Node | None, new: Node | None, withheld: Mapping[str, int]
    ) -> None:
        """Put `new` where `old` is. If something else is there by now, it is left alone."""
        target = self._files.locate(path)
        staged = f"{self._staging_for(target)}/entry"
        if old and new and (only := self._only_changed_file(old, new, target)):
            name, file = only
            _stage_file(staged, self._read(file), f"{target}/{name}")
            self._require(path, old)
            system.replace(staged, f"{target}/{name}")
            return
        was_folder = Snapshot.kind(self._files, path) == "folder"
        if new and new.mode == FOLDER:
            files = self._objects.listing(new)
            write_tree(staged, {name: self._read(file) for name, file in files.items()}, withheld)
        elif new:
            _stage_file(staged, self._read(new), target)
        self.parking.park(path, self._require(path, old))
        if was_folder:
            make_writable(target)
        if new is None:
            system.rename(target, staged)
            self._prune_parents(path)
        elif was_folder or (old and (new.mode == FOLDER or _is_stuck(old, new))):
            exchange(staged, target)
        else:
            system.replace(staged, target)
            return
        delete(staged)

    def clean_up(self, paths: list[str]) -> None:
        """Remove whatever staging these paths may have left, in this process or a killed one."""
        grandparents = {os.path.dirname(os.path.dirname(self._files.locate(p))) for p in paths}
        for folder in {self._state, *grandparents}:
            delete(f"{folder}/{_STAGING}")
        self._staging.clear()

    def _read(self, node: Node) -> File:
        """Return a stored file. Where links cannot be made, one becomes a file, as in git."""
        file = self._objects.read_file(node)
        if node.mode == LINK and self._files.machine.why_no_links:
            return File(file.data)
        return file

    def _compare(self, path: str, expected: Node | None) -> tuple[bool, list[str]]:
        """Return whether a path has the expected content, and the private entries under it."""
        files, kind = self._files, Snapshot.kind(self._files, path)
        if kind is None:
            return expected is None, []
        if kind != "folder":
            file = files.read_entry(path)
            if expected is None or not isinstance(file, File):
                return False, []
            return node_of(files.modes.with_mode(file, expected.mode)) == expected, []
        is_folder_expected = expected is not None and expected.mode == FOLDER
        known = self._objects.listing(expected) if expected and is_folder_expected else {}
        # The library's records may be half replaced by now, so the plan says what is the skill's.
        tree, remainder = scan(files, files.locate(path), files.privacy.of(path, known).is_private)
        tree = files.modes.with_modes(tree, {name: node.mode for name, node in known.items()})
        is_same = {name: node_of(file) for name, file in tree.items()} == known
        return is_same and (expected is None or is_folder_expected), remainder.private

    def _require(self, path: str, node: Node | None) -> list[str]:
        """Raise an error unless a path has this content. Return the private entries under it."""
        is_same, private = self._compare(path, node)
        if not is_same:
            raise ChangedMeanwhileError(path)
        return private

    def _only_changed_file(self, old: Node, new: Node, target: str) -> tuple[str, Node] | None:
        """Return the one file in which two folders differ, if it can be replaced by itself."""
        if old.mode != FOLDER or new.mode != FOLDER:
            return None
        before, after = self._objects.listing(old), self._objects.listing(new)
        changed = list(after.items() - before.items())
        if len(changed) != 1 or before.keys() != after.keys():
            return None
        is_writable = os.access(os.path.dirname(f"{target}/{changed[0][0]}"), os.W_OK)
        return changed[0] if is_writable else None

    def _staging_for(self, target: str) -> str:
        """Return a folder out of agents' view, from which a rename reaches the target."""
        parent = os.path.dirname(target)
        if parent not in self._staging:
            os.makedirs(parent, exist_ok=True)
            near = os.stat(parent).st_dev == os.stat(self._state).st_dev
            self._staging[parent] = f"{self._state if near else os.path.dirname(parent)}/{_STAGING}"
            os.makedirs(self._staging[parent], exist_ok=True)
        return self._staging[parent]

    def _prune_parents(self, path: str) -> None:
        """Remove the folders above a removed path that are empty now."""
        with suppress(OSError):
            while not os.path.isabs(path) and (path := os.path.dirname(path)):
                os.rmdir(self._files.locate(path))
                self._staging.pop(self._files.locate(path), None)


def write_tree(folder: str, tree: Tree, withheld: Mapping[str, int] | None = None) -> None:
    """Write files where nobody is looking yet, less the permission bits that are `withheld`."""
    for inner in sorted({"", *map(os.path.dirname, tree)}):
        os.makedirs(system.reachable(f"{folder}/{inner}"), exist_ok=True)
    for path, file in tree.items():
        _create(system.reachable(f"{folder}/{path}"), file)
    for path, bits in (withheld or {}).items():
        with suppress(FileNotFoundError, NotADirectoryError):
            if not stat.S_ISLNK(mode := os.lstat(f"{folder}/{path}").st_mode):
                os.chmod(f"{folder}/{path}", mode & ~bits)


def _stage_file(staged: str, file: File, target: str) -> None:
    """Write a file that is to replace `target`, with the permissions that that has."""
    _create(staged, file)
    with suppress(FileNotFoundError):
        old, new = os.lstat(system.reachable(target)).st_mode, os.lstat(staged).st_mode
        if stat.S_ISREG(old) and stat.S_ISREG(new) and not system.IS_WINDOWS:
            # A private file stays private, and whoever may read it may run it.
            may_run = (old & 0o444) >> 2
            os.chmod(staged, (old & 0o666) | (may_run & new))


def _create(path: str, file: File) -> None:
    """Make a new file or link."""
    if file.mode != LINK:
        permissions = 0o777 if file.mode == EXECUTABLE else 0o666
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, permissions)) as out:
            out.write(file.data)
        return
    try:
        system.make_link(os.fsdecode(file.data), path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        message = f"A link to {os.fsdecode(file.data)} cannot be made there: {error.strerror}."
        hint = "Choose a folder on another disk, or serve copies: `skillman init --copies`."
        raise SkillmanError(message, hint) from None


def _is_stuck(old: Node, new: Node) -> bool:
    """Return whether no rename can replace one with the other, as with links on Windows."""
    return system.IS_WINDOWS and LINK in (old.mode, new.mode)


def exchange(first: str, second: str) -> None:
    """Swap two paths. Where the system cannot, the second is absent for an instant."""
    sys.audit("skillman.exchange", first, second)
    if not _swap_natively(os.fsencode(first), os.fsencode(second)):
        system.rename(second, f"{first}.old")
        system.rename(first, second)
        system.rename(f"{first}.old", first)


def _swap_natively(first: bytes, second: bytes) -> bool:
    """Swap two paths in one system call. Return False where there is none."""
    at_cwd, exchange = -100, 2
    if rename := getattr(_c_library(), "renameat2", None):  # Linux
        return bool(rename(at_cwd, first, at_cwd, second, exchange) == 0)
    if rename := getattr(_c_library(), "renamex_np", None):  # macOS
        return bool(rename(first, second, exchange) == 0)
    return False


@cache
def _c_library() -> object:
    import ctypes

    return None if system.IS_WINDOWS else ctypes.CDLL(None)
