"""Where a library stands, from its files alone."""

import shlex
from collections.abc import Iterator

from skillman._operations.change.frame import changing
from skillman._operations.change.hook_settings import hook_notices
from skillman._operations.change.options import Options
from skillman._operations.check import Checker
from skillman._operations.overview.values import WINDOW, Status
from skillman._operations.skills.waiting import waiting_keys
from skillman._rules.notice import Notice
from skillman._rules.tree import encode
from skillman._storage.agents import agent_name
from skillman._storage.files.disk import Disk
from skillman._storage.files.stamps import Stamps
from skillman._storage.findings import Watch, last_finding
from skillman._storage.git.repository import head_files
from skillman._storage.layout import Place
from skillman._storage.view import LibraryView

# The share of its window in which an agent lists skills. Past that, it cuts their descriptions.
_SHARES = {"claude": 0.01, "codex": 0.02}
_BYTES_PER_TOKEN = 4
# The warnings of `check` that are about the library. The others are about what a skill says.
_ABOUT_THE_LIBRARY = {
    *("base", "config", "dead-link", "edited-copy", "occupied", "plain-files", "private-file"),
    *("stale-link", "stray"),
}


def status_here(place: Place) -> tuple[Status, Stamps | None]:
    """With no count of proposals, and with the stamps of all that it was worked out from."""
    watch, disk = Watch(place), Disk(place)
    watch.paths |= head_files(place)
    disk.looked_at = watch.paths
    library = LibraryView(disk)
    checker, waiting = Checker(library), waiting_keys(disk)
    found = list(checker.whole_library())
    forks, listing, drifted, held, disabled = 0, 0, [], [], []
    for skill in checker.survey:
        found += checker.skill(skill)
        forks += skill.kind == "fork"
        if skill.drifted and skill.key not in waiting:
            drifted.append(skill.key)
        if skill.original and library.is_held(skill.original.source, skill.original.key):
            held.append(skill.key)
        if library.is_disabled(skill.key):
            disabled.append(skill.key)
        elif skill.serving:
            listing += len(encode(f"- {skill.name}: {skill.description}\n"))
    found = [it for it in found if it.level != "note" and it.code != "drift"]
    pressing = [it for it in found if it.level == "error" or it.code in _ABOUT_THE_LIBRARY]
    status = Status(
        skills=len(checker.survey.names()),
        forks=forks,
        sources=len(library.config.sources),
        notices=[
            *pressing,
            *map(_waits, waiting),
            *_unsynced(place, pressing, watch),
            *hook_notices(library, has_forks=forks > 0),
        ],
        drifted=drifted,
        waiting=waiting,
        held=held,
        disabled=disabled,
        proposals=0,
        remarks=len(found) - len(pressing),
        tokens=listing // _BYTES_PER_TOKEN,
        budgets=_budgets(library),
        remote=None,
    )
    return status, watch.stamps(disk.privacy)


def _waits(key: str) -> Notice:
    hint = f"Run `skillman resolve {shlex.quote(key)}`."
    return Notice("error", "conflict", "its merge waits for you", key, hint=hint)


def _unsynced(place: Place, told: list[Notice], watch: Watch) -> Iterator[Notice]:
    """`check` lets an entry be missing, since a clone need not have every agent's folder."""
    if any("skillman sync" in it.hint for it in told):
        return
    if watch.takes_over(last_finding(place, "sync")):
        return
    with changing(place, Options(dry_run=True, commit=False), "", looked_at=watch.paths) as sync:
        pass
    watch.paths |= sync.draft.privacy.files_consulted()
    if paths := [it.path for it in sync.report.changes if not it.path.startswith(place.state)]:
        message = "the agents' folders are out of date"
        yield Notice("warning", "unsynced", message, path=paths[0], hint="Run `skillman sync`.")


def _budgets(library: LibraryView) -> dict[str, int]:
    # Codex reads the folder that every library serves.
    served = {"codex", *map(agent_name, library.config.agents)}
    return {agent: int(WINDOW * share) for agent, share in _SHARES.items() if agent in served}
