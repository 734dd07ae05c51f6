"""`add`: installing a source's skills."""

from collections.abc import Sequence

from skillman._errors import NotFoundError, SkillmanError, unknown
from skillman._operations.change.change import Change, Options
from skillman._operations.change.frame import changing
from skillman._operations.change.report import Report
from skillman._operations.sources.catalog import Catalog, catalog_of
from skillman._operations.sources.installing import install, refuse_if_risky
from skillman._rules.skill.names import key_of
from skillman._storage.config import Source
from skillman._storage.layout import Place
from skillman._storage.sources.addresses import Address, location_of, parse_address, require_ref
from skillman._storage.sources.opening import Sources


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
    catalog = catalog_of(change, name, source, pinned.commit if pinned and stays else None)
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
