"""`log`: what was done to the library, here and by others."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.repository import Repository
from skillman._library.apply import DETAILS_TITLE, TRAILER
from skillman._library.evaluate import Verdicts
from skillman._library.history import of_this_branch, undone_ids
from skillman._library.plan import Operation
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView


@dataclass(frozen=True)
class LogEntry:
    """An operation of this clone, which has an `id` to undo, or someone else's commit.

    `details` has the text of each edit that it retired.
    """

    id: str | None
    commit: str | None
    time: str
    summary: str
    undone: bool = False
    details: str = ""


def log(place: Place, name: str | None = None, limit: int | None = None) -> list[LogEntry]:
    """Return this clone's operations, and the other commits to the library, newest first."""
    repository, library = Repository(place), LibraryView(Snapshot(place))
    operations = list(of_this_branch(library.files, repository))
    undone = undone_ids(operations)
    paths = [layout.STORE, layout.LOCK]
    if name:
        keys, paths = _names_and_folders(library, repository, name, operations)
        operations = [operation for operation in operations if keys & set(operation.plan.skills)]
    entries = [
        LogEntry(
            each.id,
            each.commit,
            _moment(each.time),
            each.plan.summary,
            each.id in undone,
            each.plan.details,
        )
        for each in operations
    ]
    ours = {operation.commit for operation in operations}
    for commit in repository.touching(paths, None if limit is None else limit + len(ours)):
        if commit.id not in ours:
            subject, _, body = commit.message.partition("\n")
            details = body.rpartition(f"\n{TRAILER}: ")[0].partition(DETAILS_TITLE)[2].strip()
            entries.append(
                LogEntry(None, commit.id, _moment(commit.time), subject, details=details)
            )
    return sorted(entries, key=lambda entry: entry.time, reverse=True)[:limit]


def _names_and_folders(
    library: LibraryView, repository: Repository, name: str, operations: list[Operation]
) -> tuple[set[str], list[str]]:
    """Return every key that a skill has had, and the folders that it had under them."""
    verdicts = Verdicts(library)
    is_logged = any(name in operation.plan.skills for operation in operations)
    skill = verdicts.get(name) if is_logged else verdicts.find(name)
    pending = [skill.key if skill else name]
    originals = library.originals.get(pending[0], [])
    if skill and skill.original:
        originals = [skill.original]
        pending += [skill.original.key, *skill.original.pin.formerly]
    keys: set[str] = set()
    folders = [skill.local] if skill and skill.local else []
    while pending:
        key = pending.pop()
        if key in keys:
            continue
        keys.add(key)
        own = [layout.local_folder(key)]
        own += [layout.upstream_folder(original.source, key) for original in originals]
        folders += own
        # The lock remembers upstream's renames. The user's own are known by their summaries.
        summaries = [operation.plan.summary for operation in operations]
        summaries += [commit.message for commit in repository.touching(own)]
        renames = re.findall(r"rename (?:\S+/)?(\S+) to (\S+)$", "\n".join(summaries), re.MULTILINE)
        pending += [old for old, new in renames if new == key and layout.is_unit_key(old)]
    return keys, folders


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
