import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, changing
from skillman._commands.new import new


@click.command()
@click.argument("name")
@click.option("--description", metavar="TEXT", help="What it does, and when to use it.")
@flags.no_hook
@changing
def command(call: Invocation, name: str, description: str | None) -> None:
    """Start a valid skill of your own in skill-library/local, and serve it."""
    call.report(new(call.place(or_new=True), call.options, name, description))
