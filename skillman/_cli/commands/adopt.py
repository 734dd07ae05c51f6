import os

import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, changing
from skillman._operations.adopt import adopt


@click.command()
@click.option("--from", "source", metavar="SOURCE", help="Look here first for their originals.")
@flags.no_hook
@changing
def command(call: Invocation, source: str | None) -> None:
    """Take over the skills that are already in the agents' folders.

    An untouched copy becomes an upstream skill, an edited one a fork on the version that it came
    from, and one with no source a hand-written skill. `undo` puts everything back.

    It also takes the plugins that Claude Code installed for this project, or with -g for you.
    """
    call.report(adopt(call.place(or_new=True), call.options, source, start=os.getcwd()))
