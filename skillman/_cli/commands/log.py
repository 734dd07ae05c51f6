import click

from skillman._cli.invocation import Invocation, reading, skill_names
from skillman._cli.output import print_table
from skillman._commands.log import LogEntry, log


@click.command()
@click.argument("name", required=False, shell_complete=skill_names)
@click.option("-n", "--limit", type=click.IntRange(1), help="Only the newest entries.")
@reading
def command(call: Invocation, name: str | None, limit: int | None) -> None:
    """List this clone's operations, with the ids that `undo` takes, and other people's commits."""
    call.show({"entries": log(call.place(or_undone=True), name, limit)}, _print)


def _print(result: dict[str, list[LogEntry]]) -> None:
    print_table(
        [
            (
                entry.id or "-",
                entry.time.replace("T", " "),
                (entry.commit or "-")[:7],
                entry.summary + " (undone)" * entry.undone,
            )
            for entry in result["entries"]
        ]
    )
