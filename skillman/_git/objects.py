"""Files and folders as git objects, so that a plan can name them by id.

pygit2 is imported where it is used. That takes as long as all of a `sync` with nothing to do.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from hashlib import sha1
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from skillman import _process
from skillman._files.records import ObjectId, convert
from skillman._files.system import read_bytes, write_atomically
from skillman._git.command import ask_git
from skillman._skill.tree import FOLDER, File, Tree, decode

if TYPE_CHECKING:
    import pygit2

_MOST_BYTES_KEPT = 48 * 1024 * 1024
_FIXED_SIGNATURE = "skillman <skillman@localhost> 946684800 +0000"


class Node(NamedTuple):
    """A file, link or folder in git."""

    mode: int
    id: ObjectId


def node_of(file: File) -> Node:
    """Return the node that a file has in any repository."""
    return Node(file.mode, _object_id(b"blob", file.data))


def fixed_commit_id(tree: str, message: str) -> str:
    """Return the id that `put_fixed_commit` would give, and store nothing."""
    return _object_id(b"commit", _fixed_commit(tree, message))


class Objects:
    """A repository's objects. Reading one that is missing raises KeyError.

    Git itself is asked in the folder `fallback` for an object that libgit2 does not find, such as
    one that a partial clone has left at its remote. `shelf` is a plain folder, for content that a
    plan must name and that must enter no repository.
    """

    def __init__(
        self,
        open_repository: Callable[[], "pygit2.Repository"],
        *,
        fallback: str | None = None,
        shelf: str | None = None,
    ) -> None:
        self._open_repository = open_repository
        self._fallback = fallback
        self._shelf = shelf
        self.other_shelf: str | None = None
        """A second shelf that is only read: the library's own, during a dry run."""
        # A plan looks up thousands of paths in the same few folders.
        self._recent_children = lru_cache(32)(self.children)
        # What a plan stores it soon writes out, and git would have to unpack it again.
        self._kept: dict[str, bytes] = {}
        self._bytes_kept = 0
        self._recent_trees = lru_cache(16)(self._write_tree)

    @cached_property
    def _git(self) -> "pygit2.Repository":
        import pygit2

        if _process.is_ours:
            # Git itself does not hash an object again each time that it reads it.
            pygit2.settings.enable_strict_hash_verification(False)
        return self._open_repository()

    @cached_property
    def _odb(self) -> "pygit2.Odb":
        return self._git.odb

    def put(self, content: File | Tree) -> Node:
        """Store a file or a folder in the repository."""
        if isinstance(content, File):
            return self._put_file(content)
        files = frozenset((path, self._put_file(file)) for path, file in content.items())
        return self._recent_trees(files)

    def _put_file(self, file: File) -> Node:
        """Store a file as a blob, and keep its bytes in memory while there is room."""
        from pygit2.enums import ObjectType

        node = node_of(file)
        if node.id not in self._kept:
            if not self._odb.exists(node.id):
                self._odb.write(ObjectType.BLOB, file.data)
            if self._bytes_kept + len(file.data) < _MOST_BYTES_KEPT:
                self._kept[node.id] = file.data
                self._bytes_kept += len(file.data)
        return node

    def _write_tree(self, files: frozenset[tuple[str, Node]]) -> Node:
        """Write files that are stored already into a git tree, with a subtree for each folder."""
        from pygit2 import Index, IndexEntry, Oid
        from pygit2.enums import FileMode

        index = Index()
        for path, node in files:
            index.add(IndexEntry(path, Oid(hex=node.id), FileMode(node.mode)))
        return Node(FOLDER, str(index.write_tree(self._git)))

    def put_fixed_commit(self, tree: str, message: str) -> str:
        """Store a parentless commit whose id depends on the tree and the message alone."""
        from pygit2.enums import ObjectType

        return str(self._odb.write(ObjectType.COMMIT, _fixed_commit(tree, message)))

    def graft(self, tree: str | None, changes: Mapping[str, Node | None]) -> str | None:
        """Store a tree with some paths replaced or removed. Return None if nothing is left."""
        from pygit2.enums import FileMode

        old = self._recent_children(tree) if tree else {}
        replaced: dict[str, Node | None] = {}
        below: dict[str, dict[str, Node | None]] = defaultdict(dict)
        for path, node in changes.items():
            name, _, inner_path = path.partition("/")
            if inner_path:
                below[name][inner_path] = node
            else:
                replaced[name] = node
        for name, inner_changes in below.items():
            present = replaced.get(name, old.get(name))
            folder = present.id if present and present.mode == FOLDER else None
            if grafted := self.graft(folder, inner_changes):
                replaced[name] = Node(FOLDER, grafted)
            elif folder:
                replaced[name] = None
        builder = self._git.TreeBuilder(tree) if tree else self._git.TreeBuilder()
        for name, node in replaced.items():
            if node and node != old.get(name):
                builder.insert(name, node.id, FileMode(node.mode))
            elif not node and name in old:
                builder.remove(name)
        return str(builder.write()) if len(builder) else None

    def shelve(self, content: File | Tree) -> Node:
        """Store content on the shelf, where git never finds it. A folder is a JSON listing."""
        assert self._shelf
        os.makedirs(self._shelf, 0o700, exist_ok=True)
        if isinstance(content, File):
            node, data = node_of(content), content.data
        else:
            with TemporaryDirectory(dir=self._shelf) as scratch:
                node = scratch_objects(scratch).put(content)
            data = json.dumps({path: self.shelve(file) for path, file in content.items()}).encode()
        write_atomically(f"{self._shelf}/{node.id}", data)
        return node

    def is_shelved(self, id: str) -> bool:
        """Return whether an object is on the shelf, and not in the repository."""
        return self._on_shelf(id) is not None and not self._odb.exists(id)

    def read(self, node: Node) -> File | Tree:
        if node.mode == FOLDER:
            return self.read_tree(node)
        return self.read_file(node)

    def read_file(self, node: Node) -> File:
        """Return a file from memory, the repository, the shelf or git itself, in that order."""
        if node.id in self._kept:
            return File(self._kept[node.id], node.mode)
        try:
            return File(self._odb.read(node.id)[1], node.mode)
        except (KeyError, ValueError):
            if shelved := self._on_shelf(node.id):
                return File(read_bytes(shelved), node.mode)
            return File(self._ask_git(node.id, "cat-file", "blob"), node.mode)

    def read_tree(self, node: Node) -> Tree:
        return {path: self.read_file(file) for path, file in self.listing(node).items()}

    def find_tree(self, tree: str) -> Tree | None:
        """Return the files of a tree, or None if any of it is missing."""
        try:
            return self.read_tree(Node(FOLDER, tree))
        except KeyError:
            return None

    def listing(self, node: Node, prefix: str = "") -> dict[str, Node]:
        """Return every file under a folder, by path."""
        found: dict[str, Node] = {}
        for name, child in self._recent_children(node.id).items():
            if child.mode == FOLDER:
                found |= self.listing(child, f"{prefix}{name}/")
            else:
                found[prefix + name] = child
        return found

    def children(self, tree: str) -> dict[str, Node]:
        """Return a tree's entries by name. For a tree on the shelf, these are whole paths."""
        from pygit2 import Tree as GitTree

        try:
            entries = self._git[tree]
        except (KeyError, ValueError):
            if shelved := self._on_shelf(tree):
                return convert(dict[str, Node], json.loads(read_bytes(shelved)))
            return parse_ls_tree(self._ask_git(tree, "ls-tree", "-z", "--full-tree"))
        if not isinstance(entries, GitTree):
            raise KeyError(tree)
        return {
            decode(entry.raw_name or b""): Node(int(entry.filemode), str(entry.id))
            for entry in entries
        }

    def at(self, tree: str | None, path: str) -> Node | None:
        """Return what a tree has at a path."""
        node = Node(FOLDER, tree) if tree else None
        for name in path.split("/"):
            if node is None or node.mode != FOLDER:
                return None
            node = self._recent_children(node.id).get(name)
        return node

    def _on_shelf(self, id: str) -> str | None:
        for shelf in (self._shelf, self.other_shelf):
            if shelf and os.path.isfile(f"{shelf}/{id}"):
                return f"{shelf}/{id}"
        return None

    def _ask_git(self, id: str, *command: str) -> bytes:
        """Run a git command on an object that libgit2 lacks. Raise KeyError if git lacks it too."""
        if self._fallback is None:
            raise KeyError(id)
        answer = ask_git(self._fallback, "cat-file", "--batch-check", given=f"{id}\n".encode())
        if answer.endswith(b"missing\n"):
            raise KeyError(id)
        return ask_git(self._fallback, *command, id)


def scratch_objects(folder: str) -> Objects:
    """Return an empty store in a folder of its own."""
    import pygit2

    scratch = pygit2.init_repository(folder, bare=True)
    return Objects(lambda: scratch, shelf=f"{folder}/shelf")


def parse_ls_tree(output: bytes) -> dict[str, Node]:
    """Read what `git ls-tree -z` prints."""
    found = {}
    for line in decode(output).split("\0")[:-1]:
        fields, _, path = line.partition("\t")
        mode, _, id = fields.split()
        found[path] = Node(int(mode, 8), id)
    return found


def _object_id(kind: bytes, data: bytes) -> str:
    hasher = sha1(b"%b %d\0" % (kind, len(data)), usedforsecurity=False)
    hasher.update(data)
    return hasher.hexdigest()


def _fixed_commit(tree: str, message: str) -> bytes:
    people = f"author {_FIXED_SIGNATURE}\ncommitter {_FIXED_SIGNATURE}"
    return f"tree {tree}\n{people}\n\n{message}\n".encode()
