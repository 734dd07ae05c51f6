"""Files and folders as git objects, so that a plan can name them by id."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from hashlib import sha1
from typing import TYPE_CHECKING, NamedTuple

from skillman._rules.tree import FOLDER, File, Tree, decode, encode
from skillman._storage.git.spool import Spool
from skillman._storage.records import read_bytes, write_atomically

if TYPE_CHECKING:
    import pygit2

_FIXED_SIGNATURE = "skillman <skillman@localhost> 946684800 +0000"


class Node(NamedTuple):
    """A file, link or folder in git."""

    mode: int
    id: str


def node_of(content: File | Tree) -> Node:
    """The id that this content has in any repository."""
    return _build(content, _hash)


def fixed_commit_id(tree: str, message: str) -> str:
    """Return the id that `put_fixed_commit` would give, and store nothing."""
    return _hash(b"commit", _fixed_commit(tree, message))


def _fixed_commit(tree: str, message: str) -> bytes:
    people = f"author {_FIXED_SIGNATURE}\ncommitter {_FIXED_SIGNATURE}"
    return f"tree {tree}\n{people}\n\n{message}\n".encode()


class Objects:
    """`fetch` is asked for an object that libgit2 does not find, and raises KeyError likewise.

    `shelf` is the folder for files that a plan must name, and that must enter no repository.
    """

    def __init__(
        self,
        open_repository: Callable[[], "pygit2.Repository"],
        fetch: Callable[[str], bytes] | None = None,
        shelf: str = "",
    ) -> None:
        self._shelf = shelf
        self._open_repository = open_repository
        self._fetch = fetch
        self._spool = Spool()
        # A plan looks up thousands of paths in the same few folders.
        self._recent = lru_cache(32)(self.children)

    @cached_property
    def _odb(self) -> "pygit2.Odb":
        return self._open_repository().odb

    def put(self, content: File | Tree) -> Node:
        return _build(content, self._write)

    def flush(self) -> None:
        """Until this is called, what was put is known only here."""
        self._spool.deliver(self._open_repository())

    def shelve(self, content: File | Tree) -> Node:
        """Store content on the shelf, where git never finds it."""

        def write(kind: bytes, data: bytes) -> str:
            id = _hash(kind, data)
            write_atomically(f"{self._shelf}/{id}", data)
            return id

        os.makedirs(self._shelf, 0o700, exist_ok=True)
        return _build(content, write)

    def is_shelved(self, id: str) -> bool:
        return bool(self._shelf) and os.path.exists(f"{self._shelf}/{id}")

    def put_fixed_commit(self, tree: str, message: str) -> str:
        """A parentless commit whose id depends on the tree and the message alone."""
        return self._write(b"commit", _fixed_commit(tree, message))

    def read_file(self, node: Node) -> File:
        return File(self.read_raw(node.id), node.mode)

    def read_tree(self, node: Node) -> Tree:
        return {path: self.read_file(file) for path, file in self.listing(node).items()}

    def read(self, node: Node) -> File | Tree:
        return self.read_tree(node) if node.mode == FOLDER else self.read_file(node)

    def find_tree(self, tree: str) -> Tree | None:
        try:
            return self.read_tree(Node(FOLDER, tree))
        except KeyError:
            return None

    def children(self, tree: str) -> dict[str, Node]:
        raw, position, size = self.read_raw(tree), 0, len(tree) // 2
        found = {}
        while position < len(raw):
            end = raw.index(b"\0", position)
            mode, name = raw[position:end].split(b" ", 1)
            found[decode(name)] = Node(int(mode, 8), raw[end + 1 : end + 1 + size].hex())
            position = end + 1 + size
        return found

    def listing(self, node: Node, prefix: str = "") -> dict[str, Node]:
        """Every file under a folder, by path."""
        found: dict[str, Node] = {}
        for name, child in self.children(node.id).items():
            if child.mode == FOLDER:
                found |= self.listing(child, f"{prefix}{name}/")
            else:
                found[prefix + name] = child
        return found

    def at(self, tree: str | None, path: str) -> Node | None:
        node = Node(FOLDER, tree) if tree else None
        for name in path.split("/"):
            node = self._recent(node.id).get(name) if node and node.mode == FOLDER else None
        return node

    def graft(self, tree: str | None, changes: Mapping[str, Node | None]) -> str | None:
        """A tree with some paths replaced or removed. None when nothing is left in it."""
        entries = self.children(tree) if tree else {}
        below: dict[str, dict[str, Node | None]] = defaultdict(dict)
        for path, node in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = node
            elif node:
                entries[name] = node
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            old = entries.get(name)
            if new := self.graft(old.id if old and old.mode == FOLDER else None, inner):
                entries[name] = Node(FOLDER, new)
            elif old and old.mode == FOLDER:
                del entries[name]
        return self._write(b"tree", _tree_bytes(entries)) if entries else None

    def _write(self, kind: bytes, data: bytes) -> str:
        id = _hash(kind, data)
        self._spool.add(id, kind, data)
        return id

    def read_raw(self, id: str) -> bytes:
        if id in self._spool:
            return self._spool.read(id)[1]
        try:
            return self._odb.read(id)[1]
        except (KeyError, ValueError):
            if self.is_shelved(id):
                return read_bytes(f"{self._shelf}/{id}")
            if self._fetch is None:
                raise
            return self._fetch(id)


def _hash(kind: bytes, data: bytes) -> str:
    return sha1(b"%b %d\0%b" % (kind, len(data), data), usedforsecurity=False).hexdigest()


def _build(content: File | Tree, store: Callable[[bytes, bytes], str]) -> Node:
    if isinstance(content, File):
        return Node(content.mode, store(b"blob", content.data))
    entries: dict[str, Node] = {}
    folders: dict[str, dict[str, File]] = defaultdict(dict)
    for path, file in content.items():
        name, _, rest = path.partition("/")
        if rest:
            folders[name][rest] = file
        else:
            entries[name] = _build(file, store)
    entries |= {name: _build(tree, store) for name, tree in folders.items()}
    return Node(FOLDER, store(b"tree", _tree_bytes(entries)))


def _tree_bytes(entries: Mapping[str, Node]) -> bytes:
    # Git sorts a folder as if its name ended in a slash.
    order = sorted(entries, key=lambda name: encode(name) + b"/" * (entries[name].mode == FOLDER))
    return b"".join(
        b"%o %b\0%b" % (entries[name].mode, encode(name), bytes.fromhex(entries[name].id))
        for name in order
    )
