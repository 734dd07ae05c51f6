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

    @property
    def ok(self) -> bool:
        """False when something needs a person."""
        return all(notice.level != "error" for notice in self.notices)


def placed(notice: Notice, skill: str, folder: str) -> Notice:
    """Return a notice about a skill's own files, with its path from the library's root."""
    return replace(notice, skill=skill, path=f"{folder}/{notice.path}" if notice.path else folder)
