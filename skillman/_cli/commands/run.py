import click

from skillman._cli.invocation import Invocation, changing
from skillman._cli.output import paint, print_table, say
from skillman._cli.reports import print_report
from skillman._learning.schedule_run import RunReport, run_due


@click.command()
@changing
def command(call: Invocation) -> None:
    """Do whichever of learn, consolidate and curate is due, and exit.

    It does nothing until `skillman config set scheduled true`.
    """
    result = run_due(call.place(), call.options)
    call.show(result, _print, ok=result.ok)


def _print(result: RunReport) -> None:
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
