"""Finding the skills in the agents' folders that the library does not own."""

import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._git.command import GitError, ask_git
from skillman._library.agents import adoptable_folders
from skillman._library.change import Change
from skillman._library.copies import read_copies
from skillman._library.links import is_our_link
from skillman._skill.header import Header, read_header, skill_file
from skillman._skill.names import key_of
from skillman._skill.tree import FOLDER, Tree, decode


@dataclass
class Stray:
    """One skill. `copies` has each real folder of it, and `links` the entries that lead to them."""

    key: str
    header: Header
    copies: dict[str, Tree] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)

    @property
    def path(self) -> str:
        return next(iter(self.copies))

    @property
    def tree(self) -> Tree:
        return self.copies[self.path]


class State(NamedTuple):
    """A stray's files at one time. `date` is that of their commit, in seconds, if they have one."""

    files: Tree
    date: int | None = None


def find_strays(change: Change) -> list[Stray]:
    """Return the skills in the agents' folders that the library does not own, sorted by key.

    Copies of one name, and links to them, make one stray. Each folder or link that cannot be
    adopted is reported on `change`.
    """
    draft, ours = change.draft, read_copies(change.draft)
    entries = {
        f"{folder}/{name}": kind
        for folder in adoptable_folders(change.library)
        for name, kind in sorted(draft.entries(folder).items())
        if not name.startswith(".") and skill_file(draft.entries(f"{folder}/{name}"))
    }
    strays: dict[str, Stray] = {}
    owners: dict[str, Stray] = {}
    folders = [path for path, kind in entries.items() if kind == "folder" and path not in ours]
    links = [path for path, kind in entries.items() if kind == "link"]
    for path in folders:
        try:
            if draft.kind(f"{path}/.git"):
                raise SkillmanError(
                    "it is a git checkout", "Move it away, and `add` it as a source."
                )
            tree = draft.read_folder(path) or {}
            header = read_header(tree, os.path.basename(path))
        except SkillmanError as error:
            change.tell(
                "warning", "left", f"{path} is left as it is: {error.message}", hint=error.hint
            )
            continue
        key = key_of(header.name)
        stray = strays.setdefault(key, Stray(key, header))
        owners[draft.place.absolute(path)] = stray
        stray.copies[path] = tree
    for path in links:
        target = os.path.realpath(draft.locate(path))
        if target in owners:
            owners[target].links.append(path)
        elif not is_our_link(draft.place, path, target):
            message = f"{path} is left as it is: it is a link to {target}"
            change.tell(
                "note", "left", message, hint="`skillman add` takes that folder as a source."
            )
    return [strays[key] for key in sorted(strays)]


def states_of(change: Change, stray: Stray) -> list[State]:
    """Return a stray as each commit that changed its SKILL.md has it, and last as it is now.

    The project's history is only evidence, so what cannot be read of it is passed over.
    """
    states = []
    repository = change.repository
    if repository and repository.head():
        with suppress(GitError, KeyError):
            for tree, date, path in _commits_of(change, f"{stray.path}/{stray.header.file}"):
                node = repository.objects.at(tree, posixpath.dirname(path))
                if node and node.mode == FOLDER:
                    files = repository.objects.read_tree(node)
                    kept = {
                        name: files[name]
                        for name in files
                        if not change.draft.privacy.is_left_out(name)
                    }
                    states.append(State(kept, date))
    return [*reversed(states), State(stray.tree)]


def has_entry(change: Change, key: str) -> bool:
    """Return whether any agent's folder has something by this name. A dead link is nothing."""
    paths = (f"{folder}/{key}" for folder in adoptable_folders(change.library))
    return any(os.path.exists(change.draft.locate(path)) for path in paths)


def _commits_of(change: Change, file: str) -> list[tuple[str, int, str]]:
    """Return the tree, the date and the file's path of each commit that wrote it, newest first."""
    # Only exact renames are followed, which git finds without reading any file.
    options = ["--follow", "-M100%", "--diff-filter=d", "--name-only", "--no-relative"]
    options += ["-z", "--no-show-signature", "--format=%T %at"]
    fields = decode(ask_git(change.place.root, "log", *options, "--", file)).split("\0")
    commits = []
    for heading, path in pairwise(fields):
        # A line end sets a commit's first path apart from its heading.
        if path.startswith("\n"):
            tree, date = heading.split()
            commits.append((tree, int(date), path[1:]))
    return commits
