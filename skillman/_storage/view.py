"""A library as its files describe it: on disk, or as a draft would leave it."""

import posixpath
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._rules.gate.judge import Guard
from skillman._rules.skill.file_names import is_what_twins_leave
from skillman._rules.skill.relocation import Sibling
from skillman._rules.tree import Tree, executables, fingerprints, with_executables, with_folders
from skillman._storage import layout
from skillman._storage.agents import served_folders
from skillman._storage.config import EVERY_SKILL, TEMPLATE, Config, parse_config
from skillman._storage.copies import Copy
from skillman._storage.files.disk import Disk
from skillman._storage.git.sparse import require_checked_out
from skillman._storage.outlines import Outlines
from skillman._storage.pins import LOCK_HINT, Lock, Pin, parse_lock
from skillman._storage.provenance import Provenance, parse_provenance
from skillman._storage.records import CorruptError


class Original(NamedTuple):
    """An upstream skill."""

    source: str
    key: str
    pin: Pin
    commit: str | None

    @property
    def folder(self) -> str:
        return layout.upstream_folder(self.source, self.key)

    @property
    def serving(self) -> str:
        if self.pin.rewritten is None:
            return self.folder
        return layout.rewritten_folder(self.source, self.key)

    @property
    def served_pin(self) -> Pin:
        return self.pin._replace(files=self.pin.files | (self.pin.rewritten or {}))


class LibraryView:
    """One look at a library. Open a new one to see what other processes have done since."""

    def __init__(self, files: Disk) -> None:
        self.files = files
        self.place = files.place
        self.outlines = Outlines(files.place)
        self.config: Config = self.read_config()
        require_checked_out(files.place)

    def read_config(self) -> Config:
        data = self.files.read_file(layout.CONFIG)
        self.config = parse_config(TEMPLATE.encode() if data is None else data)
        try:
            self.files.privacy.ignore(self.config.ignore)
        except ValueError as error:
            message = f"`ignore` in {layout.CONFIG} is wrong: {error}."
            raise CorruptError(message, "Write each pattern as in a .gitignore.") from None
        self.files.privacy.served_folders = cache(lambda: served_folders(self)[0])
        return self.config

    @cached_property
    def lock(self) -> Lock:
        data = self.files.read_file(layout.LOCK)
        sources = self.files.entries(layout.UPSTREAM) if data is None else {}
        if any(self.files.entries(f"{layout.UPSTREAM}/{source}") for source in sources):
            raise CorruptError(f"{layout.LOCK} is missing.", LOCK_HINT)
        return {} if data is None else parse_lock(data)

    def set_lock(self, lock: Lock | None) -> None:
        """With None, it is read again when it is next needed."""
        for derived in ("lock", "originals", "_renamed", "_siblings", "_support"):
            vars(self).pop(derived, None)
        if lock is not None:
            self.lock = lock

    @cached_property
    def originals(self) -> dict[str, list[Original]]:
        """The upstream skills of each key. The first source in the config wins."""
        order = {name: index for index, name in enumerate(self.config.sources)}
        found: dict[str, list[Original]] = {}
        for source in sorted(self.lock, key=lambda name: (order.get(name, len(order)), name)):
            for key, pin in self.lock[source].skills.items():
                commit = pin.commit or self.lock[source].commit
                found.setdefault(key, []).append(Original(source, key, pin, commit))
        return found

    def originals_from(self, source: str) -> list[Original]:
        return [it for each in self.originals.values() for it in each if it.source == source]

    def original_of(self, key: str, provenance: Provenance) -> Original | None:
        """The upstream skill that a fork follows, under its new name if it has one."""
        if provenance.origin is None:
            return None
        source = provenance.origin.source
        same = (original for original in self.originals.get(key, []) if original.source == source)
        return next(same, None) or self._renamed.get((source, key))

    def is_disabled(self, key: str, source: str | None = None) -> bool:
        """By its own name or by its source's: unless one is given, that whose copy comes first."""
        if not (disabled := self.config.disabled):
            return False
        source = source or next((it.source for it in self.originals.get(key, [])), "")
        return key in disabled or source + EVERY_SKILL in disabled

    def is_held(self, source: str, key: str) -> bool:
        return key in self.config.held or source + EVERY_SKILL in self.config.held

    def sibling_finder(self, source: str) -> Callable[[str], Sibling | None]:
        return self._siblings.get(source, {}).get

    def support_finder(self, source: str) -> Callable[[str], str | None]:
        """From a path of the source that is in no skill, to where agents find it."""
        return self._support.get(source, {}).get

    def provenance(self, key: str) -> Provenance | None:
        data = self.files.read_file(layout.provenance_file(key))
        return None if data is None else parse_provenance(data, key)

    def guard(self, key: str, provenance: Provenance, tree: Tree) -> Guard:
        """The recorded guard, less the files that have since become the machine's."""
        baseline, base, accepted = provenance.guard
        absent = (baseline.sizes.keys() | base.sizes.keys()) - tree.keys()
        if absent:
            privacy = self.files.privacy
            owner = privacy.of(layout.local_folder(key))
            gone = {it for it in absent if privacy.is_left_out(it) or owner.is_private(it)}
            baseline, base = (
                then._replace(sizes={p: size for p, size in then.sizes.items() if p not in gone})
                for then in (baseline, base)
            )
        return Guard(baseline, base, accepted)

    def read_base(self, key: str, provenance: Provenance) -> Tree:
        """The pristine bytes that a fork last merged, verified."""
        tree = self.files.read_folder(layout.base_folder(key)) or {}
        if not self.matches(tree, provenance.base_files):
            raise SkillmanError(
                f"{layout.base_folder(key)} is not what its provenance records. "
                "A formatter may have rewritten it.",
                "Run `skillman restore --pristine`.",
            )
        return with_executables(tree, provenance.base_executable)

    def matches(self, tree: Tree, recorded: dict[str, str]) -> bool:
        """Whether a tree has the recorded fingerprints, less missing files that `ignore` names."""
        found = fingerprints(tree)
        if found == recorded:
            return True
        covers = self.files.privacy.is_left_out
        expected = {path: it for path, it in recorded.items() if path in found or not covers(path)}
        return found == expected or (
            self.files.machine.ignores_case and is_what_twins_leave(found, expected)
        )

    def is_pristine(self, tree: Tree, pin: Pin | Copy) -> bool:
        return self.matches(tree, pin.files) and (
            executables(tree) == [path for path in pin.executable if path in tree]
            or not self.keeps_modes
        )

    @property
    def keeps_modes(self) -> bool:
        """False where the file system loses the executable bit."""
        return self.place.git_dir is not None and self.files.machine.keeps_modes

    @property
    def serves_copies(self) -> bool:
        """By the library's choice, or for want of links on this machine."""
        return self.config.copies or self.files.machine.why_no_links is not None

    @cached_property
    def _renamed(self) -> dict[tuple[str, str], Original]:
        return {
            (original.source, former): original
            for originals in self.originals.values()
            for original in originals
            for former in original.pin.formerly
        }

    @cached_property
    def _siblings(self) -> dict[str, dict[str, Sibling]]:
        return {
            name: {path: Sibling(key, None) for path, key in others.items()}
            | {pin.path: Sibling(key, pin.files) for key, pin in skills.items()}
            for name, (_, skills, others, *_) in self.lock.items()
        }

    @cached_property
    def _support(self) -> dict[str, dict[str, str]]:
        return {
            name: {
                path.rstrip("/"): f"{layout.SERVED_SUPPORT}/{name}/{path.rstrip('/')}"
                for path in with_folders(pinned.support)
            }
            | {posixpath.dirname(path): layout.SERVED for path in self._siblings[name]}
            for name, pinned in self.lock.items()
        }
