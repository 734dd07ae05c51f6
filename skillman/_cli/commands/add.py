import os

import click

from skillman._cli.invocation import Invocation, changing, strict_option
from skillman._operations.add import add


@click.command()
@click.argument("source")
@click.option("--skill", "skills", metavar="NAME", multiple=True, help="Only this skill.")
@click.option("--ref", metavar="REF", help="A branch, tag or commit.")
@click.option("--as", "name", metavar="NAME", help="The source's name in this library.")
@strict_option
@changing
def command(
    call: Invocation,
    source: str,
    skills: tuple[str, ...],
    ref: str | None,
    name: str | None,
    strict: bool,
) -> None:
    """Install a source's skills, and start a library if there is none.

    SOURCE is owner/repo, a git URL, a GitHub tree URL, a bundle or a folder.
    """
    place, start = call.place(or_new=True), os.getcwd()
    call.report(
        add(
            place,
            call.options,
            source,
            start=start,
            skills=skills,
            ref=ref,
            name=name,
            strict=strict,
        )
    )
