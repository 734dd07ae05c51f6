"""Giving each skill its verdict: its state, and which copy of it serves.

A verdict is never stored as a fact. It follows from the versions of the skill's folder and records,
and this module is the only caller of the gate.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from skillman._errors import SkillmanError, unknown
from skillman._files import layout
from skillman._files.records import CorruptError
from skillman._library.provenance import Provenance
from skillman._library.view import LibraryView, Original
from skillman._skill.gate import Failure, Guard, Outline, judge, outline_of
from skillman._skill.header import SKILL_FILE, skill_file
from skillman._skill.limits import UnreadableError
from skillman._skill.names import UnsafeNameError, key_of
from skillman._skill.tree import Tree, fingerprint

State = Literal["upstream", "fork", "local", "quarantined"]
Kind = Literal["upstream", "fork", "learned", "handwritten"]


@dataclass(eq=False)
class Verdict:
    """One skill or part, judged. `serving` is None when no copy can serve.

    `local` is its folder in `local/`. `failures` are the gate's, or for a person's skill the reason
    that it does not load. `source` is the name of the source that it came from.
    """

    library: LibraryView
    key: str
    name: str
    description: str
    kind: Kind
    state: State
    serving: str | None
    source: str | None = None
    original: Original | None = None
    local: str | None = None
    base_tree: str | None = None
    failures: tuple[Failure, ...] = ()
    human: bool = False

    @cached_property
    def tree(self) -> Tree:
        """The files in `local`."""
        return self.library.read_or_nothing(self.local) if self.local else {}

    @cached_property
    def provenance(self) -> Provenance | None:
        """None for a skill that has none, or one that cannot be read."""
        return self.library.provenance(self.key) if self.base_tree else None

    @property
    def main_file(self) -> str | None:
        """The path that a notice about the whole local copy points at."""
        if self.local is None or layout.is_part(self.key):
            return self.local
        return f"{self.local}/{SKILL_FILE}"

    @property
    def drifted(self) -> bool:
        """Whether upstream has changes that the fork has not merged."""
        if not self.original or self.base_tree in (None, self.original.pin.tree):
            return False
        assert self.provenance
        # Tree ids also differ in line ends, which are no change.
        pin, base = self.original.pin, self.provenance.base
        return (pin.files, pin.executable) != (base.files, base.executable)

    @property
    def is_orphan(self) -> bool:
        """Whether it is a fork whose original is gone."""
        return self.kind == "fork" and self.base_tree is not None and self.original is None

    @property
    def is_disabled(self) -> bool:
        return self.library.is_disabled(self.source, self.key)

    @property
    def is_held(self) -> bool:
        key = self.original.key if self.original else self.key
        return self.library.is_held(self.source, key)

    @property
    def shown(self) -> str | None:
        """The folder that agents see under this key. A disabled copy gives way to another's."""
        if not self.is_disabled:
            return self.serving
        for original in self.library.originals.get(self.key, []):
            if not self.library.is_disabled(original.source, self.key):
                return original.serving
        return None


class _Judgement(NamedTuple):
    """The part of a verdict that follows from a local folder and its records alone."""

    name: str
    description: str
    failures: list[Failure]
    is_empty: bool = False
    source: str | None = None
    base_tree: str | None = None


class Verdicts:
    """The verdicts of a library, by key. Each is worked out when asked for, to keep memory flat."""

    def __init__(self, library: LibraryView) -> None:
        self._library = library
        entries = library.files.entries(layout.LOCAL)
        bases = library.files.entries(layout.BASE)
        # A base alone is enough, so that deleting the provenance does not escape the gate.
        guarded = {name for name, kind in bases.items() if kind == "folder"}
        for name in entries:
            if name.endswith(layout.PROVENANCE_SUFFIX):
                guarded.add(name.removesuffix(layout.PROVENANCE_SUFFIX))
        self._guarded = set(filter(layout.is_unit_key, guarded))
        self._folders = {key: key for key in self._guarded}
        self.hidden: dict[str, str] = {}
        """Folders in `local/` that lose to another of the same name, and that name."""
        for folder in sorted(entries.keys() - self._guarded):
            if entries[folder] == "folder" and not folder.startswith("."):
                self._identify(folder)

    def __iter__(self) -> Iterator[Verdict]:
        """Yield the skills' verdicts in order of key. Their files are read only on demand."""
        return map(self.evaluate, self.names())

    def with_parts(self) -> Iterator[Verdict]:
        return map(self.evaluate, self.unit_keys())

    def __contains__(self, key: str) -> bool:
        return key in self._folders or key in self._library.originals

    def remember(self) -> None:
        """Save what was worked out to the cache, and drop what it has of skills that are gone."""
        self._library.cache.save({*self.unit_keys(), *self._folders.values(), *self.hidden})

    def unit_keys(self) -> list[str]:
        """Return the keys of the skills and the parts."""
        return sorted({*self._folders, *self._library.originals})

    def names(self) -> list[str]:
        """Return the keys of the skills."""
        return [key for key in self.unit_keys() if not layout.is_part(key)]

    def local_keys(self) -> list[str]:
        """Return the keys of the skills and parts that have a folder in `local/`."""
        return sorted(self._folders)

    def get(self, name: str) -> Verdict | None:
        """Return the verdict for a name as a person types it, with its files as they are now.

        `SOURCE/NAME` is that source's copy, or the fork of it, whether or not it serves.
        """
        source, _, name = name.rpartition("/")
        try:
            key = layout.unit_key(name)
        except UnsafeNameError:
            return None
        if key not in self:
            return None
        verdict = self.evaluate(key)
        if source and verdict.source != source.lower():
            original = self._library.original_of(key, source.lower())
            if original is None or original.key != key:
                return None
            return self._of_upstream(original, serving=original.serving)
        # A caller may go on to change these, and still needs what they were.
        _ = verdict.tree, verdict.provenance
        return verdict

    def find(self, name: str) -> Verdict:
        """Return what `get` does, or raise an error that suggests a name."""
        if verdict := self.get(name):
            return verdict
        raise unknown("skill", name, self.unit_keys(), "`skillman list` shows them all.")

    def evaluate(self, key: str) -> Verdict:
        """Return the verdict for one of `unit_keys`."""
        if key in self._guarded:
            return self._of_guarded(key)
        original = self._first_original(key)
        if key in self._folders:
            return self._of_handwritten(key, original)
        if original:
            return self._of_upstream(original, serving=original.serving)
        return self._of_upstream(self._library.originals[key][0], serving=None)

    def _of_upstream(self, original: Original, serving: str | None) -> Verdict:
        """Return the verdict for an upstream copy."""
        return Verdict(
            library=self._library,
            key=original.key,
            name=original.pin.name,
            description=original.pin.description,
            kind="upstream",
            state="upstream",
            serving=serving,
            source=original.source,
            original=original,
        )

    def _of_handwritten(self, key: str, original: Original | None) -> Verdict:
        """Return the verdict for a folder in `local/` that has no provenance and no base.

        If it does not load, any `original` of the same key serves in its place.
        """
        local = layout.local_folder(self._folders[key])
        judgement = self._judgement(self._folders[key])
        serving: str | None = local
        if judgement.failures:
            serving = original.serving if original else None
        return Verdict(
            library=self._library,
            key=key,
            name=judgement.name,
            description=judgement.description,
            kind="handwritten",
            state="local",
            serving=serving,
            local=local,
            failures=tuple(judgement.failures),
            human=True,
        )

    def _of_guarded(self, key: str) -> Verdict:
        """Return the verdict for a fork or a learned skill, which the gate may quarantine."""
        library, judgement = self._library, self._judgement(key)
        source = judgement.source
        if judgement.base_tree:
            original = library.original_of(key, source)
        else:
            original = self._first_original(key)
            source = original.source if original else None
        human = key in library.config.human
        state: State = "fork" if source else "local"
        serving: str | None = layout.local_folder(key)
        if judgement.failures:
            serving = self._substitute(key, original)
            if not human:
                state = "quarantined"
        return Verdict(
            library=library,
            key=key,
            name=judgement.name,
            description=judgement.description,
            kind="fork" if source else "learned",
            state=state,
            serving=serving,
            source=source,
            original=original,
            local=layout.local_folder(key),
            base_tree=judgement.base_tree,
            failures=tuple(judgement.failures),
            human=human,
        )

    def _substitute(self, key: str, original: Original | None) -> str | None:
        """Return what serves for a skill that cannot: its original, else a copy of its base."""
        if original and original.key == key and self._is_there(original):
            return original.serving
        if self._library.files.kind(layout.base_folder(key)) == "folder":
            return layout.stand_in_folder(key)
        return None

    def _first_original(self, key: str) -> Original | None:
        """Return the upstream copy that wins: the first that is there, and enabled if any is."""
        library = self._library
        present = list(filter(self._is_there, library.originals.get(key, [])))
        for original in present:
            if not library.is_disabled(original.source, key):
                return original
        return present[0] if present else None

    def _is_there(self, original: Original) -> bool:
        return self._library.files.kind(original.folder) == "folder"

    def _identify(self, folder: str) -> None:
        """File a hand-written skill under its frontmatter's name, whatever its folder is called."""
        judgement = self._judgement(folder)
        if judgement.is_empty:
            return
        try:
            key = key_of(judgement.name)
        except UnsafeNameError:
            key = key_of(f"unnamed-{fingerprint(folder.encode(errors='replace'))[:8]}")
        if key == folder and key in self._folders:
            self.hidden[self._folders.pop(key)] = key
        if self._folders.setdefault(key, folder) != folder:
            self.hidden[folder] = key

    def _judgement(self, folder: str) -> _Judgement:
        """Judge a folder in `local/`, or take the answer from the cache."""
        library, is_guarded = self._library, folder in self._guarded
        inputs = inputs_of(library, folder), is_guarded

        def work() -> _Judgement:
            return _judge_folder(library, folder, is_guarded=is_guarded)

        answer = _Judgement(*library.cache.answer(library.files, "gate", folder, inputs, work))
        if answer.failures:
            return answer._replace(failures=[Failure(*failure) for failure in answer.failures])
        return answer


def provenance_of_fork(skill: Verdict, hint: str) -> Provenance:
    """Return a fork's provenance, or raise an error. `hint` is for a skill that is no fork."""
    if skill.kind != "fork":
        raise SkillmanError(f"'{skill.key}' is not a fork.", hint)
    if skill.provenance is None:
        message = f"The provenance of '{skill.key}' cannot be read."
        raise SkillmanError(message, f"`skillman accept {skill.key}` rebuilds it.")
    return skill.provenance


def shown_copy(verdict: Verdict) -> Verdict | None:
    """Return the verdict of the copy that agents see under a key, if they see any."""
    if verdict.shown is None:
        return None
    if verdict.shown == verdict.serving:
        return verdict
    originals = verdict.library.originals[verdict.key]
    other = next(original for original in originals if original.serving == verdict.shown)
    return Verdicts(verdict.library).get(f"{other.source}/{other.key}")


def inputs_of(library: LibraryView, folder: str) -> list[object]:
    """Return all that the judgement of a folder in `local/` depends on."""
    version = library.files.version
    return [
        version(layout.local_folder(folder)),
        version(layout.provenance_file(folder)),
        version(layout.baseline_file(folder)),
        folder in library.config.human,
    ]


def outline(key: str, tree: Tree) -> Outline:
    """Return what the gate reads from a SKILL.md. A part has none, so only its files count."""
    if layout.is_part(key):
        return Outline(name=key, description="", headings=[])
    return outline_of(tree, key)


def gate_failures(key: str, tree: Tree, guard: Guard) -> list[Failure]:
    """Return why the gate would quarantine a skill with these files."""
    return judge(key, tree, outline(key, tree), guard)


def _judge_folder(library: LibraryView, folder: str, *, is_guarded: bool) -> _Judgement:
    """Read a folder in `local/` and its records, and put it through the gate."""
    provenance, problem = None, f"{layout.provenance_file(folder)} is gone, though a base exists"
    if is_guarded:
        try:
            provenance = library.provenance(folder)
        except CorruptError as error:
            problem = error.message.rstrip(".")
    is_readable = True
    try:
        tree = library.files.read_folder(layout.local_folder(folder)) or {}
        found = _outline_with_shortcut(folder, tree, provenance, is_guarded=is_guarded)
    except UnreadableError as error:
        tree, found, is_readable = {}, Outline(folder, "", [], error.message), False

    failures = []
    if not is_guarded or not is_readable or folder in library.config.human:
        if found.problem:
            failures = [Failure("unloadable", skill_file(tree) or SKILL_FILE, found.problem)]
    elif provenance:
        failures = judge(folder, tree, found, library.guard(folder, provenance, tree))
    else:
        failures = [Failure("provenance", f"../{folder}{layout.PROVENANCE_SUFFIX}", problem)]

    judgement = _Judgement(found.name, found.description, failures, is_readable and not tree)
    if failures and is_guarded:
        judgement = judgement._replace(name=folder)
    if provenance is None:
        return judgement
    if failures or layout.is_part(folder):
        judgement = judgement._replace(name=provenance.name, description=provenance.description)
    source = provenance.origin.source if provenance.origin else None
    return judgement._replace(source=source, base_tree=provenance.base.tree)


def _outline_with_shortcut(
    folder: str, tree: Tree, provenance: Provenance | None, *, is_guarded: bool
) -> Outline:
    """Return a folder's outline. An unedited SKILL.md has it in the record, and is not parsed."""
    if not is_guarded:
        return outline_of(tree, folder)
    main = skill_file(tree)
    with suppress(KeyError):
        if provenance and main and fingerprint(tree[main].data) == provenance.copy.files[main]:
            headings = provenance.copy.outline.headings
            return Outline(provenance.name, provenance.description, headings)
    return outline(folder, tree)
