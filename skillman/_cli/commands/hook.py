import click

from skillman._cli.invocation import Invocation, changing
from skillman._commands.hook import set_hook


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall"]))
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="claude, codex or gemini.")
@changing
def command(call: Invocation, action: str, agents: tuple[str, ...]) -> None:
    """Have the gate act when a conversation starts, and after each tool call that may write.

    It edits the agent's settings in the project, and leaves the rest of them alone. With -g it
    edits your own, and the hook then guards every project's library as well as yours.

    A new library has the hook already. With no --agent, this installs it for Claude Code and
    upgrades it for the others that have it, or uninstalls it for all.
    """
    installed = action == "install"
    place = call.place(or_new=call.is_user and installed)
    call.report(set_hook(place, call.options, installed=installed, agents=agents))
