"""`undo`: taking an operation back."""

import os

from skillman._commands.frame import changing
from skillman._errors import NotFoundError, SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.objects import Node
from skillman._git.repository import Repository
from skillman._library.change import Change
from skillman._library.forks import set_base_ref
from skillman._library.history import is_on_disk, of_this_branch, undone_ids
from skillman._library.plan import (
    Move,
    Operation,
    Plan,
    Step,
)
from skillman._library.report import Options, Report
from skillman._library.view import LibraryView
from skillman._merge.trees import Strategy, merge_trees, same_tree
from skillman._skill.tree import FOLDER, LINK, File, Tree

_RECORDS = (layout.PROVENANCE_SUFFIX, layout.BASELINE_SUFFIX)


def undo(place: Place, options: Options, id: str | None = None) -> Report:
    """Take back an operation: by default the latest that stands. Later edits are kept."""
    with changing(place, options, "undo", capture=False) as change:
        operation = _chosen(change, id)
        plan = operation.plan
        change.report.summary, change.undoes = f"undo {plan.summary}", operation.id
        change.commits = change.commits and operation.commit is not None
        for step in plan.own_steps:
            _recommit(change, operation, step.path, _take_back(change, step, plan.summary))
        for path, before, after in plan.steps:
            # A copy that `eject` only put into git.
            is_copy = before and before.mode == FOLDER and not path.startswith(f"{layout.STORE}/")
            if is_copy and before == after == change.draft.node(path) and path in plan.commit:
                change.draft.keep(path)
                _recommit(change, operation, path, is_exact=True)
        _carry_back(change, plan)
        for ref in plan.refs:
            # Made anew, since git may have collected the old commit.
            key = ref.rpartition("/")[2]
            base = change.draft.node(layout.base_folder(key))
            set_base_ref(change, key, base.id if base else None)
        change.library = LibraryView(change.draft)
        for name in plan.skills:
            change.did(name, "reverted")
    return change.report


def _chosen(change: Change, id: str | None) -> Operation:
    """Return the operation with this id, or the latest that stands. Raise an error if none."""
    repository = change.repository or Repository(change.place)
    later: list[Operation] = []
    for operation in of_this_branch(change.draft, repository):
        if operation.id == id or (id is None and not operation.plan.undoes):
            # Git may have taken it back: by a reset, a stash or a revert.
            is_undone = operation.id in undone_ids(later)
            if not is_undone and not is_on_disk(change.draft, repository, operation, "before"):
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
    """Choose what the undo commits at a path, so that uncommitted work stays uncommitted.

    A path that the operation did not commit stays as HEAD has it. One that was reversed exactly,
    and has not been committed since, gets what the commit before the operation had.
    """
    if (repository := change.repository) is None:
        return
    tracked = repository.node_at(repository.head(), path)
    parent = operation.parent and repository.commit_at(operation.parent)
    if path not in operation.plan.commit:
        change.committed_as[path] = tracked
        return
    parent_is_gone = operation.parent and not parent
    if is_exact and tracked == operation.plan.commit[path] and not parent_is_gone:
        change.committed_as[path] = repository.node_at(parent or None, path)


def _carry_back(change: Change, plan: Plan) -> None:
    """Move private files back from where they were set aside, or to where they were adopted."""
    change.withheld |= plan.withheld
    restored = {step.path for step in plan.own_steps if step.before}
    for folder, entry, home in plan.moves:
        was_adopted = not folder.startswith(f"{layout.STORE}/")
        was_set_aside = os.path.isabs(home)
        if folder in restored and (was_adopted or was_set_aside or not change.draft.kind(home)):
            change.moves.append(Move(home, entry, folder))


def _take_back(change: Change, step: Step, summary: str) -> bool:
    """Draft one step's reversal, and return whether it is exact.

    It is not when later changes had to be merged in. Raise an error if they would be lost.
    """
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
    if before and now and after and not path.endswith(_RECORDS):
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
