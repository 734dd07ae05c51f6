"""The `edits` command."""

from itertools import groupby

import click

from skillman._cli.invocation import Invocation, changing, skill_names
from skillman._cli.output import paint, print_diff, say
from skillman._commands.edits import drop_edit, explain_edits, list_edits
from skillman._upstream.briefs import ExplainedEdit


@click.command()
@click.argument("name", required=False, shell_complete=skill_names)
@click.option("--edit", "ids", metavar="ID", multiple=True, help="An edit that --why is about.")
@click.option("--why", metavar="TEXT", help="Record this as the edit's reason.")
@click.option(
    "--drop", "drops", metavar="ID", multiple=True, help="Take this edit out of the fork."
)
@changing
def edits_command(
    call: Invocation,
    name: str | None,
    ids: tuple[str, ...],
    why: str | None,
    drops: tuple[str, ...],
) -> None:
    """List the library's customisations with their reasons. With NAME, show their text too."""
    if bool(ids) != (why is not None) or (ids and drops) or len(drops) > 1:
        raise click.UsageError("Give --edit with --why, or one --drop alone.")
    if (ids or drops) and not name:
        raise click.UsageError("Name the skill that has the edit.")
    if name and drops:
        call.report(drop_edit(call.place(), call.options, name, drops[0]))
    elif name and ids:
        call.report(explain_edits(call.place(), call.options, name, ids, why or ""))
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
