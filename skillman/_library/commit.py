"""What an operation commits: a whole library, and nothing that the user did not hand over.

The work tree may hold much that HEAD does not. So the commit is put together from HEAD and the
plan alone, and is then judged as a fresh clone would be. If it fails, nothing is committed.
"""

import os
import posixpath
from collections.abc import Iterator

from skillman._errors import SkillmanError
from skillman._files import layout, records
from skillman._git.objects import Node
from skillman._git.repository import Repository
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.links import link_target
from skillman._library.notices import marker_notices
from skillman._library.plan import Step
from skillman._library.snapshot import CommitSnapshot
from skillman._library.view import LibraryView, Original
from skillman._merge.replay import replayed
from skillman._skill.notice import Notice
from skillman._skill.tree import FOLDER, LINK, File

_LIBRARY_FILES = (layout.CONFIG, layout.LOCK, layout.ATTRIBUTES)


Nodes = dict[str, Node | None]


class _HeldBackError(Exception):
    """Why there is no commit, as a clause."""


def commit_of(change: Change, repository: Repository, steps: list[Step]) -> tuple[Nodes, Nodes]:
    """Work out what a plan should commit, without making the commit.

    Return each path's content for the commit. Also return it for the index, where the user has
    staged other changes to that file. If a clone of the commit would fail `check`, or staged work
    would be lost, warn and return nothing.
    """
    try:
        paths, staged = _Committer(change, repository).run(steps)
    except _HeldBackError as reason:
        hint = "The change itself is made. Commit it with git, along with the rest."
        change.tell("warning", "not-committed", f"nothing was committed: {reason}", hint=hint)
        return {}, {}
    if paths:
        _tell_of_hooks(change, repository)
    return paths, staged


class _Committer:
    """Puts one commit together from HEAD and a plan's steps."""

    def __init__(self, change: Change, repository: Repository) -> None:
        self._change = change
        self._repository = repository
        self._objects = repository.objects
        self._head = repository.head()
        self._paths: dict[str, Node | None] = {}
        self._staged: dict[str, Node | None] = {}

    def run(self, steps: list[Step]) -> tuple[Nodes, Nodes]:
        """Return what each path becomes in the commit, and in the index where that differs.

        Both are empty if nothing would change. Raise _HeldBackError if there must be no commit.
        """
        steps = [step for step in steps if self._belongs_in_git(step)]
        for step in steps:
            self._add(step)
        if self._changes_nothing():
            return {}, {}
        for path in _LIBRARY_FILES:
            if path not in self._paths and not self._at_head(path):
                self._paths[path] = self._change.draft.node(path)
        if self._change.draft.kind(layout.CONFIG):
            self._make_whole()
        self._spare_staged_work({step.path: step for step in steps if step.path in self._paths})
        if self._changes_nothing():
            return {}, {}
        return self._paths, self._staged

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
                self._tell_ignored(layout.key_at(path))
            return False
        if path in _LIBRARY_FILES or path.startswith(f"{layout.STORE}/"):
            return True
        name = change.place.prefix + path
        if path in change.former_copies:
            # The copy's own exclusion still hides this path, so ask about a neighbour of it.
            name += "-link"
        return not change.draft.privacy.rules.ignores(name)

    def _tell_ignored(self, key: str) -> None:
        message = "git ignores its folder, so it is changed and not committed"
        notice = Notice("warning", "not-committed", message, key)
        if notice not in self._change.report.notices:
            self._change.report.notices.append(notice)

    def _add(self, step: Step) -> None:
        """Put one step into the commit, without the user's uncommitted changes to the same file."""
        path, tracked = step.path, self._at_head(step.path)
        if path in self._change.committed_as:
            self._paths[path] = self._change.committed_as[path]
        elif not step.after or not _is_edited_in_part(step):
            self._paths[path] = step.after
        elif not tracked and (path in _LIBRARY_FILES or not step.before):
            self._paths[path] = self._repository.as_added(path, step.after)
        elif node := self._replayed(step, tracked):
            self._paths[path] = node
        elif path in _LIBRARY_FILES:
            raise _HeldBackError(f"this change builds on uncommitted ones in {path}")
        else:
            message = f"{path} is not committed, since it has changes of yours that are not"
            self._change.tell("warning", "not-committed", message, hint="Commit it with git.")

    def _replayed(self, step: Step, onto: Node | None) -> Node | None:
        """Return another version of a file with a step's edit made to it, or None on a conflict."""
        if step.after is None:
            return None
        if step.before == onto:
            return self._objects.put(self._objects.read_file(step.after))
        before, after, other = (
            self._objects.read_file(node).data if node else b""
            for node in (step.before, step.after, onto)
        )
        data = replayed(step.path, before, after, other)
        if data is None:
            return None
        return self._objects.put(File(data, (onto or step.after).mode))

    def _spare_staged_work(self, steps: dict[str, Step]) -> None:
        """Keep each staged version that is not the one on disk, since it exists nowhere else."""
        if not steps:
            return
        areas = {"/".join(path.split("/")[:2]) for path in steps}
        for path, staged in self._repository.staged(areas).items():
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
            elif staged != on_disk and not any(map(_is_link, (staged, on_disk))):
                raise _HeldBackError(f"that would replace the version of {path} that you staged")

    def _make_whole(self) -> None:
        """Leave out the skills that would fail in a clone, or else hold the commit back."""
        serving, faults = self._judge()
        # A skill that fails stays out of the commit, so that the others need not wait for it.
        own = {path for key in faults for path in layout.own_paths(key)} & self._paths.keys()
        if own:
            left_out = faults
            self._paths = {path: node for path, node in self._paths.items() if path not in own}
            serving, faults = self._judge()
            for key in sorted(left_out.keys() - faults.keys()):
                message = f"it is left out of the commit: {left_out[key]}"
                self._change.tell("warning", "not-committed", message, key)
        if faults:
            key = min(faults)
            reason = f"a clone of it would fail `check`, since for '{key}' {faults[key]}"
            raise _HeldBackError(reason)
        self._point_links_at(serving)

    def _judge(self) -> tuple[dict[str, str | None], dict[str, str]]:
        """Return what serves for each skill in a clone of the commit so far, and what is wrong."""
        working, draft = self._change.library, self._change.draft
        tree = self._repository.tree_with(self._head, self._paths)
        files = CommitSnapshot(draft.place, self._objects, tree)
        serving, faults = {}, {}
        try:
            library = LibraryView(files)
            library.cache = working.cache
            if draft.is_planned(layout.LOCK) and draft.node(layout.LOCK) == files.node(layout.LOCK):
                library.set_lock(working.lock)
            for verdict in Verdicts(library).with_parts():
                serving[verdict.key] = verdict.shown
                if fault := next(self._faults(verdict), None):
                    faults[verdict.key] = fault
        except SkillmanError as error:
            raise _HeldBackError(f"in a clone of it, {error.message.rstrip('.')}") from None
        return serving, faults

    def _faults(self, verdict: Verdict) -> Iterator[str]:
        """Yield the reasons for which one skill would fail `check` in a clone."""
        clone = verdict.library
        yield from (failure.message for failure in verdict.failures)
        yield from (notice.message for notice in marker_notices(verdict))
        for original in clone.originals.get(verdict.key, []):
            if not clone.is_untouched(original.folder, original.pin):
                yield f"{original.folder} is not committed as the lock has it"
        if verdict.base_tree and layout.provenance_file(verdict.key) in self._paths:
            here = self._change.library.original_of(verdict.key, verdict.source)
            if _tree_of(here) != _tree_of(verdict.original):
                yield "the version of its original that it follows is not committed"

    def _point_links_at(self, serving: dict[str, str | None]) -> None:
        """Commit each link as the commit needs it, whatever serves in the work tree."""
        for path, link in self._change.links.items():
            if path not in self._paths:
                continue
            node, folder = self._paths[path], serving.get(link.key)
            if _is_link(node) and folder:
                target = os.fsencode(link_target(self._change.place, path, folder))
                self._paths[path] = self._objects.put(File(target, LINK))
            elif _is_link(node):
                self._paths[path] = None
            elif node is None and folder and not link.serves:
                self._paths[path] = self._at_head(path)

    def _changes_nothing(self) -> bool:
        return all(self._at_head(path) == node for path, node in self._paths.items())

    def _at_head(self, path: str) -> Node | None:
        return self._repository.node_at(self._head, path)


def _is_edited_in_part(step: Step) -> bool:
    """Return whether a step is to a file outside the skills, which the user may also edit."""
    modes = {node.mode for node in (step.before, step.after) if node}
    return not step.path.startswith(f"{layout.STORE}/") and modes.isdisjoint({FOLDER, LINK})


def _is_link(node: Node | None) -> bool:
    return node is not None and node.mode == LINK


def _tree_of(original: Original | None) -> str | None:
    return original.pin.tree if original else None


def _tell_of_hooks(change: Change, repository: Repository) -> None:
    """Say, once in each clone, that its commit hooks are not run."""
    told = os.path.join(change.place.state, "told-of-hooks.json")
    if not os.path.exists(told) and (hooks := repository.commit_hooks()):
        message = f"skillman's commits do not run this repository's {' and '.join(hooks)} hook"
        hint = f"To have it run, set `commit = false` in {layout.CONFIG} and commit with git."
        change.tell("note", "git-hook", message, hint=hint)
        change.generated.add(told)
        change.draft.write_file(told, records.dump({}))
