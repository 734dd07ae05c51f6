"""A merge that waits for a person: writing it down, reading it back, and finishing its files."""

from dataclasses import dataclass, field
from typing import NamedTuple

from skillman._files import layout, records
from skillman._git.repository import branch_of
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, gate_failures, outline
from skillman._library.provenance import Provenance, parse_provenance
from skillman._library.snapshot import Snapshot
from skillman._merge.conflicts import marked_conflicts, resolve_markers
from skillman._merge.trees import TreeMerge
from skillman._merge.values import Concession, Conflict, FileMerge, Move, Resolution, Side
from skillman._skill.gate import Failure, Guard, Measure, losses, marked_files, marker_lines
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import File, Tree, encode
from skillman._upstream.slots import BRANCH_FILE, inputs_folder, waiting_folder

SIDE_SUFFIXES: dict[Side, str] = {"ours": ".fork-version", "theirs": ".upstream-version"}

_NOTES = "notes.json"


class FileChoice(NamedTuple):
    """A conflict about whole files, and the paths that each side would have."""

    path: str
    reason: str
    ours: list[str]
    theirs: list[str]


@dataclass
class Notes:
    """What a merge found on its way. `moves` and `concessions` are those of a `ForkMerge`.

    `conflicts` hold what markers cannot show, and `answered` the ids that are used up. `remarks`
    say why an answer left a question to a person, by its id, or the whole merge, under "".
    """

    moves: list[Move] = field(default_factory=list)
    concessions: list[Concession] = field(default_factory=list)
    files: list[FileMerge] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    choices: list[FileChoice] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)


class Waiting(NamedTuple):
    """The fork and its provenance when the merge stopped, and the base and record to come."""

    fork: Tree
    previous: Provenance
    upstream: Tree
    next: Provenance
    notes: Notes

    @property
    def theirs(self) -> Tree:
        """Upstream's side, with its paths rewritten."""
        return apply_rewrites(self.upstream, self.next.rewrites)


def file_choices(merge: TreeMerge) -> list[FileChoice]:
    """Return a merge's conflicts about whole files."""
    reasons = {file.path: file.detail for file in merge.conflicts}
    return [
        FileChoice(path, reasons[path], ours=list(choice.ours), theirs=list(choice.theirs))
        for path, choice in merge.choices.items()
    ]


def start_waiting(change: Change, key: str, merge: TreeMerge, waiting: Waiting) -> None:
    """Write down a merge that needs a person."""
    files = dict(merge.tree)
    for choice in merge.choices.values():
        for side, suffix in SIDE_SUFFIXES.items():
            files |= {path + suffix: file for path, file in getattr(choice, side).items()}
    inputs = {f"fork/{path}": file for path, file in waiting.fork.items()}
    inputs |= {f"upstream/{path}": file for path, file in waiting.upstream.items()}
    inputs["previous.json"] = File(records.dump(waiting.previous))
    inputs["next.json"] = File(records.dump(waiting.next))
    inputs[BRANCH_FILE] = File(encode(branch_of(change.place)))
    inputs[_NOTES] = File(records.dump(waiting.notes))
    change.draft.write(waiting_folder(change.draft, key), files)
    change.draft.write(inputs_folder(change.draft, key), inputs)


def save_progress(change: Change, key: str, files: Tree, notes: Notes) -> None:
    """Replace a waiting merge's files and notes."""
    folder = inputs_folder(change.draft, key)
    inputs = {**(change.draft.read_folder(folder) or {}), _NOTES: File(records.dump(notes))}
    change.draft.write(waiting_folder(change.draft, key), files)
    change.draft.write(folder, inputs)


def read_waiting(files: Snapshot, key: str) -> Waiting | None:
    """Return the merge of a skill that waits on this branch, if there is one."""
    inputs = files.read_folder(inputs_folder(files, key))
    if not inputs:
        return None
    notes = Notes()
    if _NOTES in inputs:
        name = f"The record of the waiting merge of '{key}'"
        hint = f"Start again: `skillman merge-upstream --abort {key}`, then merge."
        notes = records.load(Notes, inputs[_NOTES].data, name, hint)
    return Waiting(
        fork=_files_under(inputs, "fork/"),
        previous=parse_provenance(inputs.get("previous.json", File(b"")).data, key),
        upstream=_files_under(inputs, "upstream/"),
        next=parse_provenance(inputs.get("next.json", File(b"")).data, key),
        notes=notes,
    )


def merge_failures(
    waiting: Waiting, tree: Tree, *, human: bool, accept_loss: bool = False
) -> list[Failure]:
    """Judge a merged fork against its new base alone, since what upstream deleted is no loss."""
    record, before = waiting.next, waiting.previous.baseline.outline
    key, base = layout.unit_key(record.name), record.copy.outline
    accepted = losses(base, tree, outline(key, tree)) if accept_loss else record.baseline.accepted
    described = base.described and before.described
    unmeasured = Measure(sizes={}, headings=[], described=described, marked=before.marked)
    failures = gate_failures(key, tree, Guard(unmeasured, base, accepted))
    if human:
        return [failure for failure in failures if failure.rule in ("unloadable", "markers")]
    return failures


def _files_under(tree: Tree, prefix: str) -> Tree:
    return {path.removeprefix(prefix): tree[path] for path in tree if path.startswith(prefix)}


def discard_waiting(change: Change, key: str) -> None:
    for folder in (waiting_folder(change.draft, key), inputs_folder(change.draft, key)):
        if change.draft.kind(folder):
            change.draft.remove(folder)


def delete_local(change: Change, skill: Verdict) -> None:
    """Remove a skill's folder in `local/`, with its base, its records and any merge that waits."""
    assert skill.local
    change.draft.remove(skill.local)
    if skill.kind != "handwritten":
        forks.remove_guarded(change, skill.key)
        discard_waiting(change, skill.key)


def open_conflicts(path: str, files: Tree, waiting: Waiting) -> list[tuple[int, Conflict]]:
    """Return a file's marked blocks with their lines, less those that a side has as an example."""
    if not marker_lines(files[path].data):
        return []
    examples = set()
    for side in (waiting.fork, waiting.theirs):
        if path in side:
            examples |= {conflict for _, conflict in marked_conflicts(side[path].data)}
    found = marked_conflicts(files[path].data)
    return [(line, conflict) for line, conflict in found if conflict not in examples]


def resolution(files: Tree, waiting: Waiting, side: Side | None) -> tuple[Tree, list[str]]:
    """Return the waiting folder as a skill, and the places that are still open.

    With a `side`, that side decides whatever is open.
    """
    versions = {path for path in files if path.endswith(tuple(SIDE_SUFFIXES.values()))}
    tree = {path: file for path, file in files.items() if path not in versions}
    undecided = sorted(path for path in versions if path.rpartition(".")[0] not in tree)
    if side:
        for path in undecided:
            if path.endswith(SIDE_SUFFIXES[side]):
                tree[path.rpartition(".")[0]] = files[path]
        for path in marked_files(tree):
            asked = [conflict for _, conflict in open_conflicts(path, tree, waiting)]
            answers = {conflict: Resolution(getattr(conflict, side), side) for conflict in asked}
            tree[path] = tree[path]._replace(data=resolve_markers(tree[path].data, answers.get))
        undecided = []
    expected = {*waiting.previous.baseline.outline.marked, *waiting.next.copy.outline.marked}
    marked = [
        f"{path}:{line}"
        for path, line in marked_files(tree).items()
        if path not in expected or open_conflicts(path, tree, waiting)
    ]
    return tree, marked + undecided
