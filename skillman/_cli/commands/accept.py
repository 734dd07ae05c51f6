import click

from skillman._cli.invocation import Invocation, changing, name_argument
from skillman._commands.accept import accept


@click.command()
@name_argument
@click.option("--human", is_flag=True, help="A person's: never quarantined, nor edited by a model.")
@click.option("--detach", is_flag=True, help="Stop following an original that is gone.")
@changing
def command(call: Invocation, name: str, human: bool, detach: bool) -> None:
    """Make a fork's present state the baseline that the gate guards.

    It also rebuilds provenance that a git merge has wrecked.
    """
    call.report(accept(call.place(), call.options, name, human=human, detach=detach))
