"""What a merge found on its way, kept for when it has to wait."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from skillman._rules.merge.values import Conflict, FileMerge, Move, Override
from skillman._storage import records
from skillman._storage.provenance import parse_override
from skillman._storage.records import list_of


class FileChoice(NamedTuple):
    """A conflict about whole files, and the paths that each side would have."""

    path: str
    reason: str
    ours: list[str]
    theirs: list[str]


@dataclass
class Notes:
    """`earlier`, `declined`, `asked` and `moves` are those of a `ForkMerge`.

    `conflicts` hold what markers cannot show, and `answered` the ids that are used up.
    """

    earlier: list[Override] = field(default_factory=list)
    declined: list[Override] = field(default_factory=list)
    asked: list[Override] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    files: list[FileMerge] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    choices: list[FileChoice] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)

    def forget(self, path: str, conflict: Conflict) -> None:
        """Its answer makes no override."""
        self.asked = [it for it in self.asked if it[:3] != (path, conflict.ours, conflict.theirs)]


def dump_notes(notes: Notes) -> bytes:
    return records.dump(
        {
            "earlier": [it._asdict() for it in notes.earlier],
            "declined": [it._asdict() for it in notes.declined],
            "asked": [it._asdict() for it in notes.asked],
            "moves": notes.moves,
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
            earlier=[*map(parse_override, record["earlier"])],
            declined=[*map(parse_override, record["declined"])],
            asked=[*map(parse_override, record["asked"])],
            moves=[Move(*list_of(it, str)) for it in record["moves"]],
            files=[FileMerge(path, action, detail) for path, action, detail in record["files"]],
            commits=list_of(record["commits"], str),
            conflicts=[*map(_conflict, record["conflicts"])],
            choices=[FileChoice(*it) for it in record["choices"]],
            answered=list_of(record["answered"], str),
        )


def _conflict(record: Any) -> Conflict:
    return replace(Conflict(**record), commits=tuple(record["commits"]))
