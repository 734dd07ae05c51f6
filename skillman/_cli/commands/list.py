import shutil
import sys
from typing import TYPE_CHECKING

import click

from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import plural, print_notices, print_table, say
from skillman._commands.list import Listed, list_skills

if TYPE_CHECKING:
    from skillman._learning.usage import UsageReport

_COLOURS = {"fork": "green", "local": "cyan", "quarantined": "red", "fork, drifted": "yellow"}


@click.command()
@click.option("--usage", is_flag=True, help="When and how often this project's agents used each.")
@reading
def command(call: Invocation, usage: bool) -> None:
    """List the skills, each with its state: upstream, fork, local or quarantined."""
    if usage:
        from skillman._learning.usage import skill_usage

        call.show(skill_usage(call.place()), _print_usage)
    else:
        call.show({"skills": list_skills(call.place())}, _print)


def _print(result: dict[str, list[Listed]]) -> None:
    skills = result["skills"]
    rows = [(skill.name, _state(skill), skill.source or "", skill.description) for skill in skills]
    print_table(rows, _COLOURS, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    if not skills:
        say("No skills yet. Install some with `skillman add SOURCE`.", err=True)


def _print_usage(report: "UsageReport") -> None:
    """The most recently used first."""
    from datetime import datetime

    rows = [("skill", "last used", "uses", "conversations")]
    for use in sorted(report.skills, key=lambda it: it.last_used or "", reverse=True):
        day = use.last_used and datetime.fromisoformat(use.last_used).astimezone().date()
        rows.append((use.name, f"{day or 'never'}", f"{use.uses}", f"{use.conversations}"))
    print_table(rows)
    say(f"From {plural(report.transcripts, 'transcript')} of Claude Code and Codex here.", err=True)
    print_notices(report.notices, err=True)


def _state(skill: Listed) -> str:
    is_broken = skill.state != "quarantined" and bool(skill.notices)
    marks = {"drifted": skill.drifted, "held": skill.held, "off": skill.disabled}
    marks["does not load"] = is_broken
    return ", ".join([skill.state, *filter(marks.get, marks)])
