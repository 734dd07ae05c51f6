"""The repairs that need no model: broken frontmatter, and references to files that have moved."""

import posixpath
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._learning.rules.mending import repaired
from skillman._learning.tidy.readers import is_prose
from skillman._learning.tidy.tidying import Tidying, file_changes
from skillman._library.dangling import dangling
from skillman._library.evaluate import Verdict, gate_failures, outline
from skillman._library.view import LibraryView
from skillman._skill.header import UnloadableError, skill_file
from skillman._skill.tree import Tree, decode, encode


class Repair(NamedTuple):
    skill: Verdict
    tree: Tree
    detail: str


def repair_of(tidying: Tidying, library: LibraryView, skill: Verdict) -> Repair | None:
    """Return the repair to apply to a skill, if there is one.

    A repair that needs approval is proposed instead, and what stays broken is reported.
    """
    if not skill.local:
        return None
    tree = _with_sound_frontmatter(library, skill)
    details = ["mended the frontmatter"] if tree != skill.tree else []
    if skill.failures and (not details or _still_fails(skill, tree)):
        why = SkillmanError(f"{skill.failures[0].message}.", f"Run `skillman check {skill.key}`.")
        tidying.leave(f"repairing {skill.key}", why)
        return None
    # What dangles in a fork is mostly upstream's, and mending it there invites a conflict.
    if skill.kind != "fork":
        tree, mended = _with_references_mended(tidying, library, skill, tree)
        details += mended
    if not details:
        return None
    if not skill.human and tidying.settings.policy.autonomous:
        return Repair(skill, tree, "; ".join(details))
    changes = file_changes(skill.local, skill.tree, tree)
    tidying.propose(skill.key, f"repair {skill.key}", details, changes)
    return None


def _with_sound_frontmatter(library: LibraryView, skill: Verdict) -> Tree:
    """Return a skill's files with its frontmatter mended, where that is possible.

    A fork whose base is broken too is left alone, since the fault is upstream's.
    """
    path = skill_file(skill.tree)
    if not path or not is_prose(path, skill.tree[path]):
        return skill.tree
    description = skill.provenance.baseline.description if skill.provenance else ""

    def mended(data: bytes) -> bytes:
        try:
            return encode(repaired(decode(data), skill.key, description))
        except UnloadableError:
            return data

    file = skill.tree[path]
    if (data := mended(file.data)) == file.data:
        return skill.tree
    if skill.kind == "fork":
        base = library.files.read_file(f"{layout.base_folder(skill.key)}/{path}") or b""
        if mended(base) != base:
            return skill.tree
    return {**skill.tree, path: file._replace(data=data)}


def _still_fails(skill: Verdict, tree: Tree) -> bool:
    """Return whether a skill would be out of service with these files."""
    if skill.human:
        return bool(outline(skill.key, tree).problem)
    return not skill.provenance or bool(gate_failures(skill.key, tree, skill.provenance.guard))


def _with_references_mended(
    tidying: Tidying, library: LibraryView, skill: Verdict, tree: Tree
) -> tuple[Tree, list[str]]:
    """Point each dead reference at the skill's only file of that name, if it has one.

    Return the new files, and a description of each change.
    """
    mended, details, left = dict(tree), [], []
    for path, file in tree.items():
        text = decode(file.data) if is_prose(path, file) else ""
        found = dangling(library, skill.local or "", tree, path, text)
        for old, offset, is_link in reversed(list(found)):
            name = posixpath.basename(old).lower()
            named = [other for other in tree if posixpath.basename(other).lower() == name]
            if len(named) != 1 or old.startswith(("../" * (path.count("/") + 1), layout.STORE)):
                left.append(old)
                continue
            start = posixpath.dirname(path) if is_link else ""
            target = posixpath.relpath(f"/{named[0]}", f"/{start}")
            text = text[:offset] + target + text[offset + len(old) :]
            mended[path] = file._replace(data=encode(text))
            details.append(f"pointed {old} in {path} at {target}")
    if left:
        why = SkillmanError(f"No file can be told to be {left[-1]}.", "Add it, or mend the text.")
        tidying.leave(f"mending {len(left)} reference(s) in {skill.key}", why)
    return mended, details
