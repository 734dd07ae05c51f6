import click

from skillman._cli.invocation import Invocation, changing
from skillman._operations.hook import set_hook


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall"]))
@changing
def command(call: Invocation, action: str) -> None:
    """Have `sync` run whenever a Claude Code conversation starts, so that the gate acts at load.

    It edits .claude/settings.json, or with -g your own, and leaves the other settings alone.
    """
    call.report(set_hook(call.place(), call.options, installed=action == "install"))
