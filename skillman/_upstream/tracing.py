"""Which version in a source's history an installed copy came from."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._git.objects import Node
from skillman._git.privacy import Privacy
from skillman._merge.renames import content_of
from skillman._merge.trees import same_tree
from skillman._skill import limits
from skillman._skill.header import read_header, skill_file
from skillman._skill.names import key_of
from skillman._skill.tree import (
    EXECUTABLE,
    FOLDER,
    REGULAR,
    File,
    Tree,
    executables,
    with_executables,
)
from skillman._sources.contents import Contents
from skillman._sources.versions import History, Version
from skillman._upstream.installers import (
    Receipt,
    folder_hash,
    gh_receipt,
    never_installed,
    without_gh_marks,
)
from skillman._upstream.strays import Stray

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
    """Return the names that a stray's folder may have had in its source."""
    paths = [stray.key, stray.path, receipt.path, path_now]
    return {posixpath.basename(path) for path in paths if path is not None}


def trace(
    stray: Stray, receipt: Receipt, history: History, path_now: str | None, privacy: Privacy
) -> Trace | None:
    """Find the version in a source's history that an installed copy came from.

    That is the one that it equals, else the one with the recorded hash, else the closest. Return
    None if no hash was recorded and even the closest shares too little text with it.
    """
    versions = history.versions(folder_names(stray, receipt, path_now))
    if history.latest.commit is None and path_now is not None:
        versions.insert(0, Version(path_now, "", [0]))
    recorded: Trace | None = None
    closest: tuple[int, float, Trace] | None = None
    for version, base in _readable(stray.key, versions, history, privacy):
        found = Trace(version, base, as_shipped(stray, stray.tree, base), "the closest version")
        if not found.is_edited:
            return found
        if not recorded and receipt.hash and receipt.hash in (version.tree, folder_hash(base)):
            recorded = found._replace(how="the recorded version")
        distance, overlap = _compare(base, found.copy)
        # Of equals, the oldest: too new a base would make an upstream change look like an edit.
        if closest is None or distance <= closest[0]:
            closest = distance, overlap, found
    if recorded or closest is None:
        return recorded
    _, overlap, found = closest
    return found if receipt.hash or overlap >= RELATED else None


def as_shipped(stray: Stray, tree: Tree, base: Tree) -> Tree:
    """Return a copy, with whatever its installer changed put back as the base has it."""
    copy = {path: file for path, file in base.items() if never_installed(path)} | dict(tree)
    file, original = skill_file(copy), skill_file(base)
    if file and original and gh_receipt(stray.header):
        copy[file] = File(without_gh_marks(copy[file].data, base[original].data), copy[file].mode)
    return with_modes_of(base, copy)


def with_modes_of(base: Tree, copy: Tree) -> Tree:
    """Return a copy with the base's modes. A file that the base lacks keeps its own."""
    added = [path for path, file in copy.items() if path not in base and file.mode == EXECUTABLE]
    return with_executables(copy, executables(base) + added)


def closest_age(history: History, folders: set[str], copy: Contents, recorded: str | None) -> int:
    """Return how many versions back one of these folders is most like a copy of it.

    Of equals, it takes the recorded commit, else the oldest: too new a base would make an upstream
    change look like an edit.

    Of equals, the recorded commit, else the oldest, for the reason that `trace` gives.
    """
    known: dict[tuple[str, Node], int] = {}

    @cache
    def copied(path: str) -> bytes:
        """Return the copy's bytes at a path, or none if that is no file within the size limit."""
        found = copy.resolve(path)
        is_file = found and found[1].mode != FOLDER and copy.size(*found) <= limits.FILE_BYTES
        return copy.read(*found) if found and is_file else b""

    def distance(contents: Contents, real: str, path: str, node: Node) -> int:
        """Return how far a file or folder of a version is from the copy. Lower is closer.

        A line's bytes are added if the copy lacks it, and subtracted if the copy has it.
        """
        if node.id and (path, node) in known:
            return known[path, node]
        if node.mode == FOLDER and path.count("/") < limits.FOLDER_DEPTH:
            found = sum(
                distance(contents, posixpath.join(real, name), posixpath.join(path, name), child)
                for name, child in contents.children(real).items()
            )
        elif node.mode not in (REGULAR, EXECUTABLE):
            found = 0
        elif (size := contents.size(real, node)) > limits.FILE_BYTES or not copied(path):
            found = size
        else:
            theirs, ours = contents.read(real, node), copied(path)
            lines, others = content_of([theirs]), content_of([ours])
            found = sum(-length if line in others else length for line, length in lines.items())
            # Of two versions with the same lines, the one with the same bytes is closer.
            if theirs != ours:
                found += 1
        known[path, node] = found
        return found

    ranks = [
        (distance(contents, found[0], "", found[1]), contents.commit != recorded, -age)
        for age, contents in enumerate(map(history.contents, range(len(history))))
        for found in filter(None, map(contents.resolve, folders))
    ]
    return -min(ranks)[2] if ranks else 0


def _readable(
    key: str, versions: list[Version], history: History, privacy: Privacy
) -> Iterator[tuple[Version, Tree]]:
    """Yield each version that loads as a skill with this key, together with its files."""
    for version in versions:
        with suppress(SkillmanError):
            tree = history.contents(version.ages[0]).read_skill(version.path, privacy).tree
            if key_of(read_header(tree, posixpath.basename(version.path) or key).name) == key:
                yield version, tree


def _compare(base: Tree, copy: Tree) -> tuple[int, float]:
    """Return the bytes in lines that only one tree has, and the smaller's share that both have."""
    first, second = (content_of(file.data for file in tree.values()) for tree in (base, copy))
    shared = sum(first[line] for line in first.keys() & second.keys())
    sizes = sum(first.values()), sum(second.values())
    return sum(sizes) - 2 * shared, shared / max(min(sizes), 1)
