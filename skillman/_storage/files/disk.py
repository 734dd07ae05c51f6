"""Reading a library's files. A link inside a skill is read as a link, and never followed."""

import os
import stat
from typing import Literal, NamedTuple

from skillman._rules.limits import Allowance, LimitError, UnreadableError
from skillman._rules.tree import EXECUTABLE, FOLDER, LINK, REGULAR, File, Tree
from skillman._storage import system
from skillman._storage.files.modes import Modes
from skillman._storage.files.privacy import FolderPrivacy, Privacy
from skillman._storage.git.ignoring import IGNORE_FILE
from skillman._storage.layout import Place
from skillman._storage.machine import Machine
from skillman._storage.records import read_bytes

Kind = Literal["file", "folder", "link"]

# The mask can only be read by setting it.
os.umask(_UMASK := os.umask(0o077))
_USUAL = 0o777 & ~_UMASK
_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Remainder(NamedTuple):
    """What a folder has that git cannot hold, or must not.

    `belongings` are the machine's entries, and empty folders with a slash at their end.
    `withheld` has the permission bits that an entry lacks, where a new one would have them.
    """

    belongings: list[str]
    withheld: dict[str, int]


class Disk:
    """Paths are relative to the library's root, or absolute."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.privacy = Privacy(place)
        self.machine = Machine(place, self.privacy.git_config)
        self.modes = Modes(place, self.machine)
        self.remainders: dict[str, Remainder] = {}
        """Of each folder that was read and has one."""
        self.looked_at: set[str] | None = None
        """If it is a set, it is given every path whose state may have mattered."""

    def kind(self, path: str) -> Kind | None:
        try:
            status = os.lstat(self.locate(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return "link" if system.is_link(status) else kind_of(stat.S_IFMT(status.st_mode))

    def entries(self, folder: str) -> dict[str, Kind]:
        try:
            with os.scandir(self.locate(folder)) as found:
                return {
                    entry.name: "link"
                    if system.is_link_entry(entry)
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
            return system.read_link(self.locate(path))
        except OSError:
            return None

    def read_folder(self, path: str) -> Tree | None:
        if Disk.kind(self, path) != "folder":
            return None
        tree, remainder = scan(self.locate(path), self.privacy.of(path), self.looked_at)
        if any(remainder):
            self.remainders[path] = remainder
        return self.modes.restored(path, tree)

    def locate(self, path: str) -> str:
        located = path if os.path.isabs(path) else f"{self.place.root}/{path}"
        if self.looked_at is not None:
            self.looked_at.add(located)
        return located


def kind_of(mode: int) -> Kind:
    return "folder" if mode == FOLDER else "link" if mode == LINK else "file"


def mode_of(status: os.stat_result) -> int:
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR


def scan(
    folder: str, privacy: FolderPrivacy, looked_at: set[str] | None = None
) -> tuple[Tree, Remainder]:
    """The skill's files in a folder, and all else about it."""
    tree: dict[str, File] = {}
    remainder = Remainder([], {})
    allowance = Allowance()
    pending = [""]
    try:
        while pending:
            prefix = pending.pop()
            with os.scandir(located := system.reachable(f"{folder}/{prefix}")) as found:
                entries = list(found)
            if prefix and not entries:
                remainder.belongings.append(prefix)
            if withheld := _USUAL & 0o077 & ~os.stat(located).st_mode:
                remainder.withheld[prefix] = withheld
            for entry in entries:
                path = prefix + entry.name
                is_link = system.is_link_entry(entry)
                is_folder = not is_link and entry.is_dir()
                is_private = privacy.is_private(f"{path}/" if is_folder else path)
                if looked_at is not None and (not is_private or entry.name == IGNORE_FILE):
                    looked_at.add(entry.path)
                if is_private:
                    remainder.belongings.append(path)
                elif is_folder:
                    allowance.take(path)
                    pending.append(f"{path}/")
                elif is_link:
                    allowance.take(path)
                    tree[path] = File(os.fsencode(system.read_link(entry.path)), LINK)
                elif entry.is_file():
                    tree[path] = _read_allowed(entry.path, path, allowance, remainder.withheld)
                else:
                    remainder.belongings.append(path)
    except LimitError as error:
        raise LimitError(f"{folder} cannot be read: {error.message}", error.hint) from None
    except PermissionError as error:
        message = f"{error.filename} cannot be read: permission denied"
        raise UnreadableError(message, "Make it readable, or have git ignore it.") from None
    return tree, remainder


def _read_allowed(located: str, path: str, allowance: Allowance, withheld: dict[str, int]) -> File:
    """In half the system calls of `stat` and `open`. Every load reads every file this way."""
    descriptor = os.open(system.reachable(located), _READ_BINARY)
    try:
        status = os.fstat(descriptor)
        allowance.take(path, status.st_size)
        data = os.read(descriptor, status.st_size + 1)
    finally:
        os.close(descriptor)
    if lacking := _USUAL & 0o666 & ~status.st_mode:
        withheld[path] = lacking | (lacking & 0o044) >> 2
    return File(data if len(data) == status.st_size else read_bytes(located), mode_of(status))
