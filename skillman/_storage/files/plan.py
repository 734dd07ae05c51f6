"""A change to a library, as paths and git ids. The journal and the undo log both store one."""

import json
import os
from typing import Any, NamedTuple

from skillman._errors import BusyError
from skillman._storage import records
from skillman._storage.git.objects import Node
from skillman._storage.layout import Place
from skillman._storage.records import dict_of, list_of, object_id, read_bytes, typed

# No relative path of a plan leads into git's folder, so this can stand for the clone's state.
_STATE = ".git/skillman/"


class Step(NamedTuple):
    """One file, link or whole folder, replaced in one move. None is absence."""

    path: str
    before: Node | None
    after: Node | None


class Move(NamedTuple):
    """One of the machine's files or folders, on its way to another copy of its skill."""

    folder: str
    entry: str
    home: str


class Plan(NamedTuple):
    """`commit` is what each path becomes in git, and `refs` each ref's id before and after.

    `generated` names the links and copies that merely follow from the rest. An undo makes them
    anew, and a plan with nothing else has no undo. `staged` is what a path becomes in the index,
    where that is not as it is committed. `withheld` has the permission bits that a folder's
    entries must not get.
    """

    summary: str
    skills: list[str]
    steps: list[Step]
    commit: dict[str, Node | None]
    refs: dict[str, tuple[str | None, str | None]]
    generated: list[str]
    undoes: str | None
    staged: dict[str, Node | None]
    moves: list[Move]
    withheld: dict[str, dict[str, int]]

    @property
    def own_steps(self) -> list[Step]:
        generated = set(self.generated)
        return [s for s in self.steps if s.before != s.after and s.path not in generated]

    def moved(self, old: str, new: str) -> "Plan":
        """With `new` in place of `old` at the start of its paths."""

        def move(path: str) -> str:
            return new + path.removeprefix(old) if path.startswith(old) else path

        steps = [Step(move(path), before, after) for path, before, after in self.steps]
        moves = [Move(move(folder), entry, move(home)) for folder, entry, home in self.moves]
        return self._replace(steps=steps, moves=moves, generated=[*map(move, self.generated)])


class Operation(NamedTuple):
    """A plan under way or done. `parent` is HEAD before it.

    `mark` is in its commit's message, by which that is still known after a rebase.
    """

    id: str
    time: int
    plan: Plan
    parent: str | None
    branch: str | None
    mark: str
    commit: str | None = None


class ChangedMeanwhileError(BusyError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} was changed while skillman worked, so nothing was written.",
            "Run the command again.",
        )


def dump_operation(place: Place, operation: Operation) -> bytes:
    """It does not name the clone's own folder, so it holds when that is moved or copied."""
    plan = operation.plan.moved(place.state + os.sep, _STATE)
    # Compact, because it can name tens of thousands of paths and nobody merges it.
    record = operation._asdict() | {"format": records.FORMAT, "plan": plan._asdict()}
    return json.dumps(record).encode()


def read_operation(place: Place, path: str) -> Operation:
    hint = "Delete that file. It is one of this clone's own records, and holds no skill."
    with records.parsing(read_bytes(path), path, hint) as record:
        plan = record["plan"]
        return Operation(
            id=str(int(record["id"])),
            time=typed(record["time"], int),
            plan=Plan(
                summary=typed(plan["summary"], str),
                skills=list_of(plan["skills"], str),
                steps=[
                    Step(typed(p, str), _node(old), _node(new)) for p, old, new in plan["steps"]
                ],
                commit={name: _node(node) for name, node in plan["commit"].items()},
                refs={name: (old, new) for name, (old, new) in plan["refs"].items()},
                generated=list_of(plan["generated"], str),
                undoes=plan["undoes"],
                staged={name: _node(node) for name, node in plan.get("staged", {}).items()},
                moves=[Move(*list_of(move, str)) for move in plan.get("moves", [])],
                withheld={p: dict_of(bits, int) for p, bits in plan.get("withheld", {}).items()},
            ).moved(_STATE, place.state + os.sep),
            parent=record["parent"],
            branch=record.get("branch"),
            mark=typed(record.get("mark", ""), str),
            commit=record["commit"],
        )


def operation_path(place: Place, id: str) -> str:
    return os.path.join(place.state, "operations", f"{id}.json")


def operation_ids(place: Place) -> list[str]:
    """Newest first."""
    folder = os.path.dirname(operation_path(place, "0"))
    names = os.listdir(folder) if os.path.isdir(folder) else []
    ids = (name.removesuffix(".json") for name in names)
    return sorted(filter(str.isdecimal, ids), key=int, reverse=True)


def _node(record: Any) -> Node | None:
    return None if record is None else Node(typed(record[0], int), object_id(record[1]))
