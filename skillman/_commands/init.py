"""`init`: starting a library, and choosing whom it serves."""

import os
from collections.abc import Sequence

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout, records
from skillman._files.layout import Place
from skillman._library.agents import (
    AGENTS,
    Folders,
    agent_name,
    real_folder,
    trust_file,
    trusted_folders,
)
from skillman._library.change import Change
from skillman._library.config import set_member
from skillman._library.report import Options, Report


def init(place: Place, options: Options, agents: Sequence[str], copies: bool | None) -> Report:
    """Start a library, or serve more agents from one that is there."""
    entries = [agent_name(entry) or entry for entry in agents]
    for entry in entries:
        if entry in AGENTS and not place.is_user and not AGENTS[entry].project:
            raise SkillmanError(
                f"{entry} reads no folder in a project.",
                f"Serve it from your own library: `skillman -g init --agent {entry}`.",
            )
    if copies is None and any(entry in AGENTS and AGENTS[entry].needs_copies for entry in entries):
        copies = True
    with changing(place, options, "init", create=True) as change:
        is_new = not os.path.exists(change.place.absolute(layout.CONFIG))
        with change.editing_config() as document:
            if entries:
                document["agents"] = [] if is_new else document.get("agents", ["claude"])
            for entry in entries:
                set_member(document, "agents", entry, True)
            if copies is not None:
                document["copies"] = copies
        _trust(change, [entry for entry in entries if entry not in AGENTS])
    return change.report


def _trust(change: Change, typed_folders: list[str]) -> None:
    """Record that this clone's user has named some folders, if they lie outside the library."""
    library = change.library
    real = [real_folder(library, folder) for folder in typed_folders]
    outside = list(filter(os.path.isabs, real))
    if outside:
        folders = sorted({*trusted_folders(library), *outside})
        change.draft.write_file(trust_file(library), records.dump(Folders(folders)))
