"""The `edits` command."""

from itertools import groupby

import click

from skillman._cli.invocation import Invocation, changing, skill_names
from skillman._cli.output import paint, print_diff, say
from skillman._commands.edits import drop_edit, explain_edit, list_edits
from skillman._upstream.briefs import ExplainedEdit


@click.command()
@click.argument("name", required=False, shell_complete=skill_names)
@click.option("--edit", "id", metavar="ID", help="The edit that --why is about.")
@click.option("--why", metavar="TEXT", help="Record this as the edit's reason.")
@click.option("--drop", metavar="ID", help="Take this edit out of the fork.")
@changing
def edits_command(
    call: Invocation, name: str | None, id: str | None, why: str | None, drop: str | None
) -> None:
    """List the library's customisations with their reasons. With NAME, show their text too."""
    if (id is None) != (why is None) or (id and drop):
        raise click.UsageError("Give --edit with --why, or --drop alone.")
    if (id or drop) and not name:
        raise click.UsageError("Name the skill that has the edit.")
    if name and drop:
        call.report(drop_edit(call.place(), call.options, name, drop))
    elif name and id:
        call.report(explain_edit(call.place(), call.options, name, id, why or ""))
    else:
        with_text = bool(name) or call.verbose
        edits = list_edits(call.place(), name)
        call.show({"edits": edits}, lambda _: _print_edits(edits, with_text=with_text))


def _print_edits(edits: list[ExplainedEdit], *, with_text: bool) -> None:
    """Print each skill's edits with their reasons, and `with_text` their diffs too."""
    if not edits:
        say("There are no edits.")
    for skill, own in groupby(edits, lambda edit: edit.skill):
        say(paint(skill, bold=True))
        for edit in own:
            why = paint(edit.why) if edit.why else paint("no reason given", dim=True)
            say(f"  {paint(edit.id, 'cyan')}  {paint(edit.section)}: {why}")
            if with_text:
                print_diff(edit.diff)
