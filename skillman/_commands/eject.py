"""`eject`: leaving plain folders where the agents look, and taking the library away."""

import os
import posixpath
import re

from skillman._commands.frame import changing
from skillman._commands.hook import remove_hooks
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.privacy import is_transient
from skillman._library.agents import served_folders
from skillman._library.carry import exclude_from_git
from skillman._library.change import Change
from skillman._library.copies import read_copies, record_path
from skillman._library.evaluate import Verdict, shown_copy
from skillman._library.links import is_our_link, linked_skills, served_entries, unlinked_target
from skillman._library.plan import Move
from skillman._library.report import Options, Report
from skillman._library.standalone import standalone
from skillman._skill.tree import LINK, File, Tree, decode, encode, is_text


def eject(place: Place, options: Options) -> Report:
    """Replace each served skill with a plain folder, and remove the library and its hooks.

    Work that does not serve is set aside.
    """
    with changing(place, options, "eject") as change:
        _Ejector(change).run()
        remove_hooks(change)
        # Last, since until the plan is done its `ignore` says whose each file is.
        change.draft.remove(layout.CONFIG)
    return change.report


class _Ejector:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._draft = change.draft
        self._library = change.library
        self._copies = read_copies(change.draft)
        self._left: set[str] = set()
        """The library's folders whose skills live on."""
        self._verdicts = change.evaluate()
        self._folders = served_folders(self._library)[0]
        verdicts = self._verdicts.with_parts()
        self._entries = served_entries(self._library, verdicts, self._folders).entries
        home = layout.SERVED
        if self._library.place.is_user:
            self._folders.remove(layout.SERVED)  # It lies in the library, where no agent looks.
            home = f"~/{layout.SERVED}"
        self._served = list(filter(None, map(shown_copy, self._verdicts)))
        self._trees = {skill.key: standalone(self._library, skill, home) for skill in self._served}

    def run(self) -> None:
        """Write the served skills and plugins out as plain folders, then remove the library."""
        for skill in self._served:
            paths = [
                f"{folder}/{skill.key}" for folder in self._folders if self._has(folder, skill.key)
            ]
            if free := [path for path in paths if self._is_ours(path)]:
                self._write_skill(skill, free)
        for path, entry in self._entries.items():
            if entry.key.endswith(layout.PLUGIN_SUFFIX) and self._is_ours(path):
                self._write_plugin(path, self._draft.read_folder(entry.folder) or {})
                self._left.add(entry.folder)
        reported = {outcome.name for outcome in self._change.report.skills}
        for key in self._verdicts.names():
            if key not in reported:
                self._change.did(key, "removed", "it was not served")
        self._tell_what_git_ignores(self._folders)
        self._remove_library()

    def _has(self, folder: str, key: str) -> bool:
        """Return whether an agent's folder shows a skill by itself, and not within a plugin."""
        entry = self._entries.get(f"{folder}/{key}")
        return entry is not None and entry.key == key

    def _is_ours(self, path: str) -> bool:
        """Return whether a path is free, or has a link or a copy that skillman made."""
        draft = self._draft
        return (
            draft.kind(path) is None
            or path in self._copies
            or is_our_link(draft.place, path, draft.read_link(path))
            or unlinked_target(draft, path) is not None
        )

    def _write_skill(self, skill: Verdict, paths: list[str]) -> None:
        """Write a skill as a plain folder at each of these paths."""
        first, *others = paths
        self._write(first, self._trees[skill.key])
        has_private_files = self._move_private_files(skill.serving or "", first)
        is_shared = has_private_files and not self._library.serves_copies
        for path in others:
            if is_shared:
                # There is one of each private file, and every agent must still find it.
                folder = self._draft.locate(posixpath.dirname(path))
                target = self._draft.locate(first)
                self._draft.write_link(path, os.path.relpath(target, folder))
            else:
                folder = posixpath.dirname(path)
                apart = [key for key in self._trees if not self._has(folder, key)]
                self._write(path, self._placed(skill.key, folder, apart))
        self._left.add(skill.serving or "")
        detail = "one folder for all agents, since it has files outside git"
        self._change.did(skill.key, "ejected", detail if is_shared and others else "")

    def _write_plugin(self, path: str, plugin: Tree) -> None:
        """Write a plugin as a plain folder, with its skills in place of its links to them."""
        keys = linked_skills(plugin)
        tree = {inner: file for inner, file in plugin.items() if inner not in keys}
        for link, key in keys.items():
            folder = posixpath.dirname(link)
            apart = [
                other for other in self._trees if keys.get(posixpath.join(folder, other)) != other
            ]
            skill = self._placed(key, f"{path}/{folder}", apart) if key in self._trees else {}
            tree |= {f"{link}/{inner}": file for inner, file in skill.items()}
        self._write(path, tree)
        self._change.did(posixpath.basename(path), "ejected", "the plugin")

    def _placed(self, key: str, folder: str, apart: list[str]) -> Tree:
        """Return a skill's files for a folder that lacks the sibling skills named in `apart`.

        Its `../NAME` paths to those are redirected to the first served folder, which has every
        skill.
        """
        tree, locate = dict(self._trees[key]), self._draft.place.absolute
        way = os.path.relpath(locate(self._folders[0]), locate(f"{folder}/{key}"))
        names = "|".join(re.escape(other) for other in apart if other != key)
        if not names:
            return tree
        for path, file in tree.items():
            if file.mode != LINK and is_text(file.data):
                up = "../" * path.count("/")
                sibling = rf"(?<![\w./-]){re.escape(up)}\.\./(?=(?:{names})(?![\w-]))"
                new = f"{up}{way}/".replace(os.sep, "/")
                tree[path] = File(encode(re.sub(sibling, new, decode(file.data))), file.mode)
        return tree

    def _write(self, path: str, tree: Tree) -> None:
        """Write a plain folder. If skillman kept a copy there, drop its record of that."""
        self._draft.write(path, tree)
        if path in self._copies:
            self._draft.remove(record_path(self._draft.place, path))
            self._change.former_copies.add(path)
            self._move_private_files(path, path)

    def _move_private_files(self, folder: str, home: str) -> bool:
        """Move a folder's private files, and keep them private. Return whether any is of value."""
        draft, place = self._draft, self._draft.place
        draft.node(folder)
        if not (remainder := draft.remainders.get(folder)):
            return False
        draft.remainders[folder] = remainder._replace(private=[])
        if home != folder:
            self._change.moves += [Move(folder, entry, home) for entry in remainder.private]
        files = [entry for entry in remainder.private if not entry.endswith("/")]
        # The rule that named one may have been the library's own, or about its old path.
        if files and not os.path.isabs(home):
            exclude_from_git(self._change, [f"{place.prefix}{home}/{entry}" for entry in files])
        return not all(map(is_transient, files))

    def _tell_what_git_ignores(self, folders: list[str]) -> None:
        """Warn if git ignores every one of the agents' folders."""
        rules, prefix = self._draft.privacy.rules, self._draft.place.prefix
        if all(
            not os.path.isabs(folder) and rules.ignores(f"{prefix}{folder}/any/")
            for folder in folders
        ):
            message = f"git ignores {', '.join(folders)}, so a clone will have no skills"
            self._change.tell(
                "warning", "ignored", message, hint="Stop ignoring one, and commit it."
            )

    def _remove_library(self) -> None:
        """Remove all that skillman keeps in its folder. Whatever else is there stays."""
        draft, library = self._draft, self._library
        for name, kind in sorted(draft.entries(layout.LOCAL).items()):
            path = f"{layout.LOCAL}/{name}"
            if kind == "folder" and path not in self._left:
                self._set_aside(name, path)
            if kind == "folder" or name.endswith(layout.RECORDS):
                draft.remove(path)
        for key in draft.entries(layout.BASE):
            draft.set_ref(draft.place.base_ref(key), None)
        for folder in sorted(self._change.damaged - self._left):
            if folder.startswith(f"{layout.STORE}/"):
                self._set_aside(layout.key_at(folder), folder)
        generated = {layout.BASE}
        for name, kind in draft.entries(layout.STORE).items():
            if name.startswith(".") and kind == "folder":
                generated.add(f"{layout.STORE}/{name}")
        for folder in sorted(generated):
            for name in draft.entries(folder):
                draft.remove(f"{folder}/{name}")
        for original in library.every_original():
            draft.remove(original.folder)
        draft.remove(layout.ATTRIBUTES)
        self._change.remove_lock()

    def _set_aside(self, name: str, folder: str) -> None:
        if tree := self._draft.read_folder(folder):
            aside = self._change.keep_aside(name, tree)
            message = f"{folder} was not served, and is now in {aside}"
            self._change.tell("warning", "set-aside", message, name)
