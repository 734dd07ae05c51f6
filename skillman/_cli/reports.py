"""A changing command's report, for a terminal: a screenful, unless all of it is asked for."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import click

from skillman._cli.invocation import Invocation
from skillman._cli.output import a_few, line_width, notice_lines, paint, plural, print_diff, say
from skillman._errors import SkillmanError
from skillman._files.system import write_atomically
from skillman._library.report import EditOutcome, Outcome, Report
from skillman._merge.values import FileMerge
from skillman._skill.notice import Notice

T = TypeVar("T")
K = TypeVar("K")

SCREENFUL = 24
LAST_REPORT = "last-report.txt"

_FEW = 3
_COLOURS = {
    "conflict": "red",
    "skipped": "yellow",
    "proposed": "yellow",
    "moot": "yellow",
    "dropped": "yellow",
    "unchanged": None,
}
_LEVELS = ("note", "warning", "error")


def print_report(report: Report) -> None:
    """Print a report, shortened to a screenful unless -v was given."""
    call: Invocation = click.get_current_context().obj
    whole = _outcomes(report), _steps(report), _notices(report.notices)
    outcomes, steps, notices = whole
    # The least telling part is shortened first, and no more than it takes.
    if not call.verbose:
        if len(outcomes + steps + notices) > SCREENFUL:
            steps = _steps_counted(report)
        if len(outcomes + steps + notices) > SCREENFUL and len(outcomes) > SCREENFUL // 2:
            outcomes = _outcomes_counted(report)
        if len(outcomes + steps + notices) > SCREENFUL:
            notices = notices_counted(report.notices)
    height = len(outcomes + steps + notices) + report.diff.count("\n")
    shows_diff = call.shows_diff or height <= SCREENFUL
    if shows_diff:
        print_diff(report.diff)
    if outcomes or steps:
        say("\n".join(outcomes + steps))
    if notices:
        say("\n".join(notices), err=True)
    if report.diff and not shows_diff:
        say(paint(f"{_size_of(report.diff)}: --diff shows the text.", dim=True))
    if (outcomes, steps, notices) != whole:
        if path := _saved(call, [line for part in whole for line in part]):
            say(paint(f"Shortened: all of it is in {path}.", dim=True))
        else:
            say(paint("Shortened: -v shows all.", dim=True))
    if closing := _closing(report):
        say(paint(closing, dim=True))


def about_file(file: FileMerge) -> str:
    hunks = [f"line {hunk.line}: {hunk.rule}" for hunk in file.hunks]
    return "; ".join(filter(None, [file.detail, *hunks]))


def _outcomes(report: Report) -> list[str]:
    width = max((len(outcome.action) for outcome in report.skills), default=0)
    return [line for outcome in report.skills for line in _outcome(outcome, width)]


def _outcome(outcome: Outcome, width: int) -> list[str]:
    """Return the lines on one skill: what became of it, its files, commits and edits."""
    detail = paint(f"  ({outcome.detail})", dim=True) if outcome.detail else ""
    lines = [f"{_action(outcome.action, width)}  {paint(outcome.name, bold=True)}{detail}"]
    for file in outcome.files:
        text = file.path
        if about := about_file(file):
            text += f"  ({about})"
        colour = _COLOURS.get(file.action)
        lines.append(f"  {paint(file.action.ljust(8), colour)}  {paint(text)}")
    if outcome.commits:
        subjects = "; ".join(outcome.commits[:_FEW])
        if older := len(outcome.commits[_FEW:]):
            subjects += f"; and {older} more"
        lines.append(f"  {paint('upstream', dim=True)}  {paint(subjects)}")
    return lines + list(map(_edit_line, outcome.edits))


def _edit_line(edit: EditOutcome) -> str:
    """Say what a merge made of one edit, with the answer's reason or else the edit's own."""
    reason = edit.reason or edit.why
    text = f"your edit to {edit.section}: {reason}" if reason else f"your edit to {edit.section}"
    return f"  {paint(f'{edit.verdict:8}', _COLOURS.get(edit.verdict))}  {paint(text)}"


def _outcomes_counted(report: Report) -> list[str]:
    """Return the outcomes in short form, with those that are alike on one line.

    They are grouped by action, and also by detail where an action has only a few.
    """
    width, lines = max(len(outcome.action) for outcome in report.skills), []
    for action, alike in _grouped(report.skills, lambda outcome: outcome.action).items():
        by_detail = _grouped(alike, lambda outcome: outcome.detail)
        if len(by_detail) > _FEW:
            by_detail = {"": alike}
        for detail, group in by_detail.items():
            if len(group) <= _FEW:
                for outcome in group:
                    files = [file for file in outcome.files if file.action == "conflict"]
                    edits = [edit for edit in outcome.edits if edit.verdict != "kept"]
                    brief = replace(outcome, files=tuple(files[:_FEW]), edits=tuple(edits[:_FEW]))
                    lines += _outcome(replace(brief, commits=()), width)
                continue
            lead = f"{len(group)} skills ({detail}): " if detail else f"{len(group)} skills: "
            names = a_few((outcome.name for outcome in group), line_width() - width - 2 - len(lead))
            lines.append(f"{_action(action, width)}  {paint(lead, bold=True)}{paint(names)}")
    return lines


def _action(action: str, width: int) -> str:
    return paint(action.ljust(width), _COLOURS.get(action, "green"))


def _steps(report: Report) -> list[str]:
    return [
        paint(f"would {change.action} {change.path}") for change in report.changes if report.dry_run
    ]


def _steps_counted(report: Report) -> list[str]:
    counts = Counter(step.action for step in report.changes if report.dry_run)
    parts = [f"{action} {plural(count, 'path')}" for action, count in counts.items()]
    return [f"would {', '.join(parts)}"] if parts else []


def _notices(notices: list[Notice]) -> list[str]:
    return [line for notice in notices for line in notice_lines(notice)]


def notices_counted(notices: list[Notice]) -> list[str]:
    """Return the lines of the first notice of each kind, and a count of the others.

    Errors come last, where a person will see them.
    """
    lines = []
    ordered = sorted(notices, key=lambda notice: _LEVELS.index(notice.level))
    for (level, _), alike in _grouped(ordered, lambda notice: (notice.level, notice.code)).items():
        if level == "error" and len(alike) <= _FEW:
            lines += _notices(alike)
            continue
        first, *others = alike
        lines += notice_lines(first if level == "error" else replace(first, path=None))
        if others:
            lead = f"  and {len(others)} more like it"
            names = a_few(
                filter(None, (notice.skill for notice in others)), line_width() - len(lead) - 5
            )
            lines.append(paint(f"{lead}, in {names}" if names else lead, dim=True))
    return lines


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _size_of(diff: str) -> str:
    """Count a diff's files, and its added and deleted lines."""
    files = len(re.findall(r"(?m)^diff --git ", diff))
    added, deleted = (len(re.findall(rf"(?m)^[{sign}](?![{sign}]{{2}} )", diff)) for sign in "+-")
    return f"{plural(files, 'file')}, +{added:,} -{deleted:,} lines"


def _saved(call: Invocation, lines: list[str]) -> str | None:
    """Save a whole report in the clone, and return its path if that worked.

    Running a change again with -v would find nothing to do, so it could not be seen otherwise.
    """
    with suppress(SkillmanError, OSError):
        if not call.dry_run and os.path.isdir(state := call.place(or_undone=True).state):
            path = os.path.join(state, LAST_REPORT)
            write_atomically(path, click.unstyle("\n".join([*lines, ""])).encode())
            return min(path, os.path.relpath(path), key=len)
    return None


def _closing(report: Report) -> str:
    """Return a report's last line: whether anything was written, and how to undo it."""
    if report.dry_run:
        return "A dry run: nothing was written."
    if report.operation:
        commit = f"Committed as {report.commit[:7]}" if report.commit else "Not committed"
        return f"{commit}. `skillman undo {report.operation}` takes it back."
    if report.changes:
        return "The agents' folders are up to date."
    return "" if report.skills or not report.ok else "Nothing to do."
