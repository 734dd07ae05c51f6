"""A library as its records describe it: on disk, in a commit, or as a draft would leave it."""

import os
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.records import CorruptError
from skillman._git.index import require_checked_out
from skillman._library.agents import served_folders, support_folders
from skillman._library.cache import Cache
from skillman._library.config import EVERY_SKILL, TEMPLATE, Config, parse_config
from skillman._library.copies import Copy
from skillman._library.lock import LOCK_HINT, Lock, Pin, PinnedSource, parse_lock, part_pin
from skillman._library.provenance import Provenance, parse_provenance
from skillman._library.snapshot import Snapshot
from skillman._skill.file_names import is_what_twins_leave
from skillman._skill.gate import Guard
from skillman._skill.limits import UnreadableError
from skillman._skill.tree import Tree, executables, fingerprints, with_executables

if TYPE_CHECKING:
    from skillman._skill.relocation import SourceMap


class Original(NamedTuple):
    """An upstream skill, or a part that its source's skills share."""

    source: str
    key: str
    pin: Pin
    commit: str | None

    @property
    def folder(self) -> str:
        """The pristine copy."""
        return layout.upstream_folder(self.source, self.key)

    @property
    def serving(self) -> str:
        """The copy that agents are shown, which may have its paths rewritten."""
        if self.pin.rewritten is None:
            return self.folder
        return layout.rewritten_folder(self.source, self.key)

    @property
    def served_pin(self) -> Pin:
        """The pin that describes the copy that agents are shown."""
        if self.pin.rewritten is None:
            return self.pin
        files = self.pin.files | self.pin.rewritten
        return self.pin._replace(files=files, tree=self.pin.rewritten_tree)


def settled_library(place: Place, *, asks_git: bool = True) -> "LibraryView":
    """Open a library for reading, after finishing an operation that was cut short."""
    if os.path.exists(place.journal):
        from skillman._library.apply import recover_if_needed

        recover_if_needed(place)
    return LibraryView(Snapshot(place, asks_git=asks_git))


class LibraryView:
    """One look at a library. Open a new one to see what other processes have done since."""

    def __init__(self, files: Snapshot) -> None:
        self.files = files
        self.place = files.place
        self.cache = Cache(files.place)
        self.config: Config = self.read_config()
        self.source_maps: dict[tuple[str, str], SourceMap] = {}
        """What `render` has worked out from the present lock."""
        require_checked_out(files.place)

    def read_config(self) -> Config:
        """Read skillman.toml, and tell the snapshot which files that makes private."""
        data = self.files.read_file(layout.CONFIG)
        self.config = parse_config(TEMPLATE.encode() if data is None else data)
        try:
            self.files.privacy.ignore(self.config.ignore)
        except ValueError as error:
            message = f"`ignore` in {layout.CONFIG} is wrong: {error}."
            raise CorruptError(message, "Write each pattern as in a .gitignore.") from None
        skill_folders = cache(lambda: served_folders(self)[0])

        def places_of(key: str) -> list[str]:
            is_support = key.endswith(layout.SUPPORT_SUFFIX)
            folders = support_folders(self) if is_support else skill_folders()
            served = [f"{folder}/{layout.bare_name(key)}" for folder in folders]
            return [layout.local_folder(key), *served]

        self.files.privacy.places_of = places_of
        return self.config

    @cached_property
    def lock(self) -> Lock:
        """The parsed lock. It may be missing only while the library has no upstream copies."""
        data = self.files.read_file(layout.LOCK)
        if data is not None:
            return self._completed(parse_lock(data))
        for source in self.files.entries(layout.UPSTREAM):
            if self.files.entries(f"{layout.UPSTREAM}/{source}"):
                raise CorruptError(f"{layout.LOCK} is missing.", LOCK_HINT)
        return {}

    def _completed(self, lock: Lock) -> Lock:
        """Fill in from the files what a lock of format 2 did not record about parts.

        That is their executable files, and the support files that a removed source left behind.
        """
        lock = dict(lock)
        known = {key for pinned in lock.values() for key in pinned.parts}
        for source, kind in self.files.entries(layout.SUPPORT).items():
            key = layout.support_key(source)
            if kind == "folder" and key not in known and source not in lock:
                tree = self.files.read_folder(layout.upstream_folder(source, key))
                if tree and layout.is_unit_key(key):
                    parts = {key: part_pin(key, fingerprints(tree))}
                    lock[source] = PinnedSource(commit=None, skills={}, parts=parts)
        for source, pinned in lock.items():
            for key, pin in pinned.parts.items():
                if pin.tree is None and not pin.executable:
                    tree = self.files.read_folder(layout.upstream_folder(source, key)) or {}
                    parts = lock[source].parts | {key: pin._replace(executable=executables(tree))}
                    lock[source] = pinned._replace(parts=parts)
        return lock

    def set_lock(self, lock: Lock | None) -> None:
        """Replace the lock. With None, it is read again when it is next needed."""
        for derived in ("lock", "originals", "_by_former_key"):
            vars(self).pop(derived, None)
        self.source_maps.clear()
        if lock is not None:
            self.lock = lock

    @cached_property
    def originals(self) -> dict[str, list[Original]]:
        """The upstream skills and parts of each key, in the order of the config's sources."""
        order = {name: index for index, name in enumerate(self.config.sources)}
        found: dict[str, list[Original]] = {}
        for source in sorted(self.lock, key=lambda name: (order.get(name, len(order)), name)):
            pinned = self.lock[source]
            for key, pin in (pinned.skills | pinned.parts).items():
                original = Original(source, key, pin, pin.commit or pinned.commit)
                found.setdefault(key, []).append(original)
        return found

    def every_original(self) -> list[Original]:
        return [original for originals in self.originals.values() for original in originals]

    def skills_from(self, source: str) -> list[Original]:
        """Return one source's installed skills, without its parts."""
        return [
            original
            for original in self.every_original()
            if original.source == source and not layout.is_part(original.key)
        ]

    def original_of(self, key: str, source: str | None) -> Original | None:
        """Return what a fork from this source follows, under its new name if it has one."""
        for original in self.originals.get(key, []):
            if original.source == source:
                return original
        return self._by_former_key.get((source, key))

    @cached_property
    def _by_former_key(self) -> dict[tuple[str | None, str], Original]:
        return {
            (original.source, former): original
            for original in self.every_original()
            for former in original.pin.formerly
        }

    def is_disabled(self, source: str | None, key: str) -> bool:
        """Return whether one source's copy of a skill or plugin is switched off."""
        # A skill of another source may refer to support files, so they are never switched off.
        if key.endswith(layout.SUPPORT_SUFFIX):
            return False
        return _is_marked(self.config.disabled, source, key)

    def is_held(self, source: str | None, key: str) -> bool:
        """Return whether one source's copy of a skill or part stays at its present version."""
        return _is_marked(self.config.held, source, key)

    def provenance(self, key: str) -> Provenance | None:
        data = self.files.read_file(layout.provenance_file(key))
        if data is None:
            return None
        return parse_provenance(data, key, self.files.read_file(layout.baseline_file(key)))

    def guard(self, key: str, provenance: Provenance, tree: Tree) -> Guard:
        """Return the recorded guard, less the files that have since become private."""
        baseline, base, accepted = provenance.guard
        absent = (baseline.sizes.keys() | base.sizes.keys()) - tree.keys()
        if absent:
            privacy = self.files.privacy
            is_private = privacy.of(layout.local_folder(key)).is_private
            gone = {path for path in absent if privacy.is_left_out(path) or is_private(path)}
            baseline, base = baseline.without(gone), base.without(gone)
            # The answer now depends on ignore rules, which no version names.
            self.files.unsettled_reads += 1
        return Guard(baseline, base, accepted)

    def read_base(self, key: str, provenance: Provenance) -> Tree:
        """Return the pristine bytes that a fork last merged. Raises if they have been changed."""
        if not self.has_sound_base(key, provenance):
            raise SkillmanError(
                f"{layout.base_folder(key)} is not what its provenance records. "
                "A formatter may have rewritten it.",
                "Run `skillman restore --pristine`.",
            )
        tree = self.files.read_folder(layout.base_folder(key)) or {}
        return with_executables(tree, provenance.base.executable)

    def has_sound_base(self, key: str, provenance: Provenance) -> bool:
        """Return whether a fork's base is what its provenance records."""
        folder = layout.base_folder(key)
        if self.files.committed_id(folder) == provenance.base.tree:
            return True
        return self.matches(self.read_or_nothing(folder), provenance.base.files)

    def is_untouched(self, folder: str, pin: Pin) -> bool:
        """Return whether a copy is as the lock has it. Its id usually spares reading it."""
        if pin.tree and self.files.committed_id(folder) == pin.tree:
            return True
        return self.is_pristine(self.read_or_nothing(folder), pin)

    def is_pristine(self, tree: Tree, pin: Pin | Copy) -> bool:
        """Return whether files have the recorded fingerprints and modes."""
        if not self.matches(tree, pin.files):
            return False
        expected = [path for path in pin.executable if path in tree]
        return executables(tree) == expected or not self.keeps_modes

    def matches(self, tree: Tree, recorded: dict[str, str]) -> bool:
        """Return whether a tree has these fingerprints, less missing files that `ignore` names."""
        found = fingerprints(tree)
        if found == recorded:
            return True
        expected = {
            path: fingerprint
            for path, fingerprint in recorded.items()
            if path in found or not self.files.privacy.is_left_out(path)
        }
        if found == expected:
            return True
        return self.files.machine.ignores_case and is_what_twins_leave(found, expected)

    def read_or_nothing(self, folder: str) -> Tree:
        """Return a folder's files, or none if it is missing or cannot be read."""
        try:
            return self.files.read_folder(folder) or {}
        except UnreadableError:
            return {}

    @property
    def keeps_modes(self) -> bool:
        """False where the file system loses the executable bit."""
        return self.place.git_dir is not None and self.files.machine.keeps_modes

    @property
    def serves_copies(self) -> bool:
        """True by the library's choice, or for want of links on this machine."""
        return self.config.copies or self.files.machine.why_no_links is not None


def _is_marked(marks: frozenset[str], source: str | None, key: str) -> bool:
    """Return whether `disabled` or `held` names a copy: alone, by its key, or by its source."""
    if not marks:
        return False
    spellings = [key, f"{source}/{key}", f"{source}{EVERY_SKILL}"]
    if key.endswith(layout.PLUGIN_SUFFIX):
        spellings.append(layout.bare_name(key))
    return not marks.isdisjoint(spellings)
