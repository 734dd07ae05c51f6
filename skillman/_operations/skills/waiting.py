"""A merge that waits for a person. It is kept in git's folder, where no agent looks.

It belongs to the branch that it was started on.
"""

import os
from typing import NamedTuple

from skillman._operations.change.change import Change
from skillman._rules.gate.markers import marked_files
from skillman._rules.merge.conflicts import resolve_markers
from skillman._rules.merge.trees import TreeMerge
from skillman._rules.merge.values import Side, prefer
from skillman._rules.tree import File, Tree, decode, encode, fingerprint
from skillman._storage.files.disk import Disk
from skillman._storage.git.repository import branch_of
from skillman._storage.provenance import Provenance, dump_provenance, parse_provenance

_INPUTS, _BRANCH = "conflict-inputs", "branch"
SIDE_SUFFIXES: dict[Side, str] = {"ours": ".fork-version", "theirs": ".upstream-version"}


class Waiting(NamedTuple):
    """The fork and its provenance when the merge stopped, and the base and record to come."""

    fork: Tree
    previous: Provenance
    upstream: Tree
    next: Provenance


def waiting_folder(files: Disk, key: str) -> str:
    return os.path.join(files.place.state, "conflicts", _slot(files, key))


def waiting_keys(files: Disk) -> list[str]:
    """Those of this branch."""
    here = branch_of(files.place)
    return sorted({slot.partition("@")[0] for slot, it in _branches(files) if it in (here, None)})


def other_branches(files: Disk) -> list[str]:
    return sorted({it for _, it in _branches(files) if it and it != branch_of(files.place)})


def hold(change: Change, key: str, merge: TreeMerge, waiting: Waiting) -> None:
    files = dict(merge.tree)
    for choice in merge.choices.values():
        for side, suffix in SIDE_SUFFIXES.items():
            files |= {path + suffix: file for path, file in getattr(choice, side).items()}
    inputs = {f"fork/{path}": file for path, file in waiting.fork.items()}
    inputs |= {f"upstream/{path}": file for path, file in waiting.upstream.items()}
    inputs["previous.json"] = File(dump_provenance(waiting.previous))
    inputs["next.json"] = File(dump_provenance(waiting.next))
    inputs[_BRANCH] = File(encode(branch_of(change.place)))
    change.draft.write(waiting_folder(change.draft, key), files)
    change.draft.write(_inputs_folder(change.draft, key), inputs)


def read_waiting(files: Disk, key: str) -> Waiting | None:
    inputs = files.read_folder(_inputs_folder(files, key))
    if not inputs:
        return None
    fork, upstream = (
        {path.removeprefix(side): file for path, file in inputs.items() if path.startswith(side)}
        for side in ("fork/", "upstream/")
    )
    previous, next = (
        parse_provenance(inputs.get(name, File(b"")).data, key)
        for name in ("previous.json", "next.json")
    )
    return Waiting(fork, previous, upstream, next)


def resolution(files: Tree, waiting: Waiting, side: Side | None) -> tuple[Tree, list[str]]:
    """The waiting folder as a skill, `side` deciding what is still open, and what is left."""
    expected = {*waiting.previous.guard.baseline.marked, *waiting.next.guard.base.marked}
    versions = {path for path in files if path.endswith(tuple(SIDE_SUFFIXES.values()))}
    tree = {path: file for path, file in files.items() if path not in versions}
    undecided = sorted(path for path in versions if path.rpartition(".")[0] not in tree)
    if side:
        for path in undecided:
            if path.endswith(SIDE_SUFFIXES[side]):
                tree[path.rpartition(".")[0]] = files[path]
        for path in marked_files(tree).keys() - expected:
            tree[path] = File(resolve_markers(tree[path].data, prefer(side)), tree[path].mode)
        undecided = []
    marked = [f"{path}:{line}" for path, line in marked_files(tree).items() if path not in expected]
    return tree, marked + undecided


def discard_waiting(change: Change, key: str) -> None:
    for folder in (waiting_folder(change.draft, key), _inputs_folder(change.draft, key)):
        if change.draft.kind(folder):
            change.draft.remove(folder)


def _inputs_folder(files: Disk, key: str) -> str:
    return os.path.join(files.place.state, _INPUTS, _slot(files, key))


def _slot(files: Disk, key: str) -> str:
    """The name of this branch's folders for a skill: its key, unless another branch has that."""
    inputs, here = os.path.join(files.place.state, _INPUTS), branch_of(files.place)
    own = f"{key}@{fingerprint(encode(here))[:8]}"
    is_taken = _branch(files, key) not in (here, None)
    return own if is_taken or files.kind(os.path.join(inputs, own)) else key


def _branches(files: Disk) -> list[tuple[str, str | None]]:
    slots = files.entries(os.path.join(files.place.state, _INPUTS))
    return [(slot, _branch(files, slot)) for slot in slots]


def _branch(files: Disk, slot: str) -> str | None:
    """None where no merge waits, or one that does not record its branch."""
    folder = os.path.join(files.place.state, _INPUTS, slot)
    data = Disk.read_file(files, os.path.join(folder, _BRANCH))
    return None if data is None else decode(data)
