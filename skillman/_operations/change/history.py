"""The operations of this clone, and which of them the present branch has."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from skillman._errors import SkillmanError
from skillman._storage.files.disk import Disk
from skillman._storage.files.draft import read_entry
from skillman._storage.files.plan import (
    Operation,
    operation_ids,
    operation_path,
    read_operation,
)
from skillman._storage.files.transaction import TRAILER
from skillman._storage.git.objects import node_of
from skillman._storage.git.repository import Repository, branch_of
from skillman._storage.layout import Place

_MARK = re.compile(rf"{TRAILER}: (\w+)")


def own_operations(place: Place) -> Iterator[Operation]:
    """Those that can be undone, newest first."""
    operations = (read_operation(place, operation_path(place, id)) for id in operation_ids(place))
    return (operation for operation in operations if operation.plan.own_steps)


def of_this_branch(disk: Disk, repository: Repository) -> Iterator[Operation]:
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
        if signs == 2 or (signs and is_on_disk(disk, operation, "after")):
            yield operation


def is_on_disk(disk: Disk, operation: Operation, state: Literal["before", "after"]) -> bool:
    """Whether the work tree is just as an operation found it, or left it."""
    steps = [step for step in operation.plan.own_steps if not os.path.isabs(step.path)]
    with suppress(SkillmanError):
        found = (read_entry(disk, step.path) for step in steps)
        return bool(steps) and all(
            (content and node_of(content)) == getattr(step, state)
            for step, content in zip(steps, found, strict=True)
        )
    return False


def undone_ids(newest_first: list[Operation]) -> set[str]:
    undone: set[str] = set()
    for operation in newest_first:
        if operation.plan.undoes and operation.id not in undone:
            undone.add(operation.plan.undoes)
    return undone
