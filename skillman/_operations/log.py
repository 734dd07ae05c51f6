"""`log`: what was done to the library, here and by others."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from skillman._operations.change.history import of_this_branch, undone_ids
from skillman._storage import layout
from skillman._storage.files.disk import Disk
from skillman._storage.git.repository import Repository
from skillman._storage.layout import Place
from skillman._storage.serving import Survey
from skillman._storage.view import LibraryView


@dataclass(frozen=True)
class LogEntry:
    """An operation of this clone, which has an `id` to undo, or someone else's commit."""

    id: str | None
    commit: str | None
    time: str
    summary: str
    undone: bool = False


def log(place: Place, name: str | None = None, limit: int | None = None) -> list[LogEntry]:
    """Newest first: this clone's operations, and the other commits that touch the library."""
    repository, disk = Repository(place), Disk(place)
    LibraryView(disk)  # It gives the disk its ignore patterns.
    operations = list(of_this_branch(disk, repository))
    undone = undone_ids(operations)
    paths = [layout.STORE, layout.LOCK]
    if name:
        library = LibraryView(disk)
        logged = any(name in operation.plan.skills for operation in operations)
        standing = Survey(library).get(name) if logged else Survey(library).find(name)
        key = standing.key if standing else name
        operations = [operation for operation in operations if key in operation.plan.skills]
        paths = [(standing and standing.local) or layout.local_folder(key)]
        paths += [original.folder for original in library.originals.get(key, [])]
    ours = {operation.commit for operation in operations}
    others = (commit for commit in repository.touching(paths) if commit.id not in ours)
    entries = [
        LogEntry(each.id, each.commit, _moment(each.time), each.plan.summary, each.id in undone)
        for each in operations
    ] + [
        LogEntry(None, commit.id, _moment(commit.time), commit.message.partition("\n")[0])
        for commit in islice(others, limit)
    ]
    return sorted(entries, key=lambda entry: entry.time, reverse=True)[:limit]


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
