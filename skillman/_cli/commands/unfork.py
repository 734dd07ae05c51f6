import click

from skillman._cli.invocation import Invocation, changing, name_argument
from skillman._commands.fork import unfork


@click.command()
@name_argument
@changing
def command(call: Invocation, name: str) -> None:
    """Drop a fork, so that its original serves again. `undo` brings it back."""
    call.report(unfork(call.place(), call.options, name))
