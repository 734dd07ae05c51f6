import click

from skillman._cli.invocation import Invocation, changing, skill_names
from skillman._commands.restore import restore, restore_pristine


@click.command()
@click.argument("name", required=False, shell_complete=skill_names)
@click.option("--from", "revision", metavar="REV", help="Take the files from this commit.")
@click.option("--pristine", is_flag=True, help="Put back every upstream copy and base instead.")
@changing
def command(call: Invocation, name: str | None, revision: str | None, pristine: bool) -> None:
    """Bring back the files that fail the gate, from their last state that passes."""
    if pristine and not name and not revision:
        call.report(restore_pristine(call.place(), call.options))
    elif name and not pristine:
        call.report(restore(call.place(), call.options, name, revision))
    else:
        raise click.UsageError("Name a skill, or give --pristine alone.")
