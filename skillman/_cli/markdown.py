"""A changing command's report, for a pull request."""

import re
from collections import Counter

from skillman._cli.output import one_line, say
from skillman._cli.reports import about_file
from skillman._operations.change.report import Report


def print_markdown(report: Report) -> None:
    counts = Counter(outcome.action for outcome in report.skills)
    lines = [", ".join(f"{count} {action}" for action, count in counts.items()) or "Up to date."]
    if report.skills:
        lines += ["", "| skill | file | result | detail |", "|---|---|---|---|"]
    for outcome in report.skills:
        rows = [(outcome.name, "", outcome.action, outcome.detail)]
        rows += [("", file.path, file.action, about_file(file)) for file in outcome.files]
        lines += ["| " + " | ".join(_code(cell, "\\|") for cell in row) + " |" for row in rows]
    if report.notices:
        lines += ["", "### Notices", ""]
    for notice in report.notices:
        line = f":{notice.line}" if notice.line else ""
        where = f"{notice.path}{line}" if notice.path else notice.skill or ""
        lines.append(f"- **{notice.level}** {_code(where)} {_code(notice.message)}")
    say("\n".join(lines))


def _code(text: str, pipe: str = "|") -> str:
    """A code span, in which upstream's words can be no link, mention or HTML."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{fence}{space}{one_line(text).replace('|', pipe)}{space}{fence}" if text else ""
