"""Reading the turns that are new, up to what one run can take."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._learning.rules.fetched import Origins
from skillman._learning.rules.turns import (
    Transcript,
    Turn,
    Utterance,
    entries_of,
    render,
    skills_used,
)
from skillman._learning.transcripts.abridging import AbridgedTurn
from skillman._learning.transcripts.lines import LONGEST_LINE, Lines, Position, open_lines
from skillman._model.conversation import estimate_tokens
from skillman._model.records import read_record, write_record
from skillman._skill.limits import MIB
from skillman._skill.notice import Notice

FEWEST_TURNS = 4
LONGEST_TURN = 6000
_REMEMBERED_MESSAGES = 20_000


@dataclass
class Offsets:
    """`seen` holds hashed ids of people's messages, to pass over what a forked session repeats."""

    files: dict[str, Position] = field(default_factory=dict)
    seen: list[str] = field(default_factory=list)


@dataclass
class Batch:
    """`offsets` are where reading stopped: `full` with more waiting, `cut` in a conversation."""

    offsets: Offsets
    transcripts: list[Transcript] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    tokens: int = 0
    full: bool = False
    cut: bool = False

    @property
    def entries(self) -> list[Utterance]:
        """Every entry, in order."""
        return [entry for transcript in self.transcripts for entry in transcript.entries]

    @property
    def turns(self) -> int:
        """How many messages the person typed."""
        return sum(entry.speaker == "person" for entry in self.entries)

    @property
    def long_transcripts(self) -> list[Transcript]:
        """The conversations that have enough new turns to learn from, or may have."""
        return [
            transcript
            for transcript in self.transcripts
            if len(transcript.entries_by("person")) >= FEWEST_TURNS
            or (self.cut and transcript is self.transcripts[-1])
        ]

    @property
    def is_enough(self) -> bool:
        """Whether there is any such conversation."""
        return bool(self.long_transcripts)


def key_of(path: Path) -> str:
    """Return the name by which a transcript is known, also once it is compressed."""
    return str(path.resolve()).removesuffix(".zst")


def rewound(offsets: Offsets, paths: Sequence[Path]) -> Offsets:
    """Return the offsets as they would be if these files had never been read."""
    marks = set()
    for path in paths:
        with open_lines(path) as lines:
            entries = (entry for record in lines for entry in entries_of(record))
            marks |= {_mark(entry) for entry in entries if entry.speaker == "person"}
    keys = set(map(key_of, paths))
    files = {key: position for key, position in offsets.files.items() if key not in keys}
    return Offsets(files, [mark for mark in offsets.seen if mark not in marks])


def load_offsets(state: Path) -> Offsets:
    """Read how far each transcript has been read."""
    path, hint = state / "offsets.json", "Delete the file to read every transcript from its start."
    return read_record(path, Offsets, hint) if path.exists() else Offsets()


def commit_offsets(state: Path, offsets: Offsets) -> None:
    """Store the offsets of the transcripts that still exist."""
    files = {
        key: position
        for key, position in offsets.files.items()
        if os.path.exists(key) or os.path.exists(f"{key}.zst")
    }
    write_record(state / "offsets.json", Offsets(files, offsets.seen[-_REMEMBERED_MESSAGES:]))


def read_new(paths: Sequence[Path], offsets: Offsets, tokens: int, *, named: bool = False) -> Batch:
    """Read about `tokens` of new turns, in order, and redact them.

    With `named`, a person chose the files, so one that holds no message is an error.
    """
    batch = Batch(Offsets(dict(offsets.files), list(offsets.seen)))
    seen = set(offsets.seen)
    for path in paths:
        if not batch.full:
            _read_file(path, batch, seen, tokens, named)
    return batch


def _read_file(path: Path, batch: Batch, seen: set[str], tokens: int, named: bool) -> None:
    """Add one file's new turns to the batch."""
    if not path.is_file():
        raise SkillmanError(f"{path} is not a file.", "Name a transcript in JSON Lines.")
    key, status = key_of(path), path.stat()
    known = batch.offsets.files.get(key, Position())
    stamp = f"{status.st_size}:{status.st_mtime_ns}"
    if known.stamp == stamp:
        return
    skills: list[str] = []
    origins = Origins()
    for start in (known, Position()):
        with open_lines(path) as lines:
            if lines.skip_to(start):
                turns, position, repeats = _read_turns(lines, batch, seen, tokens, skills, origins)
                break
        _notice(batch, path, "transcript-replaced", "was cut or replaced, and is read afresh")
    if turns:
        used, fetched = list(dict.fromkeys(skills)), frozenset(origins.fetched)
        batch.transcripts.append(Transcript(key, turns, used, fetched=fetched))
    batch.offsets.files[key] = position if batch.full else replace(position, stamp=stamp)
    if lines.passed_over:
        problem = f"has {lines.passed_over:,} line(s) that were passed over: each must be one "
        problem += f"JSON object in UTF-8, of under {LONGEST_LINE // MIB} MiB"
        _notice(batch, path, "transcript-damaged", problem)
    if named and status.st_size and not (start.offset or turns or batch.full or repeats):
        raise SkillmanError(
            f"{path} holds no message that skillman can read.",
            'Give a Claude Code or Codex session, or UTF-8 with one {"role": "user", "content": '
            '"..."} on each line.',
        )


def _read_turns(
    lines: Lines, batch: Batch, seen: set[str], tokens: int, skills: list[str], origins: Origins
) -> tuple[list[Turn], Position, bool]:
    """Read turns until the file ends or the batch is full.

    Return them, the position where they end, and whether the last was known from another session.

    The skills that they used are added to `skills`, and the names that they mention to `origins`.
    """
    turn_tokens = min(LONGEST_TURN, tokens // FEWEST_TURNS)
    turns: list[Turn] = []
    turn, repeated = AbridgedTurn(turn_tokens), False

    def end_turn() -> None:
        if entries := turn.entries():
            turns.append(entries)
            batch.tokens += estimate_tokens(render(entries))

    for record in lines:
        for entry in entries_of(record):
            if entry.speaker == "person":
                end_turn()
                if batch.tokens + turn_tokens > tokens:
                    batch.full, batch.cut = True, bool(turns)
                    return turns, lines.position, repeated
                turn, repeated = AbridgedTurn(turn_tokens), _is_repeat(entry, batch, seen)
            origins.add(entry)
            if not repeated:
                turn.add(entry)
        if not repeated:
            skills += skills_used(record)
    end_turn()
    batch.full = batch.tokens > tokens
    return turns, lines.position, repeated


def _is_repeat(message: Utterance, batch: Batch, seen: set[str]) -> bool:
    """Return whether another session had this message, and note it if not."""
    if not message.id:
        return False
    if (mark := _mark(message)) in seen:
        return True
    seen.add(mark)
    batch.offsets.seen.append(mark)
    return False


def _mark(message: Utterance) -> str:
    """Return a short hash of a message and its id."""
    return blake3(f"{message.id}\0{message.text}".encode(errors="replace")).hexdigest(6)


def _notice(batch: Batch, path: Path, code: str, problem: str) -> None:
    """Warn of a problem with a transcript."""
    batch.notices.append(Notice("warning", code, f"{path} {problem}"))
