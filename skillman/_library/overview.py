"""What an update or a merge brought, in the order in which a reviewer needs it.

A pull request's body and the commit message are both made from this.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from skillman._library.report import ChangedOriginal, Outcome, Report
from skillman._skill.notice import Notice

Quote = Callable[[str], str]
"""Sets others' words on one line, so that they stay text where they are shown."""

_LONGEST_TEXT = 400
_MOST_SUBJECTS = 20
_MOST_FILES = 4
_COMMIT_BYTES = 16_000
# Enough for a section's title, and for the line that says how much of it is left out.
_SECTION_BYTES = 100

# The notices that say what a merge did to a fork's own text.
_ABOUT_EDITS = ("both-changed", "gave-way", "moved", "revived", "left-out")
_FATES = {
    "dropped": "dropped",
    "moot": "retired as moot",
    "adopted": "retired, since upstream now does it",
    "carried": "carried into upstream's new text",
    "kept": "kept",
}
"""How each verdict reads. Those that a reviewer should doubt most come first."""


class Item(NamedTuple):
    """An entry of a list. `extra` has more lines for it, which are the first to go for length."""

    text: str
    extra: tuple[str, ...] = ()


class Section(NamedTuple):
    """A list under a title."""

    title: str
    items: list[Item]


def commit_overview(report: Report) -> str:
    """Return the overview of a report as plain text, for a commit message."""
    parts = sections(report, _plain)
    return f"{headline(report)}\n\n{fitted(parts, '{}:', _COMMIT_BYTES)}".strip()


def headline(report: Report) -> str:
    """Return one line that counts what a change did, and what needs a look."""
    actions = Counter(_action(outcome) for outcome in report.skills)
    verdicts = Counter(edit.verdict for outcome in report.skills for edit in outcome.edits)
    risks = sum(map(_is_risk, report.notices))
    errors = sum(map(_is_failure, report.notices))
    if not (actions or report.sources or errors):
        return "Up to date."
    sentences = [f"Skills: {_counted(actions)}." if actions else "No skill has changed."]
    if verdicts:
        sentences.append(f"Your edits: {_counted(verdicts)}.")
    sentences.append(f"Risks: {risks or 'none found'}.")
    if errors:
        sentences.append(f"Errors: {errors}.")
    return " ".join(sentences)


def sections(
    report: Report, quote: Quote, questions_of: Callable[[str], Iterable[str]] = lambda name: ()
) -> list[Section]:
    """Return the parts of the overview that have anything to say.

    `questions_of` gives more lines about a fork whose merge waits.
    """

    def shortened(text: str) -> str:
        return quote(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")

    writer = _Writer(report, shortened)
    found = [
        Section("Risks", list(writer.risks())),
        Section("Errors", list(map(writer.notice, filter(_is_failure, report.notices)))),
        Section("Open questions", list(writer.waiting(questions_of))),
        Section("Sources", list(writer.sources())),
        Section("Your edits", list(writer.edits())),
        Section("Skills", list(writer.skills())),
        Section("Notices", list(writer.other_notices())),
    ]
    return [section for section in found if section.items]


def fitted(parts: list[Section], title_form: str, room: int) -> str:
    """Return sections as text of at most `room` bytes, in which none crowds out another."""
    room -= _SECTION_BYTES * len(parts)
    shown: dict[str, list[Item]] = {}
    # What a short section does not need of its share goes to the longer ones.
    for section in sorted(parts, key=lambda part: _size(item.text for item in part.items)):
        share = room // (len(parts) - len(shown))
        shown[section.title] = []
        for item in section.items:
            size = _size([item.text])
            if size > share:
                break
            shown[section.title].append(item)
            share -= size
            room -= size
    blocks = []
    for title, items in parts:
        lines, is_cut = [], False
        for item in shown[title]:
            lines.append(item.text)
            for extra in item.extra:
                if _size([extra]) > room:
                    is_cut = True
                    break
                lines.append(extra)
                room -= _size([extra])
        if rest := len(items) - len(shown[title]):
            lines.append(f"- {rest} more entries are left out for length.")
        elif is_cut:
            lines.append("- Some details are left out for length.")
        blocks += [title_form.format(title), "\n".join(lines)]
    return "\n\n".join(blocks)


class _Writer:
    """Writes the items of each section."""

    def __init__(self, report: Report, quote: Quote) -> None:
        self._report = report
        self._quote = quote
        self._originals = {each.name: each for move in report.sources for each in move.changed}

    def notice(self, notice: Notice) -> Item:
        """Return a notice with its place and its next step."""
        words = [f"{self._place(notice)}:"] if notice.path or notice.skill else []
        words += [self._quote(text) for text in (notice.message, notice.hint) if text]
        return Item(f"- {' '.join(words)}")

    def risks(self) -> Iterator[Item]:
        """Yield the risks. Scripts are the commonest, so they come last."""
        risks = filter(_is_risk, self._report.notices)
        yield from map(self.notice, sorted(risks, key=lambda risk: risk.code == "risk-script"))

    def waiting(self, questions_of: Callable[[str], Iterable[str]]) -> Iterator[Item]:
        """Yield each merge that waits, with a next step that works in any clone."""
        for notice in self._report.notices:
            if notice.code == "conflict" and notice.skill:
                command = f"skillman merge-upstream {shlex.quote(notice.skill)} --no-fetch"
                text = (
                    f"- {self._quote(notice.skill)} stays as it was: {self._quote(notice.message)}."
                    f"\n  To answer, run {self._quote(command)} at a terminal, on this branch."
                )
                yield Item(text, tuple(questions_of(notice.skill)))

    def sources(self) -> Iterator[Item]:
        """Yield each source that moved, with upstream's commits to what is installed."""
        for move in self._report.sources:
            text = f"- {self._quote(move.name)}"
            if move.old and move.new and move.old != move.new:
                text += f" moved from {self._quote(move.old[:7])} to {self._quote(move.new[:7])}"
            else:
                text += " has changed files"
            if move.compare:
                text += f": <{move.compare}>"
            yield Item("\n".join([text, *self._subjects(move.commits)]))

    def edits(self) -> Iterator[Item]:
        """Yield what became of each edit, and then what the merges say about the forks' text."""
        edits = [(outcome.name, edit) for outcome in self._report.skills for edit in outcome.edits]
        for name, edit in sorted(edits, key=lambda pair: list(_FATES).index(pair[1].verdict)):
            lines = [f"- {self._quote(name)}, {self._quote(edit.section)}: {_FATES[edit.verdict]}"]
            if edit.why:
                lines.append(f"  - made because: {self._quote(edit.why)}")
            if edit.reason:
                lines.append(f"  - the answer says: {self._quote(edit.reason)}")
            yield Item("\n".join(lines))
        for notice in self._report.notices:
            if notice.code in _ABOUT_EDITS:
                yield self.notice(notice)

    def skills(self) -> Iterator[Item]:
        """Yield what became of each skill and part, with the files that upstream changed."""
        listed = {subject for move in self._report.sources for subject in move.commits}
        for outcome in self._report.skills:
            text = f"- {self._quote(outcome.name)}: {_action(outcome)}"
            if outcome.detail and not outcome.waiting:
                text += f" ({self._quote(outcome.detail)})"
            original, extra = self._originals.get(outcome.name), []
            if original:
                text += f"; {self._files(original)}"
            if original and original.description:
                extra.append(f"  - new description: {self._quote(original.description)}")
            # A fork may have lagged behind its source, and so take commits of earlier weeks.
            extra += self._subjects([each for each in outcome.commits if each not in listed])
            yield Item(text, tuple(extra))

    def other_notices(self) -> Iterator[Item]:
        """Yield the notices that no other section has, warnings first."""
        for notice in sorted(self._report.notices, key=lambda notice: notice.level == "note"):
            if not (notice.level == "error" or _is_risk(notice) or notice.code in _ABOUT_EDITS):
                yield self.notice(notice)

    def _place(self, notice: Notice) -> str:
        if notice.path and notice.line:
            return self._quote(f"{notice.path}:{notice.line}")
        return self._quote(notice.path or notice.skill or "")

    def _files(self, original: ChangedOriginal) -> str:
        if len(original.files) > _MOST_FILES:
            return f"{len(original.files)} files"
        return ", ".join(map(self._quote, original.files))

    def _subjects(self, subjects: Iterable[str]) -> list[str]:
        distinct = list(dict.fromkeys(subjects))
        lines = [f"  - {self._quote(subject)}" for subject in distinct[:_MOST_SUBJECTS]]
        if older := distinct[_MOST_SUBJECTS:]:
            lines.append(f"  - and {len(older)} older commits")
        return lines


def _action(outcome: Outcome) -> str:
    return "waiting" if outcome.waiting else outcome.action


def _is_risk(notice: Notice) -> bool:
    return notice.code.startswith("risk-")


def _is_failure(notice: Notice) -> bool:
    """Return whether a notice is an error other than an open question."""
    return notice.level == "error" and notice.code != "conflict"


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _plain(text: str) -> str:
    """Return text on one line, with each character that cannot be printed spelled out."""
    line = " ".join(text.split())
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
