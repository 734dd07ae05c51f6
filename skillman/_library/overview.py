"""What an update or a merge brought, in the order in which a reviewer needs it.

A pull request's body and the commit message are both made from this.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from skillman._files import layout
from skillman._library.fitting import Item, fitted
from skillman._library.report import Outcome, Report
from skillman._skill.header import SKILL_FILE
from skillman._skill.notice import Notice

_LONGEST_TEXT = 400
_LONGEST_DESCRIPTION = 1024
_MOST_SUBJECTS = 20
_MOST_FILES = 4
_MOST_NAMES = 10
_SKILL_FOLDER = re.compile(rf"\A(?:{layout.LOCAL}|{layout.UPSTREAM}/[^/]+)/[^/]+/?")

# The notices that say what a merge did to a fork's own text.
_ABOUT_EDITS = ("both-changed", "gave-way", "moved")
_VERDICT_TEXTS = {
    "dropped": "dropped",
    "moot": "retired as moot",
    "adopted": "retired, since upstream now does it",
    "carried": "carried into upstream's new text",
    "kept": "kept",
}
"""How each verdict reads. Those that a reviewer should doubt most come first."""


class Overview:
    """Writes a report as plain text, for a commit message. A subclass writes Markdown."""

    title_form = "{}:"
    most_bytes = 16_000

    def __init__(self, report: Report) -> None:
        self._report = report
        self._originals = {each.name: each for move in report.sources for each in move.changed}
        # Changed support files do not always have an outcome, but agents read them anyway.
        reported = {outcome.name for outcome in report.skills}
        self._outcomes = report.skills + [
            Outcome(name, "updated")
            for name in self._originals
            if name.endswith(layout.SUPPORT_SUFFIX) and name not in reported
        ]
        self._notices: dict[str, list[Notice]] = defaultdict(list)
        # Scripts are the commonest risk, so they come after the others.
        for notice in sorted(report.notices, key=lambda notice: notice.code == "risk-script"):
            self._notices[_section_of(notice)].append(notice)

    def text(self) -> str:
        """Return the headline, and each section that has anything to say."""
        sections = {
            "Risks": self._notice_items("Risks"),
            "Errors": self._notice_items("Errors"),
            "Open questions": list(self._waiting()),
            "Warnings": self._notice_items("Warnings"),
            "Your edits": [*self._edits(), *self._notice_items("Your edits")],
            "Sources": list(self._sources()),
            "Skills": list(self._skills()),
            "Notes": self._notice_items("Notes"),
        }
        filled = {title: items for title, items in sections.items() if items}
        headline = self._headline()
        body = fitted(filled, self.title_form, self.most_bytes - len(headline))
        return f"{headline}\n\n{body}".strip()

    def as_text(self, words: str) -> str:
        """Return others' words on one line, in a form that stays text where it is shown."""
        line = " ".join(words.split())
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)

    def questions_of(self, name: str) -> Iterable[str]:
        """Return the passages in question in a fork. A commit message has none."""
        return ()

    def edit_text(self, diff: str) -> Iterable[str]:
        """Return the lines that show an edit. A commit message has a retired one's elsewhere."""
        return ()

    def quote(self, words: str, longest: int = _LONGEST_TEXT) -> str:
        """Return the start of others' words, as text."""
        return self.as_text(shortened(words, longest))

    def _headline(self) -> str:
        """Return one line that counts what the change did, and what needs a look."""
        report = self._report
        if not (report.skills or report.sources) and report.ok:
            return "Up to date."
        actions = Counter(map(_action, self._outcomes))
        verdicts = Counter(edit.verdict for outcome in report.skills for edit in outcome.edits)
        sentences = [f"Skills: {_counted(actions)}." if actions else "No skill has changed."]
        if verdicts:
            sentences.append(f"Your edits: {_counted(verdicts)}.")
        sentences.append(f"Risks: {len(self._notices['Risks']) or 'none found'}.")
        for title in ("Errors", "Warnings"):
            if self._notices[title]:
                sentences.append(f"{title}: {len(self._notices[title])}.")
        return " ".join(sentences)

    def _notice_items(self, title: str) -> list[Item]:
        """Return a section's notices. A skill's equal ones share an entry. No hint is repeated."""
        groups = defaultdict(list)
        for notice in self._notices[title]:
            groups[notice.skill, notice.message, notice.hint].append(notice)
        items, given_hints = [], {""}
        for (skill, message, hint), alike in groups.items():
            for start in range(0, len(alike), _MOST_NAMES):
                text = self.quote(message)
                if skill:
                    text = f"{self.quote(skill)}: {text}"
                if places := list(filter(None, map(_place, alike[start : start + _MOST_NAMES]))):
                    text += f", in {', '.join(map(self.quote, places))}"
                if hint not in given_hints:
                    given_hints.add(hint)
                    text += f"\n  - {self.quote(hint)}"
                items.append(Item(f"- {text}"))
        return items

    def _waiting(self) -> Iterator[Item]:
        """Yield each merge that waits, with a next step that works in any clone."""
        for notice in self._notices["Open questions"]:
            name = notice.skill or ""
            command = f"skillman merge-upstream {shlex.quote(name)} --no-fetch"
            text = (
                f"- {self.quote(name)} stays as it was: {self.quote(notice.message)}.\n"
                f"  To answer, run {self.quote(command)} at a terminal, on this branch."
            )
            yield Item(text, tuple(self.questions_of(name)))

    def _edits(self) -> Iterator[Item]:
        """Yield what became of each edit, with its text unless it was merely kept."""
        doubted = {notice.skill for notice in self._notices["Your edits"]}
        edits = [(outcome.name, edit) for outcome in self._report.skills for edit in outcome.edits]
        for name, edit in sorted(
            edits, key=lambda pair: list(_VERDICT_TEXTS).index(pair[1].verdict)
        ):
            text = (
                f"- {self.quote(name)}, {self.quote(edit.section)}: {_VERDICT_TEXTS[edit.verdict]}"
            )
            if edit.why:
                text += f" (made because: {self.quote(edit.why)})"
            if edit.reason:
                text += f"\n  The answer says: {self.quote(edit.reason)}"
            if edit.verdict == "kept" and name not in doubted:
                yield Item(text)
            else:
                yield Item(text, tuple(self.edit_text(edit.diff)))

    def _sources(self) -> Iterator[Item]:
        """Yield each source that moved, with upstream's commits to what is installed."""
        for move in self._report.sources:
            text = f"- {self.quote(move.name)}"
            if move.old and move.new and move.old != move.new:
                text += f" moved from {self.quote(move.old[:7])} to {self.quote(move.new[:7])}"
            else:
                text += " has changed files"
            if move.compare:
                text += f": <{move.compare}>"
            yield Item(text, self._subjects(move.commits))

    def _skills(self) -> Iterator[Item]:
        """Yield what became of each skill and part. Those with the same news share an entry."""
        names_by_news: dict[Item, list[str]] = defaultdict(list)
        # New skills come first, since all of their text is yet to be read.
        for outcome in sorted(self._outcomes, key=lambda each: each.action != "added"):
            names_by_news[self._news(outcome)].append(outcome.name)
        for news, names in names_by_news.items():
            for start in range(0, len(names), _MOST_NAMES):
                listed = ", ".join(map(self.quote, names[start : start + _MOST_NAMES]))
                yield Item(f"- {listed}: {news.text}", news.extras)

    def _news(self, outcome: Outcome) -> Item:
        """Return what became of a skill, and what upstream changed in it."""
        text, extras = _action(outcome), []
        if outcome.detail and not outcome.waiting:
            text += f" ({self.quote(outcome.detail)})"
        if original := self._originals.get(outcome.name):
            if original.is_disabled:
                text += ", but disabled here"
            text += f"; {self._files(original.files)}"
            if original.description:
                description = self.quote(original.description, _LONGEST_DESCRIPTION)
                extras.append(f"  - new description: {description}")
        # A fork may have lagged behind its source, and so take commits of earlier weeks.
        listed = {subject for move in self._report.sources for subject in move.commits}
        extras += self._subjects(each for each in outcome.commits if each not in listed)
        return Item(text, tuple(extras))

    def _files(self, paths: tuple[str, ...]) -> str:
        if len(paths) <= _MOST_FILES:
            return ", ".join(map(self.quote, paths))
        if SKILL_FILE in paths:
            return f"{self.quote(SKILL_FILE)} and {len(paths) - 1} other files"
        return f"{len(paths)} files"

    def _subjects(self, subjects: Iterable[str]) -> tuple[str, ...]:
        distinct = list(dict.fromkeys(subjects))
        lines = [f"  - {self.quote(subject)}" for subject in distinct[:_MOST_SUBJECTS]]
        if older := distinct[_MOST_SUBJECTS:]:
            lines.append(f"  - and {len(older)} older commits")
        return tuple(lines)


def shortened(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Return a text, or its start with an ellipsis if it is too long."""
    return text if len(text) <= longest else text[:longest] + "…"


def _section_of(notice: Notice) -> str:
    """Return the title of the section that a notice belongs in."""
    if notice.code.startswith("risk-"):
        return "Risks"
    if notice.code == "conflict" and notice.skill:
        return "Open questions"
    if notice.code in _ABOUT_EDITS:
        return "Your edits"
    return {"error": "Errors", "warning": "Warnings", "note": "Notes"}[notice.level]


def _place(notice: Notice) -> str:
    """Return the file and the line of a notice, from its skill's folder where it is in one."""
    path = notice.path or ""
    if notice.skill:
        path = _SKILL_FOLDER.sub("", path)
    return f"{path}:{notice.line}" if path and notice.line else path


def _action(outcome: Outcome) -> str:
    return "waiting" if outcome.waiting else outcome.action


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
