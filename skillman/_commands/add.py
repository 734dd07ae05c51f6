"""`add`: installing a source's skills."""

from collections.abc import Mapping, Sequence

from skillman._commands.frame import changing
from skillman._errors import NotFoundError, SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.change import Change
from skillman._library.config import Source, add_command, parse_config
from skillman._library.report import Options, Report
from skillman._library.snapshot import Snapshot
from skillman._skill.names import key_of
from skillman._skill.notice import Notice, a_few
from skillman._sources.addresses import Address, is_same_source, parse_address, require_ref
from skillman._sources.catalog import Catalog, Chooser, no_skill_error, read_catalog
from skillman._sources.opening import Sources
from skillman._upstream.asking import asked_for, require_offered
from skillman._upstream.installing import install, refuse_if_risky
from skillman._upstream.needs import unmet_needs
from skillman._upstream.plugins import left_out

_MANY_SKILLS = 15


def add(
    place: Place,
    options: Options,
    typed: str,
    *,
    start: str,
    skills: Sequence[str] = (),
    plugins: Sequence[str] = (),
    ref: str | None = None,
    path: str | None = None,
    name: str | None = None,
    strict: bool = False,
    choose: Chooser | None = None,
) -> Report:
    """Install a source's skills. `start` is the folder that a relative path is meant from.

    Among `plugins`, an empty name stands for the only one. `choose` is asked about a large pack.
    """
    sources = Sources(place, options.progress)
    address = locate(sources, parse_address(typed, place, start), ref)
    source = address.source._replace(path=(path or address.source.path).strip("/"))
    config = parse_config(Snapshot(place).read_file(layout.CONFIG) or b"")
    known = config.sources
    name = key_of(name) if name else _name_for(place, known, address._replace(source=source))
    skills = [*skills, *address.skills]
    # Before a repository is made or the lock taken, so that a mistake leaves nothing behind, and
    # nobody waits while a person chooses.
    contents, fresh = sources.latest(source), None
    if name not in known:
        fresh = read_catalog(contents, name, source.path, {}, source, config.agents)
        if not fresh.offers and not plugins:
            raise no_skill_error(fresh, name, source)
        require_offered(fresh, name, skills, plugins)
        offered = [key for key, offer in fresh.offers.items() if not offer.optional]
        if choose and not (skills or plugins) and len(offered) > _MANY_SKILLS:
            if not (chosen := [*choose(name, fresh.described(offered))]):
                return Report(f"add {name}", options.dry_run)
            skills = chosen if len(chosen) < len(offered) else []
    with changing(place, options, f"add {name}", create=True, sources=sources) as change:
        is_new = name not in change.library.config.sources
        if fresh and is_new and not (skills or plugins or name in change.library.lock):
            catalog = fresh
        else:
            source, catalog = asked_for(change, name, _known(change, name, source), skills, plugins)
        install(change, name, source, catalog)
        if not (change.library.lock[name].skills or change.library.lock[name].plugins):
            reasons = [
                notice.message
                for notice in change.report.notices
                if notice.code in ("refused-skill", "plugin")
            ]
            reasons += [skipped.message for skipped in _passed_over(catalog)]
            message = f"There is no skill that loads in {source.url}."
            raise NotFoundError(message, "; ".join(reasons))
        if is_new and source.skills is None:
            change.report.notices += [*catalog.elsewhere.values(), *_passed_over(catalog)]
        change.report.notices += left_out(change, name, catalog, add_command(source, name))
        change.report.notices += unmet_needs(change, name, catalog)
        if strict:
            refuse_if_risky(change)
    return change.report


def locate(sources: Sources, address: Address, ref: str | None) -> Address:
    """Return an address with its ref and its path settled."""
    require_ref(ref)
    source = address.source._replace(ref=ref or address.source.ref)
    address = sources.identify(address._replace(source=source))
    source = address.source
    if address.tail:
        names = sources.mirror(source).remote_names()
        named = [name for name in names if f"{address.tail}/".startswith(f"{name}/")]
        head = max(named, key=len, default=address.tail.split("/")[0])
        source = source._replace(ref=head, path=address.tail[len(head) :].strip("/"))
    return address._replace(source=source._replace(ref=ref or source.ref))


def _name_for(place: Place, known: Mapping[str, Source], address: Address) -> str:
    """Return the name that the library has for a source, or else the first that is free."""
    names = [name for name in (address.name, address.other_name) if name]
    same = [name for name, source in known.items() if is_same_source(source, address.source, place)]
    if same:
        return next((name for name in names if name in same), same[0])
    return next((name for name in names if name not in known), address.name)


def _known(change: Change, name: str, source: Source) -> Source:
    """Return the library's source of this name at the ref asked for, or else an empty new one."""
    known = change.library.config.sources.get(name)
    if known is None:
        return source._replace(skills=[])
    if not is_same_source(known, source, change.place):
        raise SkillmanError(
            f"The library has another source named '{name}': {known.url}.",
            "Give this one another name with --as NAME.",
        )
    return known._replace(ref=source.ref or known.ref)


def _passed_over(catalog: Catalog) -> list[Notice]:
    """Return a note that names the skills which are installed only when asked for."""
    keys = [key for key, offer in catalog.offers.items() if offer.optional]
    if not keys:
        return []
    message = (
        "examples, fixtures, internal skills and those that a library does not serve are not "
        f"installed: {a_few(keys, 8)}"
    )
    return [Notice("note", "optional", message, hint="Ask for one with --skill.")]
