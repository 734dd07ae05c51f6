import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, names_argument, reading
from skillman._cli.output import a_few, paint, plural, print_notices, say
from skillman._commands.export import Exported, export


@click.command()
@names_argument
@click.option(
    "--to", metavar="DIR|FILE.zip", required=True, type=click.Path(), help="Where to write them."
)
@click.option("--force", is_flag=True, help="Replace what is there under the same name.")
@flags.dry_run
@reading
def command(call: Invocation, names: tuple[str, ...], to: str, force: bool) -> None:
    """Write skills that stand alone, with their paths put back and their support files inside.

    With no NAME it takes every skill that is served. The machine's files are left out.
    """
    call.show(export(call.place(), names, to, force=force, dry_run=call.dry_run), _print)


def _print(result: Exported) -> None:
    what = f"{a_few(result.skills, 50)} ({plural(sum(result.skills.values()), 'file')})"
    say(paint(f"{'Would write' if result.dry_run else 'Wrote'} {what} to {result.path}"))
    print_notices(result.notices, err=True)
