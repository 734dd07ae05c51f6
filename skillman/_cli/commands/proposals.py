"""The `proposals` commands."""

from dataclasses import asdict
from pathlib import Path

import click

from skillman._cli.invocation import (
    Invocation,
    changing,
    reading,
    with_default,
)
from skillman._cli.output import (
    paint,
    print_diff,
    print_table,
    say,
)
from skillman._cli.resolving import at_terminal
from skillman._learning.approval import approve, reject, reworded, settle
from skillman._learning.proposals import Proposal, Queue
from skillman._skill.tree import decode


@click.group(cls=with_default("review"))
def proposals_command() -> None:
    """Review the changes that `learn`, `curate` and `consolidate` left for a person."""


@proposals_command.command("list")
@click.option("--all", "every", is_flag=True, help="Also those that were applied or decided.")
@reading
def list_proposals(call: Invocation, every: bool) -> None:
    """List the proposals that wait."""
    queue = Queue(Path(call.place().state))
    call.show({"proposals": queue.all() if every else queue.waiting()}, _print_list)


@proposals_command.command("show")
@click.argument("id")
@reading
def show(call: Invocation, id: str) -> None:
    """Show a proposal's reason, evidence and diff."""
    proposal = Queue(Path(call.place().state)).get(id)
    call.show(asdict(proposal) | {"diff": proposal.diff()}, lambda _: _print_one(proposal))


@proposals_command.command("review")
@click.option("--all", "every", is_flag=True, help="List those that were decided too.")
@changing
def review_proposals(call: Invocation, every: bool) -> None:
    """Go through what waits, to keep, edit or drop each. Without a terminal, list it."""
    queue = Queue(Path(call.place().state))
    waiting = queue.waiting()
    if every or call.json or not (waiting and at_terminal()):
        call.show({"proposals": queue.all() if every else waiting}, _print_list)
        return
    kept, dropped = [], []
    for number, proposal in enumerate(waiting, 1):
        say(paint(f"== {number} of {len(waiting)}", "cyan", bold=True))
        _print_one(proposal)
        choices = click.Choice(["k", "e", "d", "s", "q"], case_sensitive=False)
        answer = click.prompt("Keep, edit, drop, skip or quit?", "s", type=choices)
        if answer == "q":
            break
        if answer == "k":
            kept.append(proposal)
        elif answer == "e":
            kept.append(reworded(proposal, _edit))
        elif answer == "d":
            dropped.append(proposal)
    call.report(settle(call.place(), call.options, kept, dropped))


def _edit(path: str, text: str) -> str | None:
    """Open a file's proposed text in the person's editor."""
    edited = click.edit(text.encode(), extension=Path(path).suffix)
    return None if edited is None else decode(edited)


@proposals_command.command("approve")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every proposal that waits.")
@changing
def approve_proposals(call: Invocation, ids: tuple[str, ...], every: bool) -> None:
    """Apply proposals, in one commit. A stale one is merged, or refused."""
    call.report(approve(call.place(), call.options, *_chosen(call, ids, every)))


@proposals_command.command("reject")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every proposal that waits.")
@changing
def reject_proposals(call: Invocation, ids: tuple[str, ...], every: bool) -> None:
    """Drop proposals, or take back lessons that were applied. None is learned again."""
    call.report(reject(call.place(), call.options, *_chosen(call, ids, every)))


def _chosen(call: Invocation, ids: tuple[str, ...], every: bool) -> list[str]:
    """Return the ids that were given, or with --all those that wait."""
    if bool(ids) == every:
        raise click.UsageError("Give one or more ids, or --all.")
    return list(ids) or [proposal.id for proposal in Queue(Path(call.place().state)).waiting()]


def _print_list(result: dict[str, list[Proposal]]) -> None:
    """Print a line for each proposal."""
    print_table(
        [
            (proposal.id, proposal.status, proposal.origin, proposal.reason)
            for proposal in result["proposals"]
        ]
    )
    if not result["proposals"]:
        say("No proposal is waiting.")


def _print_one(proposal: Proposal) -> None:
    """Print a proposal's reason, evidence and diff."""
    made = f"by {proposal.origin}, {proposal.created}"
    if proposal.run:
        made += f", run {proposal.run}"
    rows = [("proposal", f"{proposal.id}, {proposal.status}"), ("made", made)]
    rows += [
        ("reason", proposal.reason),
        *(("evidence", quotation) for quotation in proposal.evidence),
    ]
    print_table(rows)
    say()
    print_diff(proposal.diff())
