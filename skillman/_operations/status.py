"""`status`: where a library stands, and what needs a person. It changes nothing."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from skillman._operations.change.change import Options
from skillman._operations.check import check
from skillman._operations.skills.overrides import declined_count
from skillman._operations.skills.reading import settled_library
from skillman._operations.skills.waiting import waiting_keys
from skillman._operations.sources.news import News, upstream_news
from skillman._operations.sync import sync
from skillman._rules.notice import Notice
from skillman._rules.tree import encode
from skillman._storage.agents import agent_name
from skillman._storage.git.command import Progress
from skillman._storage.layout import Place
from skillman._storage.model_work import waiting_proposals
from skillman._storage.serving import Survey
from skillman._storage.view import LibraryView

WINDOW = 200_000
"""The context window, in tokens, that the budgets are worked out for."""

# The share of its window in which an agent lists skills. Past that, it cuts their descriptions.
_SHARES = {"claude": 0.01, "codex": 0.02}
_BYTES_PER_TOKEN = 4
# The warnings of `check` that are about the library. The others are about what a skill says.
_ABOUT_THE_LIBRARY = {
    *("base", "config", "dead-link", "edited-copy", "occupied", "plain-files", "private-file"),
    *("stale-link", "stray"),
}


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
    declined: dict[str, int]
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


def status(place: Place, *, remote: bool = False, progress: Progress | None = None) -> Status:
    library = settled_library(place)
    survey, waiting = Survey(library), waiting_keys(library.files)
    forks, listing, drifted, declined, held, disabled = 0, 0, [], {}, [], []
    for skill in survey:
        forks += skill.kind == "fork"
        if skill.drifted and skill.key not in waiting:
            drifted.append(skill.key)
        if count := declined_count(library, skill):
            declined[skill.key] = count
        if skill.original and library.is_held(skill.original.source, skill.original.key):
            held.append(skill.key)
        if library.is_disabled(skill.key):
            disabled.append(skill.key)
        elif skill.serving:
            listing += len(encode(f"- {skill.name}: {skill.description}\n"))
    found = [it for it in check(place).notices if it.level != "note" and it.code != "drift"]
    pressing = [it for it in found if it.level == "error" or it.code in _ABOUT_THE_LIBRARY]
    return Status(
        skills=len(survey.names()),
        forks=forks,
        sources=len(library.config.sources),
        notices=[*pressing, *map(_waits, waiting), *_unsynced(place, pressing)],
        drifted=drifted,
        waiting=waiting,
        declined=declined,
        held=held,
        disabled=disabled,
        proposals=len(waiting_proposals(place)),
        remarks=len(found) - len(pressing),
        tokens=listing // _BYTES_PER_TOKEN,
        budgets=_budgets(library),
        remote=upstream_news(place, progress) if remote else None,
    )


def _waits(key: str) -> Notice:
    hint = f"Run `skillman resolve {shlex.quote(key)}`."
    return Notice("error", "conflict", "its merge waits for you", key, hint=hint)


def _unsynced(place: Place, told: list[Notice]) -> Iterator[Notice]:
    """`check` lets an entry be missing, since a clone need not have every agent's folder."""
    if not any("skillman sync" in it.hint for it in told):
        changes = sync(place, Options(dry_run=True)).changes
        if paths := [it.path for it in changes if not it.path.startswith(place.state)]:
            message = "the agents' folders are out of date"
            yield Notice("warning", "unsynced", message, path=paths[0], hint="Run `skillman sync`.")


def _budgets(library: LibraryView) -> dict[str, int]:
    # Codex reads the folder that every library serves.
    served = {"codex", *map(agent_name, library.config.agents)}
    return {agent: int(WINDOW * share) for agent, share in _SHARES.items() if agent in served}
