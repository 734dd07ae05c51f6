"""One fork's merge with its upstream: whole, or waiting for a person while the fork serves."""

import os
import shlex
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.accept import require_servable
from skillman._operations.change.change import Change
from skillman._operations.change.report import Outcome, placed
from skillman._operations.skills import guarding
from skillman._operations.skills.notices import failure_notices, merge_notices, orphan_notices
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.reading import rewritten_base
from skillman._operations.skills.rewriting import absolute_places, rewrites_for
from skillman._operations.skills.upstream_log import UpstreamLog
from skillman._operations.skills.waiting import (
    SIDE_SUFFIXES,
    Waiting,
    discard_waiting,
    hold,
    read_waiting,
    resolution,
    save_progress,
    waiting_folder,
)
from skillman._rules.gate.hollowing import hollowing_warnings, waivers
from skillman._rules.gate.judge import Failure, Guard, Losses, Measure, Waiver, judge, losses
from skillman._rules.merge.following.fork import merge_into_fork, renumbered
from skillman._rules.merge.following.warnings import merge_warnings
from skillman._rules.merge.trees import Arbiter, Strategy, TreeMerge
from skillman._rules.merge.values import (
    Answer,
    Conflict,
    FileMerge,
    Resolution,
    Side,
    Suggestion,
)
from skillman._rules.skill.names import key_of
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import Tree, changed_paths
from skillman._storage import layout
from skillman._storage.merge_notes import FileChoice, Notes
from skillman._storage.provenance import Provenance
from skillman._storage.serving import Standing
from skillman._storage.view import Original


def attempting(change: Change, fork: Standing) -> AbstractContextManager[None]:
    """For one fork's work, so that its trouble does not hold up the others."""
    return change.attempt(partial(change.skip, fork.key, "not-merged"))


class ForkMerger:
    def __init__(
        self,
        change: Change,
        fork: Standing,
        strategy: Strategy | None = None,
        *,
        accept_loss: bool = False,
    ) -> None:
        self._change, self._fork, self._key = change, fork, fork.key
        self._strategy = (strategy or Strategy())._replace(skill=fork.key)
        self._accept_loss = accept_loss

    def merge(self) -> None:
        if self._is_out_of_service():
            return
        change, fork, key = self._change, self._fork, self._key
        waiting = read_waiting(change.draft, key)
        if waiting and waiting.previous.base_tree != self._previous.base_tree:
            discard_waiting(change, key)  # Someone else has merged this fork since.
        elif waiting and not self._strategy.side:
            self._report_waiting("a merge is still waiting", waiting.notes)
            return
        elif waiting:
            self.resume()
            after = change.survey().get(change.heirs.get(key, key))
            if after and after.drifted and not read_waiting(change.draft, key):
                ForkMerger(change, after, self._strategy, accept_loss=self._accept_loss).merge()
            return
        if fork.original and fork.drifted:
            self.merge_with(fork.original)
        else:
            self._mend_base_ref()
            change.report.notices += orphan_notices(fork)

    def merge_with(self, original: Original) -> None:
        change, previous, library = self._change, self._previous, self._change.library
        base = library.read_base(self._key, previous)
        upstream = pristine_original(change, original)
        rewrites = rewrites_for(library, original, upstream, absolute_places(base, previous))
        origin = guarding.origin_of(original)
        log = UpstreamLog(change, previous.origin, origin)
        clerk = _Clerk(self._strategy.arbiter, log)
        merge, moves, concessions = merge_into_fork(
            base=apply_rewrites(base, previous.rewrites),
            fork=self._fork.tree,
            upstream=apply_rewrites(upstream, rewrites),
            strategy=self._strategy._replace(arbiter=clerk),
        )
        notes = Notes(
            moves=moves,
            concessions=concessions,
            files=merge.files,
            commits=log.subjects(),
            conflicts=clerk.waiting,
            choices=_choices(merge),
        )
        record = guarding.new_provenance(change, original.key, upstream, origin, rewrites)
        record = _with_losses_carried(record, previous, merge.renames)
        waiting = Waiting(self._fork.tree, previous, upstream, record, notes)
        if merge.conflicts:
            reason = "its merge has conflicts"
            if merge.choices:
                names = " and ".join(SIDE_SUFFIXES.values())
                reason += f" (of {names} files, rename the one to keep)"
            hold(change, self._key, merge, waiting)
            self._report_waiting(reason, notes, tuple(merge.files))
            return
        if failures := self._finish(waiting, merge.tree, merge.files):
            hold(change, self._key, merge, waiting)
            self._report_waiting(_would_fail(failures), notes, tuple(merge.files), by_gate=True)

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
        reshaped = [it.path for it in notes.files if it.action == "conflict"]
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
        """The merge that waits, and the files of its folder."""
        draft = self._change.draft
        waiting = read_waiting(draft, self._key)
        files = draft.read_folder(waiting_folder(draft, self._key))
        if not waiting or not files or waiting.previous.base_tree != self._previous.base_tree:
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
        if self._fork.failures:
            self._change.did(self._key, "skipped", "a fork that is out of service is never merged")
            self._change.report.notices += failure_notices(self._fork)
        return bool(self._fork.failures)

    def _finish(self, waiting: Waiting, tree: Tree, files: list[FileMerge]) -> list[Failure]:
        """Unless the gate objects, upstream becomes the base, and the result the baseline."""
        change, record, notes = self._change, waiting.next, waiting.notes
        key = key_of(record.name)
        if self._accept_loss:
            lost = losses(record.guard.base, tree, change.library.outlines.of(tree, key))
            record = record._replace(guard=record.guard._replace(accepted=lost))
        if failures := self._judge(key, record, tree):
            return failures
        details = [self._take_new_name(key, tree)] if key != self._key else []
        theirs = waiting.theirs
        record = record._replace(waived=self._waived(theirs, tree))
        record = guarding.rebaselined(change.library, key, record, tree)
        guarding.write_guarded(change, key, tree, record)
        change.report.skills.append(
            Outcome(key, "merged", "; ".join(details), tuple(files), None, tuple(notes.commits))
        )
        change.report.notices += merge_notices(
            key, moves=notes.moves, concessions=notes.concessions
        )
        for warning in merge_warnings(tree, self._fork.tree, theirs):
            change.report.notices.append(placed(warning, key, layout.local_folder(key)))
        return []

    def _waived(self, theirs: Tree, tree: Tree) -> Mapping[str, Waiver]:
        """What was accepted is measured again on the new base, unless it has eroded since."""
        if not (waived := self._previous.waived):
            return {}
        base = rewritten_base(self._change.library, self._fork)
        has_eroded = hollowing_warnings(base, self._fork.tree, waived)
        return waived if has_eroded else waivers(theirs, tree)

    def _judge(self, key: str, record: Provenance, tree: Tree) -> list[Failure]:
        """Against the new base alone: what upstream itself deleted is no loss."""
        outline, base = self._change.library.outlines.of(tree, key), record.guard.base
        before = self._previous.guard.baseline
        unmeasured = Measure({}, [], base.described and before.described, before.marked)
        failures = judge(key, tree, outline, Guard(unmeasured, base, record.guard.accepted))
        return [f for f in failures if not self._fork.human or f.rule in ("unloadable", "markers")]

    def _take_new_name(self, key: str, tree: Tree) -> str:
        change = self._change
        if (taken := change.survey().get(key)) and taken.local:
            hint = f"Remove or rename {taken.local} first."
            raise SkillmanError(f"upstream renamed it to '{key}', which the library has", hint)
        require_servable(change, key, tree)
        guarding.remove_guarded(change, self._key)
        guarding.set_human(change, key, self._fork.human)
        change.heirs[self._key] = key
        return f"upstream renamed it from {self._key}"

    def _mend_base_ref(self) -> None:
        """Clones do not get private refs, so the commit is made again from `.base/`."""
        change, ref = self._change, layout.base_ref(self._key)
        if change.repository and change.repository.ref(ref) != self._previous.base_commit:
            base = change.library.read_base(self._key, self._previous)
            node = change.draft.store(layout.base_folder(self._key), base)
            guarding.set_base_ref(change, self._key, node.id)

    def _report_waiting(
        self, reason: str, notes: Notes, files: tuple[FileMerge, ...] = (), *, by_gate: bool = False
    ) -> None:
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


class _Clerk:
    """An `Arbiter` that hands each question on with its commits, and notes what became of it."""

    def __init__(self, arbiter: Arbiter | None, log: UpstreamLog) -> None:
        self._arbiter, self._log = arbiter, log
        self.waiting: list[Conflict] = []

    def settle_hunk(self, path: str, conflict: Conflict) -> Answer:
        conflict = replace(conflict, commits=self._log.behind(conflict))
        answer = self._arbiter.settle_hunk(path, conflict) if self._arbiter else None
        if not isinstance(answer, Resolution):
            suggestion = answer.text if isinstance(answer, Suggestion) else None
            self.waiting.append(replace(conflict, suggestion=suggestion))
        return answer

    def choose_file(self, path: str, reason: str) -> Side | None:
        return self._arbiter.choose_file(path, reason) if self._arbiter else None


def _choices(merge: TreeMerge) -> list[FileChoice]:
    reasons = {file.path: file.detail for file in merge.conflicts}
    return [
        FileChoice(path, reasons[path], [*choice.ours], [*choice.theirs])
        for path, choice in merge.choices.items()
    ]


def _what_changed(
    before: Tree, after: Tree, theirs: Tree, planned: list[FileMerge]
) -> list[FileMerge]:
    """A resumed merge's report, by the files themselves, since a person may have edited any."""
    plan = {it.path: it for it in planned}
    renamed = {it.detail.rpartition("from ")[2] for it in planned if it.path in after}
    asked = {it.path for it in planned if it.action == "conflict"}

    def line(path: str) -> FileMerge:
        old, new, other = (tree.get(path) for tree in (before, after, theirs))
        was = plan.get(path, FileMerge(path, ""))
        if path in asked and new in (old, other):
            return FileMerge(path, "ours" if new == old else "theirs", was.detail)
        if new == old or (new == other and was.action == "renamed"):
            return was
        if not new:
            return FileMerge(path, "deleted")
        if was.action == "merged" or path in asked:
            return FileMerge(path, "merged", was.detail)
        return FileMerge(path, "added" if not old else "updated" if new == other else "merged")

    changed = {it for it in changed_paths(before, after) if it in after or it not in renamed}
    unchanged = {it.path for it in planned if it.action in ("kept", "same")}
    return [*map(line, sorted(changed | asked | unchanged))]


def _with_losses_carried(
    record: Provenance, previous: Provenance, renames: dict[str, str]
) -> Provenance:
    """What a person let go stays let go, under upstream's new name for it."""
    base, old, new = record.guard.base, previous.guard.accepted, record.guard.accepted
    files = {renames.get(path, path) for path in old.files + new.files} & base.sizes.keys()
    return record._replace(
        guard=record.guard._replace(accepted=Losses(sorted(files), old.headings))
    )


def _would_fail(failures: list[Failure]) -> str:
    return "the merged skill would fail the gate: " + "; ".join(f.message for f in failures)
