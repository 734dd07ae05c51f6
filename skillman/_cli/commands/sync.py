"""The `sync` command."""

import click

from skillman._cli.invocation import Invocation, changing_without_commit


@click.command()
@click.option(
    "--hook",
    "agent",
    type=click.Choice(["claude", "codex", "gemini"]),
    help="Answer the hook event on standard input as that agent expects, and always exit 0.",
)
@changing_without_commit
def sync_command(call: Invocation, agent: str | None) -> None:
    """Point the agents' folders at the copies that serve, through the gate. It never commits.

    An edit made to an upstream copy is moved into a fork first.
    """
    if agent:
        from skillman._cli.hooks import answer_hook

        answer_hook(call, agent)
    else:
        from skillman._commands.sync import sync

        call.report(sync(call.place(), call.options))
