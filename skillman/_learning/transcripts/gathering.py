"""Choosing what one cycle of learning shows the model, and remembering how far it got."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillman._learning.rules.turns import Transcript, Utterance
from skillman._learning.transcripts import reading
from skillman._learning.transcripts.recurrence import (
    Asked,
    RequestIndex,
    commit_index,
    load_index,
)
from skillman._skill.notice import Notice

_MOST_TOGETHER = 4


@dataclass
class Material:
    """`transcripts` is empty unless a model is worth asking. `turns` counts all that were new."""

    offsets: reading.Offsets
    index: RequestIndex
    transcripts: list[Transcript] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    turns: int = 0
    backlog: bool = False

    def commit(self, state: Path) -> None:
        commit_index(state, self.index)
        reading.commit_offsets(state, self.offsets)


def gather(
    paths: Sequence[Path], state: Path, tokens: int, *, named: bool, again: bool = False
) -> Material:
    """The new turns, if a conversation has enough of them, and those of a recurring request."""
    material = Material(reading.load_offsets(state), load_index(state))
    if again:
        material.offsets = reading.rewound(material.offsets, paths)
        material.index.forget(set(map(reading.key_of, paths)))
    while True:
        batch = reading.read_new(paths, material.offsets, tokens, named=named)
        material.offsets, material.backlog = batch.offsets, batch.full
        material.turns += batch.turns
        material.notices += batch.notices
        material.index.note(batch.transcripts)
        if batch.is_enough or not batch.full:
            break
    if batch.is_enough:
        material.transcripts = batch.transcripts
    if due := material.index.due():
        _bring_together(material, due, max(tokens // 3, tokens - batch.tokens * batch.is_enough))
        material.backlog |= bool(material.index.due())
    return material


def _bring_together(material: Material, due: list[Asked], tokens: int) -> None:
    present = {transcript.key: transcript for transcript in material.transcripts}
    shown = due[-_MOST_TOGETHER:]
    for asked in shown:
        found = present.get(asked.file) or _read_again(asked, tokens // len(shown))
        present[asked.file] = found._replace(recurs=True)
    for asked in due:
        asked.reviewed = True
    material.transcripts = list(present.values())


def _read_again(asked: Asked, tokens: int) -> Transcript:
    """Agents delete old transcripts, and the request is then all that is left of one."""
    paths = [
        Path(candidate)
        for candidate in (asked.file, f"{asked.file}.zst")
        if os.path.isfile(candidate)
    ]
    found = reading.read_new(paths[:1], reading.Offsets(), tokens).transcripts
    return found[0] if found else Transcript(asked.file, [[Utterance("person", asked.request)]])
