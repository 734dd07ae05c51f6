"""Which copy of each skill serves. It is worked out from the files every time, through the gate."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from skillman._errors import unknown
from skillman._rules.gate.judge import Failure, Outline, judge
from skillman._rules.limits import UnreadableError
from skillman._rules.skill.header import SKILL_FILE, skill_file
from skillman._rules.skill.names import UnsafeNameError, is_key, key_of
from skillman._rules.tree import Tree, fingerprint
from skillman._storage import layout
from skillman._storage.provenance import Provenance
from skillman._storage.records import CorruptError
from skillman._storage.view import LibraryView, Original

State = Literal["upstream", "fork", "local", "quarantined"]
Kind = Literal["upstream", "fork", "learned", "handwritten"]


class Standing(NamedTuple):
    """One skill, judged. `serving` is None when no copy can serve.

    `local` is its folder in `local/` and `tree` the files there. `failures` are the gate's, or for
    a person's skill the reason that it does not load.
    """

    key: str
    name: str
    description: str
    kind: Kind
    state: State
    serving: str | None
    original: Original | None = None
    local: str | None = None
    tree: Tree = {}  # noqa: RUF012  Never mutated.
    provenance: Provenance | None = None
    failures: tuple[Failure, ...] = ()
    human: bool = False

    @property
    def drifted(self) -> bool:
        if not self.provenance or not self.original:
            return False
        pin, base = self.original.pin, self.provenance
        return (pin.files, pin.executable) != (base.base_files, base.base_executable)


class Survey:
    """The skills of a library by key. Each is read when asked for, so memory stays flat."""

    def __init__(self, library: LibraryView) -> None:
        self._library = library
        entries = library.files.entries(layout.LOCAL)
        recorded = [name for name in entries if name.endswith(layout.PROVENANCE_SUFFIX)]
        traces = {name.removesuffix(layout.PROVENANCE_SUFFIX) for name in recorded}
        traces |= {n for n, kind in library.files.entries(layout.BASE).items() if kind == "folder"}
        self._guarded = set(filter(is_key, traces))
        self._folders = {key: key for key in self._guarded}
        self.hidden: dict[str, str] = {}
        """Folders in `local/` that lose to another of the same name, and that name."""
        for folder in sorted(entries.keys() - self._guarded):
            if entries[folder] == "folder" and folder[0] != ".":
                self._identify(folder)

    def __iter__(self) -> Iterator[Standing]:
        return (self._judge(key) for key in self.names())

    def names(self) -> list[str]:
        return sorted({*self._folders, *self._library.originals})

    def local_names(self) -> list[str]:
        return sorted(self._folders)

    def get(self, name: str) -> Standing | None:
        """`SOURCE/NAME` is that source's copy, or the fork of it, whether or not it serves."""
        source, _, name = name.rpartition("/")
        try:
            key = key_of(name)
        except UnsafeNameError:
            return None
        known = key in self._folders or key in self._library.originals
        standing = self._judge(key) if known else None
        if not source or not standing:
            return standing
        origin = standing.original or (standing.provenance and standing.provenance.origin)
        if origin and origin.source == source.lower():
            return standing
        copies = (it for it in self._library.originals.get(key, []) if it.source == source.lower())
        return (copy := next(copies, None)) and _upstream(copy, copy.serving)

    def find(self, name: str) -> Standing:
        if standing := self.get(name):
            return standing
        raise unknown("skill", name, self.names(), "`skillman list` shows them all.")

    def _identify(self, folder: str) -> None:
        """A hand-written skill goes by its frontmatter's name, whatever its folder is called."""
        tree, outline = self._read(folder)
        if not tree and self._is_empty(folder):
            return
        try:
            key = key_of(outline.name)
        except UnsafeNameError:
            key = key_of(f"unnamed-{fingerprint(folder.encode(errors='replace'))[:8]}")
        if key == folder and key in self._folders:
            self.hidden[self._folders.pop(key)] = key
        if self._folders.setdefault(key, folder) != folder:
            self.hidden[folder] = key

    def _is_empty(self, folder: str) -> bool:
        try:
            return not self._library.files.read_folder(layout.local_folder(folder))
        except UnreadableError:
            return False

    def _read(self, folder: str, provenance: Provenance | None = None) -> tuple[Tree, Outline]:
        try:
            tree = self._library.files.read_folder(layout.local_folder(folder)) or {}
        except UnreadableError as error:
            return {}, Outline(folder, "", [], error.message)
        file = skill_file(tree)
        if provenance and file and fingerprint(tree[file].data) == provenance.copy_files.get(file):
            headings = provenance.guard.baseline.headings
            return tree, Outline(provenance.name, provenance.description, headings)
        return tree, self._library.outlines.of(tree, folder)

    def _judge(self, key: str) -> Standing:
        if key in self._guarded:
            return self._judge_guarded(key)
        original = self._winner(key)
        if key not in self._folders:
            shown = original or self._library.originals[key][0]
            return _upstream(shown, original and original.serving)
        tree, outline = self._read(self._folders[key])
        local = layout.local_folder(self._folders[key])
        failures = _load_failures(tree, outline)
        serving = (original and original.serving) if failures else local
        return Standing(
            *(key, outline.name, outline.description, "handwritten", "local", serving),
            local=local,
            tree=tree,
            failures=failures,
            human=True,
        )

    def _judge_guarded(self, key: str) -> Standing:
        library = self._library
        record = f"../{key}{layout.PROVENANCE_SUFFIX}"
        try:
            provenance = library.provenance(key)
            lost = f"{layout.provenance_file(key)} is gone, though a base exists"
        except CorruptError as error:
            provenance, lost = None, error.message.rstrip(".")
        tree, outline = self._read(key, provenance)
        human = key in library.config.human
        if human or (outline.problem and not tree and not self._is_empty(key)):
            failures = _load_failures(tree, outline)
        elif provenance:
            failures = tuple(judge(key, tree, outline, library.guard(key, provenance, tree)))
        else:
            failures = (Failure("provenance", record, lost),)

        original = library.original_of(key, provenance) if provenance else self._winner(key)
        is_fork = provenance.origin is not None if provenance else original is not None
        state: State = "fork" if is_fork else "local"
        serving: str | None = layout.local_folder(key)
        name, description = outline.name, outline.description
        if failures:
            state = state if human else "quarantined"
            serving = self._instead(key, original)
            name, description = provenance[:2] if provenance else (key, description)
        return Standing(
            *(key, name, description, "fork" if is_fork else "learned", state, serving),
            *(original, layout.local_folder(key), tree, provenance, failures, human),
        )

    def _instead(self, key: str, original: Original | None) -> str | None:
        """What serves for a skill that cannot: its original, else a copy of its base."""
        kind = self._library.files.kind
        if original and original.key == key and kind(original.folder) == "folder":
            return original.serving
        if kind(layout.base_folder(key)) == "folder":
            return layout.stand_in_folder(key)
        return None

    def _winner(self, key: str) -> Original | None:
        candidates = self._library.originals.get(key, [])
        return next((o for o in candidates if self._library.files.kind(o.folder) == "folder"), None)


def _upstream(original: Original, serving: str | None) -> Standing:
    name, description = original.pin[:2]
    return Standing(original.key, name, description, "upstream", "upstream", serving, original)


def _load_failures(tree: Tree, outline: Outline) -> tuple[Failure, ...]:
    path = skill_file(tree) or SKILL_FILE
    return (Failure("unloadable", path, outline.problem),) if outline.problem else ()
