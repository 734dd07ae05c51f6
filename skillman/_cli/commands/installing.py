"""Commands that bring skills into a library, and take them out."""

import os
from typing import Any

import click

from skillman._cli import flags
from skillman._cli.choosing import chooser, may_ask, no_input_option
from skillman._cli.invocation import Invocation, changing, skill_or_source_names, strict_option
from skillman._cli.output import safe
from skillman._commands.add import add
from skillman._commands.adopt import adopt
from skillman._commands.init import init
from skillman._commands.marks import disable, enable
from skillman._commands.remove import remove
from skillman._files.layout import place_at
from skillman._library.agents import AGENTS


@click.command()
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="An agent, or a folder.")
@click.option("--copies/--links", default=None, help="Serve copies, where links will not do.")
@no_input_option
@flags.no_hook
@changing
def init_command(
    call: Invocation, agents: tuple[str, ...], copies: bool | None, no_input: bool
) -> None:
    """Start a library, or serve more agents from the one that is here.

    .agents/skills is always served, and so is Claude Code unless a new library names its agents.
    With no --agent, it offers the other agents that it finds on this machine.
    """
    place = call.place(or_new=True) if agents or copies is not None else place_at(call.start)
    confirm = _confirm_agent if may_ask(call, no_input) else None
    call.report(init(place, call.options, agents, copies, confirm))


def _confirm_agent(name: str) -> bool:
    """Ask whether to serve an installed agent. Copies change the whole library, so that is a no."""
    if AGENTS[name].needs_copies:
        question = f"Found {name}, which needs copies instead of links. Serve it?"
        return click.confirm(question, default=False)
    return click.confirm(f"Found {name}. Serve it?", default=True)


@click.command()
@click.argument("source")
@click.option(
    "--skill", "skills", metavar="NAME", multiple=True, help="Only this skill, or PLUGIN/NAME."
)
@click.option(
    "--plugin",
    "plugins",
    metavar="[NAME]",
    multiple=True,
    is_flag=False,
    flag_value="",
    help="A whole Claude Code plugin, with its agents, hooks and servers.",
)
@click.option("--ref", metavar="REF", help="A branch, tag or commit.")
@click.option("--path", metavar="DIR", help="Only the skills under this folder of it.")
@click.option("--as", "name", metavar="NAME", help="The source's name in this library.")
@no_input_option
@strict_option
@flags.no_hook
@changing
def add_command(call: Invocation, source: str, no_input: bool, **asked: Any) -> None:
    """Install a source's skills, and start a library if there is none.

    SOURCE is owner/repo, a git URL, a folder's web address, a bundle, an archive, a site or a
    folder. At a terminal, a large pack offers a list to pick from.
    """
    place, choose = call.place(or_new=True), chooser(call, no_input)
    call.report(add(place, call.options, source, start=os.getcwd(), choose=choose, **asked))


@click.command()
@click.option("--from", "source", metavar="SOURCE", help="Look here first for their originals.")
@click.option(
    "--base",
    "bases",
    metavar="NAME=REF",
    multiple=True,
    help="The commit or tag that a skill was copied from.",
)
@click.option("--ignored", is_flag=True, help="Also take and commit skills that git ignores.")
@no_input_option
@flags.no_hook
@changing
def adopt_command(
    call: Invocation, source: str | None, bases: tuple[str, ...], ignored: bool, no_input: bool
) -> None:
    """Take over the skills that are already in the agents' folders.

    An untouched copy becomes an upstream skill, an edited one a fork on the version that it came
    from, and one with no source a hand-written skill. `undo` puts everything back. Where that
    version is in doubt, it says so, and --base names it.

    It also takes the plugins that Claude Code installed for this project, or with -g for you.
    """
    asks = not ignored and may_ask(call, no_input)
    report = adopt(
        call.place(or_new=True),
        call.options,
        source,
        start=os.getcwd(),
        ignored=_confirm if asks else ignored,
        bases=dict(map(_name_and_ref, bases)),
    )
    call.report(report)


def _name_and_ref(typed: str) -> tuple[str, str]:
    name, _, ref = typed.partition("=")
    if not name or not ref:
        raise click.BadParameter(f"'{safe(typed)}' is not NAME=REF.", param_hint="--base")
    return name, ref


def _confirm(folder: str) -> bool:
    return click.confirm(f"Git ignores {safe(folder)}. Adopt it, and commit it?", default=False)


@click.command()
@click.argument(
    "names", metavar="NAME|SOURCE...", nargs=-1, required=True, shell_complete=skill_or_source_names
)
@changing
def disable_command(call: Invocation, names: tuple[str, ...]) -> None:
    """Take skills, or all of a source's, out of the agents' view.

    They keep their edits, and go on getting updates.
    """
    call.report(disable(call.place(), call.options, names))


@click.command()
@click.argument(
    "names", metavar="NAME|SOURCE...", nargs=-1, required=True, shell_complete=skill_or_source_names
)
@changing
def enable_command(call: Invocation, names: tuple[str, ...]) -> None:
    """Put disabled skills, or all of a source's, back in the agents' view."""
    call.report(enable(call.place(), call.options, names))


@click.command()
@click.argument("name", metavar="NAME|SOURCE", shell_complete=skill_or_source_names)
@changing
def remove_command(call: Invocation, name: str) -> None:
    """Remove a skill or a source. A fork outlives its original, until it is removed in turn."""
    call.report(remove(call.place(), call.options, name))
