"""Looking at saved runs, and sending one of their requests again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._model.conversation import Message
from skillman._model.endpoint import Usage
from skillman._model.ledger import Ledger
from skillman._model.redaction import redact
from skillman._model.runs import Conversation, Exchange, Run, RunStore
from skillman._model.session import open_session
from skillman._model.settings import load_settings
from skillman._skill.notice import Notice


@dataclass(frozen=True)
class RunSummary:
    id: str
    purpose: str
    model: str
    started: str
    requests: int
    tokens_sent: int
    tokens_received: int
    cost: float


@dataclass(frozen=True)
class RunList:
    """`spent_today` is for all of the user's libraries, and `runs_today` for this one."""

    runs: list[RunSummary]
    spent_today: float
    spending_limit: float
    runs_today: int
    daily_runs: int
    notices: list[Notice]


@dataclass(frozen=True)
class Request:
    """`messages` is what the model saw. Requests are numbered from 1."""

    number: int
    purpose: str
    messages: list[Message]
    reply: Message | None
    error: str
    tokens_sent: int
    tokens_received: int
    cost: float


@dataclass(frozen=True)
class RunDetail:
    run: RunSummary
    requests: list[Request]


def list_runs(place: Place) -> RunList:
    """List a library's saved runs, newest first, with today's spending."""
    store, settings = RunStore(Path(place.state)), load_settings(Path(place.root))
    runs, notices = [], []
    for id in reversed(store.ids()):
        try:
            runs.append(_summary(store.read(id)))
        except SkillmanError as error:
            notices.append(Notice("warning", "unreadable", error.message, hint=error.hint))
    day, account = Ledger(settings).today()
    return RunList(
        runs=runs,
        spent_today=day.total,
        spending_limit=settings.overall_limit,
        runs_today=account.runs,
        daily_runs=settings.policy.daily_runs,
        notices=notices,
    )


def show_run(place: Place, id: str, number: int | None = None) -> RunDetail:
    """Return every request of a run, or only the one with this number."""
    return _detail(RunStore(Path(place.state)).load(id), number)


def replay(place: Place, id: str, number: int | None, edits: Mapping[int, str]) -> RunDetail:
    """Send a request (by default the last) to today's model, with messages replaced by number."""
    state = Path(place.state)
    run = RunStore(state).load(id)
    conversation, exchange = _chosen(run, number or len(run.requests))
    messages = conversation.sent(exchange)
    for position, text in edits.items():
        if not 1 <= position <= len(messages):
            raise SkillmanError(
                f"That request has no message {position}.", f"It has 1 to {len(messages)}."
            )
        messages[position - 1] = replace(messages[position - 1], text=redact(text))
    with open_session(load_settings(Path(place.root)), state, "replay") as session:
        again = Conversation(
            f"{conversation.purpose}, from {run.id}", conversation.offer, list(messages)
        )
        session.run.conversations.append(again)
        session.send(again, messages)
    return _detail(session.run, len(session.run.requests))


def _chosen(run: Run, number: int) -> tuple[Conversation, Exchange]:
    """Return a run's request by its number, or raise an error that says which there are."""
    if not 1 <= number <= len(run.requests):
        raise SkillmanError(
            f"{run.id} has no request {number}.", f"It has 1 to {len(run.requests)}."
        )
    return run.requests[number - 1]


def _detail(run: Run, only: int | None) -> RunDetail:
    """Describe a run with all its requests, or with `only` one."""
    requests = []
    numbers = range(1, len(run.requests) + 1) if only is None else [only]
    for number in numbers:
        conversation, exchange = _chosen(run, number)
        reply = exchange.reply
        usage = reply.usage if reply else Usage()
        request = Request(
            number=number,
            purpose=conversation.purpose,
            messages=conversation.sent(exchange),
            reply=reply.message if reply else None,
            error=exchange.error,
            tokens_sent=usage.sent,
            tokens_received=usage.received,
            cost=exchange.cost,
        )
        requests.append(request)
    return RunDetail(_summary(run), requests)


def _summary(run: Run) -> RunSummary:
    """Add up a run's requests, tokens and cost."""
    return RunSummary(
        id=run.id,
        purpose=run.purpose,
        model=run.model,
        started=run.started,
        requests=len(run.requests),
        tokens_sent=sum(reply.usage.sent for reply in run.replies),
        tokens_received=sum(reply.usage.received for reply in run.replies),
        cost=run.cost,
    )
