"""The files of a source, in a commit or a folder. Links are resolved inside it, never out of it."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from skillman._files.layout import place_at
from skillman._files.system import read_bytes
from skillman._git.ignoring import IGNORE_FILE, IgnoreRules
from skillman._git.objects import Node
from skillman._git.privacy import Privacy, is_cache, is_litter, is_secret
from skillman._library.snapshot import mode_of
from skillman._skill.limits import Allowance
from skillman._skill.names import is_inner_path
from skillman._skill.tree import EXECUTABLE, FOLDER, LINK, REGULAR, File, Tree, with_folders

if TYPE_CHECKING:
    from skillman._sources.mirror import Mirror


SUBMODULE = 0o160000

_MOST_LINK_HOPS = 40
_LONGEST_LINK = 4095
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class Reading(NamedTuple):
    """A skill's files, and what was odd about each path that is left out or suspect."""

    tree: Tree
    oddities: dict[str, str]


class Contents(ABC):
    """Paths are POSIX, from the source's root, which is the empty path."""

    commit: str | None = None

    @abstractmethod
    def children(self, folder: str) -> dict[str, Node]:
        """Return the entries of a folder that is no link. Their ids are empty outside git."""

    @abstractmethod
    def read(self, path: str, node: Node) -> bytes:
        """Return the bytes of a file, or the target of a link."""

    @abstractmethod
    def size(self, path: str, node: Node) -> int:
        """Return the size of a file, without reading it."""

    @abstractmethod
    def root(self) -> Node:
        """Return the entry of the root folder."""

    def privacy_test(self, folder: str) -> Callable[[str], bool]:
        """Return a function that says whether a path in a folder is private.

        What a git source tracks never is.
        """
        return lambda path: False

    def refused(self) -> Mapping[str, str]:
        """Return why each skill that the source lists could not be fetched, by its folder."""
        return {}

    def resolve(self, path: str) -> tuple[str, Node] | None:
        """Follow a path's links and `..`, and return the real path with its entry.

        Return None if it is absent, loops, enters `.git` or leaves the source.
        """
        trail = [("", self.root())]
        parts, hops = path.split("/")[::-1], 0
        while parts and trail:
            part, (folder, node) = parts.pop(), trail[-1]
            if part == "..":
                trail.pop()
            elif part not in ("", "."):
                child = self.children(folder).get(part) if node.mode == FOLDER else None
                inner = posixpath.join(folder, part)
                if child is None or part == ".git" or hops > _MOST_LINK_HOPS:
                    return None
                if child.mode != LINK:
                    trail.append((inner, child))
                    continue
                if self.size(inner, child) > _LONGEST_LINK:
                    return None
                target = os.fsdecode(self.read(inner, child))
                if os.path.isabs(target):
                    return None
                parts += target.split("/")[::-1]
                hops += 1
        return trail[-1] if trail else None

    def read_skill(self, folder: str, privacy: Privacy, installed: Collection[str] = ()) -> Reading:
        """Read every file under a folder, with each link replaced by what it points at.

        What is `installed` already stays, even if the library's `ignore` has come to name it.
        """
        kept, is_private = with_folders(installed), self.privacy_test(folder)
        tree: dict[str, File] = {}
        oddities: dict[str, str] = {}
        allowance = Allowance()
        pending = [("", folder, [folder])]
        while pending:
            prefix, real_folder, ancestors = pending.pop()
            for name, node in self.children(real_folder).items():
                path, real = prefix + name, posixpath.join(real_folder, name)
                entry = f"{path}/" if node.mode == FOLDER else path
                if entry not in kept and privacy.is_left_out(entry):
                    continue
                if is_private(entry):
                    if is_secret(entry):
                        oddities[path] = "has the name of a secret, and is left out"
                    elif not (is_cache(entry) or is_litter(entry) or name == ".git"):
                        oddities[path] = "is ignored by git in its source, and is left out"
                    continue
                if not is_inner_path(name) or "/" in name or not name.isprintable():
                    oddities[path] = "has a name that is not safe to write, and is left out"
                    continue
                if node.mode == LINK:
                    real, node = self.resolve(real) or ("", node)
                    if node.mode == LINK or any(_contains(real, each) for each in ancestors):
                        oddities[path] = (
                            "is a link that leaves the source, dangles or loops: left out"
                        )
                        continue
                    if self._is_private_target(folder, real, node):
                        oddities[path] = "is a link to a private file, and is left out"
                        continue
                if node.mode == SUBMODULE:
                    oddities[path] = "is a submodule, whose files are not fetched"
                elif node.mode == FOLDER:
                    allowance.take(path)
                    pending.append((f"{path}/", real, [*ancestors, real]))
                else:
                    allowance.take(path, self.size(real, node))
                    mode = EXECUTABLE if node.mode == EXECUTABLE else REGULAR
                    tree[path] = File(self.read(real, node), mode)
                    if tree[path].data.startswith(_LFS_POINTER):
                        oddities[path] = "is a Git LFS pointer, not the file itself"
                    elif prefix and name.lower() == "skill.md":
                        oddities[path] = (
                            "is a nested SKILL.md: part of this skill, though some agents list it"
                        )
        return Reading(tree, oddities)

    def read_at(self, path: str, privacy: Privacy) -> Tree:
        """Return the files at or under a path, by their paths from the root, less private ones."""
        folder, name = posixpath.split(path)
        found, parent = self.resolve(path), self.resolve(folder)
        if not found or not parent:
            return {}
        (real, node), (real_folder, _) = found, parent
        if self.privacy_test("")(f"{real}/" if node.mode == FOLDER else real):
            return {}

        def is_beside(other: str) -> bool:
            other_folder, other_name = posixpath.split(other)
            return other_folder == real_folder and other_name != name

        tree = Pruned(self, is_beside).read_skill(real_folder, privacy).tree
        return {posixpath.join(folder, inner): file for inner, file in tree.items()}

    def _is_private_target(self, skill: str, target: str, node: Node) -> bool:
        """Return whether the real path that a skill's link leads to is private."""
        folder = skill if _contains(skill, target) else ""
        path = target[len(folder) :].lstrip("/")
        return self.privacy_test(folder)(f"{path}/" if node.mode == FOLDER else path)


class CommitContents(Contents):
    """The files of one commit."""

    def __init__(self, mirror: "Mirror", commit: str) -> None:
        self.commit = commit
        self._mirror = mirror
        self._root = Node(FOLDER, mirror.tree_of(commit))
        self._listings: dict[str, dict[str, Node]] = {}

    def root(self) -> Node:
        return self._root

    def children(self, folder: str) -> dict[str, Node]:
        if folder not in self._listings:
            parent, name = posixpath.split(folder)
            node = self.children(parent)[name] if folder else self._root
            entries = self._mirror.objects.children(node.id)
            # A crafted tree can hold names that no checkout could.
            self._listings[folder] = {n: e for n, e in entries.items() if n and "/" not in n}
        return self._listings[folder]

    def read(self, path: str, node: Node) -> bytes:
        return self._mirror.objects.read_file(node).data

    def size(self, path: str, node: Node) -> int:
        return self._mirror.size_of(node.id)


class DownloadContents(CommitContents):
    """An archive or a site. Nobody chose to track its files, so its own ignore rules count."""

    def privacy_test(self, folder: str) -> Callable[[str], bool]:
        prefix = f"{folder}/" if folder else ""
        rules = IgnoreRules(self._read_ignore_file).without_rules_that_hide(prefix)

        def is_private(path: str) -> bool:
            if path.lower() == "skill.md":
                return False
            return is_secret(path) or is_litter(path) or rules.ignores(prefix + path)

        return is_private

    def _read_ignore_file(self, folder: str) -> bytes:
        """Return the bytes of a folder's .gitignore, if it has one."""
        found = self.resolve(folder + IGNORE_FILE)
        if found is None or found[1].mode == FOLDER:
            return b""
        return self.read(*found)


class FolderContents(Contents):
    """The files of a folder. `hidden` names real paths to pass over, such as a library's."""

    def __init__(self, folder: str, hidden: frozenset[str] = frozenset()) -> None:
        self._folder = os.path.realpath(folder)
        self._hidden = hidden
        self._privacy = Privacy(place_at(self._folder))
        self._listings: dict[str, dict[str, Node]] = {}

    def root(self) -> Node:
        return Node(FOLDER, "")

    def privacy_test(self, folder: str) -> Callable[[str], bool]:
        real = os.path.normpath(os.path.join(self._folder, folder))
        return self._privacy.of(real, shipped=()).is_private

    def children(self, folder: str) -> dict[str, Node]:
        if folder not in self._listings:
            with os.scandir(os.path.join(self._folder, folder)) as entries:
                modes = {e.name: _mode(e) for e in entries if e.path not in self._hidden}
            self._listings[folder] = {name: Node(mode, "") for name, mode in modes.items() if mode}
        return self._listings[folder]

    def read(self, path: str, node: Node) -> bytes:
        full = os.path.join(self._folder, path)
        if node.mode != LINK:
            return read_bytes(full)
        target = os.readlink(full)
        inside = os.path.isabs(target) and _contains(self._folder, target)
        return os.fsencode(os.path.relpath(target, os.path.dirname(full)) if inside else target)

    def size(self, path: str, node: Node) -> int:
        return os.lstat(os.path.join(self._folder, path)).st_size


def _mode(entry: os.DirEntry[str]) -> int | None:
    """Return git's mode for an entry, or None for one that git cannot hold."""
    if entry.is_symlink():
        return LINK
    if entry.is_dir():
        return FOLDER
    if entry.is_file():
        return mode_of(entry.stat())
    return None


def _contains(folder: str, path: str) -> bool:
    """Return whether a path is a folder, or lies in it."""
    return not folder or f"{path}/".startswith(f"{folder}/")


class Pruned(Contents):
    """Contents without the paths that `hides` names. A link may still lead into those."""

    def __init__(self, contents: Contents, hides: Callable[[str], bool]) -> None:
        self.commit = contents.commit
        self._contents = contents
        self._hides = hides

    def children(self, folder: str) -> dict[str, Node]:
        found = self._contents.children(folder).items()
        return {name: node for name, node in found if not self._hides(posixpath.join(folder, name))}

    def read(self, path: str, node: Node) -> bytes:
        return self._contents.read(path, node)

    def size(self, path: str, node: Node) -> int:
        return self._contents.size(path, node)

    def root(self) -> Node:
        return self._contents.root()

    def privacy_test(self, folder: str) -> Callable[[str], bool]:
        return self._contents.privacy_test(folder)

    def resolve(self, path: str) -> tuple[str, Node] | None:
        return self._contents.resolve(path)
