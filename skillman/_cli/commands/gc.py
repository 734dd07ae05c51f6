import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import paint, plural, print_notices, say
from skillman._commands.gc import DAYS, KEEP, Freed, gc


@click.command(context_settings={"show_default": True})
@click.option(
    "--days", metavar="N", type=click.IntRange(0), default=DAYS, help="Keep what is this recent."
)
@click.option(
    "--keep", metavar="N", type=click.IntRange(1), default=KEEP, help="Keep this many operations."
)
@flags.dry_run
@reading
def command(call: Invocation, days: int, keep: int) -> None:
    """Prune old operations with their snapshots, saved model runs, and unused fetches.

    What is pruned can no longer be undone. Skills, commits and work set aside are never touched.
    """
    call.show(gc(call.place(or_undone=True), days=days, keep=keep, dry_run=call.dry_run), _print)


def _print(freed: Freed) -> None:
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
