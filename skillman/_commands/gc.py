"""`gc`: pruning what only old operations, old runs and unused sources need."""

import os
import time
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from glob import escape, glob

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._git.config import common_dir
from skillman._git.objects import Node, Objects
from skillman._git.repository import Repository, explaining_git_errors
from skillman._library.apply import exclusive
from skillman._library.copies import read_copies
from skillman._library.model_work import saved_runs, waiting_proposals
from skillman._library.plan import Operation, operation_ids, operation_path, read_operation
from skillman._library.view import LibraryView, settled_library
from skillman._skill.notice import Notice
from skillman._skill.tree import FOLDER
from skillman._sources.addresses import location_of
from skillman._sources.cache import drop_fetch, fetch_path, fetches

DAYS, KEEP = 30, 20

_SNAPSHOTS = "refs/skillman/snapshots/"


@dataclass(frozen=True)
class Freed:
    """`bytes` leaves out the snapshots, whose space git frees at its own next collection."""

    dry_run: bool
    operations: int
    snapshots: int
    shelved: int
    runs: int
    fetches: int
    bytes: int
    notices: list[Notice]


def gc(place: Place, *, days: int = DAYS, keep: int = KEEP, dry_run: bool = False) -> Freed:
    """Prune what is older than `days`, but for the `keep` newest operations. It has no undo."""
    # The newest operation's id is where the next one's comes from.
    if keep < 1 or days < 0:
        raise SkillmanError("`keep` is at least 1, and `days` at least 0.", "See --help.")
    limit, repository = time.time() - days * 24 * 3600, Repository(place)
    library = settled_library(place)
    with explaining_git_errors(), nullcontext() if dry_run else exclusive(place):
        records = [operation_path(place, id) for id in operation_ids(place)]
        old: list[str] = []
        # From the oldest on, so that an undo is never forgotten before what it took back.
        for path in reversed(records[keep:]):
            if read_operation(place, path).time > limit:
                break
            old.append(path)
        # Listed before the records are read: a snapshot is made only after its journal.
        refs = repository.refs_under(_SNAPSHOTS)
        staying = [path for path in _every_record(place) if path not in old]
        needed = _ids_in(read_operation(place, path) for path in staying)
        snapshots = [
            ref
            for ref, tree in refs.items()
            if not _is_wholly_needed(repository.objects, tree, needed)
        ]
        shelved = _unneeded_on_shelf(repository, [read_operation(place, path) for path in staying])
        runs, unused = _old_runs(place, limit), _unused_fetches(library, limit)
        size = sum(map(_size, [*old, *shelved, *runs, *unused]))
        if not dry_run:
            if snapshots:
                _keep_pristine_bytes(library, repository)
            for path in [*old, *shelved, *runs]:
                os.unlink(path)
            for ref in snapshots:
                repository.set_ref(ref, None)
            for path in unused:
                drop_fetch(path)
    return Freed(
        dry_run=dry_run,
        operations=len(old),
        snapshots=len(snapshots),
        shelved=len(shelved),
        runs=len(runs),
        fetches=len(unused),
        bytes=size,
        notices=_set_aside_notices(place),
    )


def _every_record(place: Place) -> list[str]:
    """Return the journals and operation records of every library and worktree in the repository.

    They all share its snapshots.
    """
    top = escape(common_dir(place))
    states = glob(f"{top}/skillman*") + glob(f"{top}/worktrees/*/skillman*")
    kinds = ("journal.json", "operations/*.json")
    return [
        os.path.normpath(path)
        for kind in kinds
        for state in states
        for path in glob(f"{escape(state)}/{kind}")
    ]


def _ids_in(operations: Iterable[Operation]) -> set[str]:
    """Return the ids of all that these operations replaced or wrote."""
    steps = (step for operation in operations for step in operation.plan.steps)
    return {node.id for step in steps for node in (step.before, step.after) if node}


def _unneeded_on_shelf(repository: Repository, operations: list[Operation]) -> list[str]:
    """Return the files of the shelf that none of these operations needs."""
    objects = repository.objects
    steps = [step for operation in operations for step in operation.plan.steps]
    pending = [node for step in steps for node in (step.before, step.after) if node]
    needed = set()
    while pending:
        node = pending.pop()
        needed.add(node.id)
        if node.mode == FOLDER and objects.is_shelved(node.id):
            pending += objects.children(node.id).values()
    shelf = _inside(repository.place, "shelf")
    return [path for path in shelf if os.path.basename(path) not in needed]


def _is_wholly_needed(objects: Objects, tree: str, needed: set[str]) -> bool:
    """Return whether every entry of a tree is needed, or is a folder of which that holds."""
    return all(
        child.id in needed
        or (child.mode == FOLDER and _is_wholly_needed(objects, child.id, needed))
        for child in objects.children(tree).values()
    )


def _keep_pristine_bytes(library: LibraryView, repository: Repository) -> None:
    """Point a ref at the pristine copies in use, so that git does not collect them.

    An edit in place is measured against them, and they may be in no commit.
    """
    trees = {original.pin.tree for original in library.every_original() if original.pin.tree}
    trees |= {copy.tree for copy in read_copies(library.files).values()}
    objects = repository.objects
    nodes = {
        tree: Node(FOLDER, tree)
        for tree in trees
        if objects.find_tree(tree) and not objects.is_shelved(tree)
    }
    commit = None
    if whole := objects.graft(None, nodes):
        commit = objects.put_fixed_commit(whole, "skillman: the pristine copies in use")
    repository.set_ref(f"refs/skillman/in-use/{library.place.state_id}", commit)


def _old_runs(place: Place, limit: float) -> list[str]:
    """Return the saved model runs from before the time `limit` that no proposal waits on."""
    cited = {f"{id}.json" for id in waiting_proposals(place)}
    old = (path for path in saved_runs(place) if os.path.getmtime(path) <= limit)
    return [path for path in old if os.path.basename(path) not in cited]


def _unused_fetches(library: LibraryView, limit: float) -> list[str]:
    """Return the cached fetches last used before the time `limit`, but for this library's."""
    ours = set()
    for source in library.config.sources.values():
        with suppress(SkillmanError):
            ours.add(fetch_path(location_of(source, library.place)))
    return [path for path, used in fetches().items() if used <= limit and path not in ours]


def _set_aside_notices(place: Place) -> list[Notice]:
    """Return a note that some work was set aside, if any was."""
    if not (found := _inside(place, "set-aside")):
        return []
    message = f"{os.path.dirname(found[0])} holds work that was set aside, and is left alone"
    return [Notice("note", "set-aside", message, hint="Delete what you no longer want.")]


def _inside(place: Place, folder: str) -> list[str]:
    return sorted(glob(f"{escape(place.state)}/{folder}/*"))


def _size(path: str) -> int:
    inner = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    return sum(os.lstat(file).st_size for file in inner or [path])
