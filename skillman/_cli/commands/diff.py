import click

from skillman._cli.invocation import Invocation, name_argument, reading
from skillman._cli.output import print_bytes, print_diff, print_notices
from skillman._operations.diff import (
    Diff,
    declined_changes,
    own_edits,
    patch_for_upstream,
    waiting_upstream,
)
from skillman._rules.tree import encode


@click.command()
@name_argument
@click.option("--upstream", is_flag=True, help="What upstream has waiting, since the last update.")
@click.option("--patch", is_flag=True, help="A patch that `git apply` takes in the source.")
@click.option(
    "--declined", is_flag=True, help="Upstream's text (+) where the fork keeps its own (-)."
)
@reading
def command(call: Invocation, name: str, upstream: bool, patch: bool, declined: bool) -> None:
    """Show a fork's own edits. The paths that forking rewrote are not among them."""
    if upstream + patch + declined > 1:
        raise click.UsageError("Give one of --upstream, --patch and --declined.")

    def render(result: Diff) -> None:
        if patch:
            print_bytes(encode(result.diff))
        else:
            print_diff(result.diff)
        print_notices(result.notices, err=True)

    compare = patch_for_upstream if patch else waiting_upstream if upstream else own_edits
    compare = declined_changes if declined else compare
    call.show(compare(call.place(), name), render)
