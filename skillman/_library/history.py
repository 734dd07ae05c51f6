"""The operations of this clone, and which of them the present branch has."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._git.repository import Repository, branch_of
from skillman._library.apply import TRAILER
from skillman._library.plan import (
    Operation,
    operation_ids,
    operation_path,
    read_operation,
)
from skillman._library.snapshot import Snapshot
from skillman._library.writer import Writer

_MARK = re.compile(rf"{TRAILER}: (\w+)")


def own_operations(place: Place) -> Iterator[Operation]:
    """Yield the operations that can be undone, newest first."""
    for id in operation_ids(place):
        operation = read_operation(place, operation_path(place, id))
        if operation.plan.own_steps:
            yield operation


def of_this_branch(files: Snapshot, repository: Repository) -> Iterator[Operation]:
    """Yield the operations that this branch has, newest first.

    Each has the commit that it has here, which a rebase may have made anew.
    """
    history, branch = repository.history(), branch_of(files.place)
    commits: dict[str, str] = {}
    for operation in own_operations(files.place):
        is_from_here = operation.branch in (branch, None)
        if operation.commit is None:
            # Git carries uncommitted work to another branch.
            if is_from_here or is_on_disk(files, repository, operation, "after"):
                yield operation
            continue
        wanted = operation.mark or operation.commit
        while wanted not in commits and (commit := next(history, None)):
            commits |= dict.fromkeys([commit.id, *_MARK.findall(commit.message)], commit.id)
        if wanted in commits:
            yield operation._replace(commit=commits[wanted])
        elif is_from_here and is_on_disk(files, repository, operation, "after"):
            yield operation  # A soft reset has taken its commit, and left its work.


def is_on_disk(
    files: Snapshot, repository: Repository, operation: Operation, state: Literal["before", "after"]
) -> bool:
    """Return whether the work tree is just as an operation found it, or left it."""
    steps = [step for step in operation.plan.own_steps if not os.path.isabs(step.path)]
    writer = Writer(files, repository.objects)
    with suppress(SkillmanError, KeyError):
        return bool(steps) and all(writer.holds(step.path, getattr(step, state)) for step in steps)
    return False


def undone_ids(newest_first: list[Operation]) -> set[str]:
    """Return the ids of the operations that are undone. An undo may itself have been undone."""
    undone: set[str] = set()
    for operation in newest_first:
        if operation.plan.undoes and operation.id not in undone:
            undone.add(operation.plan.undoes)
    return undone
