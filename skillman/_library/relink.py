"""Making the agents' folders show exactly the copy of each skill that serves."""

import os
import posixpath
from functools import cached_property, partial

from blake3 import blake3

from skillman._files import layout, records
from skillman._git.ignoring import exact_rule, exclude_file
from skillman._git.objects import node_of
from skillman._git.repository import Commit
from skillman._library.agents import (
    Folders,
    known_folders,
    served_folders,
    support_folders,
    ways_to_root,
)
from skillman._library.carry import carry_private_files
from skillman._library.change import Change, PlannedLink
from skillman._library.copies import Copy, read_copies, record_path
from skillman._library.evaluate import Verdict
from skillman._library.links import (
    WAY_OUT,
    Entry,
    is_our_link,
    link_target,
    served_entries,
    unlinked_target,
)
from skillman._library.notices import failure_notices, occupied_notice, still_tracked_notices
from skillman._library.render import depth_rewrites
from skillman._library.shared_links import SharedLinks
from skillman._skill.relocation import TO_ROOT
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import (
    LINK,
    File,
    Tree,
    decode,
    encode,
    executables,
    fingerprints,
    with_executables,
)


def relink(change: Change) -> SharedLinks:
    """Plan the agents' folders. Return the links that this machine can keep only in git."""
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
        self._ways_to_root = ways_to_root(change.library)

    def run(self, shared: SharedLinks) -> None:
        """Plan the stand-ins, each entry of the agents' folders, and the moves of private files."""
        change = self._change
        folders = self._folders(shared)
        evaluated = change.evaluate()
        verdicts = {verdict.key: verdict for verdict in evaluated.with_parts()}
        serving = {key: verdict.serving for key, verdict in verdicts.items() if verdict.serving}
        self._write_stand_ins(verdicts)
        served = served_entries(self._library, verdicts.values(), folders)
        moved = {entry.key for path, entry in served.entries.items() if self._serve(path, entry)}
        self._withdraw_the_rest(served.entries, folders, serving)
        for key, verdict in verdicts.items():
            self._report(verdict, has_moved=key in moved)
        self._hide_copies_from_git()
        shared.plan(self._copies, folders, served)
        self._explain_first_copies()

        keys_by_folder = {layout.local_folder(folder): "" for folder in evaluated.hidden}
        keys_by_folder |= {verdict.local: key for key, verdict in verdicts.items() if verdict.local}
        for key in moved:
            for original in self._library.originals.get(key, []):
                self._draft.read_folder(original.serving)  # To learn its files' permissions.
        carry_private_files(change, serving, keys_by_folder)
        if not change.report.dry_run:
            evaluated.remember()

    def _folders(self, shared: SharedLinks) -> list[str]:
        """Return the folders to serve, and warn of those that this clone has not agreed to."""
        folders, withheld = served_folders(self._library)
        for folder in withheld:
            hint = f"If you want it served, run `skillman init --agent {folder}`."
            self._change.tell("warning", "outside", f"{folder} is outside the library", hint=hint)
        return folders + shared.behind_folder_links(folders)

    def _report(self, verdict: Verdict, has_moved: bool) -> None:
        change, notices = self._change, self._change.report.notices
        if verdict.failures and (has_moved or change.reports_every_quarantine):
            notices += [notice for notice in failure_notices(verdict) if notice not in notices]
        if change.commits and self._library.config.ignore:
            notices += still_tracked_notices(verdict)

    def _serve(self, path: str, entry: Entry) -> bool:
        """Make one entry true. Return whether that changed it."""
        draft, place = self._draft, self._draft.place
        target, link = link_target(place, path, entry.folder), draft.read_link(path)
        way_to_root = self._way_for_copy(path, entry)
        wants_copy = self._library.config.copies or way_to_root != TO_ROOT
        if link == target and not wants_copy:
            if entry.key in self._named and self._change.commits:
                draft.keep(path)  # An earlier sync may have made it, and sync never commits.
            return False
        if not self._is_replaceable(path):
            # Another tool's link to our link serves the right copy, and may stay. An edit to a copy
            # is captured by the next command.
            leads_there = os.path.realpath(draft.locate(path)) == place.absolute(entry.folder)
            if not (link and leads_there) and path not in self._copies:
                self._change.report.notices.append(occupied_notice(path, posixpath.basename(path)))
            return False
        if wants_copy or self._library.serves_copies:
            return self._serve_copy(path, entry.folder, way_to_root, replaces_link=wants_copy)
        if link and self._is_stashed(path, entry, target):
            return False
        self._mark_generated(path)
        draft.write_link(path, target)
        self._forget_copy(path)
        return True

    def _way_for_copy(self, path: str, entry: Entry) -> str:
        """Return the way to the library that a skill's paths must take from this entry.

        It is the usual one unless the folder lies at another depth, and the skill has such paths.
        """
        way = self._ways_to_root.get(path.rpartition("/")[0]) if self._ways_to_root else None
        if way and depth_rewrites(self._library.read_or_nothing(entry.folder), way):
            return way
        return TO_ROOT

    def _is_stashed(self, path: str, entry: Entry, target: str) -> bool:
        """Return whether a stash holds this link to a fork, and tell the person if so.

        `git stash` leaves a new fork's untracked files behind. Making its link again would stop
        `git stash pop`.
        """
        repository, key = self._change.repository, entry.key
        if repository is None or key in self._named or not entry.folder.startswith(layout.LOCAL):
            return False
        stashed = [repository.node_at(stash, path) for stash in self._stashes]
        if node_of(File(os.fsencode(target), LINK)) not in stashed:
            return False
        if repository.node_at(repository.head(), entry.folder):
            return False
        message = "the link to its fork is in a git stash, so the original serves"
        self._change.tell("note", "stashed", message, key, "`git stash pop` brings the fork back.")
        return True

    @cached_property
    def _stashes(self) -> list[Commit]:
        assert self._change.repository
        self._draft.locate(self._change.repository.stash_log)
        return self._change.repository.stashes()

    def _serve_copy(self, path: str, origin: str, way_to_root: str, replaces_link: bool) -> bool:
        """Put a copy of a folder at a path, unless it is there. Return whether that changed it."""
        change, draft = self._change, self._draft
        tree = draft.read_folder(origin) or {}
        rendered = apply_rewrites(tree, depth_rewrites(tree, way_to_root))
        files, executable = fingerprints(rendered), executables(rendered)
        old = self._copies.get(path)
        is_recorded = old and (old.origin, old.files, old.executable) == (origin, files, executable)
        if is_recorded and draft.read_folder(path):
            return False
        folder, name = posixpath.split(path)
        # On a machine without links, a tracked link stays in git behind the copy.
        in_the_way = {f"{name}/", name} if replaces_link else {f"{name}/"}
        if not change.commits and in_the_way & draft.privacy.tracked_in(draft.locate(folder)):
            hint = "`skillman init` takes the links out of git."
            message = f"git tracks {path}, so no copy is put there"
            change.tell("warning", "tracked", message, name, hint)
            return False
        copy = Copy(path, origin, draft.store(origin, tree).id, files, executable, way_to_root)
        self._mark_generated(path)
        draft.write(path, rendered)
        draft.write_file(record_path(draft.place, path), records.dump(copy))
        change.committed_as[path] = None
        self._copies[path] = copy
        return True

    def _withdraw_the_rest(
        self, entries: dict[str, Entry], folders: list[str], serving: dict[str, str]
    ) -> None:
        """Remove our entries that are not wanted, and note the planned links for the commit."""
        draft, for_support = self._draft, support_folders(self._library)
        for folder in {*folders, *self._former_folders(folders), *for_support}:
            for name in draft.entries(folder):
                path = f"{folder}/{name}"
                if path not in entries and self._is_replaceable(path):
                    self._mark_generated(path)
                    draft.remove(path)
                    self._forget_copy(path)
                if (
                    draft.is_planned(path)
                    and folder in (*folders, *for_support)
                    and name != WAY_OUT
                ):
                    if path in entries:
                        key = entries[path].key
                    elif folder in for_support:
                        key = layout.support_key(name)
                    else:
                        key = name
                    self._change.links[path] = PlannedLink(key, serves=key in serving)

    def _is_replaceable(self, path: str) -> bool:
        """Return whether an entry is absent, or ours and unedited."""
        draft = self._draft
        kind = draft.kind(path)
        if kind == "link":
            return is_our_link(draft.place, path, draft.read_link(path))
        if kind == "file":
            return unlinked_target(draft, path) is not None
        if kind == "folder" and path in self._copies:
            tree = draft.read_folder(path)
            return not tree or self._library.is_pristine(tree, self._copies[path])
        return kind is None

    def _forget_copy(self, path: str) -> None:
        if self._copies.pop(path, None):
            self._change.former_copies.add(path)
            self._draft.remove(record_path(self._draft.place, path))

    def _write_stand_ins(self, verdicts: dict[str, Verdict]) -> None:
        """Make a copy of the base for each skill that one serves for, and remove the others."""
        change = self._change
        wanted = {
            key: verdict
            for key, verdict in verdicts.items()
            if verdict.failures and verdict.serving == layout.stand_in_folder(key)
        }
        for key, verdict in wanted.items():
            with change.attempt(partial(change.tell_error, "not-served", skill=key)):
                base = self._draft.read_folder(layout.base_folder(key)) or {}
                if verdict.provenance:
                    base = with_executables(base, verdict.provenance.base.executable)
                self._replace_stand_in(key, base)
        for key in self._draft.entries(layout.STAND_IN).keys() - wanted.keys():
            self._replace_stand_in(key, {})

    def _replace_stand_in(self, key: str, base: Tree) -> None:
        """Make a stand-in hold these files, or with none remove it. An edit to it is set aside."""
        draft, path = self._draft, layout.stand_in_folder(key)
        found = draft.read_folder(path)
        if base and found == base:
            return
        former_base = draft.read_entry(layout.base_folder(key))
        known = [base, former_base] if isinstance(former_base, dict) else [base]
        if found and fingerprints(found) not in map(fingerprints, known):
            self._change.set_aside(key, found, "it was made to the stand-in of a quarantined skill")
        self._mark_generated(path)
        if base:
            draft.write(path, base)
        else:
            draft.remove(path)

    def _former_folders(self, folders: list[str]) -> list[str]:
        """Return where entries of ours may be left, from agents that the config no longer names."""
        known = known_folders(self._library)
        path = os.path.join(self._draft.place.state, "folders.json")
        remembered = []
        if data := self._draft.read_file(path):
            remembered = records.load(Folders, data, path, hint="Delete it.").folders
        custom = [folder for folder in folders if folder not in known]
        if custom != remembered:
            self._mark_generated(path)
            self._draft.write_file(path, records.dump(Folders(custom)))
        return known + remembered

    def _hide_copies_from_git(self) -> None:
        """List the copies in git's own exclude file, which is this clone's alone, as they are."""
        place = self._draft.place
        if self._change.repository is None or place.work_tree is None:
            return
        inner = (os.path.relpath(place.absolute(copy), place.work_tree) for copy in self._copies)
        names = sorted(name.replace(os.sep, "/") for name in inner if not name.startswith(".."))
        rules = "".join(map(exact_rule, names))
        path = exclude_file(place)
        mark = f"# skillman copies {blake3(os.fsencode(place.root)).hexdigest(4)}\n"
        before, _, rest = decode(self._draft.read_file(path) or b"").partition(mark)
        old_rules, _, after = rest.partition(mark)
        if rules != old_rules:
            text = before + after
            if rules:
                text = f"{text.rstrip()}\n{mark}{rules}{mark}"
            self._mark_generated(path)
            self._draft.write_file(path, encode(text))

    def _explain_first_copies(self) -> None:
        """Say why agents get copies, when a clone first has some that nobody asked for."""
        if self._had_copies or not self._copies or self._library.config.copies:
            return
        if why := self._draft.machine.why_no_links:
            message = f"links cannot be made here, since {why}, so agents are served copies"
        else:
            folder = posixpath.dirname(min(self._copies))
            message = f"{folder} gets copies of the skills whose paths must fit its depth"
        hint = "Run `skillman sync` after a pull or an edit, or `skillman hook install` once."
        self._change.tell("note", "copies", message, hint=hint)

    def _mark_generated(self, path: str) -> None:
        """Note that a path merely follows from the rest, unless the operation itself wrote it."""
        if not self._draft.is_planned(path):
            self._change.generated |= {path, record_path(self._draft.place, path)}
