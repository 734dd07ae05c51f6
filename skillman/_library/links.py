"""The entries that the agents' folders should have, and how to know ours."""

import os
import posixpath
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.agents import claude_folder, support_folders
from skillman._library.evaluate import Verdict
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._skill.tree import LINK, Tree, decode

WAY_OUT = ".agents"
"""A plugin's skills lie two folders deeper. This link is where their `../../../.agents` leads."""

_LONGEST_TARGET = 4096


class Entry(NamedTuple):
    """An entry in an agent's folder shows this `folder`, for the skill or part `key`."""

    key: str
    folder: str


class Served(NamedTuple):
    """What agents should see. `entries` has it by path.

    `plugins` are the entries for Claude Code's plugins, and `members` the paths of the skills that
    those stand for. A machine that serves copies shows the members, and not the plugins.
    """

    entries: dict[str, Entry]
    plugins: dict[str, Entry]
    members: set[str]


def served_entries(library: LibraryView, verdicts: Iterable[Verdict], folders: list[str]) -> Served:
    """Work out what the agents' `folders` should hold, from the verdicts of skills and parts."""
    entries: dict[str, Entry] = {}
    plugins: dict[str, Entry] = {}
    members: set[str] = set()
    for verdict in verdicts:
        if (shown := verdict.shown) is None:
            continue
        entry, name = Entry(verdict.key, shown), layout.bare_name(verdict.key)
        if name == verdict.key:
            for folder in folders:
                entries[f"{folder}/{name}"] = entry
        elif verdict.key.endswith(layout.SUPPORT_SUFFIX):
            for folder in support_folders(library):
                entries[f"{folder}/{name}"] = entry
        elif (claude := claude_folder(library)) in folders and not library.config.copies:
            plugins[f"{claude}/{name}"] = entry
            skills = list(_skills_of_plugin(verdict))
            if skills:
                plugins[f"{claude}/{WAY_OUT}"] = Entry(WAY_OUT, WAY_OUT)
            # A plugin's links lead through the first folder, so there its skills must stay.
            if claude != folders[0]:
                members.update(f"{claude}/{key}" for key in skills)
    if plugins and not library.serves_copies:
        entries = {path: entry for path, entry in entries.items() if path not in members} | plugins
    return Served(entries, plugins, members)


def linked_skills(plugin: Tree) -> dict[str, str]:
    """Return the key of the skill that each link in a plugin's folder leads to."""
    targets = {path: decode(file.data) for path, file in plugin.items() if file.mode == LINK}
    return {
        path: posixpath.basename(target)
        for path, target in targets.items()
        if posixpath.dirname(target).endswith(f"../{layout.SERVED}")
    }


def _skills_of_plugin(plugin: Verdict) -> Iterable[str]:
    if plugin.original and plugin.serving == plugin.original.serving:
        return plugin.original.pin.skills
    return linked_skills(plugin.tree).values()


def link_target(place: Place, link: str, folder: str) -> str:
    """Return the text of a link that leads to a folder of the library."""
    return _way_to_root(place, link.rpartition("/")[0]) + folder


def is_our_link(place: Place, link: str, target: str | None) -> bool:
    """Return whether a link with this text leads into the library."""
    if not target:
        return False
    reached = os.path.normpath(os.path.join(os.path.dirname(place.absolute(link)), target))
    if link.endswith(f"/{WAY_OUT}") and reached == place.absolute(WAY_OUT):
        return True
    return reached.startswith(place.absolute(layout.STORE) + os.sep)


def is_occupied(files: Snapshot, path: str, serving: str) -> bool:
    """Return whether agents find another skill at a path. Another tool's link to ours may stay."""
    real = os.path.realpath(files.locate(path))
    return os.path.isdir(real) and real != files.place.absolute(serving)


def unlinked_target(files: Snapshot, path: str) -> str | None:
    """Return the target of a link of ours that git wrote as a plain file, for want of links."""
    if files.kind(path) != "file" or os.path.getsize(files.locate(path)) > _LONGEST_TARGET:
        return None
    target = os.fsdecode(files.read_file(path) or b"")
    if target.isprintable() and is_our_link(files.place, path, target):
        return target
    return None


@cache
def _way_to_root(place: Place, folder: str) -> str:
    return os.path.relpath(place.root, place.absolute(folder)).replace(os.sep, "/") + "/"
