import sys
from typing import BinaryIO

import click

from skillman._cli.invocation import Invocation, changing, name_argument
from skillman._operations.improving import addition, improve, patching
from skillman._rules.tree import decode


@click.command()
@name_argument
@click.option("--section", metavar="TITLE", help="Add to the section with this heading.")
@click.option("--add", "text", metavar="TEXT", help="The text to add, in place of standard input.")
@click.option(
    "--patch", type=click.File("rb"), help="Apply this unified diff; - is standard input."
)
@changing
def command(
    call: Invocation, name: str, section: str | None, text: str | None, patch: BinaryIO | None
) -> None:
    """Add to a section of a skill, or patch it. An upstream skill is forked first.

    A result that fails the gate is refused. One that passes is guarded from then on.
    """
    if patch and section is None and text is None:
        edit = patching(patch.read())
    elif section is not None and not patch:
        if text is None:
            text = decode(sys.stdin.buffer.read()).removeprefix("\ufeff")
        edit = addition(section, text)
    else:
        raise click.UsageError("Give --section, or --patch alone.")
    call.report(improve(call.place(), call.options, name, edit))
