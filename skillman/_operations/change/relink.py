"""Making the agents' folders show exactly the copy of each skill that serves."""

import os
import posixpath
from functools import partial

from blake3 import blake3

from skillman._operations.change.carry import carry
from skillman._operations.change.change import Change
from skillman._operations.change.shared_links import SharedLinks
from skillman._operations.skills.notices import (
    failure_notices,
    occupied_notice,
    still_tracked,
)
from skillman._rules.tree import Tree, decode, encode, executables, fingerprints, with_executables
from skillman._storage import layout, records
from skillman._storage.agents import known_folders, served_folders
from skillman._storage.copies import Copy, read_copies, record_path
from skillman._storage.extras import WAY_OUT, besides_skills, support_folders
from skillman._storage.files.disk import Disk
from skillman._storage.git.ignoring import exact_rule, exclude_file
from skillman._storage.git.objects import node_of
from skillman._storage.links import is_our_link, link_target, unlinked_target
from skillman._storage.serving import Standing

_NO_SKILLS = (layout.SUPPORT, layout.PLUGINS)


def relink(change: Change) -> SharedLinks:
    shared = SharedLinks(change)
    _Relinker(change).run(shared)
    return shared


class _Relinker:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._draft = change.draft
        self._library = change.library
        self._copies = read_copies(change.draft)
        self._had_copies = bool(self._copies)
        self._named = {outcome.name for outcome in change.report.skills}

    def run(self, shared: SharedLinks) -> None:
        change = self._change
        folders, withheld = served_folders(self._library)
        folders += shared.behind_folder_links(folders)
        for folder in withheld:
            hint = f"If you want it served, run `skillman init --agent {folder}`."
            change.tell("warning", "outside", f"{folder} is outside the library", hint=hint)
        serving: dict[str, str] = {}
        extras, in_plugins = besides_skills(self._library, folders)
        survey = change.survey()
        keys = {layout.local_folder(folder): "" for folder in survey.hidden}
        keys |= {it: "" for it in self._draft.remainders if it.startswith(_NO_SKILLS)}

        def shows(folder: str, key: str) -> bool:
            path = f"{folder}/{key}"
            is_elsewhere = path in in_plugins or path in extras
            return folder in folders and not is_elsewhere and not self._library.is_disabled(key)

        for standing in survey:
            moved = False
            if standing.local and not standing.local.endswith(f"/{standing.key}"):
                keys[standing.local] = standing.key
            if standing.serving:
                serving[standing.key] = standing.serving
                with change.attempt(partial(change.tell_error, "not-served", skill=standing.key)):
                    self._write_stand_in(standing)
                for folder in folders:
                    if shows(folder, standing.key):
                        moved |= self._serve(folder, standing.key, standing.serving)
            for original in self._library.originals.get(standing.key, []) if moved else ():
                self._draft.read_folder(original.serving)  # For the machine's files that it has.
            if moved or change.reports_every_quarantine:
                self._report(standing)
            if change.commits and self._library.config.ignore:
                change.report.notices += still_tracked(self._library, standing, by_git=False)
        for path, target in extras.items():
            self._serve(posixpath.dirname(path), posixpath.basename(path), target)
        for folder in {*folders, *self._former_folders(folders), *support_folders(self._library)}:
            for name in self._draft.entries(folder):
                if (path := f"{folder}/{name}") in extras:
                    continue
                if name not in serving or not shows(folder, name):
                    self._withdraw(path)
                if folder in folders and self._draft.is_planned(path) and name != WAY_OUT:
                    change.links[path] = name in serving
        for key in self._draft.entries(layout.STAND_IN):
            if serving.get(key) != layout.stand_in_folder(key):
                self._retire_stand_in(key)
        self._hide_copies_from_git()
        shared.plan(self._copies, folders)
        if self._copies and not self._had_copies and not self._library.config.copies:
            why = self._draft.machine.why_no_links
            message = f"links cannot be made here, since {why}, so agents are served copies"
            hint = "Run `skillman sync` after a pull or an edit, or `skillman hook install` once."
            change.tell("note", "copies", message, hint=hint)
        carry(change, serving, keys)

    def _report(self, standing: Standing) -> None:
        told = self._change.report.notices
        if standing.failures:
            told += [notice for notice in failure_notices(standing) if notice not in told]

    def _serve(self, folder: str, key: str, serving: str) -> bool:
        """Make one entry true, and say whether that changed it."""
        draft, path = self._draft, f"{folder}/{key}"
        target = link_target(draft.place, path, serving)
        link = draft.read_link(path)
        if link == target and not self._library.config.copies:
            if key in self._named and self._change.commits:
                draft.keep(path)  # An earlier sync may have made it, and sync never commits.
            return False
        if not self._is_replaceable(path):
            # Another tool's link to our link serves the right copy, and may stay.
            if not link or os.path.realpath(draft.locate(path)) != draft.place.absolute(serving):
                self._tell_occupied(path, key)
            return False
        if self._library.serves_copies:
            return self._serve_copy(path, serving)
        self._mark_generated(path)
        draft.write_link(path, target)
        self._forget_copy(path)
        return True

    def _serve_copy(self, path: str, serving: str) -> bool:
        change, draft = self._change, self._draft
        tree = draft.read_folder(serving) or {}
        copy = Copy(path, serving, node_of(tree).id, fingerprints(tree), executables(tree))
        if self._copies.get(path) == copy and draft.read_folder(path):
            return False
        folder, key = path.rsplit("/", 1)
        # Only where the whole library serves copies must a tracked link leave git first.
        in_the_way = {f"{key}/", key} if self._library.config.copies else {f"{key}/"}
        if not change.commits and in_the_way & draft.privacy.tracked_in(draft.locate(folder)):
            hint = "`skillman init --copies` takes the links out of git."
            change.tell(
                "warning", "tracked", f"git tracks {path}, so no copy is put there", key, hint
            )
            return False
        self._mark_generated(path)
        draft.write(path, tree)
        draft.write_file(record_path(draft.place, path), records.dump(copy._asdict()))
        change.committed_as[path] = None
        self._copies[path] = copy
        return True

    def _withdraw(self, path: str) -> None:
        if self._is_replaceable(path):
            self._mark_generated(path)
            self._draft.remove(path)
            self._forget_copy(path)

    def _is_replaceable(self, path: str) -> bool:
        """Whether the entry is absent, or ours and unedited."""
        draft = self._draft
        match draft.kind(path):
            case "link":
                return is_our_link(draft.place, path, draft.read_link(path))
            case "file":
                return unlinked_target(draft, path) is not None
            case "folder" if path in self._copies:
                tree = draft.read_folder(path)
                return not tree or self._library.is_pristine(tree, self._copies[path])
            case kind:
                return kind is None

    def _tell_occupied(self, path: str, key: str) -> None:
        if path not in self._copies:  # Else its edit is captured by the next command.
            self._change.report.notices.append(occupied_notice(path, key))

    def _forget_copy(self, path: str) -> None:
        if self._copies.pop(path, None):
            self._change.former_copies.add(path)
            self._draft.remove(record_path(self._draft.place, path))

    def _write_stand_in(self, standing: Standing) -> None:
        path = layout.stand_in_folder(standing.key)
        if standing.serving == path:
            base = self._draft.read_folder(layout.base_folder(standing.key)) or {}
            if standing.provenance:
                base = with_executables(base, standing.provenance.base_executable)
            if self._draft.read_folder(path) != base:
                self._save_stand_in_edit(standing.key, base)
                self._mark_generated(path)
                self._draft.write(path, base)

    def _retire_stand_in(self, key: str) -> None:
        self._save_stand_in_edit(key, {})
        self._mark_generated(layout.stand_in_folder(key))
        self._draft.remove(layout.stand_in_folder(key))

    def _save_stand_in_edit(self, key: str, base: Tree) -> None:
        found = self._draft.read_folder(layout.stand_in_folder(key))
        known = (base, Disk.read_folder(self._draft, layout.base_folder(key)) or {})
        if found and fingerprints(found) not in map(fingerprints, known):
            self._change.set_aside(key, found, "it was made to the stand-in of a quarantined skill")

    def _former_folders(self, folders: list[str]) -> list[str]:
        """Where entries of ours may be left, from agents that the config no longer names."""
        known = known_folders(self._library)
        path = os.path.join(self._draft.place.state, "folders.json")
        remembered: list[str] = []
        if data := self._draft.read_file(path):
            with records.parsing(data, path, "Delete it.") as record:
                remembered = records.list_of(record["folders"], str)
        if (custom := [folder for folder in folders if folder not in known]) != remembered:
            self._mark_generated(path)
            self._draft.write_file(path, records.dump({"folders": custom}))
        return known + remembered

    def _hide_copies_from_git(self) -> None:
        """In git's own exclude file, which is this clone's alone, as the copies are."""
        place, repository = self._draft.place, self._change.repository
        if repository is None or place.work_tree is None:
            return
        path = exclude_file(place)
        mark = f"# skillman copies {blake3(os.fsencode(place.root)).hexdigest(4)}\n"
        inner = (os.path.relpath(place.absolute(copy), place.work_tree) for copy in self._copies)
        names = sorted(name.replace(os.sep, "/") for name in inner if not name.startswith(".."))
        lines = "".join(map(exact_rule, names))
        old = decode(self._draft.read_file(path) or b"")
        before, *rest = old.split(mark)
        others = before + "".join(rest[1:])
        new = f"{others.rstrip()}\n{mark}{lines}{mark}" if lines else others
        if lines != "".join(rest[:1]):
            self._mark_generated(path)
            self._draft.write_file(path, encode(new))

    def _mark_generated(self, path: str) -> None:
        """A path that the operation itself wrote stays its own, for undo to put back."""
        if not self._draft.is_planned(path):
            self._change.generated |= {path, record_path(self._draft.place, path)}
