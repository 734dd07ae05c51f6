"""`undo` and `log`: the operations of this clone, and taking one back."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from skillman._errors import NotFoundError, SkillmanError
from skillman._operations.change import Change, Options
from skillman._operations.guarding import base_commit
from skillman._operations.report import Report
from skillman._operations.transacting import changing
from skillman._rules.tree import FOLDER, LINK, File, Tree
from skillman._rules.treemerge import Strategy, merge_trees, same_tree
from skillman._storage import layout
from skillman._storage.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.library import Library
from skillman._storage.objects import Node
from skillman._storage.plan import Operation, Step, operation_ids, operation_path, read_operation
from skillman._storage.repository import Commit, Repository
from skillman._storage.serving import Survey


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
        operation = _chosen(place, id)
        plan, repository = operation.plan, change.repository
        change.report.summary, change.undoes = f"undo {plan.summary}", operation.id
        change.commits = change.commits and operation.commit is not None
        parent = repository.commit_at(operation.parent) if repository and operation.parent else None
        for step in plan.own_steps:
            is_exact = _take_back(change, step, plan.summary)
            if is_exact and repository and step.path in plan.commit:
                # What was uncommitted before is uncommitted again.
                change.committed_as[step.path] = repository.node_at(parent, step.path)
        for ref in plan.refs:
            # Made anew, since git may have collected the old commit.
            base = change.draft.node(layout.base_folder(ref.rpartition("/")[2]))
            change.refs[ref] = base_commit(change, base.id) if base else None
        change.library = Library(change.draft)
        for name in plan.skills:
            change.did(name, "reverted")
    return change.report


def log(place: Place, name: str | None = None, limit: int | None = None) -> list[LogEntry]:
    """Newest first: this clone's operations, and the other commits that touch the library."""
    operations = list(own_operations(place))
    undone = _undone(operations)
    paths = [layout.STORE, layout.LOCK]
    if name:
        library = Library(Disk(place))
        logged = any(name in operation.plan.skills for operation in operations)
        standing = Survey(library).get(name) if logged else Survey(library).find(name)
        key = standing.key if standing else name
        operations = [operation for operation in operations if key in operation.plan.skills]
        paths = [(standing and standing.local) or layout.local_folder(key)]
        paths += [original.folder for original in library.originals.get(key, [])]
    ours = {operation.commit for operation in operations}
    others = (commit for commit in _touching(Repository(place), paths) if commit.id not in ours)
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


def _chosen(place: Place, id: str | None) -> Operation:
    later: list[Operation] = []
    for operation in own_operations(place):
        stands = operation.id not in _undone(later)
        if operation.id == id and not stands:
            raise SkillmanError(f"Operation {id} is already undone.", "See `skillman log`.")
        if operation.id == id or (id is None and stands and not operation.plan.undoes):
            return operation
        later.append(operation._replace(plan=operation.plan._replace(steps=[], commit={})))
    missing = f"There is no operation {id}" if id else "There is nothing to undo"
    raise NotFoundError(
        f"{missing} in this clone.", "`skillman log` lists them; for a commit, use `git revert`."
    )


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


def _touching(repository: Repository, paths: list[str]) -> Iterator[Commit]:
    def state(commit: Commit | None) -> list[Node | None]:
        return [repository.node_at(commit, path) for path in paths]

    for commit in repository.history():
        parents = [repository.commit_at(id) for id in commit.parents] or [None]
        if state(commit) not in map(state, parents):
            yield commit


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
