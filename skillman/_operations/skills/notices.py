"""What to tell a person about a skill that cannot serve as it is, and about a merge."""

import posixpath
import shlex
from collections.abc import Iterable

from skillman._rules.gate.markers import unquoted_markers
from skillman._rules.merge.values import REFORMATTED, VERSION, Concession, Move
from skillman._rules.notice import Level, Notice
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.files.privacy import FolderPrivacy, is_secret
from skillman._storage.serving import Standing
from skillman._storage.view import LibraryView

_CONCESSIONS = {
    REFORMATTED: "the fork's formatting of a passage gave way to upstream's new text",
    VERSION: "the fork's version or date gave way to upstream's",
}


def failure_notices(standing: Standing) -> list[Notice]:
    """One for each failure, the last with the next step."""
    name = shlex.quote(standing.key)
    if standing.state != "quarantined":
        code, lead, hint = "unloadable", "does not load", "Mend it; nothing was changed."
    else:
        code, lead = "quarantined", "quarantined"
        hint = (
            f"{_instead(standing)} See `skillman diff {name}`, then `skillman restore {name}` to "
            f"bring back what was lost, or `skillman accept {name}` if it was meant."
        )
    return [
        Notice(
            "error",
            code,
            f"{lead}: {failure.message}",
            standing.key,
            posixpath.normpath(f"{standing.local}/{failure.path}"),
            failure.line,
            hint if failure is standing.failures[-1] else "",
        )
        for failure in standing.failures
    ]


def orphan_notices(standing: Standing) -> list[Notice]:
    origin = standing.provenance and standing.provenance.origin
    if not origin or standing.original:
        return []
    name = shlex.quote(standing.key)
    message = f"its original is gone from {origin.source}, so it follows nothing"
    hint = (
        f"`skillman merge-upstream {name} --onto OTHER` attaches it to another skill, "
        f"and `skillman accept {name} --detach` lets it stand alone."
    )
    path = f"{standing.local}/SKILL.md"
    return [Notice("warning", "orphan", message, standing.key, path, hint=hint)]


def marker_notices(standing: Standing) -> list[Notice]:
    """The gate leaves a person's skill in service, but its markers still fail a check."""
    if not standing.human or not standing.local or standing.failures:
        return []
    expected = standing.provenance.guard.base.marked if standing.provenance else []
    return markers_in(standing.key, standing.local, standing.tree, expected)


def markers_in(key: str, folder: str, tree: Tree, expected: list[str]) -> list[Notice]:
    hint = "Resolve them."
    return [
        Notice(
            "error", "markers", f"{path} has conflict markers", key, f"{folder}/{path}", line, hint
        )
        for path, line in unquoted_markers(tree).items()
        if path not in expected
    ]


def still_tracked(library: LibraryView, standing: Standing, *, by_git: bool = True) -> list[Notice]:
    """Files that a rule names, and that are the skill's all the same since git tracks them."""
    folder, privacy = standing.local or standing.serving or "", library.files.privacy
    pinned = standing.original.pin.files if standing.original else ()
    shipped = standing.provenance.base_files if standing.provenance else pinned
    shipped = shipped if standing.kind in ("fork", "upstream") else ()
    rules = privacy.of(folder, shipped=())
    notices = []
    for path in sorted(standing.tree if standing.local else shipped):
        is_own = path not in shipped and path.lower() != "skill.md"
        whole = f"{folder}/{path}"
        untrack = f"Untrack it with `git rm --cached {shlex.quote(whole)}`, and commit."
        if is_own and by_git and (reason := _why_private(rules, path)):
            message = f"{path} is committed, although {reason}"
            hint = f"{untrack} History still has it, so change any secret in it."
            notices.append(
                Notice("warning", "private-file", message, standing.key, whole, hint=hint)
            )
        elif privacy.in_ignore(path):
            why = "git tracks it" if is_own else "it is installed"
            message = f"`ignore` names {path}, which stays part of the skill since {why}"
            hint = untrack if is_own else ""
            notices.append(Notice("note", "still-tracked", message, standing.key, whole, hint=hint))
    return notices


def _why_private(rules: FolderPrivacy, path: str) -> str | None:
    if rules.is_ignored_by_git(path):
        return "git's ignore rules name it"
    if is_secret(path):
        return "it has the name of a secret"
    return None


def occupied_notice(path: str, key: str) -> Notice:
    message = f"{path} is not skillman's, so agents load it and not the library's copy"
    hint = "Move it away and run `skillman sync`, or take it over with `skillman adopt`."
    return Notice("warning", "occupied", message, key, path, hint=hint)


def plain_file_notices(paths: list[str], level: Level = "warning") -> list[Notice]:
    """One for all the links that git could not make."""
    message = (
        f"git wrote {len(paths)} link(s) as plain files, such as {min(paths, default='')}, "
        "since core.symlinks is false, so no agent finds those skills"
    )
    hint = "Run `skillman sync`, which serves them in this clone."
    return [Notice(level, "plain-files", message, hint=hint)] if paths else []


def _instead(standing: Standing) -> str:
    if standing.serving is None:
        return "Nothing serves in its place."
    if standing.serving.startswith(layout.STAND_IN):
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
