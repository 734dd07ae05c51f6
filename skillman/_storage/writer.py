"""Replacing a file, link or folder in one move, so that no reader sees it half written."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from functools import cache

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._rules.tree import EXECUTABLE, FOLDER, LINK, File, Tree
from skillman._storage.disk import Disk, scan
from skillman._storage.draft import read_entry
from skillman._storage.objects import Node, Objects, node_of
from skillman._storage.plan import ChangedMeanwhileError

_STAGING = ".skillman-staging"


class Writer:
    def __init__(self, disk: Disk, objects: Objects) -> None:
        self._disk = disk
        self._objects = objects
        self._state = disk.place.state
        self._staging: dict[str, str] = {}
        self._parked = set(disk.entries(f"{self._state}/parked"))

    def holds(self, path: str, node: Node | None) -> bool:
        content = read_entry(self._disk, path)
        return (None if content is None else node_of(content)) == node

    def replace(self, path: str, old: Node | None, new: Node | None) -> None:
        """Put `new` where `old` is. If something else is there by now, it is left alone."""
        target = self._disk.locate(path)
        staged = f"{self._staging_for(target)}/entry"
        if old and new and (inner := self._only_changed_file(old, new)):
            self._stage(staged, self._objects.read_file(inner[1]), f"{target}/{inner[0]}")
            self._require(path, old)
            os.replace(staged, f"{target}/{inner[0]}")
            return
        was_folder = Disk.kind(self._disk, path) == "folder"
        if new:
            self._stage(staged, self._objects.read(new), target)
        self._carry_litter(path, was_folder, staged if new and new.mode == FOLDER else None)
        self._require(path, old)
        if new is None:
            os.rename(target, staged)
            self._prune_parents(path)
        elif was_folder or (old and new.mode == FOLDER):
            _exchange(staged, target)
        else:
            os.replace(staged, target)
            return
        _delete(staged)

    def clean_up(self, paths: list[str]) -> None:
        """Remove whatever staging these paths may have left, in this process or a killed one."""
        grandparents = {os.path.dirname(os.path.dirname(self._disk.locate(p))) for p in paths}
        for folder in {self._state, *grandparents}:
            _delete(f"{folder}/{_STAGING}")
        self._staging.clear()

    def _require(self, path: str, node: Node | None) -> None:
        if not self.holds(path, node):
            raise ChangedMeanwhileError(path)

    def _only_changed_file(self, old: Node, new: Node) -> tuple[str, Node] | None:
        if old.mode != FOLDER or new.mode != FOLDER:
            return None
        before, after = self._objects.listing(old), self._objects.listing(new)
        changed = list(after.items() - before.items())
        return changed[0] if len(changed) == 1 and before.keys() == after.keys() else None

    def _staging_for(self, target: str) -> str:
        """A folder out of agents' view, on the target's file system so that a rename reaches."""
        parent = os.path.dirname(target)
        if parent not in self._staging:
            os.makedirs(parent, exist_ok=True)
            near = os.stat(parent).st_dev == os.stat(self._state).st_dev
            self._staging[parent] = f"{self._state if near else os.path.dirname(parent)}/{_STAGING}"
            os.makedirs(self._staging[parent], exist_ok=True)
        return self._staging[parent]

    def _stage(self, staged: str, content: File | Tree, target: str) -> None:
        if isinstance(content, File):
            _create(staged, content)
            with suppress(FileNotFoundError):
                old, new = os.lstat(target).st_mode, os.lstat(staged).st_mode
                # A private file stays private.
                if content.mode != LINK and not (old ^ new) & 0o170100:
                    os.chmod(staged, old)
            return
        write_tree(staged, content)

    def _carry_litter(self, path: str, was_folder: bool, successor: str | None) -> None:
        """Ignored files are in no snapshot. They move to the new folder, or wait for an undo."""
        name = blake3(os.fsencode(path)).hexdigest(8)
        parked = f"{self._state}/parked/{name}"
        if was_folder:
            source = self._disk.locate(path)
        elif successor and name in self._parked:
            source = parked
        else:
            return
        extras = scan(source, self._disk.litter)[1]
        if extras and successor is None:
            _delete(parked)
            self._parked.add(name)
        for extra in extras:
            old, new = f"{source}/{extra}", f"{successor or parked}/{extra}"
            if not os.path.lexists(new):
                os.makedirs(os.path.dirname(new), exist_ok=True)
                if os.path.isdir(old) and not os.path.islink(old):
                    shutil.copytree(old, new, symlinks=True)
                else:
                    shutil.copy2(old, new, follow_symlinks=False)

    def _prune_parents(self, path: str) -> None:
        with suppress(OSError):
            while not os.path.isabs(path) and (path := os.path.dirname(path)):
                os.rmdir(self._disk.locate(path))
                self._staging.pop(self._disk.locate(path), None)


def write_tree(folder: str, tree: Tree) -> None:
    """Write files where nobody is looking yet."""
    for inner in sorted({"", *map(os.path.dirname, tree)}):
        os.makedirs(f"{folder}/{inner}", exist_ok=True)
    for path, file in tree.items():
        _create(f"{folder}/{path}", file)


def _create(path: str, file: File) -> None:
    if file.mode != LINK:
        permissions = 0o777 if file.mode == EXECUTABLE else 0o666
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, permissions)) as out:
            out.write(file.data)
        return
    try:
        os.symlink(os.path.normpath(file.data) if os.name == "nt" else file.data, path, True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        hint = "Serve copies instead: `skillman init --copies`."
        raise SkillmanError(f"Links cannot be made here: {error.strerror}.", hint) from None


def _delete(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _exchange(first: str, second: str) -> None:
    """Swap two paths. Where the system cannot, the second is absent for an instant."""
    sys.audit("skillman.exchange", first, second)
    if not _swap_natively(os.fsencode(first), os.fsencode(second)):
        os.rename(second, f"{first}.old")
        os.rename(first, second)
        os.rename(f"{first}.old", first)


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

    return None if os.name == "nt" else ctypes.CDLL(None)
