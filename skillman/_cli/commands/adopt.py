import os

import click

from skillman._cli import flags
from skillman._cli.choosing import may_ask, no_input_option
from skillman._cli.invocation import Invocation, changing
from skillman._cli.output import safe
from skillman._commands.adopt import adopt


@click.command()
@click.option("--from", "source", metavar="SOURCE", help="Look here first for their originals.")
@click.option("--ignored", is_flag=True, help="Also take and commit skills that git ignores.")
@no_input_option
@flags.no_hook
@changing
def command(call: Invocation, source: str | None, ignored: bool, no_input: bool) -> None:
    """Take over the skills that are already in the agents' folders.

    An untouched copy becomes an upstream skill, an edited one a fork on the version that it came
    from, and one with no source a hand-written skill. `undo` puts everything back.

    It also takes the plugins that Claude Code installed for this project, or with -g for you.
    """
    asks = not ignored and may_ask(call, no_input)
    report = adopt(
        call.place(or_new=True),
        call.options,
        source,
        start=os.getcwd(),
        ignored=_confirm if asks else ignored,
    )
    call.report(report)


def _confirm(folder: str) -> bool:
    return click.confirm(f"Git ignores {safe(folder)}. Adopt it, and commit it?", default=False)
