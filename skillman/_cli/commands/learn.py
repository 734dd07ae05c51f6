from pathlib import Path

import click

from skillman._cli.invocation import Invocation, changing
from skillman._cli.output import paint, safe, say
from skillman._cli.reports import print_report
from skillman._learning.learn import LearnReport, learn


@click.command()
@click.option(
    "--transcript",
    "transcripts",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Read this file, in place of the project's sessions.",
)
@changing
def command(call: Invocation, transcripts: tuple[Path, ...]) -> None:
    """Learn from what is new in the transcripts: facts into memory, procedures into skills.

    It needs a model. With --dry-run it shows what would be sent, and sends nothing.
    """
    report = learn(call.place(), call.options, transcripts)
    call.show(report, _print, ok=report.ok)


def _print(report: LearnReport) -> None:
    for request in report.requests:
        say(paint(f"== {request.purpose}, about {request.tokens:,} tokens", "cyan", bold=True))
        say(f"{safe(request.system)}\n\n{safe(request.user)}\n")
    print_report(report)
