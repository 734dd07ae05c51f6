"""What a session needs of the way to a model, be that a server or an agent's program."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from skillman._model.conversation import Message
from skillman._model.runs import OfferedTool, Reply

TIMEOUT_SECONDS = 600


class Delivery(NamedTuple):
    """`cost` is in dollars, where the other end names one. `refused` is the model's own no."""

    reply: Reply
    cost: float | None = None
    refused: bool = False


class Transport(Protocol):
    """It never retries: each attempt has to pass the ledger."""

    def send(self, request: Sequence[Message], offer: OfferedTool) -> Delivery: ...

    def close(self) -> None: ...
