"""Carrying a proposal out: through the transaction and the gate, merged if it has gone stale."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import shorten

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._learning.proposals import FileEdit, Proposal, Queue, Status
from skillman._learning.rules.placing import added_lines, without_lines
from skillman._library import authoring, forks
from skillman._library.carry import exclude_from_git
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.report import Options, Outcome, Report
from skillman._merge.files import merge_text
from skillman._model.settings import is_memory, load_settings, workspace_path
from skillman._skill.header import skill_file
from skillman._skill.notes import appended, redone
from skillman._skill.tree import LINK, File, decode, encode, is_text, with_lf
from skillman._upstream.waiting import delete_local

_LONGEST_SUBJECT = 72


class StaleError(SkillmanError):
    """A file has changed since the proposal was made, and the two changes do not merge."""

    def __init__(self, path: str, how: str = "has changed in a way that does not merge") -> None:
        super().__init__(
            f"The proposal is stale: {path} {how}. Nothing of it was written.",
            "Make the change by hand, and drop it with `skillman proposals reject`.",
        )


def approve(place: Place, options: Options, *ids: str) -> Report:
    """Apply proposals in one commit. One that is stale keeps waiting, and holds up no other.

    A decided proposal can be approved too: after a change of mind, or an undo.
    """
    return settle(place, options, _named(place, ids), [])


def reject(place: Place, options: Options, *ids: str) -> Report:
    """Drop proposals for good. One that was applied or approved is taken back first."""
    return settle(place, options, [], _named(place, ids))


def _named(place: Place, ids: Sequence[str]) -> list[Proposal]:
    """Return the proposals whose ids start like these, each once."""
    queue = Queue(Path(place.state))
    return list({proposal.id: proposal for proposal in map(queue.get, ids)}.values())


def reworded(proposal: Proposal, edit: Callable[[str, str], str | None]) -> Proposal:
    """Return a proposal as a person edits it. `edit` gets a path and its new text, or gives None.

    What they change in a fact is changed in the day's log too.
    """
    changes = list(proposal.changes)
    swaps: list[tuple[str, str]] = []
    for index, file in enumerate(changes):
        if file.after is None:
            continue
        if swaps and proposal.reason.startswith("remember:"):
            old_line, new_line = swaps[0]
            text = file.after.replace(old_line, new_line)
        else:
            text = edit(file.path, file.after) or file.after
            old, new = (added_lines(file.before or "", after) for after in (file.after, text))
            swaps.append(("".join(old[-1:]), "".join(new[-1:])))
        changes[index] = replace(file, after=text)
    return replace(proposal, changes=changes)


def settle(
    place: Place, options: Options, kept: Sequence[Proposal], dropped: Sequence[Proposal]
) -> Report:
    """Apply some proposals and reject others, as one operation."""
    written = [proposal for proposal in dropped if proposal.is_written]
    unwritten = [proposal for proposal in dropped if not proposal.is_written]
    decided: list[tuple[Proposal, Status]] = [(proposal, "rejected") for proposal in unwritten]
    report = Report("settle proposals", options.dry_run)
    if kept or written:
        with changing(place, options, "approve {skills}") as change:
            done = []
            for proposal in [*reversed(written), *kept]:
                with change.attempt(partial(change.tell_error, "refused")):
                    if proposal in written:
                        _take_back(change, proposal)
                        decided.append((proposal, "rejected"))
                        done.append(f"take back {proposal.reason}")
                    else:
                        for subject in draft_proposal(change, proposal):
                            change.did(subject, "approved", proposal.reason)
                        decided.append((proposal, "approved"))
                        done.append(proposal.reason)
            change.refused = not done
            change.report.summary = _subject(change, done)
        report = change.report
    report.skills += [Outcome(proposal.id, "rejected", proposal.reason) for proposal in unwritten]
    if not options.dry_run:
        for proposal, status in decided:
            Queue(Path(place.state)).decide(proposal, status)
    return report


def _subject(change: Change, reasons: list[str]) -> str:
    """Return a commit's subject. The words of a fact that stays out of git stay out of it too."""
    if len(reasons) == 1 and not change.committed_as:
        return shorten(reasons[0], _LONGEST_SUBJECT, placeholder="...")
    count = "1 proposal" if len(reasons) == 1 else f"{len(reasons)} proposals"
    return f"settle {count} for {{skills}}"


def _take_back(change: Change, proposal: Proposal) -> None:
    """Draft the reverse of a proposal, and leave whatever has been written since."""
    changes = []
    for file in proposal.changes:
        data = change.draft.read_file(file.path)
        before, after = file.before or "", file.after or ""
        is_whole_skill = file.before is None and file.path.startswith(f"{layout.LOCAL}/")
        if file.after is None or is_whole_skill or added_lines(after, before):
            changes.append(replace(file, before=file.after, after=file.before))
        elif data is not None:
            present = decode(data)
            rest = file.before
            if present != after:
                rest = without_lines(present, added_lines(before, after))
            if rest != present:
                changes.append(replace(file, before=present, after=rest))
    for subject in draft_proposal(change, replace(proposal, changes=changes), gated=False):
        change.did(subject, "taken back", proposal.reason)
    if not changes:
        change.did(proposal.id, "rejected", "its text is no longer there, so no file was changed")


def draft_proposal(change: Change, proposal: Proposal, *, gated: bool = True) -> list[str]:
    """Add a proposal's files to a change. Returns the skills and other files that it touches.

    The gate guards against loss, so a person who takes a lesson back is not `gated`.
    """
    skills: dict[str, dict[str, FileEdit]] = defaultdict(dict)
    touched = []
    for file in proposal.changes:
        if file.path.startswith(f"{layout.LOCAL}/"):
            folder, _, inner = file.path.removeprefix(f"{layout.LOCAL}/").partition("/")
            skills[folder][inner] = file
        else:
            _draft_file(change, file)
            touched.append(file.path)
    return touched + [
        _draft_skill(change, folder, files, gated) for folder, files in skills.items()
    ]


def _draft_file(change: Change, file: FileEdit) -> None:
    """Draft a change to a file outside the skills."""
    path = workspace_path(Path(change.place.root), file.path)
    data = _brought_up_to_date(file, change.draft.read_file(path))
    if data is None:
        change.draft.remove(path)
    else:
        write_workspace_file(change, path, data)


def write_workspace_file(change: Change, path: str, data: bytes) -> None:
    """Write an instruction file, the memory or a log.

    The last two may hold personal data, so they stay out of git unless it tracks them already.
    """
    change.draft.write_file(path, data)
    root = Path(change.place.root)
    is_tracked = change.draft.privacy.is_tracked(
        change.place.absolute(posixpath.dirname(path)), posixpath.basename(path)
    )
    if is_memory(root, load_settings(root).policy, path) and not is_tracked:
        change.committed_as[path] = None
        if not change.draft.privacy.rules.ignores(change.place.prefix + path):
            exclude_from_git(change, [change.place.prefix + path])


def _draft_skill(change: Change, folder: str, files: dict[str, FileEdit], gated: bool) -> str:
    """Draft the changes to one skill's folder, and return its key."""
    verdict, place = _skill_in(change, folder), layout.local_folder(folder)
    main = skill_file(files)
    creates = main is not None and files[main].before is None
    if verdict and verdict.kind == "upstream":
        if creates:
            raise StaleError(place, "would now hide an upstream skill")
        verdict = authoring.editable(change, verdict.key)
    tree = dict(verdict.tree) if verdict else {}
    for path, file in files.items():
        present = tree.pop(path, None)
        if creates and present and with_lf(present.data) != encode(file.after or ""):
            raise StaleError(file.path, "has been created since")
        if (data := _brought_up_to_date(file, present and present.data)) is not None:
            tree[path] = File(data, present.mode if present else file.mode)
    if tree and not skill_file(tree):
        raise StaleError(place, "has files that the proposal does not know")
    if verdict is None:
        return authoring.write_learned(change, tree) if tree else folder
    if tree and verdict.provenance and not (gated or verdict.failures):
        provenance = forks.rebaselined(verdict.key, verdict.provenance, tree)
        forks.write_revision(change, verdict.key, tree, provenance)
    elif tree:
        authoring.revise(change, verdict, tree)
    elif verdict.kind == "fork":
        raise StaleError(place, "is a fork now, and only `unfork` deletes one")
    else:
        delete_local(change, verdict)
    return verdict.key


def _skill_in(change: Change, folder: str) -> Verdict | None:
    """Return the skill in a folder of `local/`, which need not bear the skill's name."""
    verdicts, place = change.evaluate(), layout.local_folder(folder)
    named = verdicts.get(folder)
    if named and named.local == place:
        return named
    local = map(verdicts.find, verdicts.local_keys())
    return next((verdict for verdict in local if verdict.local == place), named)


def _brought_up_to_date(file: FileEdit, present: bytes | None) -> bytes | None:
    """Return a file's new bytes, merged with what has changed in it meanwhile."""
    before, after = (None if text is None else encode(text) for text in (file.before, file.after))
    if present in (before, after):
        return after
    if present is None:
        raise StaleError(file.path, "is gone")
    if after is None and before is not None and with_lf(before) == with_lf(present):
        return None
    if after is None or file.mode == LINK or not (is_text(present) and is_text(after)):
        raise StaleError(file.path)
    is_markdown = file.path.lower().endswith(".md")
    if is_markdown and (text := redone(file.before or "", file.after or "", decode(present))):
        return encode(text)
    merged = merge_text(file.path, before or b"", present, after)
    if merged.clean:
        return merged.data
    if is_markdown and after.startswith(before or b""):
        # An addition at the end has a place, whatever became of the text above it.
        addition = decode(with_lf(after[len(before or b"") :]))
        return encode(appended(decode(present), addition.lstrip("\n")))
    raise StaleError(file.path)
