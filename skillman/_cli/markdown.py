"""A merge's report, as the body of a pull request."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff
from itertools import groupby
from textwrap import indent

from skillman._cli.output import one_line, safe, say
from skillman._commands.resolve import Questions, questions
from skillman._files.layout import Place
from skillman._library.overview import Overview, shortened
from skillman._library.report import Report
from skillman._merge.edits import place_of
from skillman._upstream.questions import Question

_MOST_LINES_IN_A_ROW = 6
_MOST_DIFF_LINES = 20


def print_markdown(place: Place, report: Report) -> None:
    """Print a report, with the questions of the merges that it leaves waiting."""
    # A dry run leaves no merge waiting that could be read.
    names = [] if report.dry_run else [each.name for each in report.skills if each.waiting]
    say(MarkdownOverview(report, {name: questions(place, name) for name in names}).text())


class MarkdownOverview(Overview):
    """Writes a report as Markdown. `waiting` has the questions of each fork, by its name."""

    title_form = "### {}"
    # GitHub takes 65,536 characters. However it counts them, there are no more than bytes.
    most_bytes = 65_000

    def __init__(self, report: Report, waiting: Mapping[str, Questions]) -> None:
        super().__init__(report)
        self._questions = waiting

    def as_text(self, words: str) -> str:
        """Return a code span, in which others' words can be no link, mention or HTML."""
        fence = "`" * (_longest_backticks(words) + 1)
        space = " " if "`" in words else ""
        return f"{fence}{space}{one_line(words) or ' '}{space}{fence}"

    def edit_text(self, diff: str) -> Iterator[str]:
        yield indent(_diff_block(safe(diff).split("\n")), "  ")

    def questions_of(self, name: str) -> Iterator[str]:
        """Yield each question as a nested item: its place, and what each side changed."""
        if name not in self._questions:
            return
        waiting = self._questions[name]
        for question in waiting.conflicts:
            lines = [f"In {self.quote(place_of(question.path, question.section))}:", ""]
            if question.remark:
                lines += [f"It was left to you because: {self.quote(question.remark)}", ""]
            reasons = [edit.why for edit in waiting.edits if edit.id in question.edits and edit.why]
            why = f" (made because: {self.quote('; '.join(reasons))})" if reasons else ""
            lines.append(_side(f"Your fork{why}", question.base, question.fork))
            lines += ["", self._upstreams_side(question)]
            yield "  - " + indent("\n".join(lines), "    ").lstrip()

    def _upstreams_side(self, question: Question) -> str:
        """Return what upstream has made of a passage, wherever that now is."""
        found = question.counterpart
        if found and found.text != question.upstream:
            place = self.quote(place_of(found.path, found.section))
            return _side(f"Upstream, now in {place},", question.base, found.text)
        return _side("Upstream", question.base, question.upstream)


def _side(who: str, base: str, text: str) -> str:
    """Return what one side of a question has changed."""
    lines = unified_diff(safe(base).split("\n"), safe(text).split("\n"), n=0, lineterm="")
    changed = [line for line in list(lines)[2:] if line[0] != "@" and line[1:].strip()]
    if not changed:
        return f"{who} has no change in these lines, but in the text or the headings around them."
    return f"{who} has:\n{_diff_block(changed)}"


def _diff_block(lines: Iterable[str]) -> str:
    """Return a fenced block with the start of a diff. Long removals do not hide what was added."""
    shown: list[str] = []
    for sign, group in groupby((line for line in lines if line[1:].strip()), lambda line: line[0]):
        run = list(group)
        shown += map(shortened, run[:_MOST_LINES_IN_A_ROW])
        if rest := run[_MOST_LINES_IN_A_ROW:]:
            shown.append(f"{sign} … and {len(rest)} more")
    if len(shown) > _MOST_DIFF_LINES:
        shown[_MOST_DIFF_LINES:] = ["…"]
    text = "\n".join(shown)
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}diff\n{text}\n{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
