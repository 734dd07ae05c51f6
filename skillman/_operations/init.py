"""`init`: starting a library, and choosing whom it serves."""

import os
from collections.abc import Sequence

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._storage import layout, records
from skillman._storage.agents import AGENTS, agent_name, real_folder, trust_file, trusted_folders
from skillman._storage.config import set_member
from skillman._storage.layout import Place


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
    library = change.library
    outside = [
        f for f in (real_folder(library, each) for each in typed_folders) if os.path.isabs(f)
    ]
    if outside:
        folders = sorted({*trusted_folders(library), *outside})
        change.draft.write_file(trust_file(library), records.dump({"folders": folders}))
