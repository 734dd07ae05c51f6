import click

from skillman._cli.invocation import Invocation, changing, strict_option
from skillman._operations.update import update


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--ref", metavar="REF", help="Follow this branch, tag or commit from now on.")
@strict_option
@changing
def command(call: Invocation, sources: tuple[str, ...], ref: str | None, strict: bool) -> None:
    """Replace the upstream copies with their sources' newest, and report the forks that drifted."""
    call.report(update(call.place(), call.options, sources, ref=ref, strict=strict))
