import click

from skillman._cli.invocation import Invocation, name_argument, reading
from skillman._cli.output import print_bytes, print_diff, print_notices
from skillman._commands.diff import (
    Diff,
    own_edits,
    patch_for_upstream,
    waiting_upstream,
)
from skillman._skill.tree import encode


@click.command()
@name_argument
@click.option("--upstream", is_flag=True, help="What upstream has waiting, since the last update.")
@click.option("--patch", is_flag=True, help="A patch that `git apply` takes in the source.")
@reading
def command(call: Invocation, name: str, upstream: bool, patch: bool) -> None:
    """Show a fork's own edits. The paths that forking rewrote are not among them."""
    if upstream and patch:
        raise click.UsageError("Give --upstream or --patch, not both.")

    def render(result: Diff) -> None:
        if patch:
            print_bytes(encode(result.diff))
        else:
            print_diff(result.diff)
        print_notices(result.notices, err=True)

    if patch:
        compare = patch_for_upstream
    elif upstream:
        compare = waiting_upstream
    else:
        compare = own_edits
    call.show(compare(call.place(), name), render)
