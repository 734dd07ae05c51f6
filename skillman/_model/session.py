"""A run in progress: each request is booked, sent, retried if that can help, and recorded."""

import random
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from time import sleep

from skillman._errors import SkillmanError
from skillman._model.agent_programs import PROGRAMS
from skillman._model.clock import Clock, system_clock
from skillman._model.conversation import Message
from skillman._model.endpoint import Endpoint, Usage, endpoint_of
from skillman._model.errors import ModelError, PassingError, RefusedError
from skillman._model.extra import model_extra
from skillman._model.fitting import size
from skillman._model.ledger import Ledger
from skillman._model.redaction import redact, redact_json
from skillman._model.runs import Conversation, Reply, Run, RunStore
from skillman._model.settings import Settings
from skillman._model.transport import Transport
from skillman._skill.tree import encode

ATTEMPTS = 5
LONGEST_WAIT = 60.0
# What a server adds of its own: a chat template, and a preamble about tools.
_SERVER_TOKENS = 1000
# What an agent's program adds: its own preamble, and its tool for the answer.
_AGENT_TOKENS = 10_000


@dataclass
class Session:
    """`takes_tools` turns false when the server shows that it does not."""

    endpoint: Endpoint
    run: Run
    takes_tools: bool
    _transport: Transport
    _ledger: Ledger
    _store: RunStore

    def send(self, conversation: Conversation, request: list[Message]) -> Reply:
        """Send exactly these messages, and try again after a passing error.

        The reply is returned, and added to the conversation's history.
        """
        for attempt in range(ATTEMPTS - 1):
            try:
                return self._attempt(conversation, request)
            except PassingError as error:
                if not error.again:
                    raise
                backed_off = 2**attempt * random.uniform(1, 1.5)
                sleep(min(LONGEST_WAIT, backed_off if error.wait is None else error.wait))
        return self._attempt(conversation, request)

    def save(self) -> None:
        if self.run.requests:
            self._store.save(self.run)

    def _attempt(self, conversation: Conversation, request: list[Message]) -> Reply:
        """Send a request once: book its worst cost, settle the real one, and record the outcome."""
        texts = [repr(conversation.offer), *(message.whole_text for message in request)]
        most_tokens = sum(len(encode(text)) + 32 for text in texts)
        most_tokens += _AGENT_TOKENS if self.endpoint.provider == "agent" else _SERVER_TOKENS
        worst = self.endpoint.worst_cost(most_tokens)
        booking = self._ledger.book(worst)
        try:
            reply, cost, refused = self._transport.send(request, conversation.offer)
        except SkillmanError as error:
            cost = worst if isinstance(error, ModelError) and error.billed else 0.0
            self._ledger.settle(booking, cost)
            conversation.record(request, None, error.message, cost)
            raise
        reported = reply.usage.sent > 0
        if cost is None or self.endpoint.priced_by_user:
            cost = self.endpoint.cost(reply.usage) if reported else worst
        self._ledger.settle(booking, cost)
        usage = reply.usage if reported else Usage(size(request), reply.message.tokens)
        reply = Reply(_redacted(reply.message), usage, reply.cut_short)
        conversation.record(request, reply, cost=cost)
        conversation.history.append(reply.message)
        if refused:
            hint = f"`skillman runs show {self.run.id}` has the request."
            raise RefusedError("The model refused to answer.", hint)
        return reply


@contextmanager
def open_session(
    settings: Settings,
    state: Path,
    purpose: str,
    *,
    clock: Clock = system_clock,
    capped: bool = False,
) -> Iterator[Session]:
    """Start a run on the user's model, and save it under `state` when the block ends.

    With `capped` it counts against the daily cap, unless it gets no reply at all.
    """
    if reason := settings.why_off("enabled"):
        raise SkillmanError(
            f"No model is asked while the master switch is off: {reason}.",
            "See `skillman config`.",
        )
    endpoint = endpoint_of(settings.model)
    transport = _transport(endpoint, settings.model.agent)
    now, ledger = clock(), Ledger(settings, clock)
    id = f"{now.astimezone(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    run = Run(id, purpose, endpoint.name, now.isoformat(timespec="seconds"))
    with closing(transport):
        counted_on = ledger.count_run() if capped else None
        session = Session(
            endpoint, run, settings.model.takes_tools, transport, ledger, RunStore(state)
        )
        try:
            yield session
        finally:
            session.save()
            if counted_on and not run.replies:
                ledger.refund_run(counted_on)


def _transport(endpoint: Endpoint, agent: str | None) -> Transport:
    """Return the way to the model: an agent's program, or a connection to a server."""
    if agent:
        return PROGRAMS[agent](endpoint)
    with model_extra("Asking a model through its API"):
        from skillman._model.wire import Wire

        return Wire(endpoint)


def _redacted(message: Message) -> Message:
    """Return a reply with secrets taken out of its text, its tool calls and its thoughts."""
    calls = tuple(replace(call, arguments=redact_json(call.arguments)) for call in message.calls)
    # A signed thought has to go back unchanged, and the model was shown no secret.
    thoughts = [
        thought if thought.signature else replace(thought, text=redact(thought.text))
        for thought in message.thoughts
    ]
    return replace(message, text=redact_json(message.text), calls=calls, thoughts=tuple(thoughts))
