"""The answers of `status`."""

from dataclasses import dataclass

from skillman._rules.notice import Notice
from skillman._storage.sources.commits import SourceCommit

WINDOW = 200_000
"""The context window, in tokens, that the budgets are worked out for."""


@dataclass(frozen=True)
class SkillNews:
    """`action` is what `update` would report, were the skill not `held`."""

    name: str
    action: str
    held: bool
    commits: list[SourceCommit]


@dataclass(frozen=True)
class SourceNews:
    """`commits` counts all that are new, also those that touch no installed skill."""

    name: str
    pinned: str | None
    latest: str | None
    commits: int
    skills: list[SkillNews]


@dataclass(frozen=True)
class News:
    """Of the forks that are behind, `clean` would merge with no question, and `conflicting` not."""

    sources: list[SourceNews]
    clean: list[str]
    conflicting: list[str]
    notices: list[Notice]


@dataclass(frozen=True)
class Status:
    """`notices` need a person. `remarks` counts the other warnings that `check` has.

    `tokens` estimates what the names and descriptions of the served skills take, and `budgets`
    what each agent has for them. `remote` is None unless it was asked for.
    """

    skills: int
    forks: int
    sources: int
    notices: list[Notice]
    drifted: list[str]
    waiting: list[str]
    held: list[str]
    disabled: list[str]
    proposals: int
    remarks: int
    tokens: int
    budgets: dict[str, int]
    remote: News | None

    @property
    def ok(self) -> bool:
        notices = self.notices + (self.remote.notices if self.remote else [])
        return all(notice.level != "error" for notice in notices)
