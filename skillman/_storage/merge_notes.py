"""What a merge found on its way, kept for when it has to wait."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from skillman._rules.merge.values import Concession, Conflict, FileMerge, Move
from skillman._storage import records
from skillman._storage.records import list_of


class FileChoice(NamedTuple):
    """A conflict about whole files, and the paths that each side would have."""

    path: str
    reason: str
    ours: list[str]
    theirs: list[str]


@dataclass
class Notes:
    """`moves` and `concessions` are those of a `ForkMerge`.

    `conflicts` hold what markers cannot show, and `answered` the ids that are used up.
    """

    moves: list[Move] = field(default_factory=list)
    concessions: list[Concession] = field(default_factory=list)
    files: list[FileMerge] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    choices: list[FileChoice] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)


def dump_notes(notes: Notes) -> bytes:
    return records.dump(
        {
            "moves": notes.moves,
            "concessions": notes.concessions,
            "files": [(it.path, it.action, it.detail) for it in notes.files],
            "commits": notes.commits,
            "conflicts": [asdict(it) for it in notes.conflicts],
            "choices": notes.choices,
            "answered": notes.answered,
        }
    )


def parse_notes(data: bytes, key: str) -> Notes:
    hint = f"Start again: `skillman merge-upstream --abort {key}`, then merge."
    with records.parsing(data, f"The record of the waiting merge of '{key}'", hint) as record:
        return Notes(
            moves=[Move(*list_of(it, str)) for it in record["moves"]],
            concessions=[Concession(*list_of(row, str)) for row in record.get("concessions", [])],
            files=[FileMerge(path, action, detail) for path, action, detail in record["files"]],
            commits=list_of(record["commits"], str),
            conflicts=[*map(_conflict, record["conflicts"])],
            choices=[FileChoice(*it) for it in record["choices"]],
            answered=list_of(record["answered"], str),
        )


def _conflict(record: Any) -> Conflict:
    return replace(Conflict(**record), commits=tuple(record["commits"]))
