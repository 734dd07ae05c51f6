"""A source with some of its paths out of sight."""

import posixpath
from collections.abc import Callable

from skillman._storage.git.objects import Node
from skillman._storage.sources.contents import Contents


class Pruned(Contents):
    """What is hidden is neither read nor counted. A link may still lead into it."""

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
