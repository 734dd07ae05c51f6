"""A change to a library, as paths and git ids. The journal and the undo log both store one."""

import os
from typing import Annotated, NamedTuple

from skillman._errors import BusyError
from skillman._files import records
from skillman._files.layout import Place
from skillman._files.system import read_bytes
from skillman._git.objects import Node

# No relative path of a plan leads into git's folder, so this can stand for the clone's state.
_STATE = ".git/skillman/"


class Step(NamedTuple):
    """One file, link or whole folder, replaced in one move. None is absence."""

    path: str
    before: Node | None
    after: Node | None


class Move(NamedTuple):
    """A private file or folder, on its way to another copy of its skill."""

    folder: str
    entry: str
    home: str


class Plan(NamedTuple):
    """A change. `commit` has what each path becomes in git, and `refs` each id before and after.

    `generated` names the links and copies that merely follow from the rest. An undo makes them
    anew, and a plan with nothing else has no undo. `staged` is what a path becomes in the index,
    where that is not as it is committed. `withheld` has the permission bits that a folder's
    entries must not get. The body of the commit message is `overview`, and then `details`.
    """

    summary: str
    skills: list[str]
    steps: list[Step]
    commit: dict[str, Node | None]
    refs: dict[str, list[str | None]]
    generated: list[str]
    undoes: str | None = None
    staged: dict[str, Node | None] = {}  # noqa: RUF012  No default is ever mutated.
    moves: list[Move] = []  # noqa: RUF012
    withheld: dict[str, dict[str, int]] = {}  # noqa: RUF012
    details: str = ""
    overview: str = ""

    @property
    def own_steps(self) -> list[Step]:
        """The steps that an undo takes back."""
        generated = set(self.generated)
        return [
            step for step in self.steps if step.before != step.after and step.path not in generated
        ]

    def moved(self, old: str, new: str) -> "Plan":
        """Return the plan with `new` in place of `old` at the start of its paths."""

        def move(path: str) -> str:
            return new + path.removeprefix(old) if path.startswith(old) else path

        steps = [Step(move(path), before, after) for path, before, after in self.steps]
        moves = [Move(move(folder), entry, move(home)) for folder, entry, home in self.moves]
        return self._replace(steps=steps, moves=moves, generated=list(map(move, self.generated)))


class Operation(NamedTuple):
    """A plan under way or done. `parent` is HEAD before it.

    `mark` is in its commit's message, by which that is still known after a rebase.
    """

    id: Annotated[str, int]
    time: int
    plan: Plan
    parent: str | None
    branch: str | None = None
    mark: str = ""
    commit: str | None = None


class ChangedMeanwhileError(BusyError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} was changed while skillman worked, so nothing was written.",
            "Run the command again.",
        )


def dump_operation(place: Place, operation: Operation) -> bytes:
    """Write an operation down without the clone's own folder, which may be moved or copied."""
    plan = operation.plan.moved(place.state + os.sep, _STATE)
    # It can name tens of thousands of paths, and nobody merges it.
    return records.dump(operation._replace(plan=plan), one_line=True)


def read_operation(place: Place, path: str) -> Operation:
    hint = "Delete that file. It is one of this clone's own records, and holds no skill."
    operation = records.load(Operation, read_bytes(path), path, hint)
    return operation._replace(plan=operation.plan.moved(_STATE, place.state + os.sep))


def operation_path(place: Place, id: str) -> str:
    return os.path.join(place.state, "operations", f"{id}.json")


def operation_ids(place: Place) -> list[str]:
    """Return the ids of this clone's operations, newest first."""
    folder = os.path.dirname(operation_path(place, "0"))
    names = os.listdir(folder) if os.path.isdir(folder) else []
    ids = (name.removesuffix(".json") for name in names)
    return sorted(filter(str.isdecimal, ids), key=int, reverse=True)
