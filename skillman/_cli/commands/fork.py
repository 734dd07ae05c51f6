import click

from skillman._cli.invocation import Invocation, changing, names_argument
from skillman._commands.fork import fork


@click.command()
@names_argument
@click.option("--all", "every", is_flag=True, help="Fork every upstream skill.")
@click.option("--human", is_flag=True, help="A person's: never quarantined, nor edited by a model.")
@changing
def command(call: Invocation, names: tuple[str, ...], every: bool, human: bool) -> None:
    """Copy skills into skill-library/local, where they shadow their originals."""
    if every == bool(names):
        raise click.UsageError("Name the skills to fork, or give --all.")
    call.report(fork(call.place(), call.options, None if every else names, human=human))
