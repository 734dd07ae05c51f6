"""`init`: starting a library, and choosing whom it serves."""

import os
from collections.abc import Callable, Sequence

from skillman._commands.frame import changing
from skillman._files import layout, records
from skillman._files.layout import Place
from skillman._library.agents import (
    AGENTS,
    Folders,
    agent_name,
    folders_read,
    installed_agents,
    real_folder,
    scope_of,
    trust_file,
    trusted_folders,
)
from skillman._library.change import Change
from skillman._library.config import Config, parse_config, set_member
from skillman._library.report import Options, Report
from skillman._library.snapshot import Snapshot


def init(
    place: Place,
    options: Options,
    agents: Sequence[str],
    copies: bool | None,
    confirm: Callable[[str], bool] | None = None,
) -> Report:
    """Start a library, or serve more agents from one that is there.

    Where no `agents` are named, `confirm` is asked about each installed one that is not served.
    """
    entries = [agent_name(entry) or entry for entry in agents]
    if confirm and not agents:
        # Before the lock is taken, so that nobody waits while a person answers.
        config = parse_config(Snapshot(place).read_file(layout.CONFIG) or b"")
        entries = list(filter(confirm, _unserved(place, config)))
    linkless = [entry for entry in entries if entry in AGENTS and AGENTS[entry].needs_copies]
    with changing(place, options, "init", create=True) as change:
        if copies is None and linkless and not change.library.config.copies:
            copies = True
            message = f"the library now serves copies, for {' and '.join(linkless)}"
            hint = "Run `skillman sync` after a clone or a pull. Plugins are not served as copies."
            change.tell("note", "copies", message, hint=hint)
        is_new = not os.path.exists(change.place.absolute(layout.CONFIG))
        with change.editing_config() as document:
            if agents and is_new:
                document["agents"] = []
            elif entries:
                document.setdefault("agents", ["claude"])
            for entry in entries:
                set_member(document, "agents", entry, True)
            if copies is not None:
                document["copies"] = copies
        _trust(change, [entry for entry in entries if entry not in AGENTS])
        if not agents:
            _tell_installed(change)
        for name in entries if agents else installed_agents():
            if name in AGENTS and AGENTS[name].next_step and not place.is_user:
                change.tell("note", "agent-trust", AGENTS[name].next_step)
    return change.report


def _unserved(place: Place, config: Config) -> list[str]:
    """Return the installed agents for which a library would need another folder, or copies."""
    named = [name for name in map(agent_name, config.agents) if name]
    served = {layout.SERVED, *(folders_read(name, place)[0] for name in named)}
    unserved = []
    for name in installed_agents():
        lacks_copies = scope_of(place) in AGENTS[name].needs_copies and not config.copies
        if name not in named and (lacks_copies or folders_read(name, place)[0] not in served):
            unserved.append(name)
    return unserved


def _tell_installed(change: Change) -> None:
    """Name the installed agents that the config does not, with the command for unserved ones."""
    config = change.library.config
    named = set(map(agent_name, config.agents))
    unserved = _unserved(change.place, config)
    if served := [name for name in installed_agents() if name not in {*named, *unserved}]:
        message = f"found on this machine, and served already: {', '.join(served)}"
        change.tell("note", "agents-served", message)
    if unserved:
        command = "skillman -g init" if change.place.is_user else "skillman init"
        flags = " ".join(f"--agent {name}" for name in unserved)
        message = f"found on this machine, and not served: {', '.join(unserved)}"
        change.tell("note", "agents-found", message, hint=f"Run `{command} {flags}`.")


def _trust(change: Change, typed_folders: list[str]) -> None:
    """Record that this clone's user has named some folders, if they lie outside the library."""
    library = change.library
    real = [real_folder(library, folder) for folder in typed_folders]
    outside = list(filter(os.path.isabs, real))
    if outside:
        folders = sorted({*trusted_folders(library), *outside})
        change.draft.write_file(trust_file(library), records.dump(Folders(folders)))
