"""The `search` command."""

import os

import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, reading, source_names
from skillman._cli.output import line_width, paint, print_notices, print_table, progress_line, say
from skillman._commands.search import Matches, search

_BEST = 15
_COLOURS = {"available": "cyan", "fork": "green", "quarantined": "red", "disabled": "yellow"}


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option(
    "--in",
    "within",
    metavar="SOURCE",
    shell_complete=source_names,
    help="Look into this source. It needs no library.",
)
@flags.verbose
@reading
def search_command(call: Invocation, words: tuple[str, ...], within: str | None) -> None:
    """Rank your skills, and those of your sources that are not installed, by some words.

    A word counts most in a name, then in a description, then in the text.
    """
    found = search(
        call.place(or_new=within is not None),
        " ".join(words),
        within=within,
        start=os.getcwd(),
        progress=None if call.json else progress_line(),
    )
    call.show(found, lambda matches: _print(matches, _BEST if words and not call.verbose else None))


def _print(found: Matches, most: int | None) -> None:
    """Print the best `most` matches as a table, how many more there are, and how to install one."""
    shown = found.skills[:most]
    rows = [[match.name, match.state, match.source or "", match.description] for match in shown]
    # A column that says nothing leaves its room to the descriptions.
    if len({match.source for match in shown}) == 1:
        if all(match.install for match in shown):
            rows = [[name, about] for name, _, _, about in rows]
        else:
            rows = [[name, state, about] for name, state, _, about in rows]
    print_table(rows, _COLOURS, line_width())
    if not shown:
        say("No skill matches.", err=True)
    if more := len(found.skills) - len(shown):
        say(paint(f"and {more} more: -v shows all", dim=True))
    if install := next((match.install for match in shown if match.install), None):
        say(paint(f"To install one: {install}", dim=True))
    print_notices(found.notices, err=True)
