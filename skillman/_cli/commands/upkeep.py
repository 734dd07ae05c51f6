"""Commands that look after a library, or take its skills elsewhere."""

import os

import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, changing, names_argument, reading
from skillman._cli.output import a_few, paint, plural, print_notices, print_table, say
from skillman._commands.doctor import AgentView, Diagnosis, diagnose
from skillman._commands.eject import eject
from skillman._commands.export import Exported, export
from skillman._commands.gc import DAYS, KEEP, Freed, gc
from skillman._commands.hook import set_hook
from skillman._learning.memory_readers import memory_notices


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall"]))
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="claude, codex or gemini.")
@changing
def hook_command(call: Invocation, action: str, agents: tuple[str, ...]) -> None:
    """Have the gate act when a conversation starts, and after each tool call that may write.

    It edits the agent's settings in the project, and leaves the rest of them alone. With -g it
    edits your own, and the hook then guards every project's library as well as yours.

    A new library has the hook already. With no --agent, this installs it for Claude Code and
    upgrades it for the others that have it, or uninstalls it for all.
    """
    installed = action == "install"
    place = call.place(or_new=call.is_user and installed)
    call.report(set_hook(place, call.options, installed=installed, agents=agents))


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="List every skill of every agent.")
@reading
def doctor_command(call: Invocation, verbose: bool) -> None:
    """Show what each agent will really load, and whatever beats the library's copy."""
    place = call.place(or_new=True)

    def render(diagnosis: Diagnosis) -> None:
        """Print a line for each agent in use, and only the names of the others that are served."""
        shown = [view for view in diagnosis.agents if view.in_use or verbose]
        print_table([(view.name, _summary(view)) for view in shown])
        if others := [view.name for view in diagnosis.agents if view.served and view not in shown]:
            say(f"Also served, but not found on this machine: {', '.join(others)}.")
        if verbose:
            rows = [
                (view.name, load.name, "library" if load.ours else "other", load.path)
                for view in diagnosis.agents
                for load in view.skills
            ]
            if rows:
                say()
            print_table(rows)
        print_notices(diagnosis.notices)

    diagnosis = diagnose(place, os.getcwd() if place.is_user else place.root, memory_notices(place))
    call.show(diagnosis, render, ok=diagnosis.ok)


def _summary(view: AgentView) -> str:
    """Say how many skills an agent loads from the library, and how many from elsewhere."""
    ours = sum(load.ours for load in view.skills)
    others = f"{len(view.skills) - ours} from elsewhere"
    if not view.served:
        return f"not served; {others}"
    return f"{plural(ours, 'skill')} from the library, {others}"


@click.command(context_settings={"show_default": True})
@click.option(
    "--days", metavar="N", type=click.IntRange(0), default=DAYS, help="Keep what is this recent."
)
@click.option(
    "--keep", metavar="N", type=click.IntRange(1), default=KEEP, help="Keep this many operations."
)
@flags.dry_run
@reading
def gc_command(call: Invocation, days: int, keep: int) -> None:
    """Prune old operations with their snapshots, saved model runs, and unused fetches.

    What is pruned can no longer be undone. Skills, commits and work set aside are never touched.
    """
    call.show(gc(call.place(or_undone=True), days=days, keep=keep, dry_run=call.dry_run), _print_gc)


def _print_gc(freed: Freed) -> None:
    """Print what `gc` freed, or would free."""
    counts = {
        "old operation": freed.operations,
        "snapshot": freed.snapshots,
        "shelved file": freed.shelved,
        "saved run": freed.runs,
        "unused source": freed.fetches,
    }
    if what := ", ".join(plural(count, noun) for noun, count in counts.items() if count):
        size = (
            f"{freed.bytes / 1e6:,.1f} MB" if freed.bytes >= 1e6 else f"{freed.bytes / 1e3:.0f} kB"
        )
        say(f"{'Would free' if freed.dry_run else 'Freed'} {size}: {what}.")
    else:
        say("Nothing to free.")
    if freed.snapshots:
        say(paint("The snapshots' own space is git's to free, at a later `git gc`.", dim=True))
    print_notices(freed.notices, err=True)


@click.command()
@names_argument
@click.option(
    "--to", metavar="DIR|FILE.zip", required=True, type=click.Path(), help="Where to write them."
)
@click.option("--force", is_flag=True, help="Replace what is there under the same name.")
@flags.dry_run
@reading
def export_command(call: Invocation, names: tuple[str, ...], to: str, force: bool) -> None:
    """Write skills that stand alone, with their paths put back and their support files inside.

    With no NAME it takes every skill that is served. The machine's files are left out.
    """
    call.show(export(call.place(), names, to, force=force, dry_run=call.dry_run), _print_export)


def _print_export(result: Exported) -> None:
    what = f"{a_few(result.skills, 50)} ({plural(sum(result.skills.values()), 'file')})"
    say(paint(f"{'Would write' if result.dry_run else 'Wrote'} {what} to {result.path}"))
    print_notices(result.notices, err=True)


@click.command()
@changing
def eject_command(call: Invocation) -> None:
    """Leave plain folders in the agents' folders, and remove the library and its hooks.

    Forks keep their edits, and no longer follow upstream. `skillman undo` takes it back.
    """
    call.report(eject(call.place(), call.options))
