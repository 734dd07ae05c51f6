"""A plan being built. Reads see what was planned so far; nothing in the library is touched."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from skillman._errors import SkillmanError
from skillman._rules.limits import Allowance
from skillman._rules.skill.names import is_inner_path
from skillman._rules.tree import FOLDER, LINK, REGULAR, File, Tree
from skillman._storage.files.disk import Disk, Kind, kind_of, mode_of
from skillman._storage.files.plan import ChangedMeanwhileError, Step
from skillman._storage.git.objects import Node, Objects
from skillman._storage.layout import (
    CONFIG,
    LOCK,
    PLUGINS,
    PROVENANCE_SUFFIX,
    REWRITTEN,
    STORE,
    SUPPORT,
    UPSTREAM,
    Place,
    local_folder,
)

T = TypeVar("T")


class Draft(Disk):
    """Each write replaces a whole file, link or folder, and one never lies inside another.

    A relative path must be inside the library. Whatever was read before it is written must still
    be there, unchanged, when the plan is carried out.
    """

    def __init__(self, place: Place, objects: Objects) -> None:
        super().__init__(place)
        self.objects = objects
        self._steps: dict[str, Step] = {}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._seen: dict[str, int | None] = {}
        self._checked_parents: set[str] = set()
        self.refs: dict[str, str | None] = {}
        self._way_back: list[Callable[[], object]] | None = None

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, nothing that it planned is left."""
        outer, self._way_back = self._way_back, []
        try:
            yield
        except BaseException:
            for take_back in reversed(self._way_back):
                take_back()
            raise
        else:
            if outer is not None:
                outer += self._way_back
        finally:
            self._way_back = outer

    def set_ref(self, name: str, commit: str | None) -> None:
        self._assign(self.refs, name, commit)

    def kind(self, path: str) -> Kind | None:
        if path not in self._steps:
            return super().kind(path)
        return (node := self._steps[path].after) and kind_of(node.mode)

    def entries(self, folder: str) -> dict[str, Kind]:
        found = super().entries(folder)
        for path in self._children.get(folder, ()):
            found.pop(name := os.path.basename(path), None)
            if kind := self.kind(path):
                found[name] = kind
        return found

    def read_file(self, path: str) -> bytes | None:
        if path in self._steps:
            node = self._steps[path].after
            return node and self.objects.read_file(node).data
        data = super().read_file(path)
        self._seen.setdefault(path, _signature(None if data is None else File(data)))
        return data

    def read_link(self, path: str) -> str | None:
        if path not in self._steps:
            return super().read_link(path)
        node = self._steps[path].after
        return (
            os.fsdecode(self.objects.read_file(node).data) if node and node.mode == LINK else None
        )

    def read_folder(self, path: str) -> Tree | None:
        if path in self._steps:
            node = self._steps[path].after
            return self.objects.read_tree(node) if node and node.mode == FOLDER else None
        tree = super().read_folder(path)
        if tree is not None:
            self._seen.setdefault(path, _signature(tree))
        return tree

    def write_file(self, path: str, data: bytes) -> None:
        """Keeps the file's mode. Where the path is a link, its target is written."""
        if self.kind(path) == "link":
            target = self.place.planned(os.path.realpath(self.locate(path)))
            if os.path.isabs(target) and not os.path.isabs(path):
                raise _outside(path)
            if path in self._seen:
                self._seen.setdefault(target, self._seen[path])
            path = target
        on_disk = super().kind(path) == "file"
        self.write(path, File(data, mode_of(os.stat(self.locate(path))) if on_disk else REGULAR))

    def write_link(self, path: str, target: str) -> None:
        self.write(path, File(os.fsencode(target), LINK))

    def remove(self, path: str) -> None:
        self.set(path, None)

    def write(self, path: str, content: File | Tree) -> Node:
        allowance = Allowance()
        for inner, file in () if isinstance(content, File) else content.items():
            allowance.take(inner, len(file.data))
            if not is_inner_path(inner):
                raise SkillmanError(f"{path} cannot hold a file named {inner!r}.", "Rename it.")
        unfit = {} if isinstance(content, File) else self.machine.cannot_hold(content)
        for inner, reason in unfit.items():
            hint = "Have `ignore` leave that file out, or do this on another system."
            raise SkillmanError(f"{path} cannot be written here: {inner} {reason}", hint)
        node = self.store(path, content)
        self.set(path, node)
        return node

    def keep(self, path: str) -> None:
        """Make a path part of the commit as it stands."""
        self.set(path, self.node(path))

    def set(self, path: str, node: Node | None) -> None:
        self.node(path)
        self._assign(self._steps, path, self._steps[path]._replace(after=node))

    def node(self, path: str) -> Node | None:
        """What the plan has at a path. The first call snapshots what is on disk."""
        if path not in self._steps:
            self._require_inside(path)
            content = read_entry(self, path)
            if path in self._seen and self._seen.pop(path) != _signature(content):
                raise ChangedMeanwhileError(path)
            before = None if content is None else self.store(path, content)
            self._assign(self._steps, path, Step(path, before, before))
            self._children[os.path.dirname(path)].add(path)
        return self._steps[path].after

    def is_planned(self, path: str) -> bool:
        return path in self._steps

    def steps(self) -> list[Step]:
        """In a safe order: a link never points at a folder that is not there yet, or any more."""

        def phase(step: Step) -> int:
            if step.after:
                return 1 if step.after.mode == LINK else 0
            return 1 if step.before and step.before.mode == LINK else 2

        return sorted(self._steps.values(), key=phase)

    def store(self, path: str, content: File | Tree) -> Node:
        """Store the content of a path for the plan.

        A file of the user's enters git only when it is committed, and a skill that git ignores
        never does.
        """
        is_ours = path in (CONFIG, LOCK) or path.startswith(
            (f"{STORE}/", self.place.state + os.sep)
        )
        if isinstance(content, File) and content.mode == LINK:
            return self.objects.put(content)
        if self.is_of_ignored_skill(path) or (isinstance(content, File) and not is_ours):
            return self.objects.shelve(content)
        return self.objects.put(content)

    def is_of_ignored_skill(self, path: str) -> bool:
        """Return whether a path is a copy or a record of a skill that git ignores as a whole."""
        if path.startswith((f"{UPSTREAM}/", REWRITTEN)):
            return self.privacy.is_ignored_skill(path)
        if os.path.dirname(path) in ("", STORE, SUPPORT, PLUGINS):
            return False
        name = os.path.basename(path).removesuffix(PROVENANCE_SUFFIX).partition("@")[0]
        return self.privacy.is_ignored_skill(local_folder(name))

    def _assign(self, table: dict[str, T], key: str, value: T) -> None:
        if self._way_back is not None:
            back = partial(table.__setitem__, key, table[key]) if key in table else None
            self._way_back.append(back or partial(table.pop, key))
        table[key] = value

    def _require_inside(self, path: str) -> None:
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


def read_entry(disk: Disk, path: str) -> File | Tree | None:
    """Whatever is on disk at a path, a draft's plans aside."""
    match Disk.kind(disk, path):
        case "folder":
            return Disk.read_folder(disk, path) or None
        case "link":
            return File(os.fsencode(Disk.read_link(disk, path) or ""), LINK)
        case "file":
            file = File(Disk.read_file(disk, path) or b"", mode_of(os.stat(disk.locate(path))))
            # To a disk that keeps no modes, such as exFAT, every file is executable.
            return disk.modes.with_mode(file, REGULAR)
    return None


def _signature(content: File | Tree | None) -> int | None:
    """It is only compared within this process, so Python's own keyed hash will do."""
    if isinstance(content, File):
        return hash(content.data)
    return hash(frozenset(content.items())) if content else None


def _outside(path: str) -> SkillmanError:
    return SkillmanError(f"{path} leads out of the library.", "Name a path inside it.")
