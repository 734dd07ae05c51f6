from pathlib import Path

import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, changing
from skillman._cli.output import paint, plural, print_diff, print_table, safe, say
from skillman._cli.reports import print_report
from skillman._cli.resolving import at_terminal
from skillman._errors import NotFoundError
from skillman._files.layout import Place
from skillman._learning.learn import LearnReport, learn
from skillman._learning.memory_readers import memory_edits
from skillman._learning.proposals import Proposal
from skillman._learning.setting_up import SetupReport, models_found, set_up


@click.command()
@click.option(
    "--transcript",
    "transcripts",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Read this file, in place of the project's sessions.",
)
@click.option("--again", is_flag=True, help="Read the given transcripts from their start.")
@click.option("--setup", is_flag=True, help="Choose a model, and have agents read the memory.")
@click.option("--model", metavar="NAME", help="With --setup, the model, such as agent:codex.")
@click.option("--yes", is_flag=True, help="With --setup, agree to all that it would ask.")
@flags.no_hook
@changing
def command(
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
        call.show(report, _print, ok=report.ok)
        return
    if at_terminal() and not (yes or call.json or call.dry_run):
        _set_up_by_asking(call, model)
    else:
        done = set_up(call.place(or_new=True), call.options, model=model, memory=yes or None)
        call.show(done, _print_setup, ok=done.ok)


def _library(call: Invocation) -> Place:
    try:
        return call.place()
    except NotFoundError as error:
        raise NotFoundError(error.message, "Start with `skillman learn --setup`.") from None


def _set_up_by_asking(call: Invocation, model: str | None) -> None:
    place = call.place(or_new=True)
    model, *others = [model] if model else models_found(place)
    if others:
        model = click.prompt("Model", model, type=click.Choice([model, *others]))
    plan = set_up(place, call.options._replace(dry_run=True), model=model, memory=False)
    _print_what_is_sent(plan)
    if plan.requests and click.confirm("Read all of that first?"):
        click.echo_via_pager(_requests(plan))
    click.confirm(f"Learn with {safe(plan.model)}?", default=True, abort=True)
    if edits := [] if place.is_user else memory_edits(place, plan.agents)[0]:
        print_diff(Proposal("", "", [], edits).diff())
    memory = bool(edits) and click.confirm("Have your agents read the memory?", default=True)
    done = set_up(place, call.options, model=model, memory=memory)
    call.show(done, _print_outcome, ok=done.ok)


def _print(report: LearnReport) -> None:
    if report.requests:
        say(_requests(report))
    print_report(report)


def _print_setup(report: SetupReport) -> None:
    if report.dry_run and report.requests:
        say(_requests(report))
    _print_what_is_sent(report)
    _print_outcome(report)


def _print_what_is_sent(report: SetupReport) -> None:
    found = [f"{name} ({plural(count, 'conversation')})" for name, count in report.agents.items()]
    tokens = sum(request.tokens for request in report.requests)
    size = f"about {tokens:,} tokens in its first run" if tokens else "nothing yet"
    print_table(
        [
            ("agents here", ", ".join(found) or "none"),
            ("model", report.model),
            ("learn sends it", "those conversations, the memory and your skills, less any secrets"),
            ("", f"that skillman can recognise: {size}"),
        ]
    )


def _print_outcome(report: SetupReport) -> None:
    print_report(report)
    if not report.dry_run:
        say("Next: `skillman learn`. With --dry-run it shows all that it would send.")


def _requests(report: LearnReport) -> str:
    return "\n".join(
        paint(f"== {it.purpose}, about {it.tokens:,} tokens", "cyan", bold=True)
        + f"\n{safe(it.system)}\n\n{safe(it.user)}\n"
        for it in report.requests
    )
