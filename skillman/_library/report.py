"""How a change is to be made, and what it did. This imports little, for the hook's sake."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from skillman._merge.values import FileMerge
from skillman._skill.notice import Notice


class Options(NamedTuple):
    """How a change is to be made.

    `commit` overrides the library's setting, and `progress` is told how a fetch is going.
    `hook` is whether a library that the change starts gets the hook.
    """

    dry_run: bool = False
    commit: bool | None = None
    progress: Callable[[str], None] | None = None
    hook: bool = True


@dataclass(frozen=True)
class EditOutcome:
    """What a merge made of one of a fork's edits. `why` is the edit's own reason.

    `verdict` is `kept` by rule, `carried` by an answer, `adopted` by upstream, `moot` or `dropped`.
    `reason` is the answer's for it, and `diff` is the edit as it was before the merge.
    """

    id: str
    section: str
    why: str
    verdict: str
    reason: str = ""
    diff: str = ""


@dataclass(frozen=True)
class Outcome:
    """What became of one skill. `waiting` is the folder where its conflicts wait.

    `commits` has the subjects of upstream's commits that a merge brings, newest first.
    """

    name: str
    action: str
    detail: str = ""
    files: tuple[FileMerge, ...] = ()
    waiting: str | None = None
    commits: tuple[str, ...] = ()
    edits: tuple[EditOutcome, ...] = ()


@dataclass(frozen=True)
class ChangedOriginal:
    """A skill or part whose `files` upstream has changed. It has a `description` if that is new."""

    name: str
    files: tuple[str, ...]
    description: str = ""
    is_disabled: bool = False


@dataclass(frozen=True)
class SourceMove:
    """A source that went from the commit `old` to `new`. One that is not read by git has neither.

    `compare` is the web page that compares the two, and `commits` has the subjects of those that
    changed something installed, newest first.
    """

    name: str
    old: str | None
    new: str | None
    compare: str | None = None
    commits: tuple[str, ...] = ()
    changed: tuple[ChangedOriginal, ...] = ()


@dataclass(frozen=True)
class PathChange:
    """One step of the plan. `action` is `create`, `replace`, `link` or `delete`."""

    path: str
    action: str


@dataclass
class Report:
    """What a command did. `undo` takes its `operation`. `diff` is what a dry run would bring."""

    summary: str
    dry_run: bool = False
    skills: list[Outcome] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    changes: list[PathChange] = field(default_factory=list)
    diff: str = ""
    operation: str | None = None
    commit: str | None = None
    sources: list[SourceMove] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """False when something needs a person."""
        return all(notice.level != "error" for notice in self.notices)


def joined(first: Report, second: Report) -> Report:
    """Return one report of a merge, and of the answers to some forks that it left waiting."""
    answered = {outcome.name for outcome in second.skills}
    answered |= {outcome.detail.rpartition("renamed it from ")[2] for outcome in second.skills}
    skills = [
        outcome for outcome in first.skills if outcome.name not in answered or not outcome.waiting
    ]
    notices = [
        notice
        for notice in first.notices
        if notice.code != "conflict" or notice.skill not in answered
    ]
    last = second if second.operation else first
    return replace(
        last,
        skills=skills + second.skills,
        notices=notices + second.notices,
        changes=first.changes + second.changes,
        commit=second.commit or first.commit,
        sources=first.sources + second.sources,
    )


def placed(notice: Notice, skill: str, folder: str) -> Notice:
    """Return a notice about a skill's own files, with its path from the library's root."""
    return replace(notice, skill=skill, path=f"{folder}/{notice.path}" if notice.path else folder)
