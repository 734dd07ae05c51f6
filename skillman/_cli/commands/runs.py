"""The `runs` command."""

from typing import TextIO

import click

from skillman._cli.invocation import Invocation, reading, with_default
from skillman._cli.output import paint, print_notices, print_table, safe, say
from skillman._model.conversation import Message
from skillman._model.history import RunDetail, RunList, list_runs, replay, show_run

_request = click.argument("request", type=click.IntRange(1), required=False)


@click.group(cls=with_default("list"))
def runs_command() -> None:
    """Look into the model's saved runs. A run goes by its id, a part of that, or `last`."""


@runs_command.command("list")
@reading
def list_all(call: Invocation) -> None:
    """List the runs, with their tokens and cost."""
    call.show(list_runs(call.place()), _print_list)


@runs_command.command("show")
@click.argument("id")
@_request
@reading
def show(call: Invocation, id: str, request: int | None) -> None:
    """List a run's requests, or show what the model saw in one of them."""
    call.show(show_run(call.place(), id, request), _print_messages if request else _print_requests)


@runs_command.command("replay")
@click.argument("id")
@_request
@click.option(
    "--edit",
    "edits",
    type=(int, click.File(encoding="utf-8-sig", errors="replace")),
    metavar="N FILE",
    multiple=True,
    help="Replace message N with the text of a file; - is standard input.",
)
@reading
def replay_request(
    call: Invocation, id: str, request: int | None, edits: tuple[tuple[int, TextIO], ...]
) -> None:
    """Send a request again, by default the run's last. Nothing in the library changes."""
    texts = {number: file.read() for number, file in edits}
    call.show(replay(call.place(), id, request, texts), _print_messages)


def _print_list(result: RunList) -> None:
    """Print a table of the runs, and what was spent today."""
    rows = [
        (
            run.id,
            run.purpose,
            run.model,
            f"{run.requests}",
            *_usage(run.tokens_sent, run.tokens_received, run.cost),
        )
        for run in result.runs
    ]
    if rows:
        print_table([("run", "purpose", "model", "requests", "sent", "received", "cost"), *rows])
    spent = f"${result.spent_today:.2f} of ${result.spending_limit:.2f} spent"
    say(f"Today: {spent}, {result.runs_today} of {result.daily_runs} learning runs.")
    print_notices(result.notices, err=True)


def _print_requests(result: RunDetail) -> None:
    """Print a table of a run's requests."""
    rows = [
        (
            f"{request.number}",
            request.purpose,
            *_usage(request.tokens_sent, request.tokens_received, request.cost),
            request.error,
        )
        for request in result.requests
    ]
    print_table([("request", "purpose", "sent", "received", "cost", "error"), *rows])


def _print_messages(result: RunDetail) -> None:
    """Print each request's messages, and the reply or why there was none."""
    for request in result.requests:
        for number, message in enumerate(request.messages, 1):
            _print_message(f"{number}, {message.role}", message)
        if request.reply:
            _print_message("the reply", request.reply)
        else:
            say(paint(f"== no reply: {request.error}", "red"))


def _print_message(title: str, message: Message) -> None:
    calls = [f"calls {call.tool}({call.arguments})" for call in message.calls]
    say(paint(f"== {title}", "cyan", bold=True))
    say(safe("\n".join(filter(None, [message.text, *calls]))) + "\n")


def _usage(sent: int, received: int, cost: float) -> tuple[str, str, str]:
    return f"{sent:,}", f"{received:,}", f"${cost:.4f}"
