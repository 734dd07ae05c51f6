"""Where a merge that waits is kept: in git's folder, where no agent looks.

It belongs to the branch that it was started on, so one skill may have a slot for each branch.
"""

import os

from skillman._git.repository import branch_of
from skillman._library.snapshot import Snapshot
from skillman._skill.tree import decode, encode, fingerprint

BRANCH_FILE = "branch"

_INPUTS = "conflict-inputs"


def waiting_folder(files: Snapshot, key: str) -> str:
    """Return the folder that holds a waiting merge's files, with their markers."""
    return os.path.join(files.place.state, "conflicts", _slot(files, key))


def inputs_folder(files: Snapshot, key: str) -> str:
    """Return the folder that holds a waiting merge's two sides and its records."""
    return os.path.join(files.place.state, _INPUTS, _slot(files, key))


def waiting_keys(files: Snapshot) -> list[str]:
    """Return the skills whose merges wait on this branch."""
    here = branch_of(files.place)
    slots = [slot for slot, branch in _branches(files).items() if branch in (here, None)]
    return sorted({slot.partition("@")[0] for slot in slots})


def other_branches(files: Snapshot) -> list[str]:
    """Return the other branches on which merges wait."""
    here = branch_of(files.place)
    return sorted({branch for branch in _branches(files).values() if branch and branch != here})


def _slot(files: Snapshot, key: str) -> str:
    """Return the name of this branch's folders for a skill: its key, unless that is another's."""
    here = branch_of(files.place)
    own = f"{key}@{fingerprint(encode(here))[:8]}"
    is_taken = _branch(files, key) not in (here, None)
    if is_taken or files.kind(os.path.join(files.place.state, _INPUTS, own)):
        return own
    return key


def _branches(files: Snapshot) -> dict[str, str | None]:
    slots = files.entries(os.path.join(files.place.state, _INPUTS))
    return {slot: _branch(files, slot) for slot in slots}


def _branch(files: Snapshot, slot: str) -> str | None:
    """Return a slot's branch. It is None where no merge waits, or for one of format 1."""
    data = Snapshot.read_file(files, os.path.join(files.place.state, _INPUTS, slot, BRANCH_FILE))
    return None if data is None else decode(data)
