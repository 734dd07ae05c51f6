"""Reading a library's files. A link inside a skill is read as a link, and never followed."""

import os
import stat
from collections.abc import Sequence
from typing import Literal

from skillman._rules.limits import Allowance, LimitError
from skillman._rules.tree import EXECUTABLE, LINK, REGULAR, File, Tree
from skillman._storage.layout import Place

Kind = Literal["file", "folder", "link"]

_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_LITTER = frozenset({".git", ".DS_Store", "Thumbs.db", "__pycache__"})


class Litter:
    """What is neither an edit nor a loss."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.patterns = list(patterns)
        self._spec = None
        if patterns:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(patterns)

    def covers(self, path: str, *, folder: bool = False) -> bool:
        if not _LITTER.isdisjoint(path.split("/")) or path.endswith(".pyc"):
            return True
        if self._spec is None or path.lower() == "skill.md":
            return False
        return self._spec.match_file(f"{path}/" if folder else path)

    def sweep(self, tree: Tree) -> Tree:
        return {path: file for path, file in tree.items() if not self.covers(path)}


class Disk:
    """Paths are relative to the library's root, or absolute."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.litter = Litter()

    def kind(self, path: str) -> Kind | None:
        try:
            mode = os.lstat(self.locate(path)).st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        return "link" if stat.S_ISLNK(mode) else "folder" if stat.S_ISDIR(mode) else "file"

    def entries(self, folder: str) -> dict[str, Kind]:
        try:
            with os.scandir(self.locate(folder)) as found:
                return {
                    entry.name: "link"
                    if entry.is_symlink()
                    else "folder"
                    if entry.is_dir()
                    else "file"
                    for entry in found
                }
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def read_file(self, path: str) -> bytes | None:
        try:
            return read_bytes(self.locate(path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read_link(self, path: str) -> str | None:
        try:
            return os.readlink(self.locate(path)).replace(os.sep, "/")
        except OSError:
            return None

    def read_folder(self, path: str) -> Tree | None:
        is_folder = Disk.kind(self, path) == "folder"
        return scan(self.locate(path), self.litter)[0] if is_folder else None

    def locate(self, path: str) -> str:
        return path if os.path.isabs(path) else f"{self.place.root}/{path}"


def read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def mode_of(status: os.stat_result) -> int:
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR


def scan(folder: str, litter: Litter) -> tuple[Tree, list[str]]:
    """A folder's files, and the paths of its litter and empty folders."""
    tree: dict[str, File] = {}
    extras: list[str] = []
    allowance = Allowance()
    pending = [""]
    try:
        while pending:
            prefix = pending.pop()
            with os.scandir(f"{folder}/{prefix}") as found:
                entries = list(found)
            if prefix and not entries:
                extras.append(prefix[:-1])
            for entry in entries:
                path = prefix + entry.name
                is_folder = entry.is_dir(follow_symlinks=False)
                if litter.covers(path, folder=is_folder):
                    extras.append(path)
                elif is_folder:
                    allowance.take(path)
                    pending.append(f"{path}/")
                elif entry.is_symlink():
                    allowance.take(path)
                    tree[path] = File(os.fsencode(os.readlink(entry.path)), LINK)
                elif entry.is_file():
                    tree[path] = _read_allowed(entry.path, path, allowance)
    except LimitError as error:
        raise LimitError(f"{folder} cannot be read: {error.message}", error.hint) from None
    return tree, extras


def _read_allowed(located: str, path: str, allowance: Allowance) -> File:
    """In half the system calls of `stat` and `open`. Every load reads every file this way."""
    descriptor = os.open(located, _READ_BINARY)
    try:
        status = os.fstat(descriptor)
        allowance.take(path, status.st_size)
        data = os.read(descriptor, status.st_size + 1)
    finally:
        os.close(descriptor)
    return File(data if len(data) == status.st_size else read_bytes(located), mode_of(status))
