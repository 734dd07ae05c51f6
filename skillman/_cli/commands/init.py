import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, changing
from skillman._commands.init import init
from skillman._files.layout import place_at


@click.command()
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="An agent, or a folder.")
@click.option("--copies/--links", default=None, help="Serve copies, where links will not do.")
@flags.no_hook
@changing
def command(call: Invocation, agents: tuple[str, ...], copies: bool | None) -> None:
    """Start a library, or serve more agents from the one that is here.

    .agents/skills is always served, and so is Claude Code unless a new library names its agents.
    """
    place = call.place(or_new=True) if agents or copies is not None else place_at(call.start)
    call.report(init(place, call.options, agents, copies))
