"""`update`: bringing the upstream copies to their sources' newest version."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from skillman._commands.frame import changing
from skillman._errors import SkillmanError, unknown
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.apply import recover_if_needed
from skillman._library.attributes import mark_generated
from skillman._library.capture import capture_edits
from skillman._library.change import Change
from skillman._library.config import EVERY_SKILL, Source
from skillman._library.lock import PinnedSource
from skillman._library.marks import marked_now
from skillman._library.report import Options, Report
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._sources.addresses import require_ref, secret_url_for, sources_named
from skillman._sources.catalog import Chooser, catalog_of
from skillman._sources.opening import Sources
from skillman._upstream.installing import install, refuse_if_risky
from skillman._upstream.needs import unmet_needs
from skillman._upstream.source_moves import source_move


def update(
    place: Place,
    options: Options,
    names: Sequence[str] = (),
    *,
    ref: str | None = None,
    strict: bool = False,
    choose: Chooser | None = None,
) -> Report:
    """Replace the sources' upstream copies with their newest version.

    Among `names` may be addresses. The credentials in one are used for this fetch alone.
    """
    recover_if_needed(place)
    known = LibraryView(Snapshot(place)).config.sources
    sources = Sources(place, options.progress)
    named = []
    for typed in names:
        for name in _named(typed, known, place):
            named.append(name)
            if secret_url := secret_url_for(known[name], typed, place):
                sources.secret_urls[known[name].url] = secret_url
    chosen = list(dict.fromkeys(named or known))
    require_ref(ref)
    if ref and len(chosen) != 1:
        raise SkillmanError(
            "--ref is for one source.", "Name it: `skillman update SOURCE --ref REF`."
        )
    for name in chosen:
        sources.prefetch(known[name]._replace(ref=ref or known[name].ref))
    choose = choose and asked_ahead(place, sources, chosen, choose, ref)
    summary = f"update {', '.join(chosen)}"
    with changing(place, options, summary, capture=False, sources=sources) as change:
        if change.draft.kind(layout.LOCK) is None:
            change.start_lock()
        change.marked = marked_now(change)
        capture_edits(change)
        update_sources(change, chosen, ref, choose=choose)
        if strict:
            refuse_if_risky(change)
        if any("drifted" in outcome.detail for outcome in change.report.skills):
            hint = "Run `skillman merge-upstream --no-fetch`."
            change.tell("note", "drift", "forks have upstream changes waiting", hint=hint)
    return change.report


def update_sources(
    change: Change,
    names: Sequence[str],
    ref: str | None = None,
    only: Collection[str] = (),
    choose: Chooser | None = None,
) -> None:
    """Install the newest version of some sources. With `only`, just those skills move.

    A source that fails is reported, and the rest go on. If all fail, the first error is raised.
    """
    failures = []
    for name in names:
        if name + EVERY_SKILL in change.library.config.held:
            change.did(name, "held", f"`skillman hold --off {name}` lets it move")
            continue
        source = change.library.config.sources[name]
        source = source._replace(ref=ref or source.ref)
        try:
            catalog = catalog_of(change, name, source, None)
        except SkillmanError as error:
            failures.append(error)
            change.tell_error("source-failed", error)
            continue
        old = change.library.lock.get(name, PinnedSource(commit=None, skills={}))
        install(change, name, source, catalog, only, choose if source.new_skills else lambda *_: ())
        change.report.notices += unmet_needs(change, name, catalog)
        if move := source_move(change, name, old):
            change.report.sources.append(move)
            mark_generated(change.draft)
    if failures and len(failures) == len(names):
        raise failures[0]


def asked_ahead(
    place: Place, sources: Sources, names: Sequence[str], choose: Chooser, ref: str | None = None
) -> Chooser:
    """Ask now about the sources' new skills, and return a chooser that repeats the answers.

    A person may take their time, so they are asked in a rehearsal, which holds no lock.
    """
    answers: dict[str, Collection[str]] = {}

    def ask(name: str, skills: dict[str, str]) -> Collection[str]:
        return answers.setdefault(name, choose(name, skills))

    with changing(place, Options(dry_run=True), "", capture=False, sources=sources) as change:
        change.refused = True
        for name in names:
            with suppress(SkillmanError):
                source, pinned = change.library.config.sources[name], change.library.lock.get(name)
                catalog = catalog_of(change, name, source._replace(ref=ref or source.ref), None)
                if not pinned or catalog.offers.keys() - {*pinned.skills, *pinned.others.values()}:
                    update_sources(change, [name], ref, choose=ask)
    return lambda name, skills: answers.get(name, skills)


def _named(typed: str, known: Mapping[str, Source], place: Place) -> list[str]:
    """Return the sources that a name or an address means, or raise an error if none."""
    if names := sources_named(typed, known, place):
        return names
    raise unknown("source", typed, known, f"{layout.CONFIG} lists the sources.")
