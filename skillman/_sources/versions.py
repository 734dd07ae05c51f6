"""Every version that a source has had of some skills, wherever their folders were at the time."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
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
    """One state of a skill's folder.

    `ages` are the places in the history that have it, 0 being the newest. `date` is when it was
    first committed, in seconds. It `is_released` if the followed branch has itself had it, and
    `is_proposal` if neither that branch nor a tag reaches it. A folder's present state has no
    `tree`, and is newer than any commit.
    """

    path: str
    tree: str
    ages: list[int]
    date: int = sys.maxsize
    is_released: bool = True
    is_proposal: bool = False

    def is_newer_than(self, other: "Version") -> bool:
        # Ages put other branches last, however new they are.
        if self.is_released and other.is_released:
            return self.ages[0] < other.ages[0]
        return self.date > other.date


class History:
    """A source's commits, newest first, and the versions that they have of some skills.

    `folders` are the names that those skills' folders may have had. The root's is empty.
    """

    def __init__(self, sources: Sources, source: Source, folders: Collection[str]) -> None:
        self.latest = sources.latest(source)
        self._mirror: Mirror | None = None
        self._released: set[str] = set()
        self._accepted: set[str] = set()
        # A folder is read as it is on disk, and may have a git history behind that.
        self._commits: list[str | None] = [] if self.latest.commit else [None]
        with suppress(SkillmanError):
            self._mirror = mirror = sources.fetched(source)
            tip = mirror.resolve(source.ref)
            self._commits += mirror.history(tip)
            self._released = mirror.first_parents(tip)
            self._accepted = mirror.accepted(tip)
        self._names = folders
        self._skills_in = cache(self._find_skills)
        self._ages: dict[tuple[str, str], list[int]] = defaultdict(list)
        for age, commit in enumerate(self._commits):
            for path, tree in self._skills_at(commit):
                self._ages[path, tree].append(age)

    def __len__(self) -> int:
        return len(self._commits)

    def versions(self, folders: set[str]) -> list[Version]:
        """Return the committed versions of the folders with these names, newest first."""
        return [
            self._version(path, tree, ages)
            for (path, tree), ages in self._ages.items()
            if posixpath.basename(path) in folders
        ]

    def age_of(self, commit: str | None) -> int:
        """Return a commit's place in the history. One that is not in it is older than all."""
        return self._commits.index(commit) if commit in self._commits else len(self._commits)

    def age_of_ref(self, ref: str) -> int:
        """Return the place of a branch, tag or commit, or raise an error if there is none."""
        if self._mirror is None:
            raise SkillmanError(f"The source has no history in which to find '{ref}'.")
        return self.age_of(self._mirror.resolve(ref))

    def contents(self, age: int) -> Contents:
        """Return the source's files at a place in the history."""
        commit = self._commits[age]
        return self._mirror.contents(commit) if self._mirror and commit else self.latest

    def _version(self, path: str, tree: str, ages: list[int]) -> Version:
        """Return the version at these ages. The followed branch's come first, and date it."""
        assert self._mirror
        commits = {age: commit for age in ages if (commit := self._commits[age])}
        released = [age for age in ages if commits[age] in self._released]
        others = [age for age in ages if commits[age] not in self._released]
        date = self._mirror.date_of(commits[(released or others)[-1]])
        return Version(
            path,
            tree,
            released + others,
            date,
            is_released=bool(released),
            is_proposal=self._accepted.isdisjoint(commits.values()),
        )

    def _skills_at(self, commit: str | None) -> Iterator[tuple[str, str]]:
        """Yield the path and the tree id of each wanted skill in a commit."""
        if self._mirror and commit:
            root = self._mirror.tree_of(commit)
            yield from self._skills_in(root, "", 0)

    def _find_skills(self, tree: str, name: str, depth: int) -> list[tuple[str, str]]:
        """Return the wanted skills in a tree. It is cached, so a commit costs what it changed."""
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
