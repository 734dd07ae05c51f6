"""Replacing a file, link or folder in one move, so that no reader sees it half written."""

import errno
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from skillman._errors import SkillmanError
from skillman._rules.tree import EXECUTABLE, FOLDER, LINK, File, Tree
from skillman._storage import system
from skillman._storage.files.belongings import Belongings, delete, make_writable
from skillman._storage.files.disk import Disk, scan
from skillman._storage.files.draft import read_entry
from skillman._storage.files.plan import ChangedMeanwhileError
from skillman._storage.git.objects import Node, Objects, node_of

_STAGING = ".skillman-staging"


class Writer:
    def __init__(self, disk: Disk, objects: Objects) -> None:
        self._disk = disk
        self._objects = objects
        self._state = disk.place.state
        self._staging: dict[str, str] = {}
        self.belongings = Belongings(disk.place)

    def holds(self, path: str, node: Node | None) -> bool:
        return self._look(path, node)[0] == node

    def replace(
        self, path: str, old: Node | None, new: Node | None, withheld: Mapping[str, int]
    ) -> None:
        """Put `new` where `old` is. If something else is there by now, it is left alone."""
        target = self._disk.locate(path)
        staged = f"{self._staging_for(target)}/entry"
        if old and new and (inner := self._only_changed_file(old, new, target)):
            _stage_file(staged, self._read(inner[1]), f"{target}/{inner[0]}")
            self._require(path, old)
            system.replace(staged, f"{target}/{inner[0]}")
            return
        was_folder = Disk.kind(self._disk, path) == "folder"
        if new and new.mode == FOLDER:
            files = self._objects.listing(new)
            write_tree(staged, {name: self._read(it) for name, it in files.items()}, withheld)
        elif new:
            _stage_file(staged, self._read(new), target)
        self.belongings.park(path, self._require(path, old))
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
        grandparents = {os.path.dirname(os.path.dirname(self._disk.locate(p))) for p in paths}
        for folder in {self._state, *grandparents}:
            delete(f"{folder}/{_STAGING}")
        self._staging.clear()

    def _read(self, node: Node) -> File:
        """Where links cannot be made, one is written as git writes it: as its target's name."""
        file = self._objects.read_file(node)
        return File(file.data) if node.mode == LINK and self._disk.machine.why_no_links else file

    def _look(self, path: str, expected: Node | None) -> tuple[Node | None, list[str]]:
        """What is at a path, and the machine's files there.

        The library's records may be half replaced by now, so the plan says what is the skill's.
        """
        modes = self._disk.modes
        if Disk.kind(self._disk, path) != "folder":
            content = read_entry(self._disk, path)
            if isinstance(content, File) and expected:
                content = modes.with_mode(content, expected.mode)
            return None if content is None else node_of(content), []
        known = self._objects.listing(expected) if expected and expected.mode == FOLDER else {}
        tree, remainder = scan(self._disk.locate(path), self._disk.privacy.of(path, known))
        tree = modes.with_modes(tree, {name: it.mode for name, it in known.items()})
        return node_of(tree) if tree else None, remainder.belongings

    def _require(self, path: str, node: Node | None) -> list[str]:
        found, belongings = self._look(path, node)
        if found != node:
            raise ChangedMeanwhileError(path)
        return belongings

    def _only_changed_file(self, old: Node, new: Node, target: str) -> tuple[str, Node] | None:
        if old.mode != FOLDER or new.mode != FOLDER:
            return None
        before, after = self._objects.listing(old), self._objects.listing(new)
        changed = list(after.items() - before.items())
        if len(changed) != 1 or before.keys() != after.keys():
            return None
        is_writable = os.access(os.path.dirname(f"{target}/{changed[0][0]}"), os.W_OK)
        return changed[0] if is_writable else None

    def _staging_for(self, target: str) -> str:
        """A folder out of agents' view, on the target's file system so that a rename reaches."""
        parent = os.path.dirname(target)
        if parent not in self._staging:
            os.makedirs(parent, exist_ok=True)
            near = os.stat(parent).st_dev == os.stat(self._state).st_dev
            self._staging[parent] = f"{self._state if near else os.path.dirname(parent)}/{_STAGING}"
            os.makedirs(self._staging[parent], exist_ok=True)
        return self._staging[parent]

    def _prune_parents(self, path: str) -> None:
        with suppress(OSError):
            while not os.path.isabs(path) and (path := os.path.dirname(path)):
                os.rmdir(self._disk.locate(path))
                self._staging.pop(self._disk.locate(path), None)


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
    _create(staged, file)
    with suppress(FileNotFoundError):
        old, new = os.lstat(system.reachable(target)).st_mode, os.lstat(staged).st_mode
        if stat.S_ISREG(old) and stat.S_ISREG(new) and not system.IS_WINDOWS:
            # A private file stays private, and whoever may read it may run it.
            os.chmod(staged, old & 0o666 | (old & 0o444) >> 2 & new)


def _create(path: str, file: File) -> None:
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
    """To Windows a link to a folder is a folder, and no rename puts one over another entry."""
    return system.IS_WINDOWS and LINK in (old.mode, new.mode)


def exchange(first: str, second: str) -> None:
    """Swap two paths. Where the system cannot, the second is absent for an instant."""
    sys.audit("skillman.exchange", first, second)
    if not _swap_natively(os.fsencode(first), os.fsencode(second)):
        system.rename(second, f"{first}.old")
        system.rename(first, second)
        system.rename(f"{first}.old", first)


def _swap_natively(first: bytes, second: bytes) -> bool:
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
