"""Applying a plan, which is the one way to write: journal, files, refs, commit, record.

Either all of it happens, or none. After a kill, the journal lets the next command finish it.
"""

import os
import re
import time
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._files.system import locked, write_atomically
from skillman._git.objects import Node
from skillman._git.repository import (
    Commit,
    Repository,
    branch_of,
    explaining_git_errors,
    unfinished_git_work,
)
from skillman._library.plan import (
    ChangedMeanwhileError,
    Operation,
    Plan,
    Step,
    dump_operation,
    operation_ids,
    operation_path,
    read_operation,
)
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._library.writer import Writer
from skillman._skill.notice import Notice

WAIT_SECONDS = 30
TRAILER = "Skillman-Operation"
DETAILS_TITLE = "\nDetails:\n"

# What a forge acts on in a commit message: a mention, an issue's number, and an order to CI.
# A message quotes others' text, so a space is put into each of these.
_FORGE_SYNTAX = re.compile(
    r"(?<![\w@])@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull|merge_requests)/(?=\d)"
    r"|\[(?=(?:skip|no)[ _-](?:ci|actions)\]|(?:ci|actions)[ _-]skip\])",
    re.IGNORECASE,
)


def exclusive(place: Place) -> AbstractContextManager[None]:
    """Hold the lock that lets one process at a time change a library."""
    busy = "The library is busy: another skillman is changing it."
    return locked(os.path.join(place.state, "mutex"), busy, WAIT_SECONDS)


class Done(NamedTuple):
    """An operation that was applied, and what a person should hear of it."""

    operation: Operation
    notices: list[Notice]


def apply(files: Snapshot, repository: Repository, plan: Plan) -> Done:
    """Apply a plan whole, or roll it back and raise. The caller holds the lock."""
    place, head = files.place, repository.head()
    last_id = next(iter(operation_ids(place)), "0")
    operation = Operation(
        id=str(int(last_id) + 1),
        time=int(time.time()),
        plan=plan,
        parent=head.id if head else None,
        branch=branch_of(place),
        mark=os.urandom(6).hex(),
    )
    write_atomically(place.journal, dump_operation(place, operation))
    transaction = _Transaction(files, repository, operation)
    return Done(transaction.run(steps_done=0), transaction.notices())


def recover(place: Place) -> list[Notice]:
    """Finish an operation that was cut short, or else roll it back. The caller holds the lock."""
    if not os.path.exists(place.journal):
        return []
    files, repository = Snapshot(place), Repository(place)
    LibraryView(files)  # It tells the snapshot which files the config makes private.
    repository.clear_stale_ref_locks()
    operation = read_operation(place, place.journal)
    transaction = _Transaction(files, repository, operation)
    outcome = "finished" if transaction.resume() else "rolled back"
    message = f"an interrupted `{operation.plan.summary}` was {outcome}"
    return [Notice("note", "recovered", message), *transaction.notices()]


def recover_if_needed(place: Place) -> list[Notice]:
    """Take the lock and recover, if an operation was cut short."""
    if not os.path.exists(place.journal):
        return []
    with explaining_git_errors(), exclusive(place):
        return recover(place)


class _Transaction:
    """One operation on its way from the journal to the log."""

    def __init__(self, files: Snapshot, repository: Repository, operation: Operation) -> None:
        self._place = files.place
        self._repository = repository
        self._operation = operation
        self._plan = operation.plan
        self._steps = [step for step in operation.plan.steps if step.before != step.after]
        self._writer = Writer(files, repository.objects)
        self._message = f"skillman: {operation.plan.summary}\n"
        if operation.plan.overview:
            self._message += f"\n{operation.plan.overview}\n"
        if operation.plan.details:
            self._message += f"{DETAILS_TITLE}\n{operation.plan.details}\n"
        self._message = _FORGE_SYNTAX.sub(r"\g<0> ", self._message)
        if operation.mark:
            self._message += f"\n{TRAILER}: {operation.mark}\n"
        self._last_line = self._message.splitlines(keepends=True)[-1]

    def notices(self) -> list[Notice]:
        """Return a warning for each private file that found its place taken."""
        return [
            Notice("warning", "set-aside", f"another file is at {path}, so yours is now {aside}")
            for path, aside in self._writer.parking.displaced
        ]

    def run(self, steps_done: int) -> Operation:
        """Do all that is left after the first `steps_done` steps. On a failure, roll back."""
        try:
            self._snapshot()
            self._clean_up()
            for path, before, after in self._steps[steps_done:]:
                self._replace(path, before, after)
            for name, (_, target) in self._plan.refs.items():
                self._repository.set_ref(name, target)
            if self._plan.commit:
                self._repository.commit(self._plan.commit, self._plan.staged, self._message)
        except BaseException:
            # If even this fails, the journal stays, and the next command takes over.
            with suppress(OSError, SkillmanError), explaining_git_errors():
                if not self._our_commit():
                    self._roll_back()
            raise
        return self._record()

    def resume(self) -> bool:
        """Go on after a kill. Return True if the operation is finished, False if rolled back."""
        if os.path.exists(operation_path(self._place, self._operation.id)):
            os.unlink(self._place.journal)
            return True
        if self._our_commit():
            self.run(len(self._steps))
            return True
        head = self._repository.head()
        has_head_moved = (head.id if head else None) != self._operation.parent
        if self._plan.commit and (has_head_moved or unfinished_git_work(self._place)):
            # Git has moved on since, so the files are finished and the commit is left to the user.
            self._plan = self._plan._replace(commit={})
            self._operation = self._operation._replace(plan=self._plan)
        with suppress(ChangedMeanwhileError):
            self.run(self._steps_done())
            return True
        return False

    def _steps_done(self) -> int:
        """Count the steps that are done. All before the last finished one are, even if edited."""
        for count in range(len(self._steps), 0, -1):
            step = self._steps[count - 1]
            if self._writer.holds(step.path, step.after):
                return count
        return 0

    def _roll_back(self) -> None:
        """Put back the files and refs as they were before the operation, and drop the journal."""
        self._clean_up()
        for path, before, after in reversed(self._steps):
            # Whatever is not as the plan left it is untouched, or somebody's newer work.
            if self._writer.holds(path, after):
                self._replace(path, after, before)
            elif before and self._writer.holds(path, None):
                self._replace(path, None, before)
        for name, (target, _) in self._plan.refs.items():
            self._repository.set_ref(name, target)
        self._clean_up()
        self._writer.parking.deliver([], [step.path for step in self._steps])
        os.unlink(self._place.journal)

    def _replace(self, path: str, old: Node | None, new: Node | None) -> None:
        self._writer.replace(path, old, new, self._plan.withheld.get(path, {}))

    def _our_commit(self) -> Commit | None:
        """Return HEAD if it is this operation's commit."""
        head, parent = self._repository.head(), self._operation.parent
        parents = [parent] if parent else []
        if head and head.parents == parents and head.message.endswith(self._last_line):
            return head
        return None

    def _snapshot(self) -> None:
        """Make a commit of both states, so that git keeps every byte that undo may need."""
        objects = self._repository.objects
        nodes: dict[str, Node | None] = {}
        for number, step in enumerate(self._steps):
            for side, node in (("before", step.before), ("after", step.after)):
                if node and not objects.is_shelved(node.id):
                    nodes[f"{side}/{_snapshot_name(step, number)}"] = node
        if tree := objects.graft(None, nodes):
            commit = objects.put_fixed_commit(tree, f"skillman snapshot: {self._plan.summary}")
            self._repository.set_ref(f"refs/skillman/snapshots/{commit[:12]}", commit)

    def _record(self) -> Operation:
        """Deliver the private files, and move the operation from the journal to the log."""
        self._clean_up()
        self._writer.parking.deliver(self._plan.moves, [step.path for step in self._steps])
        commit = self._our_commit()
        operation = self._operation._replace(commit=commit.id if commit else None)
        path = operation_path(self._place, operation.id)
        write_atomically(path, dump_operation(self._place, operation))
        os.unlink(self._place.journal)
        return operation

    def _clean_up(self) -> None:
        self._writer.clean_up([step.path for step in self._steps])


def _snapshot_name(step: Step, number: int) -> str:
    """Return where a step's content lies in a snapshot, which can hold no absolute path."""
    if os.path.isabs(step.path):
        return f"outside/{number}-{os.path.basename(step.path)}"
    return step.path
