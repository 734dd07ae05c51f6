"""What a changing command did, or would do."""

from dataclasses import dataclass, field, replace

from skillman._rules.merge.values import FileMerge
from skillman._rules.notice import Notice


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
    """`operation` is the id that `undo` takes. `diff` is what a dry run would bring in."""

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
    """A rule's notice about a skill's own files, with its path from the library's root."""
    return replace(notice, skill=skill, path=f"{folder}/{notice.path}" if notice.path else folder)
