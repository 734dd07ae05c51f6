"""A plan being built. Reads see what was planned so far; nothing in the library is touched."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.objects import Node, Objects
from skillman._library.plan import ChangedMeanwhileError, Step
from skillman._library.snapshot import Kind, Snapshot, kind_of, mode_of
from skillman._skill.limits import Allowance
from skillman._skill.names import is_inner_path
from skillman._skill.tree import FOLDER, LINK, REGULAR, File, Tree

T = TypeVar("T")


class Draft(Snapshot):
    """The work tree as a plan would leave it.

    Each write replaces a whole file, link or folder, and one never lies inside another. A relative
    path must be inside the library. Whatever was read before it is written must still be there,
    unchanged, when the plan is applied.
    """

    def __init__(self, place: Place, objects: Objects) -> None:
        super().__init__(place)
        self.objects = objects
        self._steps: dict[str, Step] = {}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._seen: dict[str, int | None] = {}
        self._checked_parents: set[str] = set()
        self.refs: dict[str, str | None] = {}
        self._undo_actions: list[Callable[[], object]] | None = None

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Take back all that the block has planned, if it raises."""
        outer, self._undo_actions = self._undo_actions, []
        try:
            yield
        except BaseException:
            for take_back in reversed(self._undo_actions):
                take_back()
            raise
        else:
            if outer is not None:
                outer += self._undo_actions
        finally:
            self._undo_actions = outer

    def set_ref(self, name: str, commit: str | None) -> None:
        self._assign(self.refs, name, commit)

    def version(self, path: str) -> str:
        if path in self._steps:
            node = self._steps[path].after
            return node.id if node else ""
        return super().version(path)

    def committed_id(self, path: str) -> str | None:
        if path in self._steps:
            return self.version(path) or None
        return super().committed_id(path)

    def kind(self, path: str) -> Kind | None:
        if path in self._steps:
            node = self._steps[path].after
            return kind_of(node.mode) if node else None
        return super().kind(path)

    def entries(self, folder: str) -> dict[str, Kind]:
        """Return the kind of each entry that the plan would leave in a folder."""
        found = super().entries(folder)
        for path in self._children.get(folder, ()):
            name = os.path.basename(path)
            if kind := self.kind(path):
                found[name] = kind
            else:
                found.pop(name, None)
        return found

    def read_file(self, path: str) -> bytes | None:
        """Return a file's planned bytes, or else those on disk, which must then not change."""
        if path in self._steps:
            node = self._steps[path].after
            return self.objects.read_file(node).data if node else None
        data = super().read_file(path)
        self._seen.setdefault(path, _signature(None if data is None else File(data)))
        return data

    def read_link(self, path: str) -> str | None:
        if path not in self._steps:
            return super().read_link(path)
        if self.kind(path) != "link":
            return None
        return os.fsdecode(self.read_file(path) or b"")

    def read_folder(self, path: str) -> Tree | None:
        """Return a folder's planned files, or else those on disk, which must then not change."""
        if path in self._steps:
            node = self._steps[path].after
            return self.objects.read_tree(node) if node and node.mode == FOLDER else None
        tree = super().read_folder(path)
        if tree is not None:
            self._seen.setdefault(path, _signature(tree))
        return tree

    def write_file(self, path: str, data: bytes) -> None:
        """Plan a file's content, and keep its mode. Where the path is a link, write its target."""
        if self.kind(path) == "link":
            target = self.place.planned(os.path.realpath(self.locate(path)))
            if os.path.isabs(target) and not os.path.isabs(path):
                raise _outside(path)
            if path in self._seen:
                self._seen.setdefault(target, self._seen[path])
            path = target
        mode = REGULAR
        if super().kind(path) == "file":
            mode = mode_of(os.stat(self.locate(path)))
        self.write(path, File(data, mode))

    def write_link(self, path: str, target: str) -> None:
        self.write(path, File(os.fsencode(target), LINK))

    def remove(self, path: str) -> None:
        self.set(path, None)

    def write(self, path: str, content: File | Tree) -> Node:
        """Plan a file or a whole folder, and return its node."""
        if not isinstance(content, File):
            self._require_writable(path, content)
        node = self.store(path, content)
        self.set(path, node)
        return node

    def _require_writable(self, path: str, tree: Tree) -> None:
        """Raise an error if a folder is past the limits, or has a name that is unsafe here."""
        allowance = Allowance()
        for inner, file in tree.items():
            allowance.take(inner, len(file.data))
            if not is_inner_path(inner):
                raise SkillmanError(f"{path} cannot hold a file named {inner!r}.", "Rename it.")
        for inner, reason in self.machine.cannot_hold(tree).items():
            hint = "Have `ignore` leave that file out, or do this on another system."
            raise SkillmanError(f"{path} cannot be written here: {inner} {reason}", hint)

    def keep(self, path: str) -> None:
        """Make a path part of the commit as it stands."""
        self.set(path, self.node(path))

    def set(self, path: str, node: Node | None) -> None:
        """Plan content that is already stored, or with None an absence."""
        self.node(path)
        self._assign(self._steps, path, self._steps[path]._replace(after=node))

    def node(self, path: str) -> Node | None:
        """Return what the plan has at a path. The first call stores what is on disk there."""
        if path not in self._steps:
            self._require_inside(path)
            content = self.read_entry(path)
            if path in self._seen and self._seen.pop(path) != _signature(content):
                raise ChangedMeanwhileError(path)
            before = None if content is None else self.store(path, content)
            self._assign(self._steps, path, Step(path, before, before))
            self._children[os.path.dirname(path)].add(path)
        return self._steps[path].after

    def is_planned(self, path: str) -> bool:
        return path in self._steps

    def steps(self) -> list[Step]:
        """Return the steps in an order in which no link ever leads to a missing folder."""

        def phase(step: Step) -> int:
            """Files and folders are written first, then links change, then the rest is removed."""
            node = step.after or step.before
            if node and node.mode == LINK:
                return 1
            return 0 if step.after else 2

        return sorted(self._steps.values(), key=phase)

    def store(self, path: str, content: File | Tree) -> Node:
        """Store the content of a path for the plan.

        A file of the user's enters git only when it is committed, and a skill that git ignores
        never does.
        """
        our_folders = (f"{layout.STORE}/", self.place.state + os.sep)
        is_ours = path in (layout.CONFIG, layout.LOCK) or path.startswith(our_folders)
        if isinstance(content, File) and content.mode == LINK:
            return self.objects.put(content)
        if self.is_of_ignored_skill(path) or (isinstance(content, File) and not is_ours):
            return self.objects.shelve(content)
        return self.objects.put(content)

    def is_of_ignored_skill(self, path: str) -> bool:
        """Return whether a path is a copy or a record of a skill that git ignores as a whole."""
        if path.startswith((f"{layout.UPSTREAM}/", layout.REWRITTEN)):
            return self.privacy.is_ignored_skill(path)
        if os.path.dirname(path) in ("", layout.STORE, layout.SUPPORT, layout.PLUGINS):
            return False
        return self.privacy.is_ignored_skill(layout.local_folder(layout.key_at(path)))

    def _assign(self, table: dict[str, T], key: str, value: T) -> None:
        """Set an entry of a table, and note for the savepoint how to take that back."""
        if self._undo_actions is not None:
            if key in table:
                self._undo_actions.append(partial(table.__setitem__, key, table[key]))
            else:
                self._undo_actions.append(partial(table.pop, key))
        table[key] = value

    def _require_inside(self, path: str) -> None:
        """Raise an error if a relative path leaves the library, by its name or through a link."""
        if os.path.isabs(path):
            return
        parent = os.path.dirname(path)
        if not is_inner_path(path):
            raise _outside(path)
        if parent not in self._checked_parents:
            real = os.path.realpath(self.locate(parent))
            if real != self.place.absolute(parent):
                raise SkillmanError(
                    f"{parent} is a link, or lies behind one, so skillman will not write there.",
                    "Make it a real folder.",
                )
            self._checked_parents.add(parent)


def _signature(content: File | Tree | None) -> int | None:
    """Return a hash of some content. It never leaves this process, so Python's own will do."""
    if isinstance(content, File):
        return hash(content.data)
    return hash(frozenset(content.items())) if content else None


def _outside(path: str) -> SkillmanError:
    return SkillmanError(f"{path} leads out of the library.", "Name a path inside it.")
