import sys

import click

from skillman._cli.invocation import Invocation, changing, names_argument, strict_option
from skillman._cli.markdown import print_markdown
from skillman._cli.reports import print_report
from skillman._operations.change.report import Report
from skillman._operations.merge_upstream import abort_merge, continue_merge, merge_upstream
from skillman._rules.merge.trees import Arbiter, Strategy
from skillman._rules.merge.values import Side


@click.command()
@names_argument
@click.option("--no-fetch", is_flag=True, help="Merge what the last update brought.")
@click.option("--ours", is_flag=True, help="The fork wins whatever conflicts.")
@click.option("--theirs", is_flag=True, help="Upstream wins whatever conflicts.")
@click.option("--continue", "resume", is_flag=True, help="Finish from the conflicts folder.")
@click.option("--accept-loss", is_flag=True, help="With --continue, override the gate.")
@click.option("--abort", is_flag=True, help="Drop the waiting merge.")
@click.option("--line-only", is_flag=True, help="Turn the finer rules off.")
@click.option("--model", is_flag=True, help="Ask your model about hunks that no rule settles.")
@click.option("--no-input", is_flag=True, help="Ask nothing, even at a terminal.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@strict_option
@changing
def command(call: Invocation, names: tuple[str, ...], form: str, **flags: bool) -> None:
    """Update the forks' sources, and merge their changes into the forks, three ways.

    With no NAME it takes every fork. On a conflict the fork keeps serving unchanged.
    """
    for one, other in [("ours", "theirs"), ("resume", "abort")]:
        if flags[one] and flags[other]:
            raise click.UsageError(
                f"Give --{one.replace('resume', 'continue')} or --{other}, not both."
            )
    if flags["accept_loss"] and not flags["resume"]:
        raise click.UsageError("--accept-loss goes with --continue.")
    side: Side | None = "ours" if flags["ours"] else "theirs" if flags["theirs"] else None
    if flags["abort"]:
        report = abort_merge(call.place(), call.options, names)
    elif flags["resume"]:
        accept_loss = flags["accept_loss"]
        report = continue_merge(
            call.place(), call.options, names, side=side, accept_loss=accept_loss
        )
    else:
        report = _merge(call, names, side, flags)
    call.show(report, print_markdown if form == "markdown" else print_report, ok=report.ok)


def _merge(
    call: Invocation, names: tuple[str, ...], side: Side | None, flags: dict[str, bool]
) -> Report:
    place, model = call.place(), None
    if flags["model"] and not call.dry_run:
        from skillman._learning.merge_hunks import ModelArbiter

        model = ModelArbiter(place)
    arbiter: Arbiter | None = model
    at_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
    if at_terminal and not (call.json or call.dry_run or flags["no_input"]):
        from skillman._cli.resolving import TerminalArbiter

        arbiter = TerminalArbiter(model)
    strategy = Strategy(side, flags["line_only"], arbiter)
    fetch, strict = not flags["no_fetch"], flags["strict"]
    report = merge_upstream(
        place, call.options, names, fetch=fetch, strategy=strategy, strict=strict
    )
    report.notices += model.notices if model else []
    return report
