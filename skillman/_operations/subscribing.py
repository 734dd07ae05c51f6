"""`init`, `add`, `update` and `remove`: which agents are served, and from which sources."""

import os
from collections.abc import Iterable, Sequence

from skillman._errors import NotFoundError, SkillmanError, unknown
from skillman._operations.capture import capture_edits
from skillman._operations.catalog import Catalog, read_catalog
from skillman._operations.change import Change, Options
from skillman._operations.forking import delete_local
from skillman._operations.installing import install, refuse_if_risky
from skillman._operations.report import Report
from skillman._operations.transacting import changing, recover_if_needed
from skillman._rules.names import key_of
from skillman._storage import layout, records
from skillman._storage.addresses import Address, location_of, parse_address, require_ref
from skillman._storage.agents import AGENTS, agent_name, real_folder, trust_file, trusted_folders
from skillman._storage.config import Source, set_member, set_source
from skillman._storage.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.library import Library, Original
from skillman._storage.sources import Sources


def init(place: Place, options: Options, agents: Sequence[str], copies: bool | None) -> Report:
    """Start a library, or serve more agents from one that is there."""
    entries = [agent_name(entry) or entry for entry in agents]
    for entry in entries:
        if entry in AGENTS and not place.is_user and not AGENTS[entry].project:
            raise SkillmanError(
                f"{entry} reads no folder in a project.",
                f"Serve it from your own library: `skillman -g init --agent {entry}`.",
            )
    if copies is None and any(entry in AGENTS and AGENTS[entry].needs_copies for entry in entries):
        copies = True
    with changing(place, options, "init", create=True) as change:
        is_new = not os.path.exists(change.place.absolute(layout.CONFIG))
        with change.editing_config() as document:
            if entries:
                document["agents"] = [] if is_new else document.get("agents", ["claude"])
            for entry in entries:
                set_member(document, "agents", entry, True)
            if copies is not None:
                document["copies"] = copies
        _trust(change, [entry for entry in entries if entry not in AGENTS])
    return change.report


def add(
    place: Place,
    options: Options,
    typed: str,
    *,
    start: str,
    skills: Sequence[str] = (),
    ref: str | None = None,
    name: str | None = None,
    strict: bool = False,
) -> Report:
    """Install a source's skills. `start` is the folder that a relative path is meant from."""
    sources = Sources(place, options.progress)
    address = locate(sources, parse_address(typed, place, start), ref)
    name = key_of(name) if name else address.name
    wanted = [key_of(skill) for skill in skills]
    # Before a repository is made or the lock taken, so that a wrong address leaves nothing behind.
    sources.latest(address.source)
    with changing(place, options, f"add {name}", create=True, sources=sources) as change:
        source = _widened(change, name, address.source, wanted)
        catalog = _catalog_to_add(change, name, source, wanted)
        install(change, name, source, catalog)
        if not change.library.lock[name].skills:
            reasons = (it.message for it in change.report.notices if it.code == "refused-skill")
            raise NotFoundError(
                f"There is no skill that loads in {source.url}.", "; ".join(reasons)
            )
        if strict:
            refuse_if_risky(change)
    return change.report


def update(
    place: Place,
    options: Options,
    names: Sequence[str] = (),
    *,
    ref: str | None = None,
    strict: bool = False,
) -> Report:
    """Replace the sources' upstream copies with their newest version."""
    recover_if_needed(place)
    known = Library(Disk(place)).config.sources
    chosen = [_source_name(name, known) for name in names] or list(known)
    require_ref(ref)
    if ref and len(chosen) != 1:
        raise SkillmanError(
            "--ref is for one source.", "Name it: `skillman update SOURCE --ref REF`."
        )
    sources = Sources(place, options.progress)
    for name in chosen:
        sources.prefetch(known[name]._replace(ref=ref or known[name].ref))
    summary = f"update {', '.join(chosen)}"
    with changing(place, options, summary, capture=False, sources=sources) as change:
        if change.draft.kind(layout.LOCK) is None:
            change.start_lock()
        capture_edits(change)
        update_sources(change, chosen, ref)
        if strict:
            refuse_if_risky(change)
        if any("drifted" in outcome.detail for outcome in change.report.skills):
            hint = "Run `skillman merge-upstream --no-fetch`."
            change.tell("note", "drift", "forks have upstream changes waiting", hint=hint)
    return change.report


def update_sources(change: Change, names: Sequence[str], ref: str | None = None) -> None:
    """A source that fails is reported, and the rest go on. If all fail, nothing could run."""
    failures = []
    for name in names:
        source = change.library.config.sources[name]
        source = source._replace(ref=ref or source.ref)
        try:
            catalog = _catalog(change, name, source, None)
        except SkillmanError as error:
            failures.append(error)
            change.tell_error("source-failed", error)
        else:
            install(change, name, source, catalog)
    if failures and len(failures) == len(names):
        raise failures[0]


def remove(place: Place, options: Options, name: str) -> Report:
    """Remove a source or one skill. A fork outlives its original; a second remove takes it."""
    with changing(place, options, f"remove {name}") as change:
        library, survey = change.library, change.survey()
        standing = survey.get(name)
        originals = library.originals.get(standing.key, []) if standing else []
        source_names = {*library.config.sources, *library.lock}
        is_whole_source = [(o.source, len(library.lock[o.source].skills)) for o in originals]
        if name in source_names and (standing is None or is_whole_source == [(name, 1)]):
            _remove_source(change, name)
        elif standing is None:
            raise unknown("skill or source", name, [*survey.names(), *source_names])
        elif standing.kind in ("handwritten", "learned") or not originals:
            delete_local(change, standing)
            change.did(standing.key, "removed")
        else:
            for original in originals:
                _remove_original(change, original)
    return change.report


def locate(sources: Sources, address: Address, ref: str | None) -> Address:
    """The address with its ref and its path settled."""
    require_ref(ref)
    source = address.source
    if address.secret_url:
        sources.secret_urls[source.url] = address.secret_url
    if address.tail:
        named = [
            n for n in sources.fetched(source).ref_names() if f"{address.tail}/".startswith(f"{n}/")
        ]
        head = max(named, key=len, default=address.tail.split("/")[0])
        source = source._replace(ref=head, path=address.tail[len(head) :].strip("/"))
    return address._replace(source=source._replace(ref=ref or source.ref))


def _widened(change: Change, name: str, source: Source, wanted: list[str]) -> Source:
    """The source with what was asked for now, and all that it had before."""
    known = change.library.config.sources.get(name)
    if known is None:
        return source._replace(skills=wanted or None)
    try:
        is_same = location_of(known, change.place) == location_of(source, change.place)
    except SkillmanError:
        is_same = False
    if not is_same or known.path != source.path:
        raise SkillmanError(
            f"The library has another source named '{name}': {known.url}.",
            "Give this one another name with --as NAME.",
        )
    skills = (
        None if not wanted or known.skills is None else list(dict.fromkeys(known.skills + wanted))
    )
    exclude = tuple(key for key in known.exclude if wanted and key not in wanted)
    return known._replace(ref=source.ref or known.ref, skills=skills, exclude=exclude)


def _catalog_to_add(change: Change, name: str, source: Source, wanted: list[str]) -> Catalog:
    pinned, known = change.library.lock.get(name), change.library.config.sources.get(name)
    # Adding one more skill should not move the others, where the pinned version has it.
    offered = {*pinned.skills, *pinned.others.values()} if pinned else set()
    stays = known and known.ref == source.ref and wanted and {*wanted} <= offered
    catalog = _catalog(change, name, source, pinned.commit if pinned and stays else None)
    for key in wanted:
        if key not in catalog.offers:
            refusals = [why for path, why in catalog.refused.items() if path.endswith(key)]
            listing = f"It has: {', '.join(list(catalog.offers)[:20])}."
            raise unknown(
                f"skill in {name}",
                key,
                [] if refusals else catalog.offers,
                refusals[0] if refusals else listing,
            )
    return catalog


def _catalog(change: Change, name: str, source: Source, commit: str | None) -> Catalog:
    contents = (commit and change.sources.at(source, commit)) or change.sources.latest(source)
    pins = change.library.lock[name].skills if name in change.library.lock else {}
    catalog = read_catalog(contents, name, source.path, pins)
    # A commit with no skills is upstream's decision. An empty folder is more likely a mishap.
    if not catalog.offers and not (pins and (contents.commit or catalog.refused)):
        reasons = [f"{path or name}: {reason}." for path, reason in catalog.refused.items()]
        reasons += [f"{n.message}. {n.hint}".strip() for n in catalog.notices]
        hint = " ".join(reasons[:5]) or "A skill is a folder with a SKILL.md."
        raise NotFoundError(f"There is no skill that loads in {source.url}.", hint)
    return catalog


def _source_name(name: str, known: Iterable[str]) -> str:
    if name.lower() not in known:
        raise unknown("source", name, known, f"{layout.CONFIG} lists the sources.")
    return name.lower()


def _remove_source(change: Change, name: str) -> None:
    pinned = change.library.lock.get(name)
    for key in pinned.skills if pinned else ():
        _remove_copy(change, name, key)
    change.pin(name, None)
    with change.editing_config() as document:
        set_source(document, name, None)


def _remove_original(change: Change, original: Original) -> None:
    name, key = original.source, original.key
    _remove_copy(change, name, key)
    pinned = change.library.lock[name]
    skills = {other: pin for other, pin in pinned.skills.items() if other != key}
    change.pin(
        name, pinned._replace(skills=skills, others=pinned.others | {original.pin.path: key})
    )
    if source := change.library.config.sources.get(name):
        if source.skills is None:
            source = source._replace(exclude=(*source.exclude, key))
        else:
            source = source._replace(skills=[other for other in source.skills if other != key])
        with change.editing_config() as document:
            set_source(document, name, source)


def _remove_copy(change: Change, source: str, key: str) -> None:
    change.draft.remove(layout.upstream_folder(source, key))
    is_forked = change.draft.kind(layout.provenance_file(key))
    detail = f"its fork keeps serving; `skillman remove {key}` takes that too" if is_forked else ""
    change.did(key, "removed", detail)


def _trust(change: Change, typed_folders: list[str]) -> None:
    library = change.library
    outside = [
        f for f in (real_folder(library, each) for each in typed_folders) if os.path.isabs(f)
    ]
    if outside:
        folders = sorted({*trusted_folders(library), *outside})
        change.draft.write_file(trust_file(library), records.dump({"folders": folders}))
