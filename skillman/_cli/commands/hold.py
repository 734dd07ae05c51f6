import click

from skillman._cli.invocation import Invocation, changing, skill_or_source_names
from skillman._commands.marks import hold


@click.command()
@click.argument(
    "names", metavar="NAME|SOURCE...", nargs=-1, required=True, shell_complete=skill_or_source_names
)
@click.option("--off", is_flag=True, help="Let them move again.")
@changing
def command(call: Invocation, names: tuple[str, ...], off: bool) -> None:
    """Keep skills, or a source, at their present version through updates and merges."""
    call.report(hold(call.place(), call.options, names, off=off))
