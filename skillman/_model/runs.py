"""The record of a run: every request with its reply, kept outside git."""

from dataclasses import dataclass, field
from pathlib import Path

from skillman._errors import SkillmanError, unknown
from skillman._model.conversation import Message
from skillman._model.endpoint import Usage
from skillman._model.records import read_record, write_record


@dataclass(frozen=True)
class ToolSpec:
    """A schema is kept as JSON text, since the order of its fields guides the model."""

    name: str
    description: str
    schema: str


@dataclass(frozen=True)
class OfferedTool:
    """How the model may reply: by calling `tools`, or else with JSON that fits `schema`."""

    tools: tuple[ToolSpec, ...] = ()
    schema: str = ""


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage
    cut_short: bool = False


@dataclass(frozen=True)
class Exchange:
    """One attempt. A number in `request` is a place in the history; a message is fitting's note."""

    request: list[Message | int]
    reply: Reply | None = None
    error: str = ""
    cost: float = 0.0


@dataclass
class Conversation:
    purpose: str
    offer: OfferedTool
    history: list[Message]
    exchanges: list[Exchange] = field(default_factory=list)

    def record(
        self, sent: list[Message], reply: Reply | None, error: str = "", cost: float = 0.0
    ) -> None:
        """Record one attempt. A message that is in the history is stored as its index there."""
        places = {id(message): place for place, message in enumerate(self.history)}
        request: list[Message | int] = [places.get(id(message), message) for message in sent]
        self.exchanges.append(Exchange(request, reply, error, cost))

    def sent(self, exchange: Exchange) -> list[Message]:
        """Return the messages that the model saw in an attempt."""
        return [
            self.history[message] if isinstance(message, int) else message
            for message in exchange.request
        ]


@dataclass
class Run:
    id: str
    purpose: str
    model: str
    started: str
    conversations: list[Conversation] = field(default_factory=list)

    @property
    def requests(self) -> list[tuple[Conversation, Exchange]]:
        return [
            (conversation, exchange)
            for conversation in self.conversations
            for exchange in conversation.exchanges
        ]

    @property
    def replies(self) -> list[Reply]:
        return [exchange.reply for _, exchange in self.requests if exchange.reply]

    @property
    def cost(self) -> float:
        return sum(exchange.cost for _, exchange in self.requests)


class RunStore:
    def __init__(self, state: Path) -> None:
        self._folder = state / "runs"

    def path(self, id: str) -> Path:
        return self._folder / f"{id}.json"

    def save(self, run: Run) -> None:
        write_record(self.path(run.id), run)

    def ids(self) -> list[str]:
        """Return the ids of the saved runs, oldest first."""
        paths = self._folder.glob("*.json")
        by_age = sorted(
            paths, key=lambda path: (path.stem.rpartition("-")[0], path.stat().st_mtime_ns)
        )
        return [path.stem for path in by_age]

    def load(self, part_of_id: str) -> Run:
        """Read the run that has this id, or whose id starts or ends so. `last` names the newest."""
        ids = self.ids()
        if part_of_id == "last":
            found = ids[-1:]
        else:
            found = [id for id in ids if id.startswith(part_of_id) or id.endswith(part_of_id)]
        if len(found) > 1:
            raise SkillmanError(f"'{part_of_id}' fits several runs.", "Give more of the id.")
        if not found:
            raise unknown("run", part_of_id, ids, "See `skillman runs`.")
        return self.read(found[0])

    def read(self, id: str) -> Run:
        return read_record(self.path(id), Run, "Delete the file; nothing depends on it.")
