"""`check`: everything wrong with a library. It writes nothing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillman._operations.change.report import placed
from skillman._operations.skills.dangling import dangling, install_hint
from skillman._operations.skills.notices import (
    failure_notices,
    marker_notices,
    markers_in,
    occupied_notice,
    orphan_notices,
    plain_file_notices,
    still_tracked,
)
from skillman._operations.skills.past import Past
from skillman._process import on_every_core
from skillman._rules.limits import UnreadableError
from skillman._rules.notice import Level, Notice
from skillman._rules.skill.file_names import file_name_notices
from skillman._rules.skill.header import UnloadableError, read_header
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.skill.spec import spec_warnings
from skillman._rules.tree import LINK, Tree, decode, fingerprints
from skillman._storage import layout
from skillman._storage.agents import served_folders
from skillman._storage.copies import read_copies
from skillman._storage.extras import besides_skills
from skillman._storage.files.disk import Disk
from skillman._storage.git.command import Progress
from skillman._storage.layout import Place
from skillman._storage.links import is_occupied, is_our_link, link_target, unlinked_target
from skillman._storage.provenance import Provenance
from skillman._storage.serving import Standing, Survey
from skillman._storage.view import LibraryView, Original

_SYNC = "Run `skillman sync`."


@dataclass(frozen=True)
class CheckReport:
    """`checked` counts skills. Under `strict`, a warning fails the check as an error does."""

    checked: int
    strict: bool
    notices: list[Notice]

    @property
    def ok(self) -> bool:
        failing = ("error", "warning") if self.strict else ("error",)
        return all(notice.level not in failing for notice in self.notices)


def check(
    place: Place,
    names: Sequence[str] = (),
    *,
    strict: bool = False,
    remote: bool = False,
    since: str | None = None,
    progress: Progress | None = None,
) -> CheckReport:
    """Local skills are compared with the revision `since`, or else with the last commit."""
    checker = Checker(LibraryView(Disk(place)), since)
    survey = checker.survey
    keys = list(dict.fromkeys(survey.find(name).key for name in names)) or survey.names()
    notices = [] if names else list(checker.whole_library())
    for found in on_every_core(lambda key: list(checker.skill(survey.find(key))), keys):
        notices += found
    if remote:
        from skillman._operations.sources.remote import moved_sources

        notices += moved_sources(place, names, progress)
    return CheckReport(len(keys), strict, notices)


class Checker:
    def __init__(self, library: LibraryView, since: str | None = None) -> None:
        self._library = library
        self._past = Past(library, since)
        self._files = library.files
        self._folders = served_folders(library)[0]
        self._extras = besides_skills(library, self._folders)[0]
        self._copies = read_copies(library.files)
        self.survey = Survey(library)

    def whole_library(self) -> Iterator[Notice]:
        config, lock = self._library.config, self._library.lock
        if os.path.exists(self._library.place.journal):
            message = "an operation is under way, or was cut short"
            yield Notice("note", "interrupted", message, hint=_SYNC)
        for key in config.unknown_keys():
            yield Notice("warning", "config", f"`{key}` is no setting", path=layout.CONFIG)
        for name in sorted(config.sources.keys() ^ lock.keys()):
            is_new = name in config.sources
            message = f"the source {name} is {'not' if is_new else 'only'} in {layout.LOCK}"
            hint = f"Run `skillman {'update' if is_new else 'remove'} {name}`."
            yield Notice("warning", "config", message, path=layout.CONFIG, hint=hint)
        for source in sorted(self._files.entries(layout.UPSTREAM)):
            pinned = lock[source].skills if source in lock else {}
            for key, kind in sorted(self._files.entries(f"{layout.UPSTREAM}/{source}").items()):
                folder = layout.upstream_folder(source, key)
                if kind == "folder" and key not in pinned and self._read(folder):
                    message = f"{folder} is not in {layout.LOCK}, so it does not serve"
                    hint = f"Move it to {layout.LOCAL} if it is yours, or delete it."
                    yield Notice("warning", "stray", message, path=folder, hint=hint)
        for folder, key in sorted(self.survey.hidden.items()):
            message = f"{layout.local_folder(folder)} has this name too, and does not serve"
            yield Notice("warning", "duplicate", message, key, layout.local_folder(folder))
        yield from self._edited_extras()
        yield from self._dead_entries()

    def _edited_extras(self) -> Iterator[Notice]:
        for source, pinned in self._library.lock.items():
            folders = {layout.plugin_folder(name): it.files for name, it in pinned.plugins.items()}
            folders |= {layout.support_folder(source): pinned.support} if pinned.support else {}
            for folder, recorded in folders.items():
                if not self._library.matches(tree := self._read(folder), recorded):
                    path = f"{folder}/{_first_difference(tree, recorded)}"
                    message = "this file is in no skill, so an edit to it cannot become a fork"
                    hint = "The next update of it sets the edit aside. `git restore` undoes it."
                    yield Notice("warning", "edited-support", message, path=path, hint=hint)

    def _dead_entries(self) -> Iterator[Notice]:
        names, plain_files = set(self.survey.names()), []
        for folder in self._folders:
            for name, kind in sorted(self._files.entries(folder).items()):
                path = f"{folder}/{name}"
                if kind == "file" and unlinked_target(self._files, path):
                    plain_files.append(path)
                elif (
                    name not in names
                    and path not in self._extras
                    and is_our_link(
                        self._library.place, path, target := self._files.read_link(path)
                    )
                ):
                    gone = self._library.place.planned(
                        self._library.place.absolute(f"{folder}/{target}")
                    )
                    hint = f"Bring it back with `git restore {gone}`, or run `skillman sync`."
                    message = f"{path} leads to a skill that is gone"
                    yield Notice("warning", "dead-link", message, name, path, hint=hint)
        yield from plain_file_notices(plain_files)

    def skill(self, skill: Standing) -> Iterator[Notice]:
        originals = self._library.originals.get(skill.key, [])
        yield from failure_notices(skill)
        yield from self._stale_entries(skill)
        yield from still_tracked(self._library, skill)
        for original in originals:
            yield from self._original(original, serves=original.serving == skill.serving)
        if originals[1:] and skill.kind == "upstream":
            losers = ", ".join(original.source for original in originals[1:])
            message = f"several sources have it: {originals[0].source} wins over {losers}"
            yield Notice("warning", "duplicate", message, skill.key, layout.CONFIG)
        if skill.drifted:
            hint = f"Run `skillman merge-upstream {skill.key}`."
            message = "upstream has changes that the fork has not merged"
            path = f"{skill.local}/SKILL.md"
            yield Notice("warning", "drift", message, skill.key, path, hint=hint)
        yield from orphan_notices(skill)
        if skill.provenance:
            yield from self._against_base(skill, skill.provenance)
        if skill.local and not skill.failures:
            yield from marker_notices(skill)
            yield from self._past.losses(skill)
            yield from self._contents(skill.key, skill.local, skill.tree)

    def _stale_entries(self, skill: Standing) -> Iterator[Notice]:
        """Only what is there and wrong: a clone need not have every agent's folder."""
        place = self._library.place
        for path in (f"{folder}/{skill.key}" for folder in self._folders):
            if path in self._extras:
                continue
            if copy := self._copies.get(path):
                is_stale = copy.origin != skill.serving
                tree = self._files.read_folder(path)
                if tree and not self._library.is_pristine(tree, copy):
                    message = f"{path} has an edit that is not in the library yet"
                    yield Notice("warning", "edited-copy", message, skill.key, path, hint=_SYNC)
            else:
                link = self._files.read_link(path)
                is_stale = link != link_target(place, path, skill.serving or "")
                if is_stale and not is_our_link(place, path, link):
                    is_stale = False
                    if skill.serving and is_occupied(self._files, path, skill.serving):
                        yield occupied_notice(path, skill.key)
            if is_stale:
                level: Level = "error" if skill.failures else "warning"
                what = "the copy that fails" if skill.failures else "another copy"
                message = f"{path} still serves {what}"
                yield Notice(level, "stale-link", message, skill.key, path, hint=_SYNC)

    def _original(self, original: Original, *, serves: bool) -> Iterator[Notice]:
        copies = {original.folder: original.pin, original.serving: original.served_pin}
        for folder, pin in copies.items():
            tree = self._read(folder)
            if not self._library.is_pristine(tree, pin):
                break
        else:
            yield from self._contents(original.key, folder, tree) if serves else ()
            return
        hint = (
            "`skillman sync` moves the edit into a fork. "
            "If a formatter made it, run `skillman restore --pristine`."
        )
        path = f"{folder}/{_first_difference(tree, pin.files)}".rstrip("/")
        message = f"the upstream copy {'was edited in place' if tree else 'is missing'}"
        yield Notice("error", "edited-in-place", message, original.key, path, hint=hint)

    def _against_base(self, skill: Standing, provenance: Provenance) -> Iterator[Notice]:
        folder = layout.base_folder(skill.key)
        base = self._read(folder)
        if not self._library.matches(base, provenance.base_files):
            yield from markers_in(skill.key, folder, base, provenance.guard.base.marked)
            message = "its base is not what its provenance records, so it cannot be merged"
            path = f"{folder}/{_first_difference(base, provenance.base_files)}"
            hint = "Run `skillman restore --pristine`."
            yield Notice("warning", "base", message, skill.key, path, hint=hint)
        elif skill.local and not skill.failures and not skill.human:
            unedited = apply_rewrites(base, provenance.rewrites)
            if unedited != skill.tree:
                from skillman._rules.gate.hollowing import hollowing_warnings

                for notice in hollowing_warnings(unedited, skill.tree, provenance.waived):
                    yield placed(notice, skill.key, skill.local)

    def _contents(self, key: str, folder: str, tree: Tree) -> Iterator[Notice]:
        name = folder.rpartition("/")[2]
        for notice in file_name_notices(tree):
            yield placed(notice, key, folder)
        try:
            header = read_header(tree, name)
        except UnloadableError:
            return
        for notice in spec_warnings(header, decode(tree[header.file].data), name):
            yield placed(notice, key, folder)
        for path, file in sorted(tree.items()):
            text = decode(file.data) if path.lower().endswith(".md") and file.mode != LINK else ""
            for reference in dangling(self._library, folder, tree, path, text):
                line = text.count("\n", 0, reference.start) + 1
                message = f"{reference.path} leads to no file"
                hint = install_hint(self._library, reference.path)
                yield Notice("warning", "dangling", message, key, f"{folder}/{path}", line, hint)

    def _read(self, folder: str) -> Tree:
        try:
            return self._files.read_folder(folder) or {}
        except UnreadableError:
            return {}


def _first_difference(tree: Tree, recorded: dict[str, str]) -> str:
    return min((path for path, _ in fingerprints(tree).items() ^ recorded.items()), default="")
