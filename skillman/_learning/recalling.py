"""Having the model look through the index for a request that recurs, or a wish to remember."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillman._learning import prompts
from skillman._learning.rules.turns import Transcript, Utterance
from skillman._learning.transcripts import reading
from skillman._learning.transcripts.recurrence import TIMES, Asked, RequestIndex
from skillman._model.asking import Question
from skillman._model.conversation import estimate_tokens, shorten

_MOST_TOKENS = 12_000
_OLD_REQUEST_TOKENS = 80
_MOST_TOGETHER = 4
_OPENING = 60


@dataclass(frozen=True)
class Recurring:
    """One task, and the numbers of the conversations that ask for it."""

    task: str
    conversations: list[int]


@dataclass(frozen=True)
class Recalled:
    """The conversations that are worth a closer look."""

    recurring: list[Recurring]
    remember: list[int]


class Recall:
    """As much of the index as one request takes: the unread first, and then the newest."""

    def __init__(self, index: RequestIndex, budget: int) -> None:
        unread = [asked for asked in index.conversations if asked.unread]
        older = [asked for asked in index.conversations if not (asked.unread or asked.reviewed)]
        room = min(_MOST_TOKENS, budget // 2)
        self._shown: dict[int, Asked] = {}
        self._entries: list[str] = []
        for number, asked in enumerate([*unread, *reversed(older)], 1):
            words = shorten(asked.request, room if asked.unread else _OLD_REQUEST_TOKENS)
            room -= estimate_tokens(words) + 10
            if room < 0 and self._shown:
                break
            label = ", ".join(filter(None, [asked.day, "new" if asked.unread else "read before"]))
            self._entries.append(f"{number} ({label}): " + words.replace("\n", "\n  "))
            self._shown[number] = asked

    def question(self) -> Question[Recalled]:
        """Return the request for the model."""
        return Question("recall", prompts.RECALL, "\n".join(self._entries), Recalled)

    def transcripts(
        self, answer: Recalled, present: Sequence[Transcript], tokens: int
    ) -> list[Transcript]:
        """Return `present` with the conversations that the answer names, and mark them read."""
        reasons: dict[int, list[str]] = {}
        for number in self._shown.keys() & answer.remember:
            if self._shown[number].unread and self._shown[number].short:
                reasons[number] = ["the person asked to have something remembered"]
        for group in answer.recurring:
            numbers = sorted(self._shown.keys() & group.conversations)
            numbers = [number for number in numbers if not self._shown[number].reviewed]
            if len(numbers) < TIMES:
                continue
            for number in numbers:
                self._shown[number].reviewed = True
            for number in numbers[:_MOST_TOGETHER]:
                reasons.setdefault(number, []).append(f"a request recurs: {group.task[:200]!r}")
        for asked in self._shown.values():
            asked.unread = False
        found = {transcript.key: transcript for transcript in present}
        for number in sorted(reasons, key=lambda number: (self._shown[number].day, number)):
            asked, reason = self._shown[number], "; ".join(reasons[number])
            if asked.file in found:
                found[asked.file] = found[asked.file]._replace(remark=reason)
            else:
                transcript = _read_again(asked, tokens // len(reasons))
                found[asked.file] = transcript._replace(remark=f"shown only because {reason}")
        return list(found.values())


def _read_again(asked: Asked, tokens: int) -> Transcript:
    """Read a conversation from its start. The index has what is gone or does not fit."""
    paths = [Path(path) for path in (asked.file, f"{asked.file}.zst") if os.path.isfile(path)]
    found = reading.read_new(paths[:1], reading.Offsets(), tokens).transcripts
    transcript = found[0] if found else Transcript(asked.file, [])
    said = [" ".join(entry.text.split()) for entry in transcript.entries_by("person")]
    missing = [
        [Utterance("person", message, day=asked.day)]
        for message in asked.request.splitlines()
        if not any(text.startswith(message[:_OPENING]) for text in said)
    ]
    return transcript._replace(turns=[*transcript.turns, *missing])
