"""`merge-upstream`: bringing upstream's changes into forks, each whole or not at all."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.accept import require_servable
from skillman._operations.change.change import Change, Options
from skillman._operations.change.frame import changing, recover_if_needed
from skillman._operations.change.report import Outcome, Report
from skillman._operations.skills import guarding
from skillman._operations.skills.notices import failure_notices
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.rewriting import absolute_places, rewrites_for
from skillman._operations.skills.waiting import (
    SIDE_SUFFIXES,
    Waiting,
    discard_waiting,
    hold,
    other_branches,
    read_waiting,
    resolution,
    waiting_folder,
    waiting_keys,
)
from skillman._operations.sources.installing import refuse_if_risky
from skillman._operations.update import update_sources
from skillman._rules.gate.judge import Failure, Guard, Losses, Measure, judge, losses
from skillman._rules.merge.trees import Strategy, merge_trees
from skillman._rules.merge.values import FileMerge, Side
from skillman._rules.skill.names import key_of
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import Tree, with_executables
from skillman._storage import layout
from skillman._storage.files.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.provenance import Provenance
from skillman._storage.records import CorruptError
from skillman._storage.serving import Standing, Survey
from skillman._storage.sources.opening import Sources
from skillman._storage.view import LibraryView


def merge_upstream(
    place: Place,
    options: Options,
    names: Sequence[str] = (),
    *,
    fetch: bool = True,
    strategy: Strategy | None = None,
    strict: bool = False,
) -> Report:
    """Merge the named forks, or all."""
    recover_if_needed(place)
    sources = Sources(place, options.progress)
    if fetch:
        library = LibraryView(Disk(place))
        for name in _sources_of(library, _targets(Survey(library), names)):
            sources.prefetch(library.config.sources[name])
    with changing(place, options, "merge upstream into {skills}", sources=sources) as change:
        survey = change.survey()
        keys = _targets(survey, names)
        for standing in map(survey.find, keys if names else ()):
            if standing.kind != "fork":
                hint = "`skillman update` brings a skill that is not forked up to date."
                raise SkillmanError(f"'{standing.key}' is not a fork.", hint)
        if fetch:
            update_sources(change, _sources_of(change.library, keys))
            # A fork's own line says all that the update's would.
            merging = set(keys)
            outcomes = change.report.skills
            outcomes[:] = [o for o in outcomes if o.action != "updated" or o.name not in merging]
        if strict:
            refuse_if_risky(change)
        for standing in map(survey.find, () if change.refused else keys):
            if standing.kind == "fork":
                merge_fork(change, standing, strategy)
    return change.report


def merge_fork(change: Change, fork: Standing, strategy: Strategy | None = None) -> None:
    """Merge what the library already holds of a fork's upstream."""
    _each(change, fork, _merge, (strategy or Strategy())._replace(skill=fork.key))


def continue_merge(
    place: Place,
    options: Options,
    names: Sequence[str] = (),
    *,
    side: Side | None = None,
    accept_loss: bool = False,
) -> Report:
    """Finish merges from their waiting folders. `accept_loss` overrides the gate."""
    with changing(place, options, "merge upstream into {skills}") as change:
        survey = change.survey()
        for key in _waiting_targets(change, names):
            _each(change, survey.find(key), _continue, side, accept_loss)
    return change.report


def abort_merge(place: Place, options: Options, names: Sequence[str] = ()) -> Report:
    with changing(place, options, "abort the merge of {skills}") as change:
        for key in _waiting_targets(change, names):
            discard_waiting(change, key)
            change.did(key, "aborted", "the fork is as it was")
    return change.report


def _targets(survey: Survey, names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(survey.find(name).key for name in names)) or survey.local_names()


def _waiting_targets(change: Change, names: Sequence[str]) -> list[str]:
    waiting = waiting_keys(change.draft)
    keys = [key if (key := key_of(n)) in waiting else change.survey().find(n).key for n in names]
    if not waiting or not {*keys} <= {*waiting}:
        hint = f"Waiting: {', '.join(waiting)}." if waiting else "Run `skillman merge-upstream`."
        if branches := other_branches(change.draft):
            hint += f" Merges also wait on: {', '.join(branches)}."
        raise SkillmanError("There is no such merge waiting.", hint)
    return list(dict.fromkeys(keys)) or waiting


def _sources_of(library: LibraryView, keys: list[str]) -> list[str]:
    followed = set()
    for key in keys:
        with suppress(CorruptError):
            provenance = library.provenance(key)
            followed |= {provenance.origin.source} if provenance and provenance.origin else set()
    return [name for name in library.config.sources if name in followed]


def _each(change: Change, fork: Standing, work: Callable[..., None], *arguments: object) -> None:
    """Do one fork's work, so that its trouble does not hold up the others."""
    with change.attempt(partial(change.skip, fork.key, "not-merged")):
        if fork.failures:
            change.did(fork.key, "skipped", "a fork that is out of service is never merged")
            change.report.notices += failure_notices(fork)
        elif fork.provenance is None:
            raise SkillmanError(
                "its provenance cannot be read", f"Run `skillman accept {fork.key}`."
            )
        else:
            work(change, fork, fork.provenance, *arguments)


def _merge(change: Change, fork: Standing, previous: Provenance, strategy: Strategy) -> None:
    library, key, original = change.library, fork.key, fork.original
    waiting = read_waiting(change.draft, key)
    if waiting and waiting.previous.base_tree != previous.base_tree:
        discard_waiting(change, key)  # Someone else has merged this fork since.
    elif waiting and not strategy.side:
        _report_waiting(change, key, "a merge is still waiting", ())
        return
    elif waiting:
        _continue(change, fork, previous, strategy.side, False)
        if (
            (after := change.survey().get(key))
            and after.drifted
            and not read_waiting(change.draft, key)
        ):
            _each(change, after, _merge, strategy)
        return
    if original is None or not fork.drifted:
        _mend_base_ref(change, key, previous)
        return
    base = library.read_base(key, previous)
    upstream = pristine_original(change, original)
    known_places = absolute_places(base, previous)
    rewrites = rewrites_for(library, original, upstream, known_places)
    ours = (
        fork.tree if library.keeps_modes else with_executables(fork.tree, previous.base_executable)
    )
    merge = merge_trees(
        apply_rewrites(base, previous.rewrites), ours, apply_rewrites(upstream, rewrites), strategy
    )
    record = guarding.new_provenance(
        change, original.key, upstream, guarding.origin_of(original), rewrites
    )
    record = _with_losses_carried(record, previous, merge.renames)
    failures = [] if merge.conflicts else _judge(change, fork, previous, record, merge.tree)
    if merge.conflicts or failures:
        hold(change, key, merge, Waiting(fork.tree, previous, upstream, record))
        reason = _would_fail(failures) if failures else "its merge has conflicts"
        if merge.choices:
            reason += f" (of {' and '.join(SIDE_SUFFIXES.values())} files, rename the one to keep)"
        _report_waiting(change, key, reason, tuple(merge.files), by_gate=bool(failures))
    else:
        _settle(change, fork, record, merge.tree, tuple(merge.files))


def _continue(
    change: Change, fork: Standing, previous: Provenance, side: Side | None, accept_loss: bool
) -> None:
    key = fork.key
    again = f"Start again: `skillman merge-upstream --abort {key}`, then merge."
    waiting = read_waiting(change.draft, key)
    files = change.draft.read_folder(waiting_folder(change.draft, key))
    if not waiting or not files or waiting.previous.base_tree != previous.base_tree:
        raise SkillmanError("its waiting merge is gone or out of date", again)
    resolved, left = resolution(files, waiting, side)
    if left:
        _report_waiting(change, key, f"still unresolved: {', '.join(left)}", ())
        return
    since = merge_trees(waiting.fork, fork.tree, resolved)
    if since.conflicts:
        paths = ", ".join(file.path for file in since.conflicts)
        raise SkillmanError(f"the fork was edited meanwhile, and that conflicts in {paths}", again)
    change.draft.objects.put(waiting.upstream)
    record = _with_losses_carried(waiting.next, previous, {})
    if accept_loss:
        outline = change.library.outlines.of(since.tree, key_of(record.name))
        lost = losses(record.guard.base, since.tree, outline)
        record = record._replace(guard=record.guard._replace(accepted=lost))
    if failures := _judge(change, fork, previous, record, since.tree):
        _report_waiting(change, key, _would_fail(failures), (), by_gate=True)
        return
    changed = [
        path
        for path in sorted({*fork.tree, *since.tree})
        if fork.tree.get(path) != since.tree.get(path)
    ]
    _settle(change, fork, record, since.tree, tuple(FileMerge(path, "merged") for path in changed))
    discard_waiting(change, key)


def _with_losses_carried(
    record: Provenance, previous: Provenance, renames: dict[str, str]
) -> Provenance:
    """What a person let go stays let go, under upstream's new name for it."""
    base, old, new = record.guard.base, previous.guard.accepted, record.guard.accepted
    files = {renames.get(path, path) for path in old.files + new.files} & base.sizes.keys()
    return record._replace(
        guard=record.guard._replace(accepted=Losses(sorted(files), old.headings))
    )


def _judge(
    change: Change, fork: Standing, previous: Provenance, record: Provenance, tree: Tree
) -> list[Failure]:
    """Against the new base alone: what upstream itself deleted is no loss."""
    key = key_of(record.name)
    outline, base = change.library.outlines.of(tree, key), record.guard.base
    described = base.described and previous.guard.baseline.described
    unmeasured = Measure({}, [], described, previous.guard.baseline.marked)
    failures = judge(key, tree, outline, Guard(unmeasured, base, record.guard.accepted))
    return [f for f in failures if not fork.human or f.rule in ("unloadable", "markers")]


def _settle(
    change: Change, fork: Standing, record: Provenance, tree: Tree, files: tuple[FileMerge, ...]
) -> None:
    """The base becomes the new upstream, and the gate's baseline the merged state."""
    key, detail = key_of(record.name), ""
    if key != fork.key:
        if (taken := change.survey().get(key)) and taken.local:
            hint = f"Remove or rename {taken.local} first."
            raise SkillmanError(f"upstream renamed it to '{key}', which the library has", hint)
        require_servable(change, key, tree)
        guarding.remove_guarded(change, fork.key)
        guarding.set_human(change, key, fork.human)
        change.heirs[fork.key] = key
        detail = f"upstream renamed it from {fork.key}"
    guarding.write_guarded(
        change, key, tree, guarding.rebaselined(change.library, key, record, tree)
    )
    change.report.skills.append(Outcome(key, "merged", detail, files))


def _mend_base_ref(change: Change, key: str, provenance: Provenance) -> None:
    """Clones do not get private refs, so the commit is made again from `.base/`."""
    ref = layout.base_ref(key)
    if change.repository and change.repository.ref(ref) != provenance.base_commit:
        base = change.library.read_base(key, provenance)
        change.draft.set_ref(ref, guarding.base_commit(change, change.draft.objects.put(base).id))


def _would_fail(failures: list[Failure]) -> str:
    return "the merged skill would fail the gate: " + "; ".join(f.message for f in failures)


def _report_waiting(
    change: Change, key: str, reason: str, files: tuple[FileMerge, ...], *, by_gate: bool = False
) -> None:
    folder, name = waiting_folder(change.draft, key), shlex.quote(key)
    change.report.skills.append(
        Outcome(key, "conflict", "the fork serves unchanged", files, folder)
    )
    other_ways = "--continue --accept-loss" if by_gate else "--ours, --theirs"
    hint = (
        f"Edit the files in {folder} and run `skillman merge-upstream {name} --continue`. "
        f"Or use {other_ways} or --abort."
    )
    change.tell("error", "conflict", reason, key, hint)
