"""A library's files at one moment: in the work tree, or in a commit.

Git says which folders are as the last commit has them. Those are known by their tree ids, and need
not be read. A link inside a skill is read as a link, and never followed.
"""

import os
import stat
import time
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from blake3 import blake3

from skillman._files import layout, system
from skillman._files.layout import Place
from skillman._git.ignoring import IGNORE_FILE
from skillman._git.privacy import Privacy, PrivacyTest, is_cache
from skillman._git.status import WorkTreeStatus
from skillman._library.machine import Machine, Modes
from skillman._library.shipped import shipped_files
from skillman._skill.limits import Allowance, LimitError, UnreadableError
from skillman._skill.tree import EXECUTABLE, FOLDER, LINK, REGULAR, File, Tree, digest

if TYPE_CHECKING:
    from skillman._git.objects import Node, Objects

Kind = Literal["file", "folder", "link"]

# The mask can only be read by setting it.
_UMASK = os.umask(0o077)
os.umask(_UMASK)
_USUAL_PERMISSIONS = 0o777 & ~_UMASK
_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 20_000_000


class Remainder(NamedTuple):
    """What a folder has that git cannot hold, or must not.

    `private` has the private entries, and empty folders with a slash at their end. `withheld` has
    the permission bits that an entry lacks, where a new one would have them.
    """

    private: list[str]
    withheld: dict[str, int]


class Snapshot:
    """The work tree. Paths are from the library's root, or absolute.

    To look at one skill, it is quicker to read that than to ask git: pass `asks_git=False`.
    """

    def __init__(self, place: Place, *, asks_git: bool = True) -> None:
        self.place = place
        self._asks_git = asks_git
        self.privacy = Privacy(place, shipped_files=lambda folder: shipped_files(place, folder))
        self.machine = Machine(place, self.privacy.git_config)
        self.modes = Modes(place, self.machine)
        self.remainders: dict[str, Remainder] = {}
        """Of each folder that was read and has one."""
        self.looked_at: set[str] | None = None
        """If it is a set, it is given every path whose state may have mattered."""
        self.unsettled_reads = 0
        """Counts the reads of entries that may have changed since git looked."""
        self._started_ns = time.time_ns()
        self._versions: dict[str, str] = {}
        self._recent_clean_folders = lru_cache(4)(lambda path: self._scan(path, is_cache))

    @cached_property
    def status(self) -> WorkTreeStatus | None:
        """What git says of the library's folder. It is None outside a repository."""
        if self.place.git_dir is None or not self._asks_git:
            return None
        return WorkTreeStatus(self.place, layout.STORE)

    def ask_git_ahead(self) -> None:
        """Start git now, so that it works while the records are read."""
        _ = self.status

    def version(self, path: str) -> str:
        """Return a name for the content of a skill's folder or record. It is empty for none.

        That is git's id where the last commit has the same. Only the others are read and hashed.
        """
        if path not in self._versions:
            self._versions[path] = self.committed_id(path) or self._hashed(path)
        return self._versions[path]

    def committed_id(self, path: str) -> str | None:
        """Return the id of a skill's folder or record, if it is as the last commit has it."""
        id = self._committed_ids.get(path)
        if id and self.status and self.status.is_clean(path):
            return id
        return None

    def kind(self, path: str) -> Kind | None:
        """Return whether a path is a file, a folder or a link, or None if nothing is there."""
        try:
            status = os.lstat(self.locate(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        if system.is_link(status):
            return "link"
        return kind_of(stat.S_IFMT(status.st_mode))

    def entries(self, folder: str) -> dict[str, Kind]:
        """Return the kind of each entry of a folder. One that is not there has none."""
        try:
            with os.scandir(self.locate(folder)) as found:
                return {entry.name: _kind_of_entry(entry) for entry in found}
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def read_file(self, path: str) -> bytes | None:
        """Return a file's bytes, or None if it is not there."""
        try:
            with open(system.reachable(self.locate(path)), "rb", buffering=0) as file:
                data = file.readall()
                self.note_change_time(os.fstat(file.fileno()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return data

    def read_link(self, path: str) -> str | None:
        """Return a link's target, or None if the path is no link."""
        located = self._absolute(path)
        if self.looked_at is not None:
            # A link cannot change without its folder changing.
            self.looked_at.add(os.path.dirname(located))
        try:
            return system.read_link(located)
        except OSError:
            return None

    def read_folder(self, path: str) -> Tree | None:
        """Return a folder's files, without the private ones."""
        if Snapshot.kind(self, path) != "folder":
            return None
        if "status" in vars(self) and Snapshot.committed_id(self, path):
            # Git tracks all that is in a clean folder, so nothing there can be private.
            return self._recent_clean_folders(path)
        return self._scan(path, self.privacy.of(path).is_private)

    def _scan(self, path: str, is_private: PrivacyTest) -> Tree:
        tree, remainder = scan(self, self.locate(path), is_private)
        if remainder.private or remainder.withheld:
            self.remainders[path] = remainder
        return self.modes.restored(path, tree)

    def read_entry(self, path: str) -> File | Tree | None:
        """Return whatever is on disk at a path, whatever a draft has planned for it."""
        kind = Snapshot.kind(self, path)
        if kind == "folder":
            return Snapshot.read_folder(self, path) or None
        if kind == "link":
            return File(os.fsencode(Snapshot.read_link(self, path) or ""), LINK)
        if kind == "file":
            data = Snapshot.read_file(self, path) or b""
            file = File(data, mode_of(os.stat(self.locate(path))))
            # To a disk that keeps no modes, such as exFAT, every file is executable.
            return self.modes.with_mode(file, REGULAR)
        return None

    def locate(self, path: str) -> str:
        """Return a path as the system takes it, and note that it was looked at."""
        located = self._absolute(path)
        if self.looked_at is not None:
            self.looked_at.add(located)
        return located

    def note_change_time(self, status: os.stat_result) -> None:
        """Count an entry that was read, if it may have changed since this snapshot began."""
        keeps_whole_seconds = status.st_ctime_ns % _SECOND_NS == 0
        margin = 2 * _SECOND_NS if keeps_whole_seconds else _CLOCK_TICK_NS
        if max(status.st_ctime_ns, status.st_mtime_ns) > self._started_ns - margin:
            self.unsettled_reads += 1

    def _absolute(self, path: str) -> str:
        return path if os.path.isabs(path) else f"{self.place.root}/{path}"

    def _hashed(self, path: str) -> str:
        """Read a file or folder from disk and return its hash, or "" if nothing is there."""
        try:
            content = self.read_entry(path)
        except UnreadableError:
            # A name that nothing has had before, so that no cache answers for it.
            return os.urandom(8).hex()
        if content is None:
            return ""
        if isinstance(content, File):
            return blake3(content.data).hexdigest()
        return digest(content)

    @cached_property
    def _committed_ids(self) -> dict[str, str]:
        if self.status is None:
            return {}
        folders = [f"{layout.STORE}/{name}" for name in Snapshot.entries(self, layout.STORE)]
        folders += [f"{layout.UPSTREAM}/{name}" for name in Snapshot.entries(self, layout.UPSTREAM)]
        return self.status.committed_ids(folders)


class CommitSnapshot(Snapshot):
    """The library as a fresh clone would find it. `tree` is that of the whole repository."""

    def __init__(self, place: Place, objects: "Objects", tree: str | None) -> None:
        super().__init__(place)
        self._objects = objects
        self._tree = tree
        self._prefix = place.prefix

    def node(self, path: str) -> "Node | None":
        if os.path.isabs(path):
            return None
        return self._objects.at(self._tree, self._prefix + path)

    def version(self, path: str) -> str:
        return self.committed_id(path) or ""

    def committed_id(self, path: str) -> str | None:
        node = self.node(path)
        return node.id if node else None

    def kind(self, path: str) -> Kind | None:
        node = self.node(path)
        return kind_of(node.mode) if node else None

    def entries(self, folder: str) -> dict[str, Kind]:
        node = self.node(folder)
        if node is None or node.mode != FOLDER:
            return {}
        children = self._objects.children(node.id)
        return {name: kind_of(child.mode) for name, child in children.items()}

    def read_file(self, path: str) -> bytes | None:
        node = self.node(path)
        if node is None or node.mode == FOLDER:
            return None
        return self._objects.read_file(node).data

    def read_link(self, path: str) -> str | None:
        if self.kind(path) != "link":
            return None
        return os.fsdecode(self.read_file(path) or b"")

    def read_folder(self, path: str) -> Tree | None:
        node = self.node(path)
        if node is None or node.mode != FOLDER:
            return None
        files = self._objects.read_tree(node)
        return {inner: file for inner, file in files.items() if not is_cache(inner)}


def kind_of(mode: int) -> Kind:
    if mode == FOLDER:
        return "folder"
    return "link" if mode == LINK else "file"


def mode_of(status: os.stat_result) -> int:
    """Return git's mode for a plain file."""
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR


def scan(snapshot: Snapshot, folder: str, is_private: PrivacyTest) -> tuple[Tree, Remainder]:
    """Read a skill's files from a folder, within the limits, and note all else about it."""
    scanner = _Scanner(snapshot, is_private)
    try:
        scanner.read_folder(folder, prefix="")
    except LimitError as error:
        raise LimitError(f"{folder} cannot be read: {error.message}", error.hint) from None
    except PermissionError as error:
        message = f"{error.filename} cannot be read: permission denied"
        raise UnreadableError(message, "Make it readable, or have git ignore it.") from None
    return scanner.tree, scanner.remainder


class _Scanner:
    """Collects the `tree` and the `remainder` of one skill's folder."""

    def __init__(self, snapshot: Snapshot, is_private: PrivacyTest) -> None:
        self.tree: dict[str, File] = {}
        self.remainder = Remainder(private=[], withheld={})
        self._snapshot = snapshot
        self._is_private = is_private
        self._allowance = Allowance()

    def read_folder(self, folder: str, prefix: str) -> None:
        """Read a folder whose path in the skill is `prefix`, and the folders below it."""
        folder = system.reachable(folder)
        with os.scandir(folder) as found:
            entries = list(found)
        status = os.stat(folder)
        self._snapshot.note_change_time(status)
        if prefix and not entries:
            self.remainder.private.append(prefix)
        if withheld := _USUAL_PERMISSIONS & 0o077 & ~status.st_mode:
            self.remainder.withheld[prefix] = withheld
        for entry in entries:
            self._read_entry(entry, prefix + entry.name)

    def _read_entry(self, entry: os.DirEntry[str], path: str) -> None:
        """Add one entry of a folder to the tree, or to the remainder if it is private."""
        kind, looked_at = _kind_of_entry(entry), self._snapshot.looked_at
        is_private = self._is_private(f"{path}/" if kind == "folder" else path)
        if looked_at is not None and (not is_private or entry.name == IGNORE_FILE):
            looked_at.add(entry.path)
        # A pipe or a socket is no file that git could hold.
        if is_private or (kind == "file" and not entry.is_file()):
            self.remainder.private.append(path)
        elif kind == "folder":
            self._allowance.take(path)
            self.read_folder(entry.path, prefix=f"{path}/")
        elif kind == "link":
            self._allowance.take(path)
            self.tree[path] = File(os.fsencode(system.read_link(entry.path)), LINK)
        else:
            self.tree[path] = self._read_file(entry.path, path)

    def _read_file(self, located: str, path: str) -> File:
        """Read one file within the limits, and note the permissions that it lacks."""
        # This takes half the system calls of `stat` and `open`.
        descriptor = os.open(system.reachable(located), _READ_BINARY)
        try:
            status = os.fstat(descriptor)
            self._allowance.take(path, status.st_size)
            data = os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)
        self._snapshot.note_change_time(status)
        if lacking := _USUAL_PERMISSIONS & 0o666 & ~status.st_mode:
            # Whoever may not read the file may not run it either.
            self.remainder.withheld[path] = lacking | (lacking & 0o044) >> 2
        if len(data) != status.st_size:
            data = system.read_bytes(located)
        return File(data, mode_of(status))


def _kind_of_entry(entry: os.DirEntry[str]) -> Kind:
    if system.is_link_entry(entry):
        return "link"
    return "folder" if entry.is_dir() else "file"
