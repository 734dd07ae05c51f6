from dataclasses import asdict
from pathlib import Path

import click

from skillman._cli.invocation import (
    Invocation,
    changing,
    changing_without_commit,
    reading,
    with_default,
)
from skillman._cli.output import print_diff, print_table, say
from skillman._learning.approval import approve, reject
from skillman._learning.proposals import Proposal, Queue


@click.group(cls=with_default("list"))
def command() -> None:
    """Review the changes that `learn`, `curate` and `consolidate` left for a person."""


@command.command("list")
@click.option("--all", "every", is_flag=True, help="Also those that were decided.")
@reading
def list_proposals(call: Invocation, every: bool) -> None:
    """List the proposals that wait."""
    queue = Queue(Path(call.place().state))
    call.show({"proposals": queue.all() if every else queue.waiting()}, _print_list)


@command.command("show")
@click.argument("id")
@reading
def show(call: Invocation, id: str) -> None:
    """Show a proposal's reason, evidence and diff."""
    proposal = Queue(Path(call.place().state)).get(id)
    call.show(asdict(proposal) | {"diff": proposal.diff()}, lambda _: _print_one(proposal))


@command.command("approve")
@click.argument("id")
@changing
def approve_proposal(call: Invocation, id: str) -> None:
    """Apply a proposal. A stale one is merged, or refused."""
    call.report(approve(call.place(), call.options, id))


@command.command("reject")
@click.argument("id")
@changing_without_commit
def reject_proposal(call: Invocation, id: str) -> None:
    """Drop a proposal, so that it is not made again."""
    call.report(reject(call.place(), call.options, id))


def _print_list(result: dict[str, list[Proposal]]) -> None:
    print_table([(it.id, it.status, it.origin, it.reason) for it in result["proposals"]])
    if not result["proposals"]:
        say("No proposal is waiting.")


def _print_one(proposal: Proposal) -> None:
    made = f"by {proposal.origin}, {proposal.created}" + f", run {proposal.run}" * bool(
        proposal.run
    )
    rows = [("proposal", f"{proposal.id}, {proposal.status}"), ("made", made)]
    rows += [("reason", proposal.reason), *(("evidence", it) for it in proposal.evidence)]
    print_table(rows)
    say()
    print_diff(proposal.diff())
