"""`eject`: leaving plain folders where the agents look, and taking the library away."""

import os
import posixpath
import re

from skillman._operations.change.carry import exclude_from_git
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.hook import remove_hooks
from skillman._operations.skills.standalone import standalone
from skillman._operations.sources.support import remove_pinned
from skillman._rules.tree import LINK, File, Tree, decode, encode, is_text
from skillman._storage import layout
from skillman._storage.agents import served_folders
from skillman._storage.copies import read_copies, record_path
from skillman._storage.extras import besides_skills
from skillman._storage.files.plan import Move
from skillman._storage.files.privacy import is_transient
from skillman._storage.layout import Place
from skillman._storage.links import is_our_link, unlinked_target
from skillman._storage.serving import Standing


def eject(place: Place, options: Options) -> Report:
    """What serves stays, as plain folders. Work that does not serve is set aside."""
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
        self._survey = change.survey()
        self._folders = served_folders(self._library)[0]
        self._extras, in_plugins = besides_skills(self._library, self._folders)
        self._elsewhere = {*self._extras, *in_plugins}
        if self._library.place.is_user:
            self._folders.remove(layout.SERVED)  # It lies in the library, where no agent looks.
        self._served = [
            it for it in self._survey if it.serving and not self._library.is_disabled(it.key)
        ]
        home = "~/" * self._library.place.is_user + layout.SERVED
        self._trees = {it.key: standalone(self._library, it, home) for it in self._served}

    def run(self) -> None:
        for skill in self._served:
            paths = (f"{folder}/{skill.key}" for folder in self._folders)
            if free := [it for it in paths if it not in self._elsewhere and self._is_ours(it)]:
                self._leave(skill, free)
        for path, folder in self._extras.items():
            if folder.startswith(f"{layout.PLUGINS}/") and self._is_ours(path):
                self._leave_plugin(path, self._draft.read_folder(folder) or {})
                self._left.add(folder)
        for key in sorted({*self._survey.names()} - {it.name for it in self._change.report.skills}):
            self._change.did(key, "removed", "it was not served")
        self._tell_what_git_ignores(self._folders)
        self._remove_library()

    def _is_ours(self, path: str) -> bool:
        draft = self._draft
        return (
            draft.kind(path) is None
            or path in self._copies
            or is_our_link(draft.place, path, draft.read_link(path))
            or unlinked_target(draft, path) is not None
        )

    def _leave(self, skill: Standing, paths: list[str]) -> None:
        first, *others = paths
        self._write(first, self._trees[skill.key])
        is_shared = self._send_belongings(skill.serving or "", first)
        is_shared &= not self._library.serves_copies
        for path in others:
            if is_shared:
                # There is one of each of the machine's files, and every agent must still find it.
                folder, target = (
                    self._draft.locate(posixpath.dirname(path)),
                    self._draft.locate(first),
                )
                self._draft.write_link(path, os.path.relpath(target, folder))
            else:
                folder = posixpath.dirname(path)
                apart = [key for key in self._trees if f"{folder}/{key}" in self._elsewhere]
                self._write(path, self._placed(skill.key, folder, apart))
        self._left.add(skill.serving or "")
        detail = "one folder for all agents, since it has files outside git"
        self._change.did(skill.key, "ejected", detail if is_shared and others else "")

    def _leave_plugin(self, path: str, plugin: Tree) -> None:
        """With its skills in place of its links to them."""
        tree = {inner: file for inner, file in plugin.items() if file.mode != LINK}
        keys = {
            it: posixpath.basename(decode(plugin[it].data)) for it in plugin.keys() - tree.keys()
        }
        for link, key in keys.items():
            folder = posixpath.dirname(link)
            apart = [it for it in self._trees if keys.get(posixpath.join(folder, it)) != it]
            skill = self._placed(key, f"{path}/{folder}", apart) if key in self._trees else {}
            tree |= {f"{link}/{inner}": file for inner, file in skill.items()}
        self._write(path, tree)
        self._change.did(posixpath.basename(path), "ejected", "the plugin")

    def _placed(self, key: str, folder: str, apart: list[str]) -> Tree:
        """A skill for a folder that lacks some of its siblings. The first folder has them all."""
        tree, locate = dict(self._trees[key]), self._draft.place.absolute
        way = os.path.relpath(locate(self._folders[0]), locate(f"{folder}/{key}"))
        names = "|".join(re.escape(it) for it in apart if it != key)
        for path, file in tree.items() if names else ():
            if file.mode != LINK and is_text(file.data):
                up = "../" * path.count("/")
                sibling = rf"(?<![\w./-]){re.escape(up)}\.\./(?=(?:{names})(?![\w-]))"
                new = f"{up}{way}/".replace(os.sep, "/")
                tree[path] = File(encode(re.sub(sibling, new, decode(file.data))), file.mode)
        return tree

    def _write(self, path: str, tree: Tree) -> None:
        self._draft.write(path, tree)
        if path in self._copies:
            self._draft.remove(record_path(self._draft.place, path))
            self._change.former_copies.add(path)
            self._send_belongings(path, path)

    def _send_belongings(self, folder: str, home: str) -> bool:
        """Whether the machine has files of value there. They stay private in their new place."""
        draft, place = self._draft, self._draft.place
        draft.node(folder)
        if not (remainder := draft.remainders.get(folder)):
            return False
        draft.remainders[folder] = remainder._replace(belongings=[])
        if home != folder:
            self._change.moves += [Move(folder, entry, home) for entry in remainder.belongings]
        files = [it for it in remainder.belongings if not it.endswith("/")]
        # The rule that named one may have been the library's own, or about its old path.
        if files and not os.path.isabs(home):
            exclude_from_git(self._change, [f"{place.prefix}{home}/{entry}" for entry in files])
        return not all(map(is_transient, files))

    def _tell_what_git_ignores(self, folders: list[str]) -> None:
        rules, prefix = self._draft.privacy.rules, self._draft.place.prefix
        if all(not os.path.isabs(it) and rules.ignores(f"{prefix}{it}/any/") for it in folders):
            message = f"git ignores {', '.join(folders)}, so a clone will have no skills"
            self._change.tell(
                "warning", "ignored", message, hint="Stop ignoring one, and commit it."
            )

    def _remove_library(self) -> None:
        """Whatever else is in its folder is not skillman's, and stays."""
        draft, library = self._draft, self._library
        for name, kind in sorted(draft.entries(layout.LOCAL).items()):
            path = f"{layout.LOCAL}/{name}"
            if kind == "folder" and path not in self._left:
                self._set_aside(name, path)
            if kind == "folder" or name.endswith(layout.PROVENANCE_SUFFIX):
                draft.remove(path)
        for key in draft.entries(layout.BASE):
            draft.set_ref(layout.base_ref(key), None)
        for source in draft.entries(layout.SUPPORT):
            recorded = library.lock[source].support if source in library.lock else None
            remove_pinned(self._change, source, layout.support_folder(source), recorded)
        for pinned in library.lock.values():
            for name, plugin in pinned.plugins.items():
                if layout.plugin_folder(name) not in self._left:
                    remove_pinned(self._change, name, layout.plugin_folder(name), plugin.files)
        for name, kind in draft.entries(layout.STORE).items():
            if name.startswith(".") and kind == "folder":
                for inner in draft.entries(folder := f"{layout.STORE}/{name}"):
                    draft.remove(f"{folder}/{inner}")
        for original in (it for originals in library.originals.values() for it in originals):
            draft.remove(original.folder)
        draft.remove(layout.ATTRIBUTES)
        self._change.remove_lock()

    def _set_aside(self, name: str, folder: str) -> None:
        if tree := self._draft.read_folder(folder):
            aside = self._change.keep_aside(name, tree)
            message = f"{folder} was not served, and is now in {aside}"
            self._change.tell("warning", "set-aside", message, name)
