"""A changing command's report, for a terminal."""

from skillman._cli.output import paint, print_diff, print_notices, say
from skillman._operations.change.report import Report
from skillman._rules.merge.values import FileMerge

_COLOURS = {"conflict": "red", "skipped": "yellow", "proposed": "yellow", "unchanged": None}


def print_report(report: Report) -> None:
    print_diff(report.diff)
    width = max((len(outcome.action) for outcome in report.skills), default=0)
    lines = []
    for outcome in report.skills:
        action = paint(outcome.action.ljust(width), _COLOURS.get(outcome.action, "green"))
        detail = paint(f"  ({outcome.detail})", dim=True) if outcome.detail else ""
        lines.append(f"{action}  {paint(outcome.name, bold=True)}{detail}")
        for file in outcome.files:
            about = f"  ({about})" if (about := about_file(file)) else ""
            colour = _COLOURS.get(file.action)
            lines.append(f"  {paint(f'{file.action:8}', colour)}  {paint(file.path + about)}")
    if report.dry_run:
        lines += [paint(f"would {step.action} {step.path}") for step in report.changes]
    if lines:
        say("\n".join(lines))
    print_notices(report.notices, err=True)
    if closing := _closing(report):
        say(paint(closing, dim=True))


def about_file(file: FileMerge) -> str:
    hunks = [f"line {hunk.line}: {hunk.rule}" for hunk in file.hunks]
    return "; ".join(filter(None, [file.detail, *hunks]))


def _closing(report: Report) -> str:
    if report.dry_run:
        return "A dry run: nothing was written."
    if report.operation:
        commit = f"Committed as {report.commit[:7]}" if report.commit else "Not committed"
        return f"{commit}. `skillman undo {report.operation}` takes it back."
    if report.changes:
        return "The agents' folders are up to date."
    return "" if report.skills or not report.ok else "Nothing to do."
