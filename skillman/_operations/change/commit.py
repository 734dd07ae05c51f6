"""What an operation commits: a whole library, and nothing that the user did not hand over.

The work tree may hold much that HEAD does not. So the commit is put together from HEAD and the
plan alone, and is then judged as a fresh clone would be. If it fails, nothing is committed.
"""

import os
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.skills.notices import marker_notices
from skillman._rules.merge.replay import replayed
from skillman._rules.notice import Notice
from skillman._rules.tree import FOLDER, LINK, File
from skillman._storage import layout, records
from skillman._storage.files.committed import Committed
from skillman._storage.files.plan import Step
from skillman._storage.git.objects import Node
from skillman._storage.git.repository import Repository
from skillman._storage.links import link_target
from skillman._storage.serving import Standing, Survey
from skillman._storage.view import LibraryView

_FRAME = (layout.CONFIG, layout.LOCK, layout.ATTRIBUTES)


class Committal(NamedTuple):
    """What each path becomes in the commit, and in the index where that differs."""

    paths: dict[str, Node | None]
    staged: dict[str, Node | None]


class _HeldBackError(Exception):
    """Why there is no commit, as a clause."""


def commit_of(change: Change, repository: Repository, steps: list[Step]) -> Committal:
    try:
        commit = _Committer(change, repository).run(steps)
    except _HeldBackError as reason:
        hint = "The change itself is made. Commit it with git, along with the rest."
        change.tell("warning", "not-committed", f"nothing was committed: {reason}", hint=hint)
        return Committal({}, {})
    if commit.paths:
        _tell_of_hooks(change, repository)
    return commit


class _Committer:
    def __init__(self, change: Change, repository: Repository) -> None:
        self._change = change
        self._repository = repository
        self._objects = repository.objects
        self._head = repository.head()
        self._paths: dict[str, Node | None] = {}
        self._staged: dict[str, Node | None] = {}

    def run(self, steps: list[Step]) -> Committal:
        steps = [step for step in steps if self._belongs_in_git(step)]
        for step in steps:
            self._add(step)
        if self._changes_nothing():
            return Committal({}, {})
        for path in _FRAME:
            if path not in self._paths and not self._at_head(path):
                self._paths[path] = self._change.draft.node(path)
        if self._change.draft.kind(layout.CONFIG):
            self._make_whole()
        self._spare_staged_work({step.path: step for step in steps if step.path in self._paths})
        return (
            Committal({}, {}) if self._changes_nothing() else Committal(self._paths, self._staged)
        )

    def _belongs_in_git(self, step: Step) -> bool:
        """Return whether a step is committed.

        Git's rules may hide a link, a note or a whole skill, but not the library's records.
        """
        change, path = self._change, step.path
        if os.path.isabs(path):
            return False
        if self._at_head(path) or not change.committed_as.get(path, step.after):
            return bool(self._at_head(path))
        if path.startswith(f"{layout.STORE}/") and change.draft.is_of_ignored_skill(path):
            if path.startswith((layout.LOCAL, layout.UPSTREAM)) and step.after != step.before:
                self._tell_ignored(posixpath.basename(path).removesuffix(layout.PROVENANCE_SUFFIX))
            return False
        # A link that replaces a copy is still hidden by the copy's own exclusion.
        name = change.place.prefix + path + "-link" * (path in change.former_copies)
        is_ours = path in _FRAME or path.startswith(f"{layout.STORE}/")
        return is_ours or not change.draft.privacy.rules.ignores(name)

    def _tell_ignored(self, key: str) -> None:
        message = "git ignores its folder, so it is changed and not committed"
        notice = Notice("warning", "not-committed", message, key)
        if notice not in self._change.report.notices:
            self._change.report.notices.append(notice)

    def _add(self, step: Step) -> None:
        path, tracked = step.path, self._at_head(step.path)
        if path in self._change.committed_as:
            self._paths[path] = self._change.committed_as[path]
        elif not step.after or not _is_edited_in_part(step):
            self._paths[path] = step.after
        elif not tracked and (path in _FRAME or not step.before):
            self._paths[path] = self._repository.as_added(path, step.after)
        elif node := self._replayed(step, tracked):
            self._paths[path] = node
        elif path in _FRAME:
            raise _HeldBackError(f"this change builds on uncommitted ones in {path}")
        else:
            message = f"{path} is not committed, since it has changes of yours that are not"
            self._change.tell("warning", "not-committed", message, hint="Commit it with git.")

    def _replayed(self, step: Step, onto: Node | None) -> Node | None:
        if step.before == onto or not step.after:
            return step.after and self._objects.put(self._objects.read_file(step.after))
        before, after, other = (
            self._objects.read_file(node).data if node else b""
            for node in (step.before, step.after, onto)
        )
        data = replayed(step.path, before, after, other)
        return None if data is None else self._objects.put(File(data, (onto or step.after).mode))

    def _spare_staged_work(self, steps: dict[str, Step]) -> None:
        """A staged version that is not the one on disk exists nowhere else."""
        areas = {"/".join(path.split("/")[:2]) for path in steps}
        for path, staged in self._repository.staged(areas).items() if areas else ():
            holder = path
            while holder and holder not in steps:
                holder = posixpath.dirname(holder)
            if not (step := steps.get(holder)):
                continue
            on_disk = step.before
            if holder != path:
                is_folder = on_disk and on_disk.mode == FOLDER
                inner = path[len(holder) + 1 :]
                on_disk = self._objects.at(on_disk.id, inner) if on_disk and is_folder else None
            if _is_edited_in_part(step) and staged and (node := self._replayed(step, staged)):
                self._staged[path] = node
            elif staged != on_disk and LINK not in (it.mode for it in (staged, on_disk) if it):
                raise _HeldBackError(f"that would replace the version of {path} that you staged")

    def _make_whole(self) -> None:
        serving, faults = self._judge()
        # A skill that fails stays out of the commit, so that the others need not wait for it.
        own = {path for key in faults for path in _own_paths(key)} & self._paths.keys()
        if own:
            left_out = faults
            self._paths = {path: it for path, it in self._paths.items() if path not in own}
            serving, faults = self._judge()
            for key in sorted(left_out.keys() - faults.keys()):
                message = f"it is left out of the commit: {left_out[key]}"
                self._change.tell("warning", "not-committed", message, key)
        if faults:
            key = min(faults)
            raise _HeldBackError(
                f"a clone of it would fail `check`, since for '{key}' {faults[key]}"
            )
        self._point_links_at(serving)

    def _judge(self) -> tuple[dict[str, str | None], dict[str, str]]:
        """In a clone of the commit so far: what serves for each skill, and what is wrong."""
        working = self._change.library
        tree = self._repository.tree_with(self._head, self._paths)
        files = Committed(self._change.draft, self._objects, tree)
        serving, faults = {}, {}
        try:
            library = LibraryView(files)
            library.outlines = working.outlines
            draft = self._change.draft
            if draft.is_planned(layout.LOCK) and draft.node(layout.LOCK) == files.node(layout.LOCK):
                library.set_lock(working.lock)
            for standing in Survey(library):
                serving[standing.key] = standing.serving
                if fault := next(self._faults(library, files, standing), None):
                    faults[standing.key] = fault
        except SkillmanError as error:
            raise _HeldBackError(f"in a clone of it, {error.message.rstrip('.')}") from None
        return serving, faults

    def _faults(self, library: LibraryView, files: Committed, standing: Standing) -> Iterator[str]:
        yield from (failure.message for failure in standing.failures)
        yield from (notice.message for notice in marker_notices(standing))
        for original in library.originals.get(standing.key, []):
            if files.node(original.folder) != Node(FOLDER, original.pin.tree):
                found = files.read_folder(original.folder) or {}
                if not library.is_pristine(found, original.pin):
                    yield f"{original.folder} is not committed as the lock has it"
        if standing.provenance and layout.provenance_file(standing.key) in self._paths:
            follows = self._change.library.original_of(standing.key, standing.provenance)
            if (follows and follows.pin.tree) != (standing.original and standing.original.pin.tree):
                yield "the version of its original that it follows is not committed"

    def _point_links_at(self, serving: dict[str, str | None]) -> None:
        """A link is committed as the commit needs it, whatever serves in the work tree."""
        for path, node in list(self._paths.items()):
            target, tracked = serving.get(posixpath.basename(path)), self._at_head(path)
            if node and node.mode == LINK and path in self._change.links:
                link = target and os.fsencode(link_target(self._change.place, path, target))
                self._paths[path] = self._objects.put(File(link, LINK)) if link else None
            elif not node and target and tracked and self._change.links.get(path) is False:
                self._paths[path] = tracked

    def _changes_nothing(self) -> bool:
        return all(self._at_head(path) == node for path, node in self._paths.items())

    def _at_head(self, path: str) -> Node | None:
        return self._repository.node_at(self._head, path)


def _is_edited_in_part(step: Step) -> bool:
    """A plain file outside the skills, in which the user may have changes of their own."""
    modes = {node.mode for node in (step.before, step.after) if node}
    return not step.path.startswith(f"{layout.STORE}/") and modes.isdisjoint({FOLDER, LINK})


def _own_paths(key: str) -> tuple[str, ...]:
    return layout.local_folder(key), layout.base_folder(key), layout.provenance_file(key)


def _tell_of_hooks(change: Change, repository: Repository) -> None:
    told = os.path.join(change.place.state, "told-of-hooks.json")
    if not os.path.exists(told) and (hooks := repository.commit_hooks()):
        message = f"skillman's commits do not run this repository's {' and '.join(hooks)} hook"
        hint = f"To have it run, set `commit = false` in {layout.CONFIG} and commit with git."
        change.tell("note", "git-hook", message, hint=hint)
        change.generated.add(told)
        change.draft.write_file(told, records.dump({}))
