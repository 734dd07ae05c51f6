import click

from skillman._cli.invocation import Invocation, changing, skill_or_source_names
from skillman._commands.marks import disable


@click.command()
@click.argument(
    "names", metavar="NAME|SOURCE...", nargs=-1, required=True, shell_complete=skill_or_source_names
)
@changing
def command(call: Invocation, names: tuple[str, ...]) -> None:
    """Take skills, or all of a source's, out of the agents' view.

    They keep their edits, and go on getting updates.
    """
    call.report(disable(call.place(), call.options, names))
