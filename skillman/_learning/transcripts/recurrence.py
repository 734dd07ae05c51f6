"""A local index of what the person typed, which is all that is kept of a short conversation."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from skillman._learning.rules.turns import Transcript
from skillman._model.conversation import shorten
from skillman._model.records import read_record, write_record

TIMES = 3

_REMEMBERED = 500
_MESSAGE_TOKENS = 300
_MOST_MESSAGES = 8


@dataclass
class Asked:
    """One conversation, by its transcript's key. `request` has a line for each message.

    It is `unread` until a model has seen its words, and `reviewed` once shown with its like.
    It is `short` while some of its words have had no analysis.
    """

    file: str
    request: str
    reviewed: bool = False
    day: str = ""
    unread: bool = False
    short: bool = False


@dataclass
class RequestIndex:
    """The conversations, oldest first."""

    conversations: list[Asked] = field(default_factory=list)

    @property
    def unread(self) -> int:
        """How many conversations have words that no model has seen."""
        return sum(asked.unread for asked in self.conversations)

    @property
    def has_news(self) -> bool:
        """Whether the unread words could hold a wish to remember, or a request's third time."""
        has_enough = sum(not asked.reviewed for asked in self.conversations) >= TIMES
        return any(asked.unread and (asked.short or has_enough) for asked in self.conversations)

    def note(self, transcripts: Iterable[Transcript]) -> None:
        """Add the person's new messages. A long conversation keeps its first and its last."""
        for transcript in transcripts:
            said = transcript.entries_by("person")
            if not said:
                continue
            earlier = [asked for asked in self.conversations if asked.file == transcript.key]
            asked = earlier[0] if earlier else Asked(transcript.key, "")
            messages = asked.request.splitlines()
            messages += [" ".join(shorten(entry.text, _MESSAGE_TOKENS).split()) for entry in said]
            del messages[_MOST_MESSAGES // 2 : -_MOST_MESSAGES // 2]
            asked.request, asked.day = "\n".join(messages), said[-1].day
            asked.unread = asked.short = True
            self.forget([transcript.key])
            self.conversations.append(asked)

    def mark_analysed(self, keys: Collection[str]) -> None:
        """Record that the model is shown the new turns of these transcripts whole."""
        for asked in self.conversations:
            if asked.file in keys:
                asked.short = False

    def forget(self, keys: Collection[str]) -> None:
        """Drop the conversations of these transcripts."""
        self.conversations = [asked for asked in self.conversations if asked.file not in keys]


def load_index(state: Path) -> RequestIndex:
    """Read a clone's index."""
    path, hint = state / "requests.json", "Delete the file to count requests from now on."
    return read_record(path, RequestIndex, hint) if path.exists() else RequestIndex()


def commit_index(state: Path, index: RequestIndex) -> None:
    """Store the newest conversations of an index."""
    write_record(state / "requests.json", RequestIndex(index.conversations[-_REMEMBERED:]))
