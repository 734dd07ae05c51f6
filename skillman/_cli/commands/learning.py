"""Commands that learn and tidy."""

from pathlib import Path

import click

from skillman._cli import flags
from skillman._cli.invocation import (
    Invocation,
    changing,
    reading,
)
from skillman._cli.output import (
    one_line,
    paint,
    plural,
    print_diff,
    print_notices,
    print_table,
    safe,
    say,
)
from skillman._cli.reports import print_report
from skillman._cli.resolving import at_terminal
from skillman._errors import NotFoundError
from skillman._files.layout import Place
from skillman._learning.learn import LearnReport, learn
from skillman._learning.memory_readers import memory_edits
from skillman._learning.proposals import Proposal
from skillman._learning.schedule import cron_line, why_unscheduled
from skillman._learning.setting_up import SetupReport, models_found, set_up
from skillman._learning.tidy.consolidate import consolidate
from skillman._learning.tidy.curate import curate
from skillman._model.settings import load_settings
from skillman._skill.notice import Notice


@click.command()
@click.option(
    "--transcript",
    "transcripts",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Read this file, in place of the project's sessions.",
)
@click.option("--again", is_flag=True, help="Read the given transcripts from their start.")
@click.option("--setup", is_flag=True, help="Choose a model, and have learning run by itself.")
@click.option("--model", metavar="NAME", help="With --setup, the model, such as agent:codex.")
@click.option("--yes", is_flag=True, help="With --setup, agree to all that it would ask.")
@flags.no_hook
@changing
def learn_command(
    call: Invocation,
    transcripts: tuple[Path, ...],
    again: bool,
    setup: bool,
    model: str | None,
    yes: bool,
) -> None:
    """Learn from what is new in the transcripts: facts into memory, procedures into skills.

    It needs a model, and --setup makes that the agent that you are logged in to. With --dry-run it
    shows what would be sent, and sends nothing.
    """
    if setup and (transcripts or again):
        raise click.UsageError("--setup reads no given transcript. Run `learn` after it.")
    if not setup and (model or yes):
        raise click.UsageError("--model and --yes go with --setup.")
    if not setup:
        report = learn(_library(call), call.options, transcripts, again=again)
        call.show(report, _print_learn, ok=report.ok)
        return
    if at_terminal() and not (yes or call.json or call.dry_run):
        _set_up_by_asking(call, model)
    else:
        place, background = call.place(or_new=True), yes and call.options.hook
        done = set_up(place, call.options, model=model, memory=yes or None, background=background)
        call.show(done, _print_setup, ok=done.ok)


def _library(call: Invocation) -> Place:
    """Return the library, or point to --setup if there is none."""
    try:
        return call.place()
    except NotFoundError as error:
        raise NotFoundError(error.message, "Start with `skillman learn --setup`.") from None


def _set_up_by_asking(call: Invocation, model: str | None) -> None:
    """Set learning up at a terminal, with a question before each step."""
    place = call.place(or_new=True)
    model, *others = [model] if model else models_found(place)
    if others:
        model = click.prompt("Model", model, type=click.Choice([model, *others]))
    plan = set_up(place, call.options._replace(dry_run=True), model=model, memory=False)
    _print_what_is_sent(plan)
    if plan.requests and click.confirm("Read all of that first?"):
        click.echo_via_pager(_requests(plan))
    click.confirm(f"Learn with {safe(plan.model)}?", default=True, abort=True)
    memory = False
    if not place.is_user:
        edits, _ = memory_edits(place, plan.agents)
        if edits:
            print_diff(Proposal("", "", [], edits).diff())
            memory = click.confirm("Have your agents read the memory?", default=True)
    background = call.options.hook and _wants_background(place)
    done = set_up(place, call.options, model=model, memory=memory, background=background)
    call.show(done, _print_outcome, ok=done.ok)


def _wants_background(place: Place) -> bool:
    """Explain the hook that starts `run`, and ask whether to install it."""
    pace = load_settings(Path(place.root)).policy.pace
    say(
        "A hook in your own agent settings can start learning and tidying when a conversation "
        f"ends, at most every {plural(pace.learn_hours, 'hour')}. It commits nothing."
    )
    return click.confirm("Learn in the background?", default=True)


def _print_learn(report: LearnReport) -> None:
    """Print a cycle's report, after any requests of a dry run."""
    if report.requests:
        say(_requests(report))
    print_report(report)


def _print_setup(report: SetupReport) -> None:
    """Print all that --setup found and did."""
    if report.dry_run and report.requests:
        say(_requests(report))
    _print_what_is_sent(report)
    _print_outcome(report)


def _print_what_is_sent(report: SetupReport) -> None:
    """Print the agents, the model, and what it would be sent."""
    found = [f"{name} ({plural(count, 'conversation')})" for name, count in report.agents.items()]
    tokens = sum(request.tokens for request in report.requests)
    size = f"about {tokens:,} tokens in its first run" if tokens else "nothing yet"
    print_table(
        [
            ("agents here", ", ".join(found) or "none"),
            ("model", report.model),
            (
                "learn sends it",
                "those conversations, your instructions, memory and skills, less any",
            ),
            ("", f"secrets that skillman can recognise: {size}"),
        ]
    )


def _print_outcome(report: SetupReport) -> None:
    """Print what --setup did, and the next step."""
    print_report(report)
    if not report.dry_run:
        say("Next: `skillman learn`. With --dry-run it shows all that it would send.")


def _requests(report: LearnReport) -> str:
    """Write out a dry run's requests."""
    return "\n".join(
        paint(f"== {request.purpose}, about {request.tokens:,} tokens", "cyan", bold=True)
        + f"\n{safe(request.system)}\n\n{safe(request.user)}\n"
        for request in report.requests
    )


@click.command()
@changing
def curate_command(call: Invocation) -> None:
    """Merge twin skills, re-merge drifted forks and repair the rest, losing nothing.

    With --dry-run it lists the duplicates, and asks no model.
    """
    call.report(curate(call.place(), call.options))


@click.command()
@changing
def consolidate_command(call: Invocation) -> None:
    """Tidy the instruction files, the memory and the recent logs, losing nothing.

    Whatever would change what an agent is told waits in `skillman proposals`.
    """
    call.report(consolidate(call.place(), call.options))


@click.command()
@reading
def schedule_command(call: Invocation) -> None:
    """Print the line for `crontab -e` that calls `skillman run`. It installs nothing."""
    place = call.place()
    line = cron_line(Path(place.root), Path(place.state))
    off = why_unscheduled(load_settings(Path(place.root)))

    def render(_: object) -> None:
        say(one_line(line))
        if off:
            message, hint = f"it will do nothing yet: {off}", "`skillman config set scheduled true`"
            print_notices([Notice("note", "off", message, hint=hint)], err=True)

    call.show({"cron": line, "off": off}, render)
