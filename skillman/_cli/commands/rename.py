import click

from skillman._cli.invocation import Invocation, changing, skill_names
from skillman._commands.rename import rename


@click.command()
@click.argument("old", metavar="[SOURCE/]OLD", shell_complete=skill_names)
@click.argument("new")
@changing
def command(call: Invocation, old: str, new: str) -> None:
    """Serve a skill under another name. It goes on following upstream."""
    call.report(rename(call.place(), call.options, old, new))
