"""Which version in a source's history an installed copy came from."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._operations.sources.strays import Stray
from skillman._rules.merge.renames import content_of
from skillman._rules.merge.trees import same_tree
from skillman._rules.skill.header import read_header, skill_file
from skillman._rules.skill.names import key_of
from skillman._rules.tree import EXECUTABLE, File, Tree, executables, with_executables
from skillman._storage.files.ownership import Ownership
from skillman._storage.sources.installers import (
    Receipt,
    folder_hash,
    gh_receipt,
    never_installed,
    without_gh_marks,
)
from skillman._storage.sources.versions import History, Version

RELATED = 0.25
"""With no record of its source, the share of its text that shows a copy to be from there."""


class Trace(NamedTuple):
    """`copy` is the stray without its installer's marks. `how` the version was told."""

    version: Version
    base: Tree
    copy: Tree
    how: str

    @property
    def is_edited(self) -> bool:
        return not same_tree(self.base, self.copy)


def folder_names(stray: Stray, receipt: Receipt, path_now: str | None) -> set[str]:
    paths = [stray.key, stray.path, receipt.path, path_now]
    return {posixpath.basename(path) for path in paths if path is not None}


def trace(
    stray: Stray, receipt: Receipt, history: History, path_now: str | None, ownership: Ownership
) -> Trace | None:
    """The version that it equals, else the one with the recorded hash, else the closest."""
    versions = history.versions(folder_names(stray, receipt, path_now))
    if history.latest.commit is None and path_now is not None:
        versions.insert(0, Version(path_now, "", [0]))
    recorded: Trace | None = None
    closest: tuple[int, float, Trace] | None = None
    for version, base in _readable(stray.key, versions, history, ownership):
        found = Trace(version, base, as_shipped(stray, stray.tree, base), "the closest version")
        if not found.is_edited:
            return found
        if not recorded and receipt.hash and receipt.hash in (version.tree, folder_hash(base)):
            recorded = found._replace(how="the recorded version")
        distance, overlap = _compare(base, found.copy)
        # Of equals, the oldest: too new a base would make an upstream change look like an edit.
        if closest is None or distance <= closest[0]:
            closest = distance, overlap, found
    is_related = closest and (receipt.hash or closest[1] >= RELATED)
    return recorded or (closest[2] if closest and is_related else None)


def as_shipped(stray: Stray, tree: Tree, base: Tree) -> Tree:
    """A copy, with whatever its installer changed put back as the base has it."""
    copy = {path: file for path, file in base.items() if never_installed(path)} | dict(tree)
    file, original = skill_file(copy), skill_file(base)
    if file and original and gh_receipt(stray.header):
        copy[file] = File(without_gh_marks(copy[file].data, base[original].data), copy[file].mode)
    added = [path for path, file in copy.items() if path not in base and file.mode == EXECUTABLE]
    return with_executables(copy, executables(base) + added)


def _readable(
    key: str, versions: list[Version], history: History, ownership: Ownership
) -> Iterator[tuple[Version, Tree]]:
    for version in versions:
        with suppress(SkillmanError):
            tree = history.contents(version.ages[0]).read_skill(version.path, ownership).tree
            if key_of(read_header(tree, posixpath.basename(version.path) or key).name) == key:
                yield version, tree


def _compare(base: Tree, copy: Tree) -> tuple[int, float]:
    """The bytes in lines that only one has, and the share of the smaller that both have."""
    first, second = (content_of(file.data for file in tree.values()) for tree in (base, copy))
    shared = sum(first[line] for line in first.keys() & second.keys())
    sizes = sum(first.values()), sum(second.values())
    return sum(sizes) - 2 * shared, shared / max(min(sizes), 1)
