"""Editing skills where git's folder is read-only, as in an agent's sandbox, to commit them later.

The transaction runs as ever, with its records in a scratch folder. Only the skills' names are left
for later: a journal in the work tree could be a stranger's or the agent's, and to finish it outside
the sandbox would be to write wherever it said.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import mkdtemp

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._rules.skill.names import is_key
from skillman._storage import layout
from skillman._storage.files.belongings import delete
from skillman._storage.files.disk import Disk
from skillman._storage.files.plan import Plan, Step
from skillman._storage.files.transaction import Done, carry_out
from skillman._storage.git.repository import Repository
from skillman._storage.layout import Place
from skillman._storage.records import write_atomically

PENDING = f"{layout.STORE}/.pending"


class _Scratch(Place):
    """The same library, with its records elsewhere."""

    state = ""


def is_read_only(place: Place) -> bool:
    """By trying, since a sandbox may refuse what the modes allow."""
    try:
        os.makedirs(place.state, exist_ok=True)
        os.close(os.open(os.path.join(place.state, "mutex"), os.O_WRONLY | os.O_CREAT, 0o666))
    except OSError as error:
        return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    return False


def read_only_error(place: Place) -> SkillmanError:
    return SkillmanError(
        f"{place.git_dir} is read-only here, as in an agent's sandbox, so nothing was written.",
        "Run this outside the sandbox. Inside it, `skillman improve` can still edit a skill.",
    )


@contextmanager
def scratch_repository(place: Place) -> Iterator[Repository]:
    """It reads from the real one. It is in the work tree, so that a rename reaches the skills."""
    if not (folder := _pending_folder(place)) or os.path.exists(place.journal):
        raise read_only_error(place)
    write_atomically(f"{folder}/.gitignore", b"*\n")
    scratch = _Scratch(*place)
    scratch.state = mkdtemp(prefix=".", dir=folder)
    try:
        yield Repository(scratch, closed_for="it is read-only")
    finally:
        # The machine's files may be in it, after a failure or where the report says so.
        if not any(os.path.exists(f"{scratch.state}/{it}") for it in ("journal.json", "set-aside")):
            delete(scratch.state)
        _tidy(folder)


def carry_out_in_sandbox(change: Change, repository: Repository, plan: Plan, commits: bool) -> Done:
    """The skills' own files, and whichever links can be made. The next `sync` makes the rest."""
    place = change.place

    def is_possible(step: Step) -> bool:
        if step.path in change.links and not change.library.serves_copies:
            return os.access(os.path.dirname(place.absolute(step.path)), os.W_OK)
        return step.path.startswith(f"{layout.STORE}/")

    left = {it.path for it in plan.steps if it.before != it.after and not is_possible(it)}
    if any(step.path in left for step in plan.own_steps):
        raise read_only_error(place)
    steps = [step for step in plan.steps if step.path not in left]
    disk = Disk(repository.place)
    disk.privacy = change.draft.privacy
    done = carry_out(
        disk, repository, plan._replace(steps=steps, refs={}, moves=[] if left else plan.moves)
    )
    change.report.changes = [it for it in change.report.changes if it.path not in left]
    for key in plan.skills if commits else ():
        write_atomically(place.absolute(f"{PENDING}/{key}"), b"")
    message = "git's folder is read-only here, so the edit is made but `undo` does not know of it"
    hint = "The next command that commits, outside the sandbox, commits it." if commits else ""
    change.tell("note", "not-committed", message, hint=hint)
    if behind := sorted(left & change.links.keys()):
        message = f"{behind[0]} cannot be changed from here, and does not have the edit yet"
        hint = "The hook brings it there, or `skillman sync` outside the sandbox."
        change.tell("warning", "stale-link", message, hint=hint)
    return done


def pending_skills(place: Place) -> list[str]:
    """Those that were edited in a sandbox, and wait for their commit."""
    folder = _pending_folder(place)
    return sorted(filter(is_key, os.listdir(folder))) if os.path.isdir(folder) else []


def forget_pending(place: Place, keys: list[str]) -> None:
    for key in keys:
        with suppress(OSError):
            os.unlink(place.absolute(f"{PENDING}/{key}"))
    _tidy(place.absolute(PENDING))


def _pending_folder(place: Place) -> str:
    """Empty where a link leads it elsewhere."""
    folder = place.absolute(PENDING)
    return folder if os.path.realpath(folder) == folder else ""


def _tidy(folder: str) -> None:
    with suppress(OSError):
        if os.listdir(folder) == [".gitignore"]:
            delete(folder)
