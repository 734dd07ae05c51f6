import click

from skillman._cli.invocation import Invocation, changing
from skillman._commands.undo import undo


@click.command()
@click.argument("id", required=False)
@changing
def command(call: Invocation, id: str | None) -> None:
    """Take back an operation from `skillman log`, by default the latest. Later edits are kept."""
    call.report(undo(call.place(or_undone=True), call.options, id))
