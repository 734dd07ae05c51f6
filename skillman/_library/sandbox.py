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
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.system import delete, write_atomically
from skillman._git.repository import Repository
from skillman._library.apply import Done, apply
from skillman._library.change import Change
from skillman._library.plan import Plan, Step
from skillman._library.snapshot import Snapshot

PENDING = f"{layout.STORE}/.pending"


class _Scratch(Place):
    """The same library, with its records elsewhere."""

    state = ""


def is_read_only(place: Place) -> bool:
    """Return whether git's folder refuses a write. A sandbox may refuse what the modes allow."""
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
    """Yield a repository that reads from the real one, and writes to a scratch folder.

    That folder is in the work tree, so that a rename reaches the skills.
    """
    if not (folder := _pending_folder(place)) or os.path.exists(place.journal):
        raise read_only_error(place)
    write_atomically(f"{folder}/.gitignore", b"*\n")
    scratch = _Scratch(*place)
    scratch.state = mkdtemp(prefix=".", dir=folder)
    try:
        yield Repository(scratch, read_only="it is read-only")
    finally:
        # Private files may be in it, after a failure or where the report says so.
        if not (os.path.exists(scratch.journal) or os.path.exists(f"{scratch.state}/set-aside")):
            delete(scratch.state)
        _tidy(folder)


def apply_in_sandbox(change: Change, repository: Repository, plan: Plan) -> Done:
    """Write the skills' own files, and whichever links can be made. `sync` makes the rest later."""
    place = change.place

    def is_possible(step: Step) -> bool:
        if step.path in change.links and not change.library.serves_copies:
            return os.access(os.path.dirname(place.absolute(step.path)), os.W_OK)
        return step.path.startswith(f"{layout.STORE}/")

    left = {step.path for step in plan.steps if step.before != step.after and not is_possible(step)}
    if any(step.path in left for step in plan.own_steps):
        raise read_only_error(place)
    steps = [step for step in plan.steps if step.path not in left]
    files = Snapshot(repository.place)
    files.privacy = change.draft.privacy
    moves = [] if left else plan.moves
    done = apply(files, repository, plan._replace(steps=steps, refs={}, moves=moves))
    change.report.changes = [made for made in change.report.changes if made.path not in left]
    hint = ""
    if change.commits_later:
        hint = "The next command that commits, outside the sandbox, commits it."
        for key in plan.skills:
            write_atomically(place.absolute(f"{PENDING}/{key}"), b"")
    message = "git's folder is read-only here, so the edit is made but `undo` does not know of it"
    change.tell("note", "not-committed", message, hint=hint)
    if behind := sorted(left & change.links.keys()):
        message = f"{behind[0]} cannot be changed from here, and does not have the edit yet"
        hint = "The hook brings it there, or `skillman sync` outside the sandbox."
        change.tell("warning", "stale-link", message, hint=hint)
    return done


def pending_skills(place: Place) -> list[str]:
    """Return the skills that were edited in a sandbox, and wait for their commit."""
    folder = _pending_folder(place)
    return sorted(filter(layout.is_unit_key, os.listdir(folder))) if os.path.isdir(folder) else []


def forget_pending(place: Place, keys: list[str]) -> None:
    for key in keys:
        with suppress(OSError):
            os.unlink(place.absolute(f"{PENDING}/{key}"))
    _tidy(place.absolute(PENDING))


def _pending_folder(place: Place) -> str:
    """Return the folder that names the pending skills, or "" if a link leads it elsewhere."""
    folder = place.absolute(PENDING)
    return folder if os.path.realpath(folder) == folder else ""


def _tidy(folder: str) -> None:
    """Delete the pending folder if it names no skill."""
    with suppress(OSError):
        if os.listdir(folder) == [".gitignore"]:
            delete(folder)
