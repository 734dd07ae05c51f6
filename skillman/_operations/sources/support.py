"""Support files: those of a source that its skills refer to, and that lie in none of them."""

import posixpath
from collections.abc import Collection
from contextlib import suppress

from skillman._operations.change.change import Change
from skillman._operations.change.report import placed
from skillman._operations.skills.rewriting import relocation, support_relocation
from skillman._rules.limits import LimitError
from skillman._rules.risk.changes import is_script, risk_notices
from skillman._rules.skill.relocation import (
    Relocation,
    may_reach_out,
    plan_rewrites,
    works_in_place,
)
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import FOLDER, File, Tree, fingerprints, with_folders
from skillman._storage import layout
from skillman._storage.files.privacy import Privacy
from skillman._storage.git.patches import patch
from skillman._storage.records import CorruptError
from skillman._storage.sources.contents import Contents
from skillman._storage.sources.pruned import Pruned


class Gatherer:
    """Collects what texts refer to, and what that refers to in turn, but for `skills`' folders."""

    def __init__(self, contents: Contents, privacy: Privacy, skills: Collection[str]) -> None:
        self.files: dict[str, File] = {}
        self.too_large: list[str] = []
        self._contents = contents
        self._privacy = privacy
        self._is_private = contents.privacy_test("")
        self._skills = skills
        self._above_skills = {it.rstrip("/") for it in with_folders(skills)} | {""}
        self._taken: dict[str, bool] = {}

    def scan(self, tree: Tree, move: Relocation) -> bool:
        """Whether the tree has any path to rewrite but its own, which nothing around it moves."""
        if not may_reach_out(tree, move):
            return False

        def support_at(path: str) -> str | None:
            known = move.support_at(path)
            return known if known == layout.SERVED else path if self.take(path) else None

        rewrites = plan_rewrites(tree, move._replace(support_at=support_at))
        return bool(rewrites) or not works_in_place(tree, rewrites, move)

    def close(self, move: Relocation) -> Tree:
        scanned: set[str] = set()
        while fresh := sorted(self.files.keys() - scanned):
            scanned.update(fresh)
            for path in fresh:
                self.scan({path: self.files[path]}, move)
                # A script imports its neighbours without spelling a path.
                folder = posixpath.dirname(path)
                if is_script(path, self.files[path]) and folder not in self._above_skills:
                    self.take(folder)
        return self.files

    def take(self, path: str) -> bool:
        if path not in self._taken:
            found: Tree = {}
            try:
                found = self._read(path)
            except LimitError:
                self.too_large.append(path)
            self.files |= found
            self._taken[path] = bool(found)
        return self._taken[path]

    def _read(self, path: str) -> Tree:
        folder, name = posixpath.split(path)
        found, parent = self._contents.resolve(path), self._contents.resolve(folder)
        if not found or not parent:
            return {}
        real, node = found
        if self._is_private(f"{real}/" if node.mode == FOLDER else real):
            return {}

        def hides(it: str) -> bool:
            is_beside = posixpath.dirname(it) == parent[0] and posixpath.basename(it) != name
            return is_beside or it in self._skills

        tree = Pruned(self._contents, hides).read_skill(parent[0], self._privacy).tree
        return {posixpath.join(folder, inner): file for inner, file in tree.items()}


def install_support(change: Change, source: str, contents: Contents, *, keep: bool) -> set[str]:
    """Returns the skills with paths to rewrite. With `keep`, installed files stay as they are."""
    library, folder = change.library, layout.support_folder(source)
    pinned = library.lock[source]
    skills = {*pinned.others, *(pin.path for pin in pinned.skills.values())} - {""}
    gatherer, referring = Gatherer(contents, change.draft.privacy, skills), set()
    for original in library.originals_from(source):
        tree = change.draft.read_folder(original.folder) or {}
        if gatherer.scan(tree, relocation(library, original, fork=False)):
            referring.add(original.key)
    gathered = gatherer.close(support_relocation(library, source))
    for path in gatherer.too_large:
        change.tell(
            "warning", "support", f"{path}, which a skill refers to, is too large to install"
        )
    # What a fork still refers to stays, though upstream's skill has moved on or gone.
    present = change.draft.read_folder(folder) or {}
    kept = present if keep else still_in_use(change, source, present)
    change.pin(source, pinned._replace(support=dict.fromkeys({**kept, **gathered}, "")))
    tree = apply_rewrites(gathered, plan_rewrites(gathered, support_relocation(library, source)))
    tree = {**tree, **kept} if keep else {**kept, **tree}
    replace_pinned(change, source, folder, pinned.support, tree)
    change.pin(source, pinned._replace(support=fingerprints(tree)))
    return referring


def still_in_use(change: Change, source: str, support: Tree) -> Tree:
    """All of it while a fork that no longer matches its original refers to any of it."""
    library, place = change.library, f"{layout.SERVED_SUPPORT}/{source}/"
    for key in change.survey().local_names() if support else ():
        with suppress(CorruptError):
            if record := library.provenance(key):
                original = library.original_of(key, record)
                texts = (it.text for rewrites in record.rewrites.values() for it in rewrites)
                is_behind = not original or original.pin.files != record.base_files
                if is_behind and any(place in text for text in texts):
                    return support
    return {}


def replace_pinned(
    change: Change, name: str, folder: str, recorded: dict[str, str], tree: Tree
) -> None:
    """Put a new version in a folder that cannot be forked. An edit there is set aside."""
    found, is_plugin = change.draft.read_folder(folder) or {}, folder.startswith(layout.PLUGINS)
    if found == tree or (found and fingerprints(tree) == recorded):
        return
    if found and not change.library.matches(found, recorded):
        change.set_aside(name, found, f"{folder} was not what the lock records")
    if tree:
        change.draft.write(folder, tree)
    else:
        change.draft.remove(folder)
    # Only in a plugin does an agent start what a hooks.json or an .mcp.json names.
    risks = [it for it in risk_notices(found, tree) if it.code != "risk-hooks" or is_plugin]
    change.report.notices += [placed(it, name, folder) for it in risks]
    if change.report.dry_run:
        change.report.diff += patch(found, tree, folder)


def remove_pinned(change: Change, name: str, folder: str, recorded: dict[str, str] | None) -> None:
    """Remove a source's shared files. If they are not as recorded, they are set aside."""
    found = change.draft.read_folder(folder)
    if found and not change.library.matches(found, recorded or {}):
        aside = change.keep_aside(name, found)
        message = f"{folder} may have work of yours, and is now in {aside}"
        change.tell("warning", "set-aside", message, name)
    change.draft.remove(folder)
