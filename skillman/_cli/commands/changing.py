"""Commands that change one skill."""

import sys
from typing import BinaryIO

import click

from skillman._cli import flags
from skillman._cli.invocation import (
    Invocation,
    changing,
    name_argument,
    names_argument,
    skill_names,
)
from skillman._commands.accept import accept
from skillman._commands.fork import fork, unfork
from skillman._commands.improve import addition, improve, improve_from, patching
from skillman._commands.new import new
from skillman._commands.rename import rename
from skillman._commands.restore import restore, restore_pristine
from skillman._commands.undo import undo
from skillman._skill.tree import decode


@click.command()
@names_argument
@click.option("--all", "every", is_flag=True, help="Fork every upstream skill.")
@click.option("--human", is_flag=True, help="A person's: never quarantined, nor edited by a model.")
@changing
def fork_command(call: Invocation, names: tuple[str, ...], every: bool, human: bool) -> None:
    """Copy skills into skill-library/local, where they shadow their originals."""
    if every == bool(names):
        raise click.UsageError("Name the skills to fork, or give --all.")
    call.report(fork(call.place(), call.options, None if every else names, human=human))


@click.command()
@names_argument
@click.option("--section", metavar="TITLE", help="Add to the section with this heading.")
@click.option("--add", "text", metavar="TEXT", help="The text to add, in place of standard input.")
@click.option(
    "--patch", type=click.File("rb"), help="Apply this unified diff; - is standard input."
)
@click.option(
    "--replace", "swap", nargs=2, metavar="OLD NEW", help="Swap a text, now and at each merge."
)
@click.option("--all", "every", is_flag=True, help="Make the swap in every skill.")
@click.option("--from", "revision", metavar="REV", help="Merge in that commit's fork of it.")
@click.option("--why", metavar="TEXT", default="", help="The reason, which later merges go by.")
@changing
def improve_command(
    call: Invocation,
    names: tuple[str, ...],
    section: str | None,
    text: str | None,
    patch: BinaryIO | None,
    swap: tuple[str, str] | None,
    every: bool,
    revision: str | None,
    why: str,
) -> None:
    """Add to a section of a skill, patch it, or swap a text. An upstream skill is forked first.

    A result that fails the gate is refused. One that passes is guarded from then on.
    """
    if [section, patch, swap, revision].count(None) != 3 or (text is not None and section is None):
        raise click.UsageError("Give one of --section, --patch, --replace and --from.")
    if swap:
        if every == bool(names):
            raise click.UsageError("Name the skills for --replace, or give --all.")
        from skillman._commands.edits import replace

        old, new = swap
        call.report(replace(call.place(), call.options, names or None, old, new, why))
        return
    if every or len(names) != 1:
        raise click.UsageError("Name one skill. Only --replace takes several.")
    name = names[0]
    if revision is not None:
        call.report(improve_from(call.place(), call.options, name, revision))
        return
    if patch:
        edit = patching(patch.read())
    else:
        if text is None:
            text = decode(sys.stdin.buffer.read()).removeprefix("\ufeff")
        edit = addition(section or "", text)
    call.report(improve(call.place(), call.options, name, edit, why))


@click.command()
@click.argument("name")
@click.option("--description", metavar="TEXT", help="What it does, and when to use it.")
@flags.no_hook
@changing
def new_command(call: Invocation, name: str, description: str | None) -> None:
    """Start a valid skill of your own in skill-library/local, and serve it."""
    call.report(new(call.place(or_new=True), call.options, name, description))


@click.command()
@click.argument("old", metavar="[SOURCE/]OLD", shell_complete=skill_names)
@click.argument("new")
@changing
def rename_command(call: Invocation, old: str, new: str) -> None:
    """Serve a skill under another name. It goes on following upstream."""
    call.report(rename(call.place(), call.options, old, new))


@click.command()
@name_argument
@click.option("--human", is_flag=True, help="A person's: never quarantined, nor edited by a model.")
@click.option("--detach", is_flag=True, help="Stop following an original that is gone.")
@changing
def accept_command(call: Invocation, name: str, human: bool, detach: bool) -> None:
    """Make a fork's present state the baseline that the gate guards.

    It also rebuilds provenance that a git merge has wrecked.
    """
    call.report(accept(call.place(), call.options, name, human=human, detach=detach))


@click.command()
@click.argument("name", required=False, shell_complete=skill_names)
@click.option("--from", "revision", metavar="REV", help="Take the files from this commit.")
@click.option("--pristine", is_flag=True, help="Put back every upstream copy and base instead.")
@changing
def restore_command(
    call: Invocation, name: str | None, revision: str | None, pristine: bool
) -> None:
    """Bring back the files that fail the gate, from their last state that passes."""
    if pristine and not name and not revision:
        call.report(restore_pristine(call.place(), call.options))
    elif name and not pristine:
        call.report(restore(call.place(), call.options, name, revision))
    else:
        raise click.UsageError("Name a skill, or give --pristine alone.")


@click.command()
@name_argument
@changing
def unfork_command(call: Invocation, name: str) -> None:
    """Drop a fork, so that its original serves again. `undo` brings it back."""
    call.report(unfork(call.place(), call.options, name))


@click.command()
@click.argument("id", required=False)
@changing
def undo_command(call: Invocation, id: str | None) -> None:
    """Take back an operation from `skillman log`, by default the latest. Later edits are kept."""
    call.report(undo(call.place(or_undone=True), call.options, id))
