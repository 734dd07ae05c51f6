import click

from skillman._cli.invocation import Invocation, changing, skill_or_source_names
from skillman._commands.marks import enable


@click.command()
@click.argument(
    "names", metavar="NAME|SOURCE...", nargs=-1, required=True, shell_complete=skill_or_source_names
)
@changing
def command(call: Invocation, names: tuple[str, ...]) -> None:
    """Put disabled skills, or all of a source's, back in the agents' view."""
    call.report(enable(call.place(), call.options, names))
