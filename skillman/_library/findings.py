"""Everything wrong with a library, for `check` and `status`. Nothing here writes to it."""

import os
import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from skillman._files import layout
from skillman._git.command import ask_git
from skillman._git.privacy import is_secret
from skillman._library.agents import served_folders, support_folders
from skillman._library.copies import Copy, read_copies
from skillman._library.dangling import exists_elsewhere, install_hint, references_leaving
from skillman._library.evaluate import Verdict, Verdicts, inputs_of
from skillman._library.links import (
    Entry,
    is_occupied,
    is_our_link,
    link_target,
    served_entries,
    unlinked_target,
)
from skillman._library.notices import (
    failure_notices,
    marker_notices,
    markers_in,
    occupied_notice,
    orphan_notices,
    plain_file_notices,
    private_file_notice,
    still_tracked_notices,
)
from skillman._library.past import Past
from skillman._library.provenance import Provenance
from skillman._library.report import placed
from skillman._library.view import LibraryView, Original
from skillman._skill.notice import Level, Notice
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import File, Tree, changed_paths, decode, fingerprint, fingerprints

UPSTREAMS_TEXT = "upstream-text"
"""The code of a remark on text that upstream wrote, which is not the library's to mend."""

_SYNC = "Run `skillman sync`."


class _Remarks(NamedTuple):
    """What follows from a skill's own files, as plain JSON for the cache.

    `notices` are lists of a Notice's fields. `references` leave the skill: each has its file, its
    line, its path, and whether upstream wrote it. Upstream does not ship the `own_files`.
    """

    notices: list[list[Any]]
    references: list[list[Any]]
    own_files: list[str]


class Checker:
    """Finds what is wrong. Local skills are compared with the revision `since`, or else HEAD."""

    def __init__(self, library: LibraryView, since: str | None = None) -> None:
        self._library = library
        self._files = library.files
        self._past = Past(library, since)
        self._folders = served_folders(library)[0]
        self._copies = read_copies(library.files)
        self.verdicts = Verdicts(library)

    def of_library(self) -> Iterator[Notice]:
        """Yield the faults of the config, the lock and the library's folders."""
        config, lock = self._library.config, self._library.lock
        if os.path.exists(self._library.place.journal):
            message = "an operation is under way, or was cut short"
            yield Notice("note", "interrupted", message, hint=_SYNC)
        for key in config.unknown_keys():
            yield Notice("warning", "config", f"`{key}` is no setting", path=layout.CONFIG)
        for name in sorted(config.sources.keys() - lock.keys()):
            message, hint = f"the source {name} is not in {layout.LOCK}", f"update {name}"
            yield _config_notice(message, hint)
        for name in sorted(lock.keys() - config.sources.keys()):
            if lock[name].skills or not lock[name].parts:
                yield _config_notice(
                    f"the source {name} is only in {layout.LOCK}", f"remove {name}"
                )
        yield from self._stray_originals()
        for folder, key in sorted(self.verdicts.hidden.items()):
            message = f"{layout.local_folder(folder)} has this name too, and does not serve"
            yield Notice("warning", "duplicate", message, key, layout.local_folder(folder))
        yield from self._dead_entries()

    def of_skill(self, skill: Verdict) -> Iterator[Notice]:
        """Yield the faults of one skill or part."""
        originals = self._library.originals.get(skill.key, [])
        yield from failure_notices(skill)
        for path, entry in self.entries_of(skill).items():
            yield from self._of_entry(path, entry, skill)
        for original in originals:
            yield from self._of_original(original, skill)
        if len(originals) > 1 and skill.kind == "upstream":
            yield from self._rivals(skill, originals)
        if skill.drifted:
            hint = f"Run `skillman merge-upstream {skill.key}`."
            if skill.is_held:
                hint = f"It is held. `skillman hold --off {skill.key}` lets it be merged."
            message = "upstream has changes that the fork has not merged"
            yield Notice("warning", "drift", message, skill.key, skill.main_file, hint=hint)
        yield from orphan_notices(skill)
        yield from self._swapped_back(skill)
        if skill.local:
            inputs = inputs_of(self._library, posixpath.basename(skill.local))
            inputs += [self._files.version(layout.base_folder(skill.key)), bool(skill.failures)]
            yield from self._remarks(skill, skill.local, inputs)
            if not skill.failures:
                yield from self._past.losses(skill)

    def entries_of(self, skill: Verdict) -> dict[str, Entry]:
        """Return the entries that the agents' folders should have for one skill or part."""
        entries = served_entries(self._library, [skill], self._folders).entries
        if self._taken_by_plugins and not layout.is_part(skill.key):
            return {path: entries[path] for path in entries.keys() - self._taken_by_plugins}
        return entries

    def is_in_place(self, path: str, entry: Entry) -> bool:
        """Return whether `sync` would leave an entry as it is."""
        if copy := self._copies.get(path):
            return self._is_current(copy, entry) and self._files.kind(path) == "folder"
        if self._files.read_link(path) == link_target(self._library.place, path, entry.folder):
            return not self._library.config.copies
        return self._files.kind(path) is not None and not self._is_ours(path)

    def unwanted_entries(self, wanted: set[str]) -> list[str]:
        """Return the entries of ours that `sync` would remove."""
        return [
            path for path in self._present_entries if path not in wanted and self._is_ours(path)
        ]

    def _swapped_back(self, skill: Verdict) -> Iterator[Notice]:
        """Warn of a skill that has the old text of a standing swap which reaches it."""
        swaps = [swap for swap in self._library.config.swaps if swap.reaches(skill.key)]
        if not swaps or not skill.serving:
            return
        from skillman._merge.edits import Swap
        from skillman._merge.swaps import swapped

        tree = self._library.read_or_nothing(skill.serving)
        for swap in swaps:
            if paths := changed_paths(tree, swapped(tree, [Swap(swap.old, swap.new)])):
                message = f"it has {swap.old!r}, which this library replaces with {swap.new!r}"
                command = shlex.join(
                    ["skillman", "improve", skill.key, "--replace", swap.old, swap.new]
                )
                path = f"{skill.serving}/{paths[0]}"
                yield Notice(
                    "warning", "replaced", message, skill.key, path, hint=f"Run `{command}`."
                )

    def _is_current(self, copy: Copy, entry: Entry) -> bool:
        """Return whether a served copy was made from an entry's folder as that is now."""
        if copy.origin != entry.folder:
            return False
        if self._files.committed_id(copy.origin) == copy.tree:
            return True
        from skillman._library.render import depth_rewrites

        tree = self._library.read_or_nothing(copy.origin)
        rendered = apply_rewrites(tree, depth_rewrites(tree, copy.way_to_root))
        return fingerprints(rendered) == copy.files

    def _is_ours(self, path: str) -> bool:
        """Return whether skillman made the entry at a path in an agent's folder."""
        if path in self._copies or unlinked_target(self._files, path):
            return True
        return is_our_link(self._library.place, path, self._files.read_link(path))

    @cached_property
    def _taken_by_plugins(self) -> set[str]:
        """The paths at which no plain skill is served, because a plugin is."""
        keys = [key for key in self.verdicts.unit_keys() if key.endswith(layout.PLUGIN_SUFFIX)]
        if not keys or self._library.serves_copies:
            return set()
        served = served_entries(self._library, map(self.verdicts.evaluate, keys), self._folders)
        return served.members | served.plugins.keys()

    @cached_property
    def _present_entries(self) -> dict[str, str]:
        """The kind of each entry that the agents' folders have now."""
        return {
            f"{folder}/{name}": kind
            for folder in (*self._folders, *support_folders(self._library))
            for name, kind in sorted(self._files.entries(folder).items())
        }

    def _stray_originals(self) -> Iterator[Notice]:
        """Yield the folders among the upstream copies that the lock does not have."""
        lock = self._library.lock
        for source in sorted(self._files.entries(layout.UPSTREAM)):
            pinned = lock[source].skills if source in lock else {}
            for key, kind in sorted(self._files.entries(f"{layout.UPSTREAM}/{source}").items()):
                if kind != "folder" or key in pinned:
                    continue
                folder = f"{layout.UPSTREAM}/{source}/{key}"
                if self._library.read_or_nothing(folder):
                    message = f"{folder} is not in {layout.LOCK}, so it does not serve"
                    hint = f"Move it to {layout.LOCAL} if it is yours, or delete it."
                    yield Notice("warning", "stray", message, path=folder, hint=hint)

    def _dead_entries(self) -> Iterator[Notice]:
        """Yield our links that lead nowhere, and those that git wrote as plain files."""
        place, plain_files = self._library.place, []
        for path, kind in self._present_entries.items():
            if kind == "file" and unlinked_target(self._files, path):
                plain_files.append(path)
            elif kind == "link" and not os.path.exists(self._files.locate(path)):
                folder, name = posixpath.split(path)
                target = self._files.read_link(path)
                if is_our_link(place, path, target):
                    gone = place.planned(place.absolute(f"{folder}/{target}"))
                    message = f"{path} leads to {gone}, which is not there"
                    hint = (
                        f"Bring it back with `git restore {gone}`, or commit it where it was "
                        f"made. If it is meant to be gone: {_SYNC}"
                    )
                    yield Notice("error", "dead-link", message, name, path, hint=hint)
        yield from plain_file_notices(plain_files)

    def _of_entry(self, path: str, entry: Entry, skill: Verdict) -> Iterator[Notice]:
        """Yield what is wrong with an entry. It may be missing: a clone need not have them all."""
        place = self._library.place
        if copy := self._copies.get(path):
            is_stale = copy.origin != entry.folder
            tree = self._files.read_folder(path)
            if tree and not self._library.is_pristine(tree, copy):
                message = f"{path} has an edit that is not in the library yet"
                yield Notice("warning", "edited-copy", message, skill.key, path, hint=_SYNC)
        else:
            link = self._files.read_link(path)
            if link == link_target(place, path, entry.folder):
                return
            is_stale = is_our_link(place, path, link) and os.path.exists(self._files.locate(path))
            if not is_stale and is_occupied(self._files, path, entry.folder):
                yield occupied_notice(path, skill.key)
        if is_stale:
            level: Level = "error" if skill.failures else "warning"
            what = "the copy that fails" if skill.failures else "another copy"
            message = f"{path} still serves {what}"
            yield Notice(level, "stale-link", message, skill.key, path, hint=_SYNC)

    def _of_original(self, original: Original, skill: Verdict) -> Iterator[Notice]:
        """Yield an edit to an upstream copy, or else the remarks on it if it serves."""
        library = self._library
        copies = {original.folder: original.pin, original.serving: original.served_pin}
        for folder, pin in copies.items():
            if not library.is_untouched(folder, pin):
                tree = library.read_or_nothing(folder)
                path = f"{folder}/{_first_difference(tree, pin.files)}".rstrip("/")
                message = f"the upstream copy {'was edited in place' if tree else 'is missing'}"
                hint = (
                    "`skillman sync` moves the edit into a fork. "
                    "If a formatter made it, run `skillman restore --pristine`."
                )
                yield Notice("error", "edited-in-place", message, original.key, path, hint=hint)
                return
        if original.serving == skill.serving:
            yield from self._remarks(skill, original.serving, [self._files.version(skill.serving)])

    def _rivals(self, skill: Verdict, originals: list[Original]) -> Iterator[Notice]:
        """Yield a warning if another source's copy of a skill loses, and is not disabled."""
        losers = [
            original.source
            for original in originals
            if original != skill.original
            and not self._library.is_disabled(original.source, skill.key)
        ]
        if losers:
            message = f"several sources have it: {skill.source} wins over {', '.join(losers)}"
            yield Notice("warning", "duplicate", message, skill.key, layout.CONFIG)

    def _remarks(self, skill: Verdict, folder: str, inputs: list[object]) -> Iterator[Notice]:
        """Yield the remarks on what one copy of a skill says, from the cache where it has them."""
        library = self._library
        question = "remarks" if folder == skill.local else "upstream-remarks"

        def work() -> _Remarks:
            return _read_remarks(library, skill, folder)

        answer = library.cache.answer(self._files, question, skill.key, [folder, inputs], work)
        remarks = _Remarks(*answer)
        for fields in remarks.notices:
            yield Notice(*fields)
        for path, line, target, is_upstreams in remarks.references:
            if not exists_elsewhere(library, folder, path, target):
                message, hint = f"{target} leads to no file", install_hint(library, target)
                where = f"{folder}/{path}"
                notice = Notice("warning", "dangling", message, skill.key, where, line, hint)
                # One that leaves the skill may be dead only for what this library lacks.
                yield _as_upstreams(notice) if is_upstreams and "../" not in target else notice
        for path in remarks.own_files:
            if f"{folder}/{path}" in self._tracked_though_ignored:
                yield private_file_notice(skill, path, "git's ignore rules name it")
            elif is_secret(path):
                yield private_file_notice(skill, path, "it has the name of a secret")
        if library.config.ignore and (folder == skill.local or not skill.local):
            yield from still_tracked_notices(skill)

    @cached_property
    def _tracked_though_ignored(self) -> set[str]:
        """The files in `local/` that git tracks, although its ignore rules name them."""
        place = self._library.place
        if place.git_dir is None:
            return set()
        options = ["-z", "--cached", "--ignored", "--exclude-standard"]
        return set(
            decode(ask_git(place.root, "ls-files", *options, "--", layout.LOCAL)).split("\0")
        )


def _config_notice(message: str, command: str) -> Notice:
    """Return a warning about the config, which a command of skillman's mends."""
    return Notice(
        "warning", "config", message, path=layout.CONFIG, hint=f"Run `skillman {command}`."
    )


def _read_remarks(library: LibraryView, skill: Verdict, folder: str) -> _Remarks:
    """Read one copy of a skill, and note all that follows from its files and its base."""
    from skillman._library.own_work import own_work_notices
    from skillman._library.render import unedited_copy

    notices: list[Notice] = []
    own_files = []
    upstream: Tree = {}
    if folder == skill.local:
        tree, provenance = skill.tree, skill.provenance
        shipped = provenance.base.files if provenance and provenance.origin else {}
        own_files = [path for path in tree if path not in shipped and path.lower() != "skill.md"]
        if provenance:
            notices += _against_base(library, skill, provenance)
        notices += marker_notices(skill) + own_work_notices(skill)
        if skill.kind == "fork":
            upstream = unedited_copy(library, skill.key, provenance)
    else:
        tree = upstream = library.read_or_nothing(folder)
    references = []
    if not layout.is_part(skill.key) and not (skill.failures and folder == skill.local):
        for notice in _on_the_text(tree, upstream, posixpath.basename(folder)):
            notices.append(placed(notice, skill.key, folder))
        references = _references(tree, upstream)
    return _Remarks([list(vars(notice).values()) for notice in notices], references, own_files)


def _references(tree: Tree, upstream: Tree) -> list[list[Any]]:
    """Return the references that leave a skill, as `_Remarks` has them."""
    found = references_leaving(tree)
    inherited = found if tree is upstream or not found else references_leaving(upstream)
    upstreams = {(path, target) for path, _, target in inherited}
    return [[path, line, target, (path, target) in upstreams] for path, line, target in found]


def _on_the_text(tree: Tree, upstream: Tree, name: str) -> list[Notice]:
    """Return where a skill departs from the specification, or has names that a system refuses."""
    from skillman._skill.file_names import file_name_notices

    notices = file_name_notices(tree)
    departures = _departures(tree, name)
    inherited = departures if tree is upstream or not departures else _departures(upstream, name)
    messages = {notice.message for notice in inherited}
    for notice in departures:
        notices.append(_as_upstreams(notice) if notice.message in messages else notice)
    return notices


def _as_upstreams(notice: Notice) -> Notice:
    """Return a remark as the note that it is when upstream wrote the text."""
    return replace(notice, level="note", code=UPSTREAMS_TEXT)


def _departures(tree: Tree, name: str) -> list[Notice]:
    """Return where a skill in a folder of this name departs from the specification."""
    from skillman._skill.header import UnloadableError, read_header
    from skillman._skill.spec import spec_warnings

    try:
        header = read_header(tree, name)
    except UnloadableError:
        return []
    return spec_warnings(header, decode(tree[header.file].data), name)


def _against_base(library: LibraryView, skill: Verdict, provenance: Provenance) -> Iterator[Notice]:
    """Yield a damaged base, or else the signs that a fork has been hollowed out."""
    folder = layout.base_folder(skill.key)
    if not library.has_sound_base(skill.key, provenance):
        base = library.read_or_nothing(folder)
        yield from markers_in(skill.key, folder, base, provenance.copy.outline.marked)
        message = "its base is not what its provenance records, so it cannot be merged"
        path = f"{folder}/{_first_difference(base, provenance.base.files)}"
        hint = "Run `skillman restore --pristine`."
        yield Notice("warning", "base", message, skill.key, path, hint=hint)
        return
    if skill.failures or skill.human or not skill.local:
        return
    edited = [
        path
        for path, file in skill.tree.items()
        if path in provenance.base.files
        and fingerprint(file.data) != provenance.copy.files.get(path)
    ]
    if edited:
        from skillman._skill.hollowing import hollowing_warnings

        base = {path: File(library.files.read_file(f"{folder}/{path}") or b"") for path in edited}
        unedited = apply_rewrites(base, provenance.rewrites)
        for notice in hollowing_warnings(unedited, skill.tree, provenance.baseline.waived):
            yield placed(notice, skill.key, skill.local)


def _first_difference(tree: Tree, recorded: dict[str, str]) -> str:
    """Return the first path at which a tree differs from some fingerprints."""
    return min((path for path, _ in fingerprints(tree).items() ^ recorded.items()), default="")
