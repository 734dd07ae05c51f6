"""`check`: everything wrong with a library. It writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.command import Progress
from skillman._library.findings import UPSTREAMS_TEXT, Checker
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._process import on_every_core
from skillman._skill.notice import Notice, a_few


@dataclass(frozen=True)
class CheckReport:
    """`checked` counts skills. Under `strict`, a warning fails the check as an error does."""

    checked: int
    strict: bool
    notices: list[Notice]

    @property
    def ok(self) -> bool:
        failing = ("error", "warning") if self.strict else ("error",)
        return all(notice.level not in failing for notice in self.notices)


def check(
    place: Place,
    names: Sequence[str] = (),
    *,
    strict: bool = False,
    remote: bool = False,
    since: str | None = None,
    progress: Progress | None = None,
) -> CheckReport:
    """Check some skills, or the whole library.

    Local skills are compared with the revision `since`, or else with the last commit.
    """
    files = Snapshot(place)
    files.ask_git_ahead()
    checker = Checker(LibraryView(files), since)
    verdicts = checker.verdicts
    keys = list(dict.fromkeys(verdicts.find(name).key for name in names)) or verdicts.unit_keys()
    notices = [] if names else list(checker.of_library())
    # Git has to have answered before the process forks.
    files.committed_id(layout.STORE)
    for found in on_every_core(lambda key: list(checker.of_skill(verdicts.evaluate(key))), keys):
        notices += found
    if not names:
        notices = _with_upstreams_counted(notices)
    if remote:
        from skillman._commands.remote import moved_sources

        notices += moved_sources(place, names, progress)
    skills = [key for key in keys if not layout.is_part(key)]
    return CheckReport(len(skills), strict, notices)


def _with_upstreams_counted(notices: list[Notice]) -> list[Notice]:
    """Return the notices, with one note in place of all the remarks on upstream's own text."""
    remarks = [notice for notice in notices if notice.code == UPSTREAMS_TEXT]
    if not remarks:
        return notices
    skills = sorted({notice.skill for notice in remarks if notice.skill})
    message = f"{len(remarks)} remark(s) on text that upstream wrote, in {a_few(skills, 3)}"
    note = Notice("note", UPSTREAMS_TEXT, message, hint="`skillman check NAME` lists a skill's.")
    return [*(notice for notice in notices if notice.code != UPSTREAMS_TEXT), note]
