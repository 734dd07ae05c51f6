import click

from skillman._cli.invocation import Invocation, changing, names_argument, strict_option
from skillman._cli.markdown import print_markdown
from skillman._cli.reports import print_report
from skillman._cli.resolving import TerminalArbiter, ask_whether_only, at_terminal
from skillman._commands.merge_upstream import Narrow, abort_merge, continue_merge, merge_upstream
from skillman._library.report import Report
from skillman._merge.trees import Arbiter, Strategy
from skillman._merge.values import Side

_EXCLUSIVE = [("ours", "theirs"), ("continue", "abort"), ("onto", "continue"), ("onto", "abort")]


@click.command()
@names_argument
@click.option("--no-fetch", is_flag=True, help="Merge what the last update brought.")
@click.option("--ours", is_flag=True, help="The fork wins whatever conflicts.")
@click.option("--theirs", is_flag=True, help="Upstream wins whatever conflicts.")
@click.option("--continue", "resume", is_flag=True, help="Finish from the conflicts folder.")
@click.option("--accept-loss", is_flag=True, help="Finish even if the result fails the gate.")
@click.option("--only", is_flag=True, help="Leave the other skills of the source as pinned.")
@click.option("--onto", metavar="[SOURCE/]OTHER", help="Attach the skill to another original.")
@click.option("--abort", is_flag=True, help="Drop the waiting merge.")
@click.option("--line-only", is_flag=True, help="Turn the finer rules off.")
@click.option("--model", is_flag=True, help="Have your model suggest an answer to each question.")
@click.option("--no-input", is_flag=True, help="Ask nothing, even at a terminal.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@strict_option
@changing
def command(
    call: Invocation, names: tuple[str, ...], form: str, onto: str | None, **flags: bool
) -> None:
    """Update the forks' sources, and merge their changes into the forks, three ways.

    With no NAME it takes every fork. On a conflict the fork keeps serving unchanged.
    """
    given = {**flags, "continue": flags["resume"], "onto": onto is not None}
    for one, other in _EXCLUSIVE:
        if given[one] and given[other]:
            raise click.UsageError(f"Give --{one} or --{other}, not both.")
    side: Side | None = "ours" if flags["ours"] else "theirs" if flags["theirs"] else None
    if flags["accept_loss"] and not (flags["resume"] or side):
        raise click.UsageError("--accept-loss goes with --continue, --ours or --theirs.")
    if onto is not None and len(names) != 1:
        raise click.UsageError("--onto is for one skill: give its NAME.")
    if flags["abort"]:
        report = abort_merge(call.place(), call.options, names)
    elif flags["resume"]:
        report = continue_merge(
            call.place(), call.options, names, side=side, accept_loss=flags["accept_loss"]
        )
    else:
        report = _merge(call, names, side, onto, flags)
    call.show(report, print_markdown if form == "markdown" else print_report, ok=report.ok)


def _merge(
    call: Invocation,
    names: tuple[str, ...],
    side: Side | None,
    onto: str | None,
    flags: dict[str, bool],
) -> Report:
    place, model = call.place(), None
    if flags["model"] and not call.dry_run:
        from skillman._learning.merge_hunks import ModelArbiter

        model = ModelArbiter(place)
    arbiter: Arbiter | None = model
    only: bool | Narrow = flags["only"]
    if at_terminal() and not (call.json or call.dry_run or flags["no_input"]):
        arbiter = TerminalArbiter(model)
        only = only or (bool(names) and ask_whether_only)
    strategy = Strategy(side=side, line_only=flags["line_only"], arbiter=arbiter)
    accept_loss = flags["accept_loss"]
    if onto is not None:
        from skillman._commands.attach import attach

        report = attach(place, call.options, names[0], onto, strategy, accept_loss=accept_loss)
    else:
        report = merge_upstream(
            place,
            call.options,
            names,
            fetch=not flags["no_fetch"],
            strategy=strategy,
            strict=flags["strict"],
            only=only,
            accept_loss=accept_loss,
        )
    report.notices += model.notices if model else []
    return report
