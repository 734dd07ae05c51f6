"""`status`: where a library stands, and what needs a person. It changes nothing."""

import shlex
from dataclasses import dataclass

from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.command import Progress
from skillman._library.agents import agent_name
from skillman._library.findings import Checker
from skillman._library.hook_settings import hook_notices
from skillman._library.model_work import headline, waiting_proposals
from skillman._library.view import LibraryView, settled_library
from skillman._skill.notice import Notice
from skillman._skill.tree import encode
from skillman._sources.commits import SourceCommit
from skillman._upstream.slots import waiting_keys

WINDOW = 200_000
"""The context window, in tokens, that the budgets are worked out for."""

# The share of its window in which an agent lists skills. Past that, it cuts their descriptions.
_SHARES = {"claude": 0.01, "codex": 0.02}
_BYTES_PER_TOKEN = 4
# The notices of `check` whose next step is `sync`.
_MENDED_BY_SYNC = {
    "dead-link",
    "edited-copy",
    "edited-in-place",
    "occupied",
    "plain-files",
    "stale-link",
}
# The warnings of `check` that are about the library. The others are about what a skill says.
_ABOUT_THE_LIBRARY = _MENDED_BY_SYNC | {"base", "config", "private-file", "stray"}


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


@dataclass
class Status:
    """`notices` need a person. `remarks` counts the other warnings that `check` has.

    `tokens` estimates what the names and descriptions of the served skills take, and `budgets`
    what each agent has for them. `remote` is None unless it was asked for. `learning` is the line
    that tells what learning last did, or is empty.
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
    learning: str = ""

    @property
    def ok(self) -> bool:
        notices = self.notices + (self.remote.notices if self.remote else [])
        return all(notice.level != "error" for notice in notices)


def status(place: Place, *, remote: bool = False, progress: Progress | None = None) -> Status:
    """Say where a library stands. With `remote`, also fetch and say what upstream has waiting."""
    found = _status_here(settled_library(place))
    if remote:
        from skillman._commands.remote import upstream_news

        found.remote = upstream_news(place, progress)
    return found


def _status_here(library: LibraryView) -> Status:
    """Work out a library's status without asking the network."""
    library.files.ask_git_ahead()
    checker, waiting = Checker(library), waiting_keys(library.files)
    notices = list(checker.of_library())
    drifted, held, disabled, unsynced = [], [], [], []
    wanted: set[str] = set()
    forks = listed_bytes = 0
    for skill in checker.verdicts.with_parts():
        notices += checker.of_skill(skill)
        entries = checker.entries_of(skill)
        wanted.update(entries)
        unsynced += [path for path in entries if not checker.is_in_place(path, entries[path])]
        is_part = layout.is_part(skill.key)
        if skill.kind == "fork":
            forks += 1
        if skill.drifted and skill.key not in waiting and not skill.is_held:
            drifted.append(skill.key)
        if skill.original and skill.is_held and (not is_part or skill.key in library.config.held):
            held.append(skill.key)
        if skill.is_disabled and (not is_part or skill.key in library.config.disabled):
            disabled.append(skill.key)
        if skill.shown and not is_part:
            listed_bytes += len(encode(f"- {skill.name}: {skill.description}\n"))
    unsynced += checker.unwanted_entries(wanted)
    checker.verdicts.remember()

    notices = [notice for notice in notices if notice.level != "note" and notice.code != "drift"]
    pressing = [
        notice for notice in notices if notice.level == "error" or notice.code in _ABOUT_THE_LIBRARY
    ]
    remarks = len(notices) - len(pressing)
    is_sync_advised = any(notice.code in _MENDED_BY_SYNC for notice in pressing)
    pressing += map(_waiting_notice, waiting)
    if unsynced and not is_sync_advised:
        message, hint = "the agents' folders are out of date", "Run `skillman sync`."
        pressing.append(Notice("warning", "unsynced", message, path=min(unsynced), hint=hint))
    pressing += hook_notices(library, has_forks=forks > 0)
    return Status(
        skills=len(checker.verdicts.names()),
        forks=forks,
        sources=len(library.config.sources),
        notices=pressing,
        drifted=drifted,
        waiting=waiting,
        held=held,
        disabled=disabled,
        proposals=len(waiting_proposals(library.place)),
        remarks=remarks,
        tokens=listed_bytes // _BYTES_PER_TOKEN,
        budgets=_budgets(library),
        remote=None,
        learning=headline(library.place),
    )


def _waiting_notice(key: str) -> Notice:
    hint = f"Run `skillman resolve {shlex.quote(key)}`."
    return Notice("error", "conflict", "its merge waits for you", key, hint=hint)


def _budgets(library: LibraryView) -> dict[str, int]:
    """Return how many tokens each served agent has for its list of skills."""
    # Codex reads the folder that every library serves.
    served = {"codex", *map(agent_name, library.config.agents)}
    return {agent: int(WINDOW * share) for agent, share in _SHARES.items() if agent in served}
