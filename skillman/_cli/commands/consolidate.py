import click

from skillman._cli.invocation import Invocation, changing
from skillman._learning.tidy.consolidate import consolidate


@click.command()
@changing
def command(call: Invocation) -> None:
    """Tidy the instruction files, the memory and the recent logs, losing nothing.

    Whatever would change what an agent is told waits in `skillman proposals`.
    """
    call.report(consolidate(call.place(), call.options))
