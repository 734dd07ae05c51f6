import click

from skillman._cli.invocation import Invocation, changing
from skillman._commands.eject import eject


@click.command()
@changing
def command(call: Invocation) -> None:
    """Leave plain folders in the agents' folders, and remove the library and its hooks.

    Forks keep their edits, and no longer follow upstream. `skillman undo` takes it back.
    """
    call.report(eject(call.place(), call.options))
