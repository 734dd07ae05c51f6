"""`merge-upstream`: bringing upstream's changes into forks, each whole or not at all."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing, recover_if_needed
from skillman._operations.change.options import Options
from skillman._operations.change.report import Outcome, Report
from skillman._operations.skills.merging import ForkMerger, attempting
from skillman._operations.skills.waiting import discard_waiting, other_branches, waiting_keys
from skillman._operations.sources.installing import refuse_if_risky
from skillman._operations.update import update_sources
from skillman._rules.merge.trees import Strategy
from skillman._rules.merge.values import Side
from skillman._rules.skill.names import key_of
from skillman._storage.files.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.records import CorruptError
from skillman._storage.serving import Standing, Survey
from skillman._storage.sources.opening import Sources
from skillman._storage.view import LibraryView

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
) -> Report:
    """Merge the named forks, or all. With `only`, the rest of their sources stays as pinned."""
    recover_if_needed(place)
    sources = Sources(place, options.progress)
    if fetch:
        library = LibraryView(Disk(place))
        for name in _sources_of(library, _targets(Survey(library), names)):
            sources.prefetch(library.config.sources[name])
        if callable(only):
            only = bool(others := _side_effects(place, sources, names)) and only(others)
    with changing(place, options, SUMMARY, sources=sources) as change:
        survey = change.survey()
        keys = _forks(survey, names)
        if fetch:
            _update(change, keys, only=bool(only))
        if strict:
            refuse_if_risky(change)
        for standing in map(survey.find, () if change.refused else keys):
            if standing.kind == "fork":
                merge_fork(change, standing, strategy, accept_loss=accept_loss)
    return change.report


def merge_fork(
    change: Change, fork: Standing, strategy: Strategy | None = None, *, accept_loss: bool = False
) -> None:
    """Merge what the library already holds of a fork's upstream."""
    with attempting(change, fork):
        ForkMerger(change, fork, strategy, accept_loss=accept_loss).merge()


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
        survey = change.survey()
        for fork in map(survey.find, _waiting_targets(change, names)):
            with attempting(change, fork):
                ForkMerger(change, fork, Strategy(side), accept_loss=accept_loss).resume()
    return change.report


def abort_merge(place: Place, options: Options, names: Sequence[str] = ()) -> Report:
    with changing(place, options, "abort the merge of {skills}") as change:
        for key in _waiting_targets(change, names):
            discard_waiting(change, key)
            change.did(key, "aborted", "the fork is as it was")
    return change.report


def _targets(survey: Survey, names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(survey.find(name).key for name in names)) or survey.local_names()


def _forks(survey: Survey, names: Sequence[str]) -> list[str]:
    keys = _targets(survey, names)
    for standing in map(survey.find, keys if names else ()):
        if standing.kind != "fork":
            hint = "`skillman update` brings a skill that is not forked up to date."
            if standing.local:
                hint = "--onto attaches it to an original."
            raise SkillmanError(f"'{standing.key}' is not a fork.", hint)
    return keys


def _update(change: Change, keys: list[str], *, only: bool) -> None:
    def originals() -> set[str]:
        forks = map(change.survey().find, keys)
        return {fork.original.key for fork in forks if fork.original}

    update_sources(
        change, _sources_of(change.library, keys), only={*keys, *originals()} if only else ()
    )
    # A fork's own line says all that the update's would.
    merging, outcomes = set(keys), change.report.skills
    outcomes[:] = [it for it in outcomes if it.action != "updated" or it.name not in merging]


def _side_effects(place: Place, sources: Sources, names: Sequence[str]) -> list[Outcome]:
    with changing(place, Options(dry_run=True), SUMMARY, sources=sources) as change:
        keys = _forks(change.survey(), names)
        del change.report.skills[:]
        _update(change, keys, only=False)
    own = {change.heirs.get(key, key) for key in keys}
    return [it for it in change.report.skills if it.name not in own and it.action != "held"]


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
