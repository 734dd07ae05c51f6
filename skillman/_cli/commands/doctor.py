import os

import click

from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import plural, print_notices, print_table, say
from skillman._commands.doctor import AgentView, Diagnosis, diagnose
from skillman._learning.memory_readers import memory_notices


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="List every skill of every agent.")
@reading
def command(call: Invocation, verbose: bool) -> None:
    """Show what each agent will really load, and whatever beats the library's copy."""
    place = call.place(or_new=True)

    def render(diagnosis: Diagnosis) -> None:
        print_table([(view.name, _summary(view)) for view in diagnosis.agents])
        rows = [
            (view.name, load.name, "library" if load.ours else "other", load.path)
            for view in diagnosis.agents
            for load in view.skills
            if verbose
        ]
        if rows:
            say()
        print_table(rows)
        print_notices(diagnosis.notices)

    diagnosis = diagnose(place, os.getcwd() if place.is_user else place.root, memory_notices(place))
    call.show(diagnosis, render, ok=diagnosis.ok)


def _summary(view: AgentView) -> str:
    ours = sum(load.ours for load in view.skills)
    others = f"{len(view.skills) - ours} from elsewhere"
    return (
        f"{plural(ours, 'skill')} from the library, {others}"
        if view.served
        else f"not served; {others}"
    )
