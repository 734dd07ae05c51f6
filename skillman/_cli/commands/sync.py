import click

from skillman._cli.invocation import Invocation, changing_without_commit
from skillman._operations.transacting import sync


@click.command()
@changing_without_commit
def command(call: Invocation) -> None:
    """Point the agents' folders at the copies that serve, through the gate. It never commits.

    An edit made to an upstream copy is moved into a fork first.
    """
    call.report(sync(call.place(), call.options))
