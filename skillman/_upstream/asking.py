"""From the skills and plugins that a person names, to a source's settings."""

from collections.abc import Sequence
from contextlib import suppress

from skillman._errors import NotFoundError, SkillmanError, unknown
from skillman._library.change import Change
from skillman._library.config import Source
from skillman._skill.names import key_of
from skillman._skill.notice import a_few
from skillman._sources.catalog import Catalog, Offer, catalog_of
from skillman._sources.plugins import plugin_named


def asked_for(
    change: Change, name: str, source: Source, skills: Sequence[str], plugins: Sequence[str]
) -> tuple[Source, Catalog]:
    """Return the source with what is asked for now, and all that it had before."""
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
    """Raise an error unless a source has each of these skills and plugins."""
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
    """Add skills and plugins to a source's settings, and return those with its catalog."""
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
    """Find a skill by its path or its name, which may follow its plugin's or its folders'."""
    *above, last = typed.strip("/").split("/")
    key = key_of(last)
    for offer in catalog.every():
        path = offer.found.path
        plugins = [plugin for plugin in catalog.plugins.values() if plugin.holds(path)]
        holders = {name for plugin in plugins for name in (plugin.name, *plugin.other_names)}
        is_named = key == key_of(offer.name) or path == typed.strip("/")
        if is_named and {*above} <= {source, *holders, *path.split("/")}:
            return offer
    refusals = [why for path, why in catalog.refused.items() if path.endswith(key)]
    hint = refusals[0] if refusals else f"It has: {', '.join(list(catalog.offers)[:20])}."
    raise unknown(f"skill in {source}", typed, [] if refusals else catalog.offers, hint)


def _plugin_named(catalog: Catalog, typed: str) -> str:
    """Return the name of the plugin that was asked for. With no name typed, there must be one."""
    known = sorted(catalog.plugins)
    if not typed and len(known) == 1:
        return known[0]
    if typed and key_of(typed) not in known and (notice := catalog.elsewhere.get(key_of(typed))):
        hint = notice.hint or "Only `claude plugin install` installs one from a package."
        raise NotFoundError(f"The plugin '{typed}' is kept in another repository.", hint)
    if typed and (plugin := plugin_named(catalog.plugins, key_of(typed))):
        return plugin.name
    faults = [
        notice.message
        for notice in catalog.notices
        if notice.code in ("marketplace", "plugin-manifest")
    ]
    hints = [f"{fault}." for fault in faults[:3]]
    if names := [*known, *catalog.elsewhere]:
        hints.append(f"It has: {a_few(names, 30)}.")
    hint = " ".join(hints) or "No manifest or marketplace in a .claude-plugin folder names one."
    if typed:
        raise unknown("plugin in the source", typed, names, hint)
    if not names:
        raise NotFoundError("The source has no plugin that loads.", hint)
    raise SkillmanError("Say which of the source's plugins you want.", hint)
