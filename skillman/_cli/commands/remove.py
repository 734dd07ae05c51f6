import click

from skillman._cli.invocation import Invocation, changing, skill_or_source_names
from skillman._commands.remove import remove


@click.command()
@click.argument("name", metavar="NAME|SOURCE", shell_complete=skill_or_source_names)
@changing
def command(call: Invocation, name: str) -> None:
    """Remove a skill or a source. A fork outlives its original, until it is removed in turn."""
    call.report(remove(call.place(), call.options, name))
