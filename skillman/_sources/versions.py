"""Every version that a source has had of some skills, wherever their folders were at the time."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._library.config import Source
from skillman._skill import limits
from skillman._skill.header import skill_file
from skillman._skill.tree import FOLDER
from skillman._sources.contents import Contents
from skillman._sources.mirror import Mirror
from skillman._sources.opening import Sources


class Version(NamedTuple):
    """`ages` are the places in the history that have it, 0 being the newest."""

    path: str
    tree: str
    ages: list[int]


class History:
    """`folders` has, for each key, the names that its folder may have had. The root's is empty."""

    def __init__(self, sources: Sources, source: Source, folders: Mapping[str, set[str]]) -> None:
        self.latest = sources.latest(source)
        self._mirror: Mirror | None = None
        # A folder is read as it is on disk, and may have a git history behind that.
        self._commits: list[str | None] = [] if self.latest.commit else [None]
        with suppress(SkillmanError):
            self._mirror = mirror = sources.fetched(source)
            self._commits += mirror.history(mirror.resolve(source.ref))
        self._names = set().union(*folders.values())
        self._skills_in = cache(self._find_skills)
        self._versions: dict[tuple[str, str], Version] = {}
        for age, commit in enumerate(self._commits):
            for path, tree in self._skills_at(commit):
                self._versions.setdefault((path, tree), Version(path, tree, [])).ages.append(age)

    def __len__(self) -> int:
        return len(self._commits)

    def versions(self, folders: set[str]) -> list[Version]:
        """Newest first. A folder's present state is not among them."""
        return [
            version
            for version in self._versions.values()
            if posixpath.basename(version.path) in folders
        ]

    def age_of(self, commit: str | None) -> int:
        return self._commits.index(commit) if commit in self._commits else len(self._commits)

    def contents(self, age: int) -> Contents:
        commit = self._commits[age]
        return self._mirror.contents(commit) if self._mirror and commit else self.latest

    def _skills_at(self, commit: str | None) -> Iterator[tuple[str, str]]:
        if self._mirror and commit:
            root = self._mirror.tree_of(commit)
            yield from self._skills_in(root, "", 0)

    def _find_skills(self, tree: str, name: str, depth: int) -> list[tuple[str, str]]:
        """Cached by tree, so that a commit costs only what it changed."""
        assert self._mirror
        children = self._mirror.objects.children(tree)
        if skill_file(children):
            return [(name, tree)] if name in self._names else []
        return [
            (posixpath.join(name, path), found)
            for child, node in sorted(children.items())
            if node.mode == FOLDER and child != "node_modules" and depth < limits.FOLDER_DEPTH
            for path, found in self._skills_in(node.id, child, depth + 1)
        ]
