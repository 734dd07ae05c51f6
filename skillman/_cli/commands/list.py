import shutil
import sys

import click

from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import print_table, say
from skillman._operations.list import Listed, list_skills

_COLOURS = {"fork": "green", "local": "cyan", "quarantined": "red", "fork, drifted": "yellow"}


@click.command()
@reading
def command(call: Invocation) -> None:
    """List the skills, each with its state: upstream, fork, local or quarantined."""
    call.show({"skills": list_skills(call.place())}, _print)


def _print(result: dict[str, list[Listed]]) -> None:
    skills = result["skills"]
    rows = [(skill.name, _state(skill), skill.source or "", skill.description) for skill in skills]
    print_table(rows, _COLOURS, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    if not skills:
        say("No skills yet. Install some with `skillman add SOURCE`.", err=True)


def _state(skill: Listed) -> str:
    is_broken = skill.state != "quarantined" and bool(skill.notices)
    return skill.state + ", drifted" * skill.drifted + ", does not load" * is_broken
