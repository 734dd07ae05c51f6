"""The queue of changes that wait for a person."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from blake3 import blake3

from skillman._errors import SkillmanError, unknown
from skillman._git.patches import patch
from skillman._model.records import read_record, write_record
from skillman._skill.tree import REGULAR, File, encode

Status = Literal["waiting", "applied", "approved", "rejected"]


@dataclass(frozen=True)
class FileEdit:
    """A file, by its path from the library's root. None stands for no file."""

    path: str
    before: str | None
    after: str | None
    mode: int = REGULAR


@dataclass(frozen=True)
class Proposal:
    """`origin` is the command that made it, and `run` the model run behind it, if any.

    A lesson that needed nobody is kept too, as `applied`, so that it can be taken back.
    """

    origin: str
    reason: str
    evidence: list[str]
    changes: list[FileEdit] = field(default_factory=list)
    run: str | None = None
    id: str = ""
    created: str = ""
    status: Status = "waiting"

    @property
    def is_written(self) -> bool:
        """Whether its changes were made, with or without a person."""
        return self.status in ("applied", "approved")

    def diff(self) -> str:
        """Return the changes as a patch."""

        before, after = {}, {}
        for edit in self.changes:
            if edit.before is not None:
                before[edit.path] = File(encode(edit.before), edit.mode)
            if edit.after is not None:
                after[edit.path] = File(encode(edit.after), edit.mode)
        return patch(before, after)


class Queue:
    """Decided proposals stay on file, so that a rejected one is not made again."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "proposals"

    def add(self, proposal: Proposal, now: datetime) -> Proposal:
        """Queue it. If the same changes are waiting or were rejected, that proposal is returned."""
        # Stored ids were made from this spelling, and a rejection is known by its id.
        spelled = (repr(change).replace("FileEdit", "Change", 1) for change in proposal.changes)
        digest = blake3(encode(repr(sorted(spelled)))).hexdigest()[:8]
        if self._path(digest).exists() and proposal.status == "waiting":
            known = self._read(digest)
            if not known.is_written:
                return known
        return self._write(replace(proposal, id=digest, created=now.isoformat(timespec="seconds")))

    def all(self) -> list[Proposal]:
        """Return every proposal, oldest first."""
        return sorted(
            map(self._read, self._ids()), key=lambda proposal: (proposal.created, proposal.id)
        )

    def waiting(self) -> list[Proposal]:
        """Return the proposals that nobody has decided."""
        return [proposal for proposal in self.all() if proposal.status == "waiting"]

    def get(self, start_of_id: str) -> Proposal:
        """Return the one proposal whose id starts like this."""
        ids = [id for id in self._ids() if id.startswith(start_of_id)]
        if len(ids) > 1:
            raise SkillmanError(f"'{start_of_id}' begins several ids.", "Give more of the id.")
        if not ids:
            raise unknown("proposal", start_of_id, self._ids(), "See `skillman proposals list`.")
        return self._read(ids[0])

    def decide(self, proposal: Proposal, status: Status) -> Proposal:
        """Store a proposal's new status."""
        return self._write(replace(proposal, status=status))

    def _ids(self) -> list[str]:
        """List the ids on file."""
        return [path.stem for path in self._folder.glob("*.json")]

    def _path(self, id: str) -> Path:
        """Return a proposal's file."""
        return self._folder / f"{id}.json"

    def _read(self, id: str) -> Proposal:
        """Read a proposal."""
        return read_record(self._path(id), Proposal, "Delete the file to drop that proposal.")

    def _write(self, proposal: Proposal) -> Proposal:
        """Store a proposal, and return it."""
        write_record(self._path(proposal.id), proposal)
        return proposal
