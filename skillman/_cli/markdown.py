"""A merge's report, as the body of a pull request."""

import re
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from textwrap import indent

from skillman._cli.output import one_line, safe, say
from skillman._commands.resolve import Questions, questions
from skillman._files.layout import Place
from skillman._library.overview import fitted, headline, sections
from skillman._library.report import Report
from skillman._upstream.questions import Question

# GitHub takes 65,536 characters. Counted in bytes, no way of counting them gives more.
_MOST_BYTES = 65_000
_MOST_DIFF_LINES = 12
_LONGEST_LINE = 400


def print_markdown(place: Place, report: Report) -> None:
    """Print a report, with the questions of the merges that it leaves waiting."""
    # A dry run leaves no merge waiting that could be read.
    names = [] if report.dry_run else [each.name for each in report.skills if each.waiting]
    say(markdown(report, {name: questions(place, name) for name in names}))


def markdown(report: Report, waiting: Mapping[str, Questions]) -> str:
    """Return a report as Markdown that fits a pull request. `waiting` is by a fork's name."""

    def questions_of(name: str) -> Iterator[str]:
        if name in waiting:
            for question in waiting[name].conflicts:
                yield _question(question, waiting[name])

    opening = headline(report)
    parts = sections(report, _code, questions_of)
    return f"{opening}\n\n{fitted(parts, '### {}', _MOST_BYTES - len(opening))}".strip()


def _question(question: Question, among: Questions) -> str:
    """Return a question as a nested item: its place, its reasons, and what each side changed."""
    place = f"{question.path}, {question.section}" if question.section else question.path
    lines = [f"In {_code(_shortened(place))}:"]
    reasons = [edit.why for edit in among.edits if edit.id in question.edits and edit.why]
    if question.remark:
        lines += ["", f"It was left to you because: {_code(_shortened(question.remark))}"]
    why = f" (because: {_code(_shortened('; '.join(reasons)))})" if reasons else ""
    lines += ["", f"Your change{why}:", _diff_block(question.base, question.fork)]
    lines += ["Upstream's change:", _diff_block(question.base, question.upstream)]
    return "  - " + indent("\n".join(lines), "    ").lstrip()


def _diff_block(old: str, new: str) -> str:
    """Return a fenced block with the first of the lines that differ between two texts."""
    differences = unified_diff(safe(old).split("\n"), safe(new).split("\n"), n=0, lineterm="")
    changed = [line for line in list(differences)[2:] if line[0] != "@" and line[1:].strip()]
    lines = []
    for sign in "-+":
        side = [_shortened(line) for line in changed if line[0] == sign]
        lines += side[: _MOST_DIFF_LINES // 2]
        if rest := side[_MOST_DIFF_LINES // 2 :]:
            lines.append(f"{sign} … and {len(rest)} more lines")
    text = "\n".join(lines) or "(none here)"
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}diff\n{text}\n{fence}"


def _code(text: str) -> str:
    """Return a code span, in which others' words can be no link, mention or HTML."""
    fence = "`" * (_longest_backticks(text) + 1)
    space = " " if "`" in text else ""
    return f"{fence}{space}{one_line(text) or ' '}{space}{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
