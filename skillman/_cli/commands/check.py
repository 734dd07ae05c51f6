"""The `check` command."""

from collections import Counter

import click

from skillman._cli.invocation import Invocation, names_argument, reading
from skillman._cli.output import paint, plural, print_notices, progress_line, say
from skillman._commands.check import CheckReport, check


@click.command()
@names_argument
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--remote", is_flag=True, help="Also ask whether the sources have moved.")
@click.option(
    "--since", metavar="REV", help="Warn of your own text lost since then. [default: HEAD]"
)
@click.option("--format", "form", type=click.Choice(["text", "github", "sarif"]), default="text")
@reading
def check_command(
    call: Invocation,
    names: tuple[str, ...],
    strict: bool,
    remote: bool,
    since: str | None,
    form: str,
) -> None:
    """Check the library. It writes nothing, and without --remote it uses no network.

    It fails on a quarantine, a local skill that does not load, an upstream copy edited in place,
    and conflict markers.
    """
    place = call.place()
    report = check(
        place, names, strict=strict, remote=remote, since=since, progress=progress_line()
    )

    def render(report: CheckReport) -> None:
        if form == "text":
            print_notices(report.notices)
        else:
            from skillman._cli.annotations import print_github, print_sarif

            (print_github if form == "github" else print_sarif)(report.notices, place.prefix)
        if form != "sarif":
            say(_summary(report))

    call.show(report, render, ok=report.ok)


def _summary(report: CheckReport) -> str:
    counts = Counter(notice.level for notice in report.notices)
    found = f"{plural(counts['error'], 'error')}, {plural(counts['warning'], 'warning')}"
    return paint(
        f"Checked {plural(report.checked, 'skill')}: {found}.", "green" if report.ok else "red"
    )
