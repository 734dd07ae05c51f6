import click

from skillman._cli.invocation import Invocation, changing
from skillman._learning.tidy.curate import curate


@click.command()
@changing
def command(call: Invocation) -> None:
    """Merge twin skills, re-merge drifted forks and repair the rest, losing nothing.

    With --dry-run it lists the duplicates, and asks no model.
    """
    call.report(curate(call.place(), call.options))
