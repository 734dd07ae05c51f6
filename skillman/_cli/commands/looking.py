"""Commands that show what a library holds."""

import shutil
import sys
from typing import TYPE_CHECKING

import click

from skillman._cli.invocation import Invocation, name_argument, reading, skill_names
from skillman._cli.output import (
    one_line,
    paint,
    plural,
    print_bytes,
    print_diff,
    print_notices,
    print_table,
    safe,
    say,
)
from skillman._commands.diff import (
    Diff,
    own_edits,
    patch_for_upstream,
    waiting_upstream,
)
from skillman._commands.list import Described, Listed, describe, list_skills, which
from skillman._commands.log import LogEntry, log
from skillman._skill.tree import encode

if TYPE_CHECKING:
    from skillman._learning.usage import UsageReport

_COLOURS = {"fork": "green", "local": "cyan", "quarantined": "red", "fork, drifted": "yellow"}


@click.command()
@click.option("--usage", is_flag=True, help="When and how often this project's agents used each.")
@reading
def list_command(call: Invocation, usage: bool) -> None:
    """List the skills, each with its state: upstream, fork, local or quarantined."""
    if usage:
        from skillman._learning.usage import skill_usage

        call.show(skill_usage(call.place()), _print_usage)
    else:
        call.show({"skills": list_skills(call.place())}, _print_list)


def _print_list(result: dict[str, list[Listed]]) -> None:
    skills = result["skills"]
    rows = [(skill.name, _state(skill), skill.source or "", skill.description) for skill in skills]
    print_table(rows, _COLOURS, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    if not skills:
        say("No skills yet. Install some with `skillman add SOURCE`.", err=True)


def _print_usage(report: "UsageReport") -> None:
    """Print how often each skill was used, the most recently used first."""
    from datetime import datetime

    rows = [("skill", "last used", "uses", "conversations")]
    for use in sorted(report.skills, key=lambda usage: usage.last_used or "", reverse=True):
        day = "never"
        if use.last_used:
            day = datetime.fromisoformat(use.last_used).astimezone().date().isoformat()
        rows.append((use.name, day, str(use.uses), str(use.conversations)))
    print_table(rows)
    say(f"From {plural(report.transcripts, 'transcript')} of Claude Code and Codex here.", err=True)
    print_notices(report.notices, err=True)


def _state(skill: Listed) -> str:
    """Return a skill's state for the list, with whatever else is notable about it."""
    marks = {
        "drifted": skill.drifted,
        "held": skill.held,
        "off": skill.disabled,
        "does not load": skill.state != "quarantined" and bool(skill.notices),
    }
    return ", ".join([skill.state, *(word for word, applies in marks.items() if applies)])


@click.command()
@name_argument
@reading
def show_command(call: Invocation, name: str) -> None:
    """Describe a skill: where it came from, what serves, and which of its files are edited."""
    call.show(describe(call.place(), name), _print_show)


def _print_show(skill: Described) -> None:
    """Print what is known of a skill, and the state of each of its files."""
    marks = {
        "drifted": skill.drifted,
        "a person's": skill.human,
        "disabled": skill.disabled,
        "held": skill.held,
    }
    facts = {
        "name": skill.name,
        "description": skill.description,
        "state": ", ".join([skill.state, *(word for word in marks if marks[word])]),
        "serves": skill.path or "nothing",
        "your copy": skill.local,
        "source": f"{skill.source} ({skill.url})" if skill.url else skill.source,
        "path in it": skill.source_path,
        "pinned at": skill.commit,
        "merged up to": skill.merged_commit,
        "base commit": skill.base_commit,
        "losses accepted": ", ".join(skill.accepted_losses),
    }
    print_table([(label, value) for label, value in facts.items() if value])
    say()
    colours = {"edited": "yellow", "added": "green", "deleted": "red"}
    print_table(
        [(path, state.removeprefix("same")) for path, state in skill.files.items()], colours
    )
    print_notices(skill.notices, err=True)


@click.command()
@name_argument
@reading
def which_command(call: Invocation, name: str) -> None:
    """Print the folder that serves for a skill, as the gate judges it now."""
    skill = which(call.place(), name)
    call.show(skill, _print_which, ok=skill.path is not None)


def _print_which(skill: Listed) -> None:
    print_notices(skill.notices, err=True)
    if skill.path:
        say(one_line(skill.path))


@click.command()
@name_argument
@click.option("--upstream", is_flag=True, help="What upstream has waiting, since the last update.")
@click.option("--patch", is_flag=True, help="A patch that `git apply` takes in the source.")
@click.option("--edit", metavar="ID", help="Only this edit, as `skillman edits` names it.")
@reading
def diff_command(
    call: Invocation, name: str, upstream: bool, patch: bool, edit: str | None
) -> None:
    """Show a fork's own edits. The paths that forking rewrote are not among them."""
    if upstream and (patch or edit):
        raise click.UsageError(f"Give --upstream or --{'patch' if patch else 'edit'}, not both.")

    def render(result: Diff) -> None:
        if patch:
            print_bytes(encode(result.diff))
        else:
            print_diff(result.diff)
        print_notices(result.notices, err=True)

    if patch:
        call.show(patch_for_upstream(call.place(), name, edit), render)
    elif upstream:
        call.show(waiting_upstream(call.place(), name), render)
    else:
        call.show(own_edits(call.place(), name, edit), render)


@click.command()
@click.argument("name", required=False, shell_complete=skill_names)
@click.option("-n", "--limit", type=click.IntRange(1), help="Only the newest entries.")
@reading
def log_command(call: Invocation, name: str | None, limit: int | None) -> None:
    """List this clone's operations, with the ids that `undo` takes, and other people's commits."""
    call.show({"entries": log(call.place(or_undone=True), name, limit)}, _print_log)


def _print_log(result: dict[str, list[LogEntry]]) -> None:
    """Print a line for each entry of the log, and then the details of those that have any."""
    print_table(
        [
            (
                entry.id or "-",
                entry.time.replace("T", " "),
                (entry.commit or "-")[:7],
                f"{entry.summary} (undone)" if entry.undone else entry.summary,
            )
            for entry in result["entries"]
        ]
    )
    for entry in result["entries"]:
        if entry.details:
            say(paint(f"\n{entry.summary} ({entry.id or (entry.commit or '')[:7]})", bold=True))
            say(safe(entry.details))
