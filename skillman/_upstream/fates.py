"""What became of each of a fork's edits in a merge, for the report and the log."""

from collections.abc import Mapping
from textwrap import indent

from skillman._files import layout
from skillman._library.change import Change
from skillman._library.reasons import best_match, reason_for, write_reasons
from skillman._library.report import EditOutcome
from skillman._merge.answers import EditVerdict, quoted, revived_lines, without_number
from skillman._merge.edits import Edit, find_edits, hunks_between, lines_in, place_of
from skillman._skill.notice import Notice, a_few
from skillman._skill.tree import Tree

_RETIRED = ("adopted", "moot", "dropped")


def settle_edits(
    change: Change,
    key: str,
    *,
    before: list[Edit],
    upstream: Tree,
    result: Tree,
    keeps_all: bool,
    reasons: Mapping[str, str],
    verdicts: Mapping[str, EditVerdict],
) -> list[EditOutcome]:
    """Say what became of each edit, move its reason along, and log the text of a retired one.

    `reasons` and `verdicts` are by the ids of the edits `before` the merge. One that `keeps_all`
    was made by rule alone.
    """
    after = find_edits(upstream, result) if reasons or not keeps_all else []
    outcomes, moved_reasons = [], []
    for edit in before:
        why, given = reasons.get(edit.id, ""), verdicts.get(edit.id)
        successor = best_match(edit.signature, after)
        if given:
            verdict: str = given.verdict
            if verdict == "carried":
                # It is in other words now, so any that are left must do.
                successor = best_match(edit.signature, after, least=0)
        elif _is_made(edit, upstream):
            verdict = "adopted"
        elif successor or keeps_all or _is_made(edit, result):
            verdict = "kept"
        else:
            verdict = "dropped"
        if why and successor:
            moved_reasons.append(reason_for(successor, why))
        reason = given.reason if given else ""
        outcomes.append(EditOutcome(edit.id, edit.section, why, verdict, reason))
        if verdict in _RETIRED:
            log_retired(change, key, edit, f"{verdict}: {reason}".removesuffix(": "), why)
    write_reasons(change, key, moved_reasons)
    return outcomes


def log_retired(change: Change, key: str, edit: Edit, fate: str, why: str) -> None:
    """Put the text of an edit that is no more into the operation's record and commit message."""
    if change.draft.is_of_ignored_skill(layout.local_folder(key)):
        return
    lines = [f"{key}: the edit {edit.section!r} is retired ({' '.join(fate.split())})."]
    if why:
        lines.append(f"It was made because: {' '.join(why.split())}")
    change.details.append("\n".join([*lines, indent(edit.diff, "    ").rstrip("\n")]))


def revived_warnings(base: Tree, upstream: Tree, result: Tree) -> list[Notice]:
    """Return a warning for each file that has lines back which upstream had removed."""
    by_path: dict[str, list[str]] = {}
    for path, line in revived_lines(base, upstream, result):
        by_path.setdefault(path, []).append(quoted(line))
    return [
        Notice(
            "warning",
            "revived",
            f"text that upstream removed is back: {a_few(lines, 3)}",
            path=path,
        )
        for path, lines in by_path.items()
    ]


def unreviewed_notices(base: Tree, edits: list[Edit], upstream: Tree) -> list[Notice]:
    """Return a note that names the sections which both sides of a clean merge have changed."""
    ours = {(hunk.path, hunk.section) for edit in edits for hunk in edit.hunks}
    edited = {path for path, _ in ours}
    theirs = hunks_between(
        {path: file for path, file in base.items() if path in edited},
        {path: file for path, file in upstream.items() if path in edited},
    )
    shared = [(hunk.path, hunk.section) for hunk in theirs if (hunk.path, hunk.section) in ours]
    if not shared:
        return []
    places = ", ".join(place_of(path, section) for path, section in dict.fromkeys(shared))
    hint = "The merge compares words, so read whether the two still agree. --model has it reviewed."
    return [Notice("note", "both-changed", f"both sides changed {places}", hint=hint)]


def _is_made(edit: Edit, result: Tree) -> bool:
    """Return whether a skill has the lines that an edit added, and none that it removed."""
    lines = {without_number(line) for path in edit.paths for line in lines_in(result.get(path))}
    added = {without_number(line) for hunk in edit.hunks for line in hunk.added}
    removed = {without_number(line) for hunk in edit.hunks for line in hunk.removed} - added - {""}
    return bool(removed or added - {""}) and added - {""} <= lines and lines.isdisjoint(removed)
