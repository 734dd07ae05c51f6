"""From the skills and plugins that a person names, to a source's settings."""

from collections.abc import Sequence
from contextlib import suppress

from skillman._errors import NotFoundError, SkillmanError, unknown
from skillman._library.change import Change
from skillman._library.config import Source
from skillman._skill.names import key_of
from skillman._sources.catalog import Catalog, Offer, catalog_of


def asked_for(
    change: Change, name: str, source: Source, skills: Sequence[str], plugins: Sequence[str]
) -> tuple[Source, Catalog]:
    """The source with what is asked for now, and all that it had before."""
    pinned, known = change.library.lock.get(name), change.library.config.sources.get(name)
    if plugins and change.library.config.copies:
        hint = "Add its skills without --plugin, or serve links: `skillman init --links`."
        raise SkillmanError("A plugin is served by links, and this library serves copies.", hint)
    if not skills and not plugins:
        source = source._replace(skills=None, exclude=())
        return source, catalog_of(change, name, source, None)
    # Adding one more skill should not move the others, where the pinned version has it.
    if pinned and pinned.commit and known and known.ref == source.ref:
        with suppress(NotFoundError):
            return _widened(change, name, source, skills, plugins, pinned.commit)
    return _widened(change, name, source, skills, plugins, None)


def require_offered(
    catalog: Catalog, name: str, skills: Sequence[str], plugins: Sequence[str]
) -> None:
    for typed in skills:
        _offer_named(catalog, name, typed)
    for typed in plugins:
        _plugin_named(catalog, typed)


def _widened(
    change: Change,
    name: str,
    source: Source,
    skills: Sequence[str],
    plugins: Sequence[str],
    commit: str | None,
) -> tuple[Source, Catalog]:
    catalog, pinned = catalog_of(change, name, source, commit), change.library.lock.get(name)
    taken = {key: pin.path for key, pin in pinned.skills.items()} if pinned else {}
    wanted, names = [], dict(source.names)
    for typed in skills:
        offer = _offer_named(catalog, name, typed)
        key, path = key_of(offer.name), offer.found.path
        if taken.setdefault(key, path) != path and path not in taken.values():
            plugin = next(
                (plugin.name for plugin in catalog.plugins.values() if plugin.holds(path)), None
            )
            key = key_of(f"{plugin or path.split('/')[0]}-{key}")
            message = (
                f"another skill is installed as '{offer.name}', so {path} is served as '{key}'"
            )
            change.tell("note", "renamed", message, key)
        names |= {path: key} if offer in catalog.rivals else {}
        wanted.append(key)
    source = source._replace(
        skills=None if source.skills is None else [*dict.fromkeys(source.skills + wanted)],
        exclude=tuple(key for key in source.exclude if key not in wanted),
        plugins=(
            *dict.fromkeys(
                [*source.plugins, *(_plugin_named(catalog, plugin) for plugin in plugins)]
            ),
        ),
        names=names,
    )
    catalog = catalog_of(change, name, source, commit) if names or plugins else catalog
    catalog.offers.update({key: catalog.offers[key]._replace(optional=False) for key in wanted})
    return source, catalog


def _offer_named(catalog: Catalog, source: str, typed: str) -> Offer:
    """By its name, or by that after its plugin's or any folders above it."""
    *above, last = typed.strip("/").split("/")
    key = key_of(last)
    for offer in catalog.every():
        path = offer.found.path
        holders = [plugin.name for plugin in catalog.plugins.values() if plugin.holds(path)]
        is_named = key == key_of(offer.name) or path == typed.strip("/")
        if is_named and {*above} <= {source, *holders, *path.split("/")}:
            return offer
    refusals = [why for path, why in catalog.refused.items() if path.endswith(key)]
    hint = refusals[0] if refusals else f"It has: {', '.join(list(catalog.offers)[:20])}."
    raise unknown(f"skill in {source}", typed, [] if refusals else catalog.offers, hint)


def _plugin_named(catalog: Catalog, typed: str) -> str:
    if notice := catalog.elsewhere.get(typed.lower()):
        raise NotFoundError(f"The plugin '{typed}' is kept in another repository.", notice.hint)
    known = sorted(catalog.plugins)
    listing = f"It has: {', '.join(known[:30])}." if known else "It has no .claude-plugin folder."
    if not typed and len(known) != 1:
        raise SkillmanError("Say which of the source's plugins you want.", listing)
    if typed and key_of(typed) not in known:
        raise unknown("plugin in the source", typed, known, listing)
    return key_of(typed) if typed else known[0]
