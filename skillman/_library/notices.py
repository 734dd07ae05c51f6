"""What to tell a person about a skill that cannot serve as it is, and about a merge."""

import posixpath
import shlex
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from skillman._files import layout
from skillman._library.evaluate import Verdict
from skillman._merge.values import REFORMATTED, VERSION, Concession, Move
from skillman._skill.gate import unquoted_markers
from skillman._skill.notice import Level, Notice
from skillman._skill.tree import Tree

if TYPE_CHECKING:
    from skillman._skill.relocation import LeftPath

_CONCESSIONS = {
    REFORMATTED: "the fork's formatting of a passage gave way to upstream's new text",
    VERSION: "the fork's version or date gave way to upstream's",
}


def failure_notices(verdict: Verdict) -> list[Notice]:
    """Return a notice for each of a skill's failures. The last one has the next step."""
    name = shlex.quote(verdict.key)
    if verdict.state != "quarantined":
        code, lead, hint = "unloadable", "does not load", "Mend it; nothing was changed."
    else:
        code, lead = "quarantined", "quarantined"
        hint = (
            f"{_instead(verdict)} See `skillman diff {name}`, then `skillman restore {name}` to "
            f"bring back what was lost, or `skillman accept {name}` if it was meant."
        )
    return [
        Notice(
            "error",
            code,
            f"{lead}: {failure.message}",
            verdict.key,
            posixpath.normpath(f"{verdict.local}/{failure.path}"),
            failure.line,
            hint if failure is verdict.failures[-1] else "",
        )
        for failure in verdict.failures
    ]


def orphan_notices(verdict: Verdict) -> list[Notice]:
    """Return a warning if a fork's original is gone."""
    if not verdict.is_orphan:
        return []
    name = shlex.quote(verdict.key)
    message = f"its original is gone from {verdict.source}, so it follows nothing"
    hint = (
        f"`skillman merge-upstream {name} --onto OTHER` attaches it to another skill, "
        f"and `skillman accept {name} --detach` lets it stand alone."
    )
    if layout.is_part(verdict.key):
        hint = f"`skillman remove {name}` takes it away."
    return [Notice("warning", "orphan", message, verdict.key, verdict.main_file, hint=hint)]


def marker_notices(verdict: Verdict) -> list[Notice]:
    """Return an error for conflict markers in a person's skill, which the gate lets serve."""
    if not verdict.human or not verdict.local or verdict.failures:
        return []
    expected = verdict.provenance.copy.outline.marked if verdict.provenance else []
    return markers_in(verdict.key, verdict.local, verdict.tree, expected)


def markers_in(key: str, folder: str, tree: Tree, expected: list[str]) -> list[Notice]:
    """Return an error for each file with conflict markers, except the `expected` ones."""
    hint = "Resolve them."
    return [
        Notice(
            "error", "markers", f"{path} has conflict markers", key, f"{folder}/{path}", line, hint
        )
        for path, line in unquoted_markers(tree).items()
        if path not in expected
    ]


def private_file_notice(skill: Verdict, path: str, reason: str) -> Notice:
    """Return the warning for a file of a local skill that is committed, and looks private."""
    whole = f"{skill.local}/{path}"
    message = f"{path} is committed, although {reason}"
    hint = f"{_untrack_hint(whole)} History still has it, so change any secret in it."
    return Notice("warning", "private-file", message, skill.key, whole, hint=hint)


def still_tracked_notices(skill: Verdict) -> list[Notice]:
    """Return a note for each file that `ignore` names, and that is the skill's all the same."""
    shipped: Collection[str] = ()
    if skill.kind == "fork" and skill.provenance:
        shipped = skill.provenance.base.files
    elif skill.kind != "handwritten" and skill.original:
        shipped = skill.original.pin.files
    notices = []
    for path in sorted(skill.tree if skill.local else shipped):
        if skill.library.files.privacy.in_ignore(path):
            whole = f"{skill.local or skill.serving}/{path}"
            if path in shipped:
                why, hint = "it is installed", ""
            else:
                why, hint = "git tracks it", _untrack_hint(whole)
            message = f"`ignore` names {path}, which stays part of the skill since {why}"
            notices.append(Notice("note", "still-tracked", message, skill.key, whole, hint=hint))
    return notices


def _untrack_hint(path: str) -> str:
    return f"Untrack it with `git rm --cached {shlex.quote(path)}`, and commit."


def left_path_notices(key: str, folder: str, left: Iterable["LeftPath"]) -> list[Notice]:
    """Return a warning for each path in a program that led to a file only in the source."""
    hint = "A program may compare such a path, so it was not rewritten. Mend it in a fork."
    return [
        Notice(
            level="warning",
            code="script-path",
            message=f"{path.text} leads to a file only from the root of its source",
            skill=key,
            path=f"{folder}/{path.file}",
            line=path.line,
            hint=hint,
        )
        for path in left
    ]


def occupied_notice(path: str, key: str) -> Notice:
    """Return the warning for an entry of an agent's folder that another tool has made."""
    message = f"{path} is not skillman's, so agents load it and not the library's copy"
    hint = "Move it away and run `skillman sync`, or take it over with `skillman adopt`."
    return Notice("warning", "occupied", message, key, path, hint=hint)


def plain_file_notices(paths: list[str], level: Level = "warning") -> list[Notice]:
    """Return one notice for all the links that git could not make, if there are any."""
    message = (
        f"git wrote {len(paths)} link(s) as plain files, such as {min(paths, default='')}, "
        "since core.symlinks is false, so no agent finds those skills"
    )
    hint = "Run `skillman sync`, which serves them in this clone."
    return [Notice(level, "plain-files", message, hint=hint)] if paths else []


def _instead(verdict: Verdict) -> str:
    """Say what serves in place of a quarantined skill."""
    if verdict.serving is None:
        return "Nothing serves in its place."
    if verdict.serving.startswith(layout.STAND_IN):
        return "A copy of its base serves in its place."
    return "The original serves in its place."


def merge_notices(
    key: str, moves: Iterable[Move], concessions: Iterable[Concession]
) -> list[Notice]:
    """Say where a merge moved the fork's edits to, and where the fork gave way."""
    folder = layout.local_folder(key)
    notices = []
    for path, section in dict.fromkeys(moves):
        message = f"upstream changed the text around an edit, which is now in {path}"
        if section:
            message += f", below the heading {section!r}"
        notices.append(Notice("note", "moved", message, key, f"{folder}/{path}"))
    for path, rule in dict.fromkeys(concessions):
        notices.append(Notice("note", "gave-way", _CONCESSIONS[rule], key, f"{folder}/{path}"))
    return notices
