"""A changing command's report, for a pull request."""

import re
from collections import Counter

from skillman._cli.output import one_line, say
from skillman._cli.reports import about_file
from skillman._library.report import Report

_TITLES = {"gave-way": "Gave way", "moved": "Moved"}
_MOST_COMMITS = 20


def print_markdown(report: Report) -> None:
    counts = Counter(outcome.action for outcome in report.skills)
    lines = [", ".join(f"{count} {action}" for action, count in counts.items()) or "Up to date."]
    if report.skills:
        lines += ["", "| skill | file | result | detail |", "|---|---|---|---|"]
    for outcome in report.skills:
        rows = [(outcome.name, "", outcome.action, outcome.detail)]
        rows += [("", file.path, file.action, about_file(file)) for file in outcome.files]
        lines += ["| " + " | ".join(_code(cell, "\\|") for cell in row) + " |" for row in rows]
    for outcome in report.skills:
        if outcome.commits:
            lines += ["", f"### Upstream's commits to {_code(outcome.name)}", ""]
            lines += [f"- {_code(subject)}" for subject in outcome.commits[:_MOST_COMMITS]]
        if older := len(outcome.commits[_MOST_COMMITS:]):
            lines.append(f"- and {older} more")
    for title in (*_TITLES.values(), "Notices"):
        notices = [
            notice for notice in report.notices if _TITLES.get(notice.code, "Notices") == title
        ]
        lines += ["", f"### {title}", ""] if notices else []
        for notice in notices:
            line = f":{notice.line}" if notice.line else ""
            where = f"{notice.path}{line}" if notice.path else notice.skill or ""
            level = "" if notice.code in _TITLES else f"**{notice.level}** "
            lines.append(f"- {level}{_code(where)} {_code(notice.message)}")
    say("\n".join(lines))


def _code(text: str, pipe: str = "|") -> str:
    """A code span, in which upstream's words can be no link, mention or HTML."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{fence}{space}{one_line(text).replace('|', pipe)}{space}{fence}" if text else ""
