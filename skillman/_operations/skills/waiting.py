"""A merge that waits for a person. It is kept in git's folder, where no agent looks.

It belongs to the branch that it was started on.
"""

import os
from typing import NamedTuple

from skillman._operations.change.change import Change
from skillman._rules.gate.markers import marked_files, marker_lines
from skillman._rules.merge.conflicts import marked_conflicts, resolve_markers
from skillman._rules.merge.trees import TreeMerge
from skillman._rules.merge.values import Conflict, Resolution, Side
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import File, Tree, decode, encode, fingerprint
from skillman._storage.files.disk import Disk
from skillman._storage.git.repository import branch_of
from skillman._storage.merge_notes import Notes, dump_notes, parse_notes
from skillman._storage.provenance import Provenance, dump_provenance, parse_provenance

_INPUTS, _BRANCH, _NOTES = "conflict-inputs", "branch", "notes.json"
SIDE_SUFFIXES: dict[Side, str] = {"ours": ".fork-version", "theirs": ".upstream-version"}


class Waiting(NamedTuple):
    """The fork and its provenance when the merge stopped, and the base and record to come."""

    fork: Tree
    previous: Provenance
    upstream: Tree
    next: Provenance
    notes: Notes

    @property
    def theirs(self) -> Tree:
        return apply_rewrites(self.upstream, self.next.rewrites)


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
    inputs[_NOTES] = File(dump_notes(waiting.notes))
    change.draft.write(waiting_folder(change.draft, key), files)
    change.draft.write(_inputs_folder(change.draft, key), inputs)


def save_progress(change: Change, key: str, files: Tree, notes: Notes) -> None:
    folder = _inputs_folder(change.draft, key)
    inputs = {**(change.draft.read_folder(folder) or {}), _NOTES: File(dump_notes(notes))}
    change.draft.write(waiting_folder(change.draft, key), files)
    change.draft.write(folder, inputs)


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
    notes = parse_notes(inputs[_NOTES].data, key) if _NOTES in inputs else Notes()
    return Waiting(fork, previous, upstream, next, notes)


def open_conflicts(path: str, files: Tree, waiting: Waiting) -> list[tuple[int, Conflict]]:
    """The marked blocks of a file, less those that a side has as an example."""
    found = marked_conflicts(files[path].data) if marker_lines(files[path].data) else []
    sides = (side[path].data for side in (waiting.fork, waiting.theirs) if found and path in side)
    examples = {conflict for data in sides for _, conflict in marked_conflicts(data)}
    return [(line, conflict) for line, conflict in found if conflict not in examples]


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
        for path in marked_files(tree):
            asked = {conflict for _, conflict in open_conflicts(path, tree, waiting)}
            answers = {it: Resolution(getattr(it, side), side) for it in asked}
            tree[path] = tree[path]._replace(data=resolve_markers(tree[path].data, answers.get))
        undecided = []
    marked = [
        f"{path}:{line}"
        for path, line in marked_files(tree).items()
        if path not in expected or open_conflicts(path, tree, waiting)
    ]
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
