"""Choosing what one cycle of learning shows the model, and remembering how far it got."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillman._learning.rules.turns import Transcript
from skillman._learning.transcripts import reading
from skillman._learning.transcripts.recurrence import RequestIndex, commit_index, load_index
from skillman._skill.notice import Notice

ENOUGH_CONVERSATIONS = 8


@dataclass
class Material:
    """`transcripts` is empty unless a conversation has enough new turns. `turns` counts all.

    `reads_index` is whether the model is to look through the person's words in this cycle.
    """

    offsets: reading.Offsets
    index: RequestIndex
    transcripts: list[Transcript] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    turns: int = 0
    backlog: bool = False
    reads_index: bool = False

    def commit(self, state: Path) -> None:
        """Record that all of this has been read."""
        commit_index(state, self.index)
        reading.commit_offsets(state, self.offsets)


def gather(
    paths: Sequence[Path], state: Path, tokens: int, *, named: bool, again: bool = False
) -> Material:
    """Read up to `tokens` of new turns, and add the person's words to the index."""
    material = Material(reading.load_offsets(state), load_index(state))
    if again:
        material.offsets = reading.rewound(material.offsets, paths)
        material.index.forget(set(map(reading.key_of, paths)))
    has_waited = material.index.unread > 0
    while True:
        batch = reading.read_new(paths, material.offsets, tokens, named=named)
        material.offsets, material.backlog = batch.offsets, batch.full
        material.turns += batch.turns
        material.notices += batch.notices
        material.index.note(batch.transcripts)
        if batch.is_enough or not batch.full:
            break
    material.transcripts = batch.long_transcripts
    material.index.mark_analysed({transcript.key for transcript in material.transcripts})
    is_due = has_waited or material.index.unread >= ENOUGH_CONVERSATIONS
    material.reads_index = material.index.has_news and (is_due or bool(material.transcripts))
    return material
