import click

from skillman._cli.invocation import Invocation, name_argument, reading
from skillman._cli.output import one_line, print_notices, say
from skillman._commands.list import Listed, which


@click.command()
@name_argument
@reading
def command(call: Invocation, name: str) -> None:
    """Print the folder that serves for a skill, as the gate judges it now."""
    skill = which(call.place(), name)
    call.show(skill, _print, ok=skill.path is not None)


def _print(skill: Listed) -> None:
    print_notices(skill.notices, err=True)
    if skill.path:
        say(one_line(skill.path))
