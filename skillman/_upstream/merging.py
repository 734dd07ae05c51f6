"""One fork's merge with its upstream: whole, or waiting for a person while the fork serves."""

import os
import shlex
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, outline
from skillman._library.notices import failure_notices, merge_notices, orphan_notices
from skillman._library.pristine import origin_of, pristine_original
from skillman._library.provenance import Provenance
from skillman._library.reasons import Reasons, stored_reasons, swaps_of
from skillman._library.render import absolute_places, fork_rewrites, unedited_copy
from skillman._library.report import Outcome, placed
from skillman._library.view import Original
from skillman._merge.answers import EditVerdict, SkillAnswer
from skillman._merge.edits import find_edits
from skillman._merge.following.fork import merge_into_fork, renumbered
from skillman._merge.following.warnings import merge_warnings
from skillman._merge.swaps import ask_about_returned, with_standing_swaps
from skillman._merge.trees import Strategy, TreeMerge
from skillman._merge.values import (
    Conflict,
    FileMerge,
)
from skillman._skill.gate import Failure, Losses, Waiver, losses
from skillman._skill.hollowing import hollowing_warnings, waivers
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import Tree, changed_paths
from skillman._upstream.briefs import Brief
from skillman._upstream.fates import revived_warnings, settle_edits, unreviewed_notices
from skillman._upstream.log import UpstreamLog
from skillman._upstream.slots import waiting_folder
from skillman._upstream.waiting import (
    SIDE_SUFFIXES,
    Notes,
    Waiting,
    discard_waiting,
    file_choices,
    merge_failures,
    read_waiting,
    resolution,
    save_progress,
    start_waiting,
)


def attempting(change: Change, fork: Verdict) -> AbstractContextManager[None]:
    """Return a block for one fork's work, so that its trouble does not hold up the others."""
    return change.attempt(partial(change.skip, fork.key, "not-merged"))


class ForkMerger:
    """Starts, resumes and finishes one fork's merge.

    `accept_loss` overrides the gate. With `for_review`, even a clean merge of an edited fork waits.
    `history` lets the report give a commit's subject for an edit that has no stored reason.
    """

    def __init__(
        self,
        change: Change,
        fork: Verdict,
        strategy: Strategy | None = None,
        *,
        accept_loss: bool = False,
        for_review: bool = False,
        history: Reasons | None = None,
    ) -> None:
        self._change, self._fork, self._key = change, fork, fork.key
        self._strategy = (strategy or Strategy())._replace(skill=fork.key)
        self._accept_loss = accept_loss
        self._for_review = for_review and not fork.human
        self._history = history

    def merge(self) -> None:
        """Merge what the library has of the fork's upstream, unless a merge already waits."""
        if self._is_out_of_service():
            return
        change, fork, key = self._change, self._fork, self._key
        waiting = read_waiting(change.draft, key)
        if waiting and waiting.previous.base.tree != self._previous.base.tree:
            discard_waiting(change, key)  # Someone else has merged this fork since.
        elif waiting and not self._strategy.side:
            self._report_waiting("a merge is still waiting", waiting.notes)
            return
        elif waiting:
            self.resume()
            after = change.evaluate().get(change.heirs.get(key, key))
            if after and after.drifted and not read_waiting(change.draft, key):
                ForkMerger(change, after, self._strategy, accept_loss=self._accept_loss).merge()
            return
        if fork.drifted and fork.is_held:
            if not any(outcome.name == key for outcome in change.report.skills):
                change.did(key, "held", f"`skillman hold --off {key}` lets it move")
        elif fork.original and fork.drifted:
            self.merge_with(fork.original)
        else:
            self._mend_base_ref()
            change.report.notices += orphan_notices(fork)

    def merge_with(self, original: Original) -> None:
        """Merge one version of an original into the fork, or else leave the merge waiting."""
        change, previous, library = self._change, self._previous, self._change.library
        base = library.read_base(self._key, previous)
        upstream = pristine_original(change, original)
        rewrites = fork_rewrites(library, original, upstream, absolute_places(base, previous))
        origin = origin_of(original)
        log = UpstreamLog(change, previous.origin, origin)
        recorder = _ConflictRecorder(log)
        strategy = self._strategy._replace(arbiter=recorder)
        unedited, fork = apply_rewrites(base, previous.rewrites), self._fork.tree
        old, new = with_standing_swaps(
            unedited, apply_rewrites(upstream, rewrites), swaps_of(library, self._key)
        )
        merge, moves, concessions = merge_into_fork(old, fork, new, strategy)
        ask_about_returned(merge, unedited, fork, strategy)
        notes = Notes(
            moves=moves,
            concessions=concessions,
            files=merge.files,
            commits=log.subjects(),
            conflicts=recorder.conflicts,
            choices=file_choices(merge),
        )
        record = forks.new_provenance(change, original.key, upstream, origin, rewrites)
        record = _with_losses_carried(record, previous, merge.renames)
        waiting = Waiting(self._fork.tree, previous, upstream, record, notes)
        if merge.conflicts:
            self.wait(merge, waiting)
        elif failures := self._failures(waiting, merge.tree):
            start_waiting(change, self._key, merge, waiting)
            self._report_waiting(_would_fail(failures), notes, tuple(merge.files), by_gate=True)
        elif self._for_review and changed_paths(unedited, fork):
            start_waiting(change, self._key, merge, waiting)
            self._report_waiting("its merge waits for a review", notes, tuple(merge.files))
        else:
            is_by_rule = not (strategy.side or concessions)
            self._finish(waiting, merge.tree, merge.files, unedited, is_by_rule=is_by_rule)

    def wait(self, merge: TreeMerge, waiting: Waiting) -> None:
        """Leave a merge that has conflicts for a person, and report it."""
        reason = "its merge has conflicts"
        if merge.choices:
            names = " and ".join(SIDE_SUFFIXES.values())
            reason += f" (of {names} files, rename the one to keep)"
        start_waiting(self._change, self._key, merge, waiting)
        self._report_waiting(reason, waiting.notes, tuple(merge.files))

    def resume(self) -> None:
        """Go on from the waiting folder, with the strategy's side deciding what is still open."""
        if self._is_out_of_service():
            return
        waiting, files = self.waiting()
        resolved, left = resolution(files, waiting, self._strategy.side)
        if left:
            self._report_waiting(f"still unresolved: {', '.join(left)}", waiting.notes)
        else:
            self._complete(waiting, resolved)

    def answer(self, brief: Brief, answer: SkillAnswer, *, is_reviewed: bool = False) -> None:
        """Finish a waiting merge with an answer for the whole skill, unless it needs a person."""
        if answer.needs_person:
            verdicts = brief.verdicts_by_question(answer, needs_all=False).items()
            remarks = {id: given.reason for id, given in verdicts if given.verdict == "person"}
            reasons = " ".join(dict.fromkeys(remarks.values())).rstrip(".")
            self.leave_waiting(brief, f"its merge needs you: {reasons}", remarks)
        else:
            resolved = brief.result(answer, accept_loss=self._accept_loss)
            answered = _Answered(brief.reasons, brief.verdicts_by_edit(answer), is_reviewed)
            self._complete(brief.waiting, resolved, answered)

    def leave_waiting(
        self, brief: Brief, reason: str, remarks: dict[str, str] | None = None
    ) -> None:
        """Report why a merge still waits. `remarks` are kept for whoever answers it."""
        waiting, files = self.waiting()
        if remarks:
            waiting.notes.remarks = remarks
            save_progress(self._change, self._key, files, waiting.notes)
        self._report_waiting(reason, waiting.notes)

    def _complete(
        self, waiting: Waiting, resolved: Tree, answered: "_Answered | None" = None
    ) -> None:
        """Finish a merge that has no question left, with what the fork has gained meanwhile."""
        change, key = self._change, self._key
        notes, theirs = waiting.notes, waiting.theirs
        reshaped = [file.path for file in notes.files if file.action == "conflict"]
        resolved = renumbered(resolved, reshaped, waiting.fork, theirs)
        since, moves, concessions = merge_into_fork(
            base=waiting.fork, fork=self._fork.tree, upstream=resolved, strategy=Strategy()
        )
        notes.moves += moves
        notes.concessions += concessions
        if since.conflicts:
            paths = ", ".join(file.path for file in since.conflicts)
            message = f"the fork was edited meanwhile, and that conflicts in {paths}"
            raise SkillmanError(message, self._start_again)
        change.draft.store(layout.base_folder(key), waiting.upstream)
        waiting = waiting._replace(next=_with_losses_carried(waiting.next, self._previous, {}))
        if failures := self._failures(waiting, since.tree):
            save_progress(change, key, resolved, notes)
            self._report_waiting(_would_fail(failures), notes, by_gate=True)
            return
        files = _what_changed(self._fork.tree, since.tree, theirs, notes.files)
        unedited = unedited_copy(change.library, key, self._previous)
        self._finish(waiting, since.tree, files, unedited, answered=answered)
        discard_waiting(change, key)

    def waiting(self) -> tuple[Waiting, Tree]:
        """Return the merge that waits, and the files of its folder."""
        draft = self._change.draft
        waiting = read_waiting(draft, self._key)
        files = draft.read_folder(waiting_folder(draft, self._key))
        if not waiting or not files or waiting.previous.base.tree != self._previous.base.tree:
            raise SkillmanError("its waiting merge is gone or out of date", self._start_again)
        return waiting, files

    @property
    def _previous(self) -> Provenance:
        if self._fork.provenance is None:
            hint = f"Run `skillman accept {self._key}`."
            raise SkillmanError("its provenance cannot be read", hint)
        return self._fork.provenance

    @property
    def _start_again(self) -> str:
        return f"Start again: `skillman merge-upstream --abort {self._key}`, then merge."

    def _is_out_of_service(self) -> bool:
        """Return whether the fork fails the gate, and report that it is skipped if so."""
        if self._fork.failures:
            self._change.did(self._key, "skipped", "a fork that is out of service is never merged")
            self._change.report.notices += failure_notices(self._fork)
        return bool(self._fork.failures)

    def _failures(self, waiting: Waiting, tree: Tree) -> list[Failure]:
        return merge_failures(waiting, tree, human=self._fork.human, accept_loss=self._accept_loss)

    def _finish(
        self,
        waiting: Waiting,
        tree: Tree,
        files: list[FileMerge],
        unedited: Tree,
        *,
        answered: "_Answered | None" = None,
        is_by_rule: bool = False,
    ) -> None:
        """Write the merged fork on its new base, and report what became of each of its edits."""
        change, record, notes, theirs = self._change, waiting.next, waiting.notes, waiting.theirs
        key = layout.unit_key(record.name)
        edits = find_edits(unedited, self._fork.tree, swaps_of(change.library, self._key))
        reasons = stored_reasons(change.library, self._key, edits)
        whys = self._history.of(self._key, edits) if self._history else {}
        if self._accept_loss:
            lost = losses(record.copy.outline, tree, outline(key, tree))
            record = record.with_baseline(accepted=lost)
        record = record.with_baseline(waived=self._waived(unedited, theirs, tree))
        details = [self._take_new_name(key, tree)] if key != self._key else []
        forks.write_guarded(change, key, tree, forks.rebaselined(key, record, tree))
        fates = settle_edits(
            change,
            key,
            before=edits,
            upstream=theirs,
            result=tree,
            keeps_all=is_by_rule,
            reasons=answered.reasons | reasons if answered else reasons,
            verdicts=answered.verdicts if answered else {},
        )
        diffs = {edit.id: edit.diff for edit in edits}
        fates = [
            replace(fate, why=fate.why or whys.get(fate.id, ""), diff=diffs[fate.id])
            for fate in fates
        ]
        if answered and answered.is_reviewed:
            details.insert(0, "reviewed by a model")
        change.report.skills.append(
            Outcome(
                name=key,
                action="merged",
                detail="; ".join(details),
                files=tuple(files),
                commits=tuple(notes.commits),
                edits=tuple(fates),
            )
        )
        notices = list(merge_warnings(tree, self._fork.tree, theirs))
        if not is_by_rule:
            notices += revived_warnings(unedited, theirs, tree)
        is_clean = all(file.action != "conflict" for file in notes.files)
        if is_clean and not self._strategy.side and not (answered and answered.is_reviewed):
            notices += unreviewed_notices(unedited, edits, theirs)
        change.report.notices += merge_notices(key, notes.moves, notes.concessions)
        change.report.notices += [
            placed(notice, key, layout.local_folder(key)) for notice in notices
        ]

    def _waived(self, unedited: Tree, theirs: Tree, tree: Tree) -> dict[str, Waiver]:
        """Return what was accepted, measured again on the new base unless it has eroded since."""
        waived = self._previous.baseline.waived
        if not waived:
            return {}
        if hollowing_warnings(unedited, self._fork.tree, waived):
            return waived
        return waivers(theirs, tree)

    def _take_new_name(self, key: str, tree: Tree) -> str:
        """Clear the way for the fork under upstream's new name. Return a line for the report."""
        change = self._change
        if (taken := change.evaluate().get(key)) and taken.local:
            hint = f"Remove or rename {taken.local} first."
            raise SkillmanError(f"upstream renamed it to '{key}', which the library has", hint)
        forks.require_servable(key, tree)
        forks.remove_guarded(change, self._key)
        forks.set_human(change, key, self._fork.human)
        change.heirs[self._key] = key
        return f"upstream renamed it from {self._key}"

    def _mend_base_ref(self) -> None:
        """Make the base commit again from `.base/`, since a clone does not get its ref."""
        change, ref = self._change, self._change.place.base_ref(self._key)
        if change.repository and change.repository.ref(ref) != self._previous.base.commit:
            base = change.library.read_base(self._key, self._previous)
            node = change.draft.store(layout.base_folder(self._key), base)
            forks.set_base_ref(change, self._key, node.id)

    def _report_waiting(
        self, reason: str, notes: Notes, files: tuple[FileMerge, ...] = (), *, by_gate: bool = False
    ) -> None:
        """Report that the merge waits, with the ways to go on."""
        change, key = self._change, self._key
        folder, name = waiting_folder(change.draft, key), shlex.quote(key)
        detail, commits = "the fork serves unchanged", tuple(notes.commits)
        change.report.skills.append(Outcome(key, "conflict", detail, files, folder, commits))
        shown = folder.removeprefix(change.place.root + os.sep)
        edit = f"the files in {shown} and run `skillman merge-upstream {name} --continue`"
        hint = (
            f"Run `skillman resolve {name}`, or edit {edit}. "
            "Or use --model, --ours, --theirs or --abort."
        )
        if by_gate:
            hint = f"Edit {edit}. Or use --continue --accept-loss or --abort."
        change.tell("error", "conflict", reason, key, hint)


class _Answered(NamedTuple):
    """What an answer for the whole skill adds to the report. Both mappings are by an edit's id."""

    reasons: dict[str, str]
    verdicts: dict[str, EditVerdict]
    is_reviewed: bool


class _ConflictRecorder:
    """An `Arbiter` that answers nothing, and keeps each conflict with upstream's commits there."""

    def __init__(self, log: UpstreamLog) -> None:
        self._log = log
        self.conflicts: list[Conflict] = []

    def settle_hunk(self, path: str, conflict: Conflict) -> None:
        self.conflicts.append(replace(conflict, commits=self._log.behind(conflict)))

    def choose_file(self, path: str, reason: str) -> None:
        """A choice between whole files is kept with the merge itself."""


def _what_changed(
    before: Tree, after: Tree, theirs: Tree, planned: list[FileMerge]
) -> list[FileMerge]:
    """Return a resumed merge's report from the files, since a person may have edited any."""
    plan = {file.path: file for file in planned}
    renamed = {file.detail.rpartition("from ")[2] for file in planned if file.path in after}
    asked = {file.path for file in planned if file.action == "conflict"}

    def line(path: str) -> FileMerge:
        old, new, other = before.get(path), after.get(path), theirs.get(path)
        was = plan.get(path, FileMerge(path, ""))
        if path in asked and new in (old, other):
            return FileMerge(path, "ours" if new == old else "theirs", was.detail)
        if new == old or (new == other and was.action == "renamed"):
            return was
        if not new:
            return FileMerge(path, "deleted")
        if was.action == "merged" or path in asked:
            return FileMerge(path, "merged", was.detail)
        if not old:
            return FileMerge(path, "added")
        return FileMerge(path, "updated" if new == other else "merged")

    changed = {
        path for path in changed_paths(before, after) if path in after or path not in renamed
    }
    unchanged = {file.path for file in planned if file.action in ("kept", "same")}
    return list(map(line, sorted(changed | asked | unchanged)))


def _with_losses_carried(
    record: Provenance, previous: Provenance, renames: dict[str, str]
) -> Provenance:
    """Return a new record in which what a person let go stays let go, under its new name."""
    old, new = previous.baseline.accepted, record.baseline.accepted
    files = {renames.get(path, path) for path in old.files + new.files}
    still_there = sorted(files & record.copy.outline.sizes.keys())
    return record.with_baseline(accepted=Losses(still_there, old.headings))


def _would_fail(failures: list[Failure]) -> str:
    return "the merged skill would fail the gate: " + "; ".join(
        failure.message for failure in failures
    )
