"""The `run` command. A hook calls it, so it imports the learning code only when it needs that."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from skillman._cli.invocation import Invocation, changing
from skillman._cli.output import paint, print_table, say
from skillman._errors import NotFoundError

if TYPE_CHECKING:
    from skillman._learning.schedule_run import RunReport


@click.command()
@click.option("--detach", is_flag=True, help="Return at once, and run without committing.")
@changing
def run_command(call: Invocation, detach: bool) -> None:
    """Do whichever of learn, consolidate and curate is due, and exit.

    It does nothing until `scheduled` is on, which `skillman learn --setup` offers.
    """
    if not detach:
        from skillman._learning.schedule_run import run_due

        result = run_due(call.place(), call.options)
        call.show(result, _print_run, ok=result.ok)
        return
    if call.dry_run:
        raise click.UsageError("--detach cannot go with a dry run.")
    from skillman._learning.background import start_detached

    started = False
    # The hook is the user's own, so it also runs in folders that have no library.
    with suppress(NotFoundError):
        started = start_detached(call.place())
    call.show({"started": started}, lambda _: None)


def _print_run(result: "RunReport") -> None:
    """Print each job's report, and when the jobs are due next."""
    from skillman._cli.reports import print_report

    if result.off:
        say(paint(f"Nothing runs: {result.off}. See `skillman config`."))
        return
    for ran in result.ran:
        say(paint(f"== {ran.job}", "cyan", bold=True))
        print_report(ran.report)
    print_table(
        [
            (slot.job, f"off: {slot.off}" if slot.off else f"next due {slot.next or 'now'}")
            for slot in result.schedule
        ]
    )
