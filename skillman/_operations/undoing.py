"""`undo` and `log`: the operations of this clone, and taking one back."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from skillman._errors import NotFoundError, SkillmanError
from skillman._operations.change import Change, Options
from skillman._operations.guarding import base_commit
from skillman._operations.report import Report
from skillman._operations.transacting import changing
from skillman._rules.tree import FOLDER, LINK, File, Tree
from skillman._rules.treemerge import Strategy, merge_trees, same_tree
from skillman._storage import layout
from skillman._storage.disk import Disk
from skillman._storage.draft import read_entry
from skillman._storage.layout import Place
from skillman._storage.library import Library
from skillman._storage.objects import Node, node_of
from skillman._storage.plan import (
    Move,
    Operation,
    Plan,
    Step,
    operation_ids,
    operation_path,
    read_operation,
)
from skillman._storage.repository import Repository, branch_of
from skillman._storage.serving import Survey
from skillman._storage.transaction import TRAILER

_MARK = re.compile(rf"{TRAILER}: (\w+)")


@dataclass(frozen=True)
class LogEntry:
    """An operation of this clone, which has an `id` to undo, or someone else's commit."""

    id: str | None
    commit: str | None
    time: str
    summary: str
    undone: bool = False


def undo(place: Place, options: Options, id: str | None = None) -> Report:
    """Take back an operation: by default the latest that stands. Later edits are kept."""
    with changing(place, options, "undo", capture=False) as change:
        operation = _chosen(change, id)
        plan = operation.plan
        change.report.summary, change.undoes = f"undo {plan.summary}", operation.id
        change.commits = change.commits and operation.commit is not None
        for step in plan.own_steps:
            _recommit(change, operation, step.path, _take_back(change, step, plan.summary))
        _carry_back(change, plan)
        for ref in plan.refs:
            # Made anew, since git may have collected the old commit.
            base = change.draft.node(layout.base_folder(ref.rpartition("/")[2]))
            change.draft.set_ref(ref, base_commit(change, base.id) if base else None)
        change.library = Library(change.draft)
        for name in plan.skills:
            change.did(name, "reverted")
    return change.report


def log(place: Place, name: str | None = None, limit: int | None = None) -> list[LogEntry]:
    """Newest first: this clone's operations, and the other commits that touch the library."""
    repository, disk = Repository(place), Disk(place)
    Library(disk)  # It gives the disk its ignore patterns.
    operations = list(_of_this_branch(disk, repository))
    undone = _undone(operations)
    paths = [layout.STORE, layout.LOCK]
    if name:
        library = Library(disk)
        logged = any(name in operation.plan.skills for operation in operations)
        standing = Survey(library).get(name) if logged else Survey(library).find(name)
        key = standing.key if standing else name
        operations = [operation for operation in operations if key in operation.plan.skills]
        paths = [(standing and standing.local) or layout.local_folder(key)]
        paths += [original.folder for original in library.originals.get(key, [])]
    ours = {operation.commit for operation in operations}
    others = (commit for commit in repository.touching(paths) if commit.id not in ours)
    entries = [
        LogEntry(each.id, each.commit, _moment(each.time), each.plan.summary, each.id in undone)
        for each in operations
    ] + [
        LogEntry(None, commit.id, _moment(commit.time), commit.message.partition("\n")[0])
        for commit in islice(others, limit)
    ]
    return sorted(entries, key=lambda entry: entry.time, reverse=True)[:limit]


def own_operations(place: Place) -> Iterator[Operation]:
    """Those that can be undone, newest first."""
    operations = (read_operation(place, operation_path(place, id)) for id in operation_ids(place))
    return (operation for operation in operations if operation.plan.own_steps)


def _of_this_branch(disk: Disk, repository: Repository) -> Iterator[Operation]:
    """Newest first, each with the commit that it has here, which a rebase may have made anew."""
    history, branch = repository.history(), branch_of(disk.place)
    commits: dict[str, str] = {}
    for operation in own_operations(disk.place):
        wanted = operation.commit and (operation.mark or operation.commit)
        while wanted and wanted not in commits and (commit := next(history, None)):
            commits |= dict.fromkeys([commit.id, *_MARK.findall(commit.message)], commit.id)
        is_from_here = operation.branch in (branch, None)
        if wanted in commits:
            yield operation._replace(commit=commits[wanted])
            continue
        # Git carries uncommitted work to another branch, and a soft reset leaves it on this one.
        signs = is_from_here + (not wanted)
        if signs == 2 or (signs and _is_on_disk(disk, operation, "after")):
            yield operation


def _is_on_disk(disk: Disk, operation: Operation, state: Literal["before", "after"]) -> bool:
    """Whether the work tree is just as an operation found it, or left it."""
    steps = [step for step in operation.plan.own_steps if not os.path.isabs(step.path)]
    with suppress(SkillmanError):
        found = (read_entry(disk, step.path) for step in steps)
        return bool(steps) and all(
            (content and node_of(content)) == getattr(step, state)
            for step, content in zip(steps, found, strict=True)
        )
    return False


def _chosen(change: Change, id: str | None) -> Operation:
    later: list[Operation] = []
    for operation in _of_this_branch(change.draft, change.repository) if change.repository else ():
        if operation.id == id or (id is None and not operation.plan.undoes):
            # Git may have taken it back: by a reset, a stash or a revert.
            if operation.id not in _undone(later) and not _is_on_disk(
                change.draft, operation, "before"
            ):
                return operation
            if id:
                raise SkillmanError(f"Operation {id} is already undone.", "See `skillman log`.")
        later.append(operation._replace(plan=operation.plan._replace(steps=[], commit={})))
    missing = f"There is no operation {id}" if id else "There is nothing to undo"
    hint = "`skillman log` lists them; for a commit, use `git revert`."
    if not id and later and later[0].plan.undoes:
        hint = f"`skillman undo {later[0].id}` takes back the last undo."
    raise NotFoundError(f"{missing} in this clone, on this branch.", hint)


def _recommit(change: Change, operation: Operation, path: str, is_exact: bool) -> None:
    """What was uncommitted before the operation is uncommitted again."""
    if (repository := change.repository) is None:
        return
    tracked = repository.node_at(repository.head(), path)
    parent = operation.parent and repository.commit_at(operation.parent)
    if path not in operation.plan.commit:
        change.committed_as[path] = tracked
    elif is_exact and tracked == operation.plan.commit[path] and (parent or not operation.parent):
        change.committed_as[path] = repository.node_at(parent or None, path)


def _carry_back(change: Change, plan: Plan) -> None:
    """The machine's files return from where they were set aside, or to where they were adopted."""
    change.withheld |= plan.withheld
    restored = {step.path for step in plan.own_steps if step.before}
    for folder, entry, home in plan.moves:
        was_adopted = not folder.startswith(f"{layout.STORE}/")
        if folder in restored and (
            was_adopted or os.path.isabs(home) or not change.draft.kind(home)
        ):
            change.moves.append(Move(home, entry, folder))


def _undone(newest_first: list[Operation]) -> set[str]:
    undone: set[str] = set()
    for operation in newest_first:
        if operation.plan.undoes and operation.id not in undone:
            undone.add(operation.plan.undoes)
    return undone


def _take_back(change: Change, step: Step, summary: str) -> bool:
    """Draft one step's reversal. False when later changes had to be merged in."""
    draft, (path, before, after) = change.draft, step
    now = draft.node(path)
    if now in (before, after) or (now and after and now.mode == after.mode == LINK):
        draft.set(path, before)
        return True
    then, present, target = (_as_tree(change, path, node) for node in (after, now, before))
    if same_tree(then, present):
        draft.set(path, before)
        return True
    # Half of one record and half of another would describe no state that ever was.
    if before and now and after and not path.endswith(layout.PROVENANCE_SUFFIX):
        merge = merge_trees(then, present, target, Strategy(line_only=True))
        if not merge.conflicts and (before.mode == FOLDER) == (now.mode == FOLDER):
            is_folder = now.mode == FOLDER
            draft.write(path, merge.tree if is_folder else merge.tree[os.path.basename(path)])
            return False
    raise SkillmanError(
        f"`{summary}` cannot be undone: {path} has changed since, and that would be lost.",
        "Undo the later operations first (`skillman log`), or take your edit out of it.",
    )


def _as_tree(change: Change, path: str, node: Node | None) -> Tree:
    content = change.draft.objects.read(node) if node else {}
    return {os.path.basename(path): content} if isinstance(content, File) else content


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
