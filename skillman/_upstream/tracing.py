"""Which version in a source's history an installed copy came from."""

import posixpath
from collections.abc import Sequence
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
from skillman._upstream.installers import has_hash, never_installed, without_gh_marks
from skillman._upstream.likeness import Candidate, has_taken_from, is_related, likeliest
from skillman._upstream.strays import State


class Trace(NamedTuple):
    """The `base` that a copy came from, and `how` that was told, in words for the report.

    It `is_guess` if it rests on likeness alone. `rivals` are other versions that fit about as well.
    `doubt` says why the true base may not be in the source at all.
    """

    version: Version
    base: Tree
    how: str
    is_guess: bool = False
    rivals: Sequence[Version] = ()
    doubt: str = ""


def read_versions(versions: list[Version], history: History, privacy: Privacy) -> list[Candidate]:
    """Return the versions that load as skills, each with its files."""
    candidates = []
    for version in versions:
        with suppress(SkillmanError):
            files = history.contents(version.ages[0]).read_skill(version.path, privacy).tree
            read_header(files, "skill")
            candidates.append(Candidate(version, files))
    return candidates


def recorded_version(candidates: Sequence[Candidate], recorded: str) -> Trace | None:
    """Return the version that has the hash which an installer recorded, if there is one."""
    for version, files in candidates:
        if recorded and has_hash(files, recorded, version.tree):
            return Trace(version, files, "the recorded version")
    return None


def trace(candidates: Sequence[Candidate], recorded: str, states: Sequence[State]) -> Trace | None:
    """Find the version that a copy came from. `states` are the copy's own, oldest first.

    That is the version with the `recorded` hash, or else the one that the copy was closest to when
    it was first committed, unless it has taken another since. Return None if no hash was recorded
    and the copy shares too little with every version.
    """
    if not candidates:
        return None
    present = states[-1]
    found = recorded_version(candidates, recorded) or _lost_version(candidates, recorded, states)
    # What another branch proposes is an edit. With that as the base, an update would drop it.
    candidates = [each for each in candidates if not each.version.is_proposal] or candidates
    if found:
        # Somebody may have put a newer version there by hand.
        closest = _closest(candidates, present)
        return closest if _is_newer_and_unedited(closest, found, present) else found
    before = states[0]
    for state in states:
        closest = _closest(candidates, state)
        # A skill that was replaced whole owes nothing to what was there before.
        if found is None or not is_related(before.files, state.files):
            is_copy = not closest.is_guess or is_related(closest.base, state.files)
            found = closest if is_copy else None
        elif _is_newer_and_unedited(closest, found, state) or has_taken_from(
            closest.base, base=found.base, before=before.files, after=state.files
        ):
            found = closest
        before = state
    if not recorded:
        return found
    found = found or _closest(candidates, present)
    if is_edited(found.base, present.files):
        return found._replace(doubt="the source no longer has the version that was recorded")
    return found


def is_edited(base: Tree, copy: Tree) -> bool:
    """Return whether a copy differs from a version in more than an installer changes."""
    return not same_tree(base, as_shipped(copy, base))


def as_shipped(tree: Tree, base: Tree) -> Tree:
    """Return a copy, with whatever its installer changed put back as the base has it."""
    copy = {path: file for path, file in base.items() if never_installed(path)} | dict(tree)
    file, original = skill_file(copy), skill_file(base)
    if file and original:
        copy[file] = File(without_gh_marks(copy[file].data, base[original].data), copy[file].mode)
    return with_modes_of(base, copy)


def _closest(candidates: Sequence[Candidate], state: State) -> Trace:
    """Return the version that one state of a copy equals, or else is most like."""
    for version, files in candidates:
        if not is_edited(files, state.files):
            return Trace(version, files, "the version that it was copied from")
    best, *rivals = likeliest(candidates, state.files, state.date)
    how = "the closest version" if state.date is None else "the version closest to its commit"
    versions = [rival.version for rival in rivals]
    return Trace(best.version, best.files, how, is_guess=True, rivals=versions)


def _is_newer_and_unedited(other: Trace, found: Trace, state: State) -> bool:
    """Return whether a copy has become a newer version. Equalling an older one is an edit."""
    return other.version.is_newer_than(found.version) and not is_edited(other.base, state.files)


def _lost_version(
    candidates: Sequence[Candidate], recorded: str, states: Sequence[State]
) -> Trace | None:
    """Return a state of the copy as its own base, if the recorded hash shows it to be unedited.

    The source no longer has that version, so the closest one stands for its place in the history.
    """
    for state in reversed(states) if recorded else ():
        closest = _closest(candidates, state)
        for files in (as_shipped(state.files, closest.base), state.files):
            if has_hash(files, recorded):
                base = as_shipped(files, closest.base)
                return Trace(closest.version, base, "the recorded version")
    return None


def with_modes_of(base: Tree, copy: Tree) -> Tree:
    """Return a copy with the base's modes. A file that the base lacks keeps its own."""
    added = [path for path, file in copy.items() if path not in base and file.mode == EXECUTABLE]
    return with_executables(copy, executables(base) + added)


def closest_age(history: History, folders: set[str], copy: Contents, recorded: str | None) -> int:
    """Return how many versions back one of these folders is most like a copy of it.

    Of equals, it takes the recorded commit, else the oldest: too new a base would make an upstream
    change look like an edit.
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
