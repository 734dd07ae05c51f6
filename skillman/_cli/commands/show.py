import click

from skillman._cli.invocation import Invocation, name_argument, reading
from skillman._cli.output import print_notices, print_table, say
from skillman._commands.list import Described, describe


@click.command()
@name_argument
@reading
def command(call: Invocation, name: str) -> None:
    """Describe a skill: where it came from, what serves, and which of its files are edited."""
    call.show(describe(call.place(), name), _print)


def _print(skill: Described) -> None:
    facts = {
        "name": skill.name,
        "description": skill.description,
        "state": skill.state
        + ", drifted" * skill.drifted
        + ", a person's" * skill.human
        + ", disabled" * skill.disabled
        + ", held" * skill.held,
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
