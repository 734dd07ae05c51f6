"""The one way to write: snapshot, journal, write, commit, record. Or none of it."""

import os
import time
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._storage import records
from skillman._storage.files.disk import Disk
from skillman._storage.files.plan import (
    ChangedMeanwhileError,
    Operation,
    Plan,
    Step,
    dump_operation,
    operation_ids,
    operation_path,
    read_operation,
)
from skillman._storage.files.writer import Writer
from skillman._storage.git.objects import Node
from skillman._storage.git.repository import (
    Commit,
    Repository,
    branch_of,
    explaining_git_errors,
    unfinished_git_work,
)
from skillman._storage.layout import Place
from skillman._storage.locking import locked

WAIT_SECONDS = 30
TRAILER = "Skillman-Operation"


def exclusive(place: Place) -> AbstractContextManager[None]:
    busy = "The library is busy: another skillman is changing it."
    return locked(os.path.join(place.state, "mutex"), busy, WAIT_SECONDS)


class Done(NamedTuple):
    """`displaced` has each of the machine's files whose place was taken, and where it is now."""

    operation: Operation
    displaced: list[tuple[str, str]]
    is_finished: bool = True


def carry_out(disk: Disk, repository: Repository, plan: Plan) -> Done:
    """Apply a plan whole, or roll it back and raise. The caller holds the lock."""
    head = repository.head()
    id = str(int(next(iter(operation_ids(disk.place)), 0)) + 1)
    mark, branch = os.urandom(6).hex(), branch_of(disk.place)
    operation = Operation(id, int(time.time()), plan, head and head.id, branch, mark)
    repository.objects.flush()
    records.write_atomically(disk.place.journal, dump_operation(disk.place, operation))
    transaction = _Transaction(disk, repository, operation)
    return Done(transaction.run(0), transaction.displaced)


def recover(disk: Disk) -> Done:
    """Finish the operation that was cut short, or else roll it back."""
    repository = Repository(disk.place)
    repository.clear_our_locks()
    operation = read_operation(disk.place, disk.place.journal)
    transaction = _Transaction(disk, repository, operation)
    return Done(operation, transaction.displaced, transaction.resume())


class _Transaction:
    def __init__(self, disk: Disk, repository: Repository, operation: Operation) -> None:
        self._place = disk.place
        self._repository = repository
        self._operation = operation
        self._plan = operation.plan
        self._steps = [step for step in operation.plan.steps if step.before != step.after]
        self._writer = Writer(disk, repository.objects)
        self._message = f"skillman: {operation.plan.summary}\n"
        if operation.mark:
            self._message += f"\n{TRAILER}: {operation.mark}\n"
        self.displaced = self._writer.belongings.displaced

    def run(self, done: int) -> Operation:
        try:
            self._snapshot()
            self._clean_up()
            for path, before, after in self._steps[done:]:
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
        if os.path.exists(operation_path(self._place, self._operation.id)):
            os.unlink(self._place.journal)
            return True
        if self._our_commit():
            self.run(len(self._steps))
            return True
        head = self._repository.head()
        moved_on = (head and head.id) != self._operation.parent or unfinished_git_work(self._place)
        if self._plan.commit and moved_on:
            return self._settle_uncommitted()
        with suppress(ChangedMeanwhileError):
            self.run(self._steps_done())
            return True
        return False

    def _settle_uncommitted(self) -> bool:
        """Git has moved on since, so the files are finished and committing is left to the user."""
        self._plan = self._plan._replace(commit={})
        self._operation = self._operation._replace(plan=self._plan)
        return self.resume()

    def _steps_done(self) -> int:
        """Steps run in order: all before the last finished one are done, even if edited since."""
        finished = (
            count
            for count, step in reversed(list(enumerate(self._steps, 1)))
            if self._writer.holds(step.path, step.after)
        )
        return next(finished, 0)

    def _roll_back(self) -> None:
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
        self._writer.belongings.deliver([], [step.path for step in self._steps])
        os.unlink(self._place.journal)

    def _replace(self, path: str, old: Node | None, new: Node | None) -> None:
        self._writer.replace(path, old, new, self._plan.withheld.get(path, {}))

    def _our_commit(self) -> Commit | None:
        head, parent = self._repository.head(), self._operation.parent
        ours = head and head.parents == ([parent] if parent else [])
        return head if head and ours and head.message == self._message else None

    def _snapshot(self) -> None:
        """A commit of both states, so that git keeps every byte that undo may need."""
        objects = self._repository.objects
        nodes: dict[str, Node | None] = {}
        for number, step in enumerate(self._steps):
            nodes[f"before/{_snapshot_name(step, number)}"] = step.before
            nodes[f"after/{_snapshot_name(step, number)}"] = step.after
        nodes = {name: it for name, it in nodes.items() if it and not objects.is_shelved(it.id)}
        if tree := objects.graft(None, nodes):
            commit = objects.put_fixed_commit(tree, f"skillman snapshot: {self._plan.summary}")
            self._repository.set_ref(f"refs/skillman/snapshots/{commit[:12]}", commit)

    def _record(self) -> Operation:
        self._clean_up()
        self._writer.belongings.deliver(self._plan.moves, [step.path for step in self._steps])
        commit = self._our_commit()
        operation = self._operation._replace(commit=commit and commit.id)
        path = operation_path(self._place, operation.id)
        records.write_atomically(path, dump_operation(self._place, operation))
        os.unlink(self._place.journal)
        return operation

    def _clean_up(self) -> None:
        self._writer.clean_up([step.path for step in self._steps])


def _snapshot_name(step: Step, number: int) -> str:
    if os.path.isabs(step.path):
        return f"outside/{number}-{os.path.basename(step.path)}"
    return step.path
