"""What each conversation asked for, so that a request is noticed when it comes a third time."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from skillman._learning.rules.requests import first_request, recurring
from skillman._learning.rules.turns import Transcript
from skillman._model.records import read_record, write_record

_REMEMBERED = 500


@dataclass
class Asked:
    """`file` is the transcript's key, and `reviewed` whether it was shown with its like."""

    file: str
    request: str
    reviewed: bool = False


@dataclass
class RequestIndex:
    conversations: list[Asked] = field(default_factory=list)

    def note(self, transcripts: Iterable[Transcript]) -> None:
        known = {conversation.file for conversation in self.conversations}
        for transcript in transcripts:
            if transcript.key not in known and (request := first_request(transcript.turns)):
                self.conversations.append(Asked(transcript.key, request))

    def forget(self, keys: Collection[str]) -> None:
        self.conversations = [
            conversation for conversation in self.conversations if conversation.file not in keys
        ]

    def due(self) -> list[Asked]:
        """The conversations of one request that has come often enough, oldest first."""
        waiting = [conversation for conversation in self.conversations if not conversation.reviewed]
        return [waiting[place] for place in recurring([waiter.request for waiter in waiting])]


def load_index(state: Path) -> RequestIndex:
    path, hint = state / "requests.json", "Delete the file to count requests from now on."
    return read_record(path, RequestIndex, hint) if path.exists() else RequestIndex()


def commit_index(state: Path, index: RequestIndex) -> None:
    write_record(state / "requests.json", RequestIndex(index.conversations[-_REMEMBERED:]))
