import sys
from typing import BinaryIO

import click

from skillman._cli.invocation import Invocation, changing, name_argument
from skillman._commands.improve import addition, improve, improve_from, patching
from skillman._skill.tree import decode


@click.command()
@name_argument
@click.option("--section", metavar="TITLE", help="Add to the section with this heading.")
@click.option("--add", "text", metavar="TEXT", help="The text to add, in place of standard input.")
@click.option(
    "--patch", type=click.File("rb"), help="Apply this unified diff; - is standard input."
)
@click.option("--from", "revision", metavar="REV", help="Merge in that commit's fork of it.")
@changing
def command(
    call: Invocation,
    name: str,
    section: str | None,
    text: str | None,
    patch: BinaryIO | None,
    revision: str | None,
) -> None:
    """Add to a section of a skill, or patch it. An upstream skill is forked first.

    A result that fails the gate is refused. One that passes is guarded from then on.
    """
    if [section, patch, revision].count(None) != 2 or (text is not None and section is None):
        raise click.UsageError("Give one of --section, --patch and --from.")
    if revision is not None:
        call.report(improve_from(call.place(), call.options, name, revision))
        return
    if patch:
        edit = patching(patch.read())
    else:
        text = decode(sys.stdin.buffer.read()).removeprefix("\ufeff") if text is None else text
        edit = addition(section or "", text)
    call.report(improve(call.place(), call.options, name, edit))
