import os
from typing import Any

import click

from skillman._cli import flags
from skillman._cli.choosing import chooser, no_input_option
from skillman._cli.invocation import Invocation, changing, strict_option
from skillman._commands.add import add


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
def command(call: Invocation, source: str, no_input: bool, **asked: Any) -> None:
    """Install a source's skills, and start a library if there is none.

    SOURCE is owner/repo, a git URL, a folder's web address, a bundle, an archive, a site or a
    folder. At a terminal, a large pack offers a list to pick from.
    """
    place, choose = call.place(or_new=True), chooser(call, no_input)
    call.report(add(place, call.options, source, start=os.getcwd(), choose=choose, **asked))
