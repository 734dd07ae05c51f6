"""Why each edit of a fork was made.

An edit has no lasting place, so a reason is stored with its signature: the words that the edit
brought and took away. It belongs to whichever edit has those words now.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from skillman._errors import unknown
from skillman._files import layout, records
from skillman._git.objects import Node
from skillman._git.repository import Commit, Repository
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.forks import merge_by_union
from skillman._library.render import unedited_copy
from skillman._library.view import LibraryView
from skillman._merge.edits import Edit, Swap, find_edits
from skillman._skill.tree import FOLDER, Tree

_MOST_WORDS = 40
_MOST_COMMITS = 500
# The share of a signature that an edit must have, to be the edit that it was taken from.
_SAME_EDIT = 1 / 2


class Reason(NamedTuple):
    why: str
    signature: list[str]


def reason_for(edit: Edit, why: str) -> Reason:
    # The longest words are the least likely to turn up in another edit.
    telling = sorted(edit.signature, key=lambda word: (-len(word), word))[:_MOST_WORDS]
    return Reason(why, sorted(telling))


def swaps_of(library: LibraryView, key: str) -> list[Swap]:
    """Return the standing swaps that have a skill in their reach."""
    return [Swap(swap.old, swap.new) for swap in library.config.swaps if swap.reaches(key)]


def edits_of_fork(fork: Verdict) -> list[Edit]:
    unedited = unedited_copy(fork.library, fork.key, fork.provenance)
    return find_edits(unedited, fork.tree, swaps_of(fork.library, fork.key))


def edit_named(fork: Verdict, id: str) -> Edit:
    """Return a fork's edit with this id, or raise an error."""
    for edit in edits_of_fork(fork):
        if edit.id == id:
            return edit
    raise unknown("edit", id, [], f"`skillman edits {fork.key}` lists them.")


def best_match(
    signature: Iterable[str], edits: Sequence[Edit], least: float = _SAME_EDIT
) -> Edit | None:
    """Return the edit that has the most of a signature, if it has at least that share of it."""
    wanted = set(signature)

    def closeness(edit: Edit) -> tuple[int, int]:
        return len(wanted & edit.signature), -len(edit.signature)

    best = max(edits, key=closeness, default=None)
    if best and (shared := len(wanted & best.signature)) and shared >= least * len(wanted):
        return best
    return None


def read_reasons(library: LibraryView, key: str) -> list[Reason]:
    """Return a fork's stored reasons, oldest first."""
    path = layout.reasons_file(key)
    lines = (library.files.read_file(path) or b"").splitlines()
    hint = "Mend or delete that line. Only the reason for one edit is in it."
    return [records.load(Reason, line, path, hint) for line in lines if line.strip()]


def write_reasons(change: Change, key: str, reasons: Iterable[Reason]) -> None:
    """Replace a fork's stored reasons. With none, the file is removed."""
    path = layout.reasons_file(key)
    lines = dict.fromkeys(records.dump(reason, one_line=True) for reason in reasons)
    if lines:
        change.draft.write_file(path, b"".join(lines))
        merge_by_union(change, layout.REASONS_SUFFIX)
    elif change.draft.kind(path):
        change.draft.remove(path)


def record_reason(change: Change, key: str, before: Tree, after: Tree, why: str) -> None:
    """Store why a fork went from one state to another."""
    new = [reason_for(edit, why) for edit in find_edits(before, after)]
    write_reasons(change, key, read_reasons(change.library, key) + new)


def stored_reasons(library: LibraryView, key: str, edits: Sequence[Edit]) -> dict[str, str]:
    """Return why each edit was made, by its id, as far as the library's records say."""
    found: dict[str, list[str]] = {}
    for reason in read_reasons(library, key):
        if edit := best_match(reason.signature, edits):
            found.setdefault(edit.id, []).append(reason.why)
    for swap in library.config.swaps:
        for edit in edits:
            if swap.why and edit.swap == (swap.old, swap.new):
                found.setdefault(edit.id, [swap.why])
    return {id: "; ".join(dict.fromkeys(reasons)) for id, reasons in found.items()}


class Reasons:
    """Finds why edits were made: in the records, or else in the subject of a person's commit."""

    def __init__(self, library: LibraryView, repository: Repository | None) -> None:
        self._library = library
        self._repository = repository

    def of(self, key: str, edits: Sequence[Edit]) -> dict[str, str]:
        """Return the reason for each of a fork's edits that has one, by the edit's id."""
        found = stored_reasons(self._library, key, edits)
        if len(found) == len(edits):
            return found
        for commit, parent in self._commits:
            for made in self._edits_in(commit, parent, key):
                if edit := best_match(made.signature, edits):
                    found.setdefault(edit.id, commit.message.partition("\n")[0].strip())
        return found

    @cached_property
    def _commits(self) -> list[tuple[Commit, Commit | None]]:
        """The commits to `local/` that people made, newest first, each with its parent."""
        repository = self._repository
        if repository is None:
            return []
        return [
            (commit, repository.commit_at(commit.parents[0]))
            for commit in repository.touching([layout.LOCAL], _MOST_COMMITS)
            if len(commit.parents) == 1 and not commit.message.startswith("skillman: ")
        ]

    def _edits_in(self, commit: Commit, parent: Commit | None, key: str) -> list[Edit]:
        """Return what one commit did to a fork. One that also merged upstream says nothing."""
        assert self._repository
        node_at, read_tree = self._repository.node_at, self._repository.objects.read_tree
        folder, base = layout.local_folder(key), layout.base_folder(key)
        before, after = node_at(parent, folder), node_at(commit, folder)
        if before is None:
            before = node_at(commit, base)
        elif node_at(parent, base) != node_at(commit, base):
            return []
        if before and after and before != after and _is_folder(before) and _is_folder(after):
            return find_edits(read_tree(before), read_tree(after))
        return []


def _is_folder(node: Node) -> bool:
    return node.mode == FOLDER
