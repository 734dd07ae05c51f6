"""`merge-upstream`: bringing upstream's changes into forks, each whole or not at all."""

from collections.abc import Callable, Sequence

from skillman._commands.frame import changing
from skillman._commands.update import asked_ahead, update_sources
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.apply import recover_if_needed
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.reasons import Reasons
from skillman._library.report import Options, Outcome, Report
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._merge.trees import Strategy
from skillman._merge.values import Side
from skillman._sources.catalog import Chooser
from skillman._sources.opening import Sources
from skillman._upstream.installing import refuse_if_risky
from skillman._upstream.merging import ForkMerger, attempting
from skillman._upstream.slots import other_branches, waiting_keys
from skillman._upstream.waiting import discard_waiting

SUMMARY = "merge upstream into {skills}"

Narrow = Callable[[list[Outcome]], bool]
"""Told what else would change in the sources, it says whether to move only the named forks."""


def merge_upstream(
    place: Place,
    options: Options,
    names: Sequence[str] = (),
    *,
    fetch: bool = True,
    strategy: Strategy | None = None,
    strict: bool = False,
    only: bool | Narrow = False,
    accept_loss: bool = False,
    for_review: bool = False,
    choose: Chooser | None = None,
) -> Report:
    """Update the named forks' sources and merge those forks, or with no names, all of both.

    With `only`, nothing moves but the forks' originals. `choose` is asked about new skills.
    With `for_review`, the clean merge of an edited fork waits too, for `answer_with_model`.
    """
    recover_if_needed(place)
    sources = Sources(place, options.progress)
    every_source = not names and not only
    if fetch:
        moving = _fetch_ahead(place, sources, names, every_source=every_source)
        if callable(only):
            only = bool(others := _side_effects(place, sources, names)) and only(others)
        if choose and not only:
            choose = asked_ahead(place, sources, moving, choose)
    with changing(place, options, SUMMARY, sources=sources) as change:
        verdicts = change.evaluate()
        keys = _forks(verdicts, names)
        if fetch:
            _update(change, keys, only=bool(only), every_source=every_source, choose=choose)
        if strict:
            refuse_if_risky(change)
        if not change.refused:
            history = Reasons(change.library, change.repository)
            for fork in map(verdicts.find, keys):
                with attempting(change, fork):
                    ForkMerger(
                        change,
                        fork,
                        strategy,
                        accept_loss=accept_loss,
                        for_review=for_review,
                        history=history,
                    ).merge()
        moved = ", ".join(move.name for move in change.report.sources)
        if moved and all(outcome.action != "merged" for outcome in change.report.skills):
            change.report.summary = f"update {moved}"
    return change.report


def merge_fork(change: Change, fork: Verdict) -> None:
    """Merge what the library already holds of a fork's upstream."""
    with attempting(change, fork):
        ForkMerger(change, fork).merge()


def continue_merge(
    place: Place,
    options: Options,
    names: Sequence[str] = (),
    *,
    side: Side | None = None,
    accept_loss: bool = False,
) -> Report:
    """Finish merges from their waiting folders. `accept_loss` overrides the gate."""
    with changing(place, options, SUMMARY) as change:
        verdicts = change.evaluate()
        for fork in map(verdicts.find, _waiting_targets(change, names)):
            with attempting(change, fork):
                ForkMerger(change, fork, Strategy(side), accept_loss=accept_loss).resume()
    return change.report


def abort_merge(place: Place, options: Options, names: Sequence[str] = ()) -> Report:
    """Drop the named merges that wait, or all."""
    with changing(place, options, "abort the merge of {skills}") as change:
        for key in _waiting_targets(change, names):
            discard_waiting(change, key)
            change.did(key, "aborted", "the fork is as it was")
    return change.report


def _fetch_ahead(
    place: Place, sources: Sources, names: Sequence[str], *, every_source: bool
) -> list[str]:
    """Fetch the sources that are to move, and return their names.

    This is done before the lock is taken, so that nobody waits on the network.
    """
    library = LibraryView(Snapshot(place))
    verdicts = Verdicts(library)
    keys = [verdicts.find(name).key for name in names] or verdicts.local_keys()
    moving = list(library.config.sources) if every_source else _sources_of(library, keys)
    for name in moving:
        sources.prefetch(library.config.sources[name])
    verdicts.remember()
    return moving


def _forks(verdicts: Verdicts, names: Sequence[str]) -> list[str]:
    """Return the keys of the named forks, or with no names of all."""
    if not names:
        return [key for key in verdicts.local_keys() if verdicts.evaluate(key).kind == "fork"]
    skills = [verdicts.find(name) for name in names]
    for skill in skills:
        if skill.kind != "fork":
            hint = "`skillman update` brings a skill that is not forked up to date."
            if skill.local:
                hint = "--onto attaches it to an original."
            raise SkillmanError(f"'{skill.key}' is not a fork.", hint)
    return list(dict.fromkeys(skill.key for skill in skills))


def _update(
    change: Change,
    keys: list[str],
    *,
    only: bool = False,
    every_source: bool = False,
    choose: Chooser | None = None,
) -> None:
    """Update the sources of some forks. With `only`, nothing moves but those forks' originals."""
    library = change.library
    names = list(library.config.sources) if every_source else _sources_of(library, keys)
    moving: set[str] = set()
    if only:
        forks = map(change.evaluate().evaluate, keys)
        moving = {*keys, *(fork.original.key for fork in forks if fork.original)}
    update_sources(change, names, only=moving, choose=choose)
    # A fork's own line says all that the update's would.
    merging = set(keys)
    change.report.skills[:] = [
        outcome
        for outcome in change.report.skills
        if outcome.action != "updated" or outcome.name not in merging
    ]


def _side_effects(place: Place, sources: Sources, names: Sequence[str]) -> list[Outcome]:
    """Return what updating the forks' sources would do to other skills."""
    with changing(place, Options(dry_run=True), SUMMARY, sources=sources) as change:
        keys = _forks(change.evaluate(), names)
        del change.report.skills[:]
        _update(change, keys)
    own = {change.heirs.get(key, key) for key in keys}
    return [each for each in change.report.skills if each.name not in own and each.action != "held"]


def _waiting_targets(change: Change, names: Sequence[str]) -> list[str]:
    """Return the keys of the named merges that wait, or with no names of all."""
    waiting, keys = waiting_keys(change.draft), []
    for name in names:
        key = layout.unit_key(name)
        keys.append(key if key in waiting else change.evaluate().find(name).key)
    if not waiting or not {*keys} <= {*waiting}:
        hint = f"Waiting: {', '.join(waiting)}." if waiting else "Run `skillman merge-upstream`."
        if branches := other_branches(change.draft):
            hint += f" Merges also wait on: {', '.join(branches)}."
        raise SkillmanError("There is no such merge waiting.", hint)
    return list(dict.fromkeys(keys)) or waiting


def _sources_of(library: LibraryView, keys: list[str]) -> list[str]:
    """Return the names of the sources that some forks follow."""
    verdicts = Verdicts(library)
    followed = {verdicts.evaluate(key).source for key in keys}
    return [name for name in library.config.sources if name in followed]
