"""A library as a commit holds it: what a fresh clone would find."""

import os

from skillman._rules.tree import FOLDER, LINK, Tree
from skillman._storage.files.disk import Disk, Kind, kind_of
from skillman._storage.files.privacy import is_cache
from skillman._storage.git.objects import Node, Objects


class Committed(Disk):
    """`tree` is that of the whole repository."""

    def __init__(self, disk: Disk, objects: Objects, tree: str | None) -> None:
        super().__init__(disk.place)
        self._objects = objects
        self._tree = tree
        self._prefix = disk.place.prefix

    def node(self, path: str) -> Node | None:
        return None if os.path.isabs(path) else self._objects.at(self._tree, self._prefix + path)

    def kind(self, path: str) -> Kind | None:
        return (node := self.node(path)) and kind_of(node.mode)

    def entries(self, folder: str) -> dict[str, Kind]:
        node = self.node(folder)
        children = self._objects.children(node.id) if node and node.mode == FOLDER else {}
        return {name: kind_of(child.mode) for name, child in children.items()}

    def read_file(self, path: str) -> bytes | None:
        node = self.node(path)
        return self._objects.read_file(node).data if node and node.mode != FOLDER else None

    def read_link(self, path: str) -> str | None:
        node = self.node(path)
        is_link = node and node.mode == LINK
        return os.fsdecode(self.read_file(path) or b"") if is_link else None

    def read_folder(self, path: str) -> Tree | None:
        node = self.node(path)
        if node is None or node.mode != FOLDER:
            return None
        return {p: file for p, file in self._objects.read_tree(node).items() if not is_cache(p)}
