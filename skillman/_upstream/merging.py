"""One fork's merge with its upstream: whole, or waiting for a person while the fork serves."""

import os
import shlex
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, gate_failures, outline
from skillman._library.notices import failure_notices, merge_notices, orphan_notices
from skillman._library.pristine import origin_of, pristine_original
from skillman._library.provenance import Provenance
from skillman._library.render import absolute_places, fork_rewrites, unedited_copy
from skillman._library.report import Outcome, placed
from skillman._library.view import Original
from skillman._merge.following.fork import merge_into_fork, renumbered
from skillman._merge.following.warnings import merge_warnings
from skillman._merge.trees import Arbiter, Strategy, TreeMerge
from skillman._merge.values import (
    Answer,
    Conflict,
    FileMerge,
    Resolution,
    Side,
    Suggestion,
)
from skillman._skill.gate import Failure, Guard, Losses, Measure, Waiver, losses
from skillman._skill.hollowing import hollowing_warnings, waivers
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import Tree, changed_paths
from skillman._upstream.log import UpstreamLog
from skillman._upstream.slots import waiting_folder
from skillman._upstream.waiting import (
    SIDE_SUFFIXES,
    Notes,
    Waiting,
    discard_waiting,
    file_choices,
    read_waiting,
    resolution,
    save_progress,
    start_waiting,
)


def attempting(change: Change, fork: Verdict) -> AbstractContextManager[None]:
    """Return a block for one fork's work, so that its trouble does not hold up the others."""
    return change.attempt(partial(change.skip, fork.key, "not-merged"))


class ForkMerger:
    """Starts, resumes and finishes one fork's merge. `accept_loss` overrides the gate."""

    def __init__(
        self,
        change: Change,
        fork: Verdict,
        strategy: Strategy | None = None,
        *,
        accept_loss: bool = False,
    ) -> None:
        self._change, self._fork, self._key = change, fork, fork.key
        self._strategy = (strategy or Strategy())._replace(skill=fork.key)
        self._accept_loss = accept_loss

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
        arbiter = _RecordingArbiter(self._strategy.arbiter, log)
        merge, moves, concessions = merge_into_fork(
            base=apply_rewrites(base, previous.rewrites),
            fork=self._fork.tree,
            upstream=apply_rewrites(upstream, rewrites),
            strategy=self._strategy._replace(arbiter=arbiter),
        )
        notes = Notes(
            moves=moves,
            concessions=concessions,
            files=merge.files,
            commits=log.subjects(),
            conflicts=arbiter.unanswered,
            choices=file_choices(merge),
        )
        record = forks.new_provenance(change, original.key, upstream, origin, rewrites)
        record = _with_losses_carried(record, previous, merge.renames)
        waiting = Waiting(self._fork.tree, previous, upstream, record, notes)
        if merge.conflicts:
            self.wait(merge, waiting)
        elif failures := self._finish(waiting, merge.tree, merge.files):
            start_waiting(change, self._key, merge, waiting)
            self._report_waiting(_would_fail(failures), notes, tuple(merge.files), by_gate=True)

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
        change, key, side = self._change, self._key, self._strategy.side
        waiting, files = self.waiting()
        notes, theirs = waiting.notes, waiting.theirs
        resolved, left = resolution(files, waiting, side)
        if left:
            self._report_waiting(f"still unresolved: {', '.join(left)}", notes)
            return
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
        changed = _what_changed(self._fork.tree, since.tree, theirs, notes.files)
        if failures := self._finish(waiting, since.tree, changed):
            save_progress(change, key, resolved, notes)
            self._report_waiting(_would_fail(failures), notes, by_gate=True)
        else:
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

    def _finish(self, waiting: Waiting, tree: Tree, files: list[FileMerge]) -> list[Failure]:
        """Write the merged fork on its new base. If the gate objects, return why instead."""
        change, record, notes = self._change, waiting.next, waiting.notes
        key = layout.unit_key(record.name)
        if self._accept_loss:
            lost = losses(record.copy.outline, tree, outline(key, tree))
            record = record.with_baseline(accepted=lost)
        if failures := self._judge(key, record, tree):
            return failures
        details = [self._take_new_name(key, tree)] if key != self._key else []
        theirs = waiting.theirs
        record = record.with_baseline(waived=self._waived(theirs, tree))
        forks.write_guarded(change, key, tree, forks.rebaselined(key, record, tree))
        change.report.skills.append(
            Outcome(key, "merged", "; ".join(details), tuple(files), None, tuple(notes.commits))
        )
        change.report.notices += merge_notices(
            key, moves=notes.moves, concessions=notes.concessions
        )
        for warning in merge_warnings(tree, self._fork.tree, theirs):
            change.report.notices.append(placed(warning, key, layout.local_folder(key)))
        return []

    def _waived(self, theirs: Tree, tree: Tree) -> dict[str, Waiver]:
        """Return what was accepted, measured again on the new base unless it has eroded since."""
        waived = self._previous.baseline.waived
        if not waived:
            return {}
        unedited = unedited_copy(self._change.library, self._key, self._previous)
        if hollowing_warnings(unedited, self._fork.tree, waived):
            return waived
        return waivers(theirs, tree)

    def _judge(self, key: str, record: Provenance, tree: Tree) -> list[Failure]:
        """Judge a merged fork against its new base alone: what upstream deleted is no loss."""
        base, before = record.copy.outline, self._previous.baseline.outline
        described = base.described and before.described
        unmeasured = Measure(sizes={}, headings=[], described=described, marked=before.marked)
        failures = gate_failures(key, tree, Guard(unmeasured, base, record.baseline.accepted))
        if self._fork.human:
            return [failure for failure in failures if failure.rule in ("unloadable", "markers")]
        return failures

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
        hint = f"Run `skillman resolve {name}`, or edit {edit}. Or use --ours, --theirs or --abort."
        if by_gate:
            hint = f"Edit {edit}. Or use --continue --accept-loss or --abort."
        change.tell("error", "conflict", reason, key, hint)


class _RecordingArbiter:
    """Hands each conflict on with upstream's commits there, and keeps the unanswered ones."""

    def __init__(self, arbiter: Arbiter | None, log: UpstreamLog) -> None:
        self._arbiter, self._log = arbiter, log
        self.unanswered: list[Conflict] = []

    def settle_hunk(self, path: str, conflict: Conflict) -> Answer:
        conflict = replace(conflict, commits=self._log.behind(conflict))
        answer = self._arbiter.settle_hunk(path, conflict) if self._arbiter else None
        if not isinstance(answer, Resolution):
            suggestion = answer.text if isinstance(answer, Suggestion) else None
            self.unanswered.append(replace(conflict, suggestion=suggestion))
        return answer

    def choose_file(self, path: str, reason: str) -> Side | None:
        return self._arbiter.choose_file(path, reason) if self._arbiter else None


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
