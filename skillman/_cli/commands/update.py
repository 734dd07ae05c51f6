import click

from skillman._cli.choosing import chooser, no_input_option
from skillman._cli.invocation import Invocation, changing, source_names, strict_option
from skillman._commands.update import update


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, shell_complete=source_names)
@click.option("--ref", metavar="REF", help="Follow this branch, tag or commit from now on.")
@no_input_option
@strict_option
@changing
def command(
    call: Invocation, sources: tuple[str, ...], ref: str | None, no_input: bool, strict: bool
) -> None:
    """Replace the upstream copies with their sources' newest, and report the forks that drifted."""
    choose = chooser(call, no_input)
    call.report(update(call.place(), call.options, sources, ref=ref, strict=strict, choose=choose))
