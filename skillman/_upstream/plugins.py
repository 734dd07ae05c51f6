"""Installing a Claude Code plugin whole: its own files, and a link for each of its skills."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library.change import Change
from skillman._library.links import linked_skills
from skillman._skill.names import key_of
from skillman._skill.notice import Notice
from skillman._skill.tree import LINK, File, encode, with_folders
from skillman._sources.catalog import Catalog
from skillman._sources.contents import Pruned
from skillman._sources.marketplace import MARKETPLACE
from skillman._sources.plugins import Plugin
from skillman._upstream.parts import install_part, installed_part, report_lasting_fork
from skillman._upstream.plugin_manifests import joined_files

_MOST_NAMED = 3


def install_plugins(change: Change, source: str, catalog: Catalog) -> None:
    """Make a source's installed plugins those that the config wants, at the catalog's version."""
    wanted = change.library.config.sources[source].plugins
    for name in change.library.lock[source].plugins.keys() - set(wanted):
        remove_plugin(change, source, name)
        change.did(name, "removed", "the plugin")
    for name in wanted:
        with change.attempt(partial(change.tell_error, "plugin", skill=name)):
            _install_plugin(change, source, catalog, name)


def _install_plugin(change: Change, source: str, catalog: Catalog, name: str) -> None:
    """Install one plugin. A held one keeps its files, and only its links follow the skills."""
    library, key = change.library, layout.plugin_key(name)
    is_installed = name in library.lock[source].plugins
    if name not in catalog.plugins:
        message = f"the source {source} no longer has this plugin, so it stays as it was"
        change.tell("warning", "plugin", message, name)
        return
    if any(original.source != source for original in library.originals.get(key, [])):
        raise SkillmanError("another source has a plugin of this name", "Remove that first.")
    plugin = catalog.plugins[name]
    if is_installed and library.is_held(source, key):
        installed = installed_part(change, source, key)
        links = linked_skills(installed)
        own = {path: file for path, file in installed.items() if path not in links}
    else:
        own = own_files(change, catalog, plugin)
    if install_part(change, source, key, own | _links(change, source, plugin), plugin.path):
        detail = "the plugin, for Claude Code"
        if (fork := change.local_verdict(key)) and fork.drifted:
            detail += "; its fork has drifted"
        if is_installed and plugin.entry and key_of(plugin.entry["name"]) != name:
            detail += f"; its marketplace calls it {plugin.entry['name']}"
        change.did(name, "updated" if is_installed else "added", detail)


def remove_plugin(change: Change, source: str, name: str) -> None:
    """Remove a plugin's own files. Its skills stay, and so does a fork of it."""
    install_part(change, source, layout.plugin_key(name), {})
    report_lasting_fork(change, layout.plugin_key(name))


def retarget_plugins(change: Change, source: str, old: str, new: str | None) -> None:
    """Have plugins follow a skill that has another key now, or with None is gone."""
    for name, pin in change.library.lock[source].plugins.items():
        if old not in pin.skills:
            continue
        tree = dict(installed_part(change, source, layout.plugin_key(name)))
        for path, key in linked_skills(tree).items():
            if key == old and new:
                tree[path] = _link_to(new, path)
            elif key == old:
                del tree[path]
        install_part(change, source, layout.plugin_key(name), tree, pin.path)


def left_out(change: Change, source: str, catalog: Catalog, command: str) -> Iterator[Notice]:
    """Say what the installed skills lack without their plugins. `command` adds the source."""
    pinned = change.library.lock[source]
    members = {}
    for plugin in catalog.plugins.values():
        keys = [key for key, pin in pinned.skills.items() if plugin.holds(pin.path)]
        if keys and plugin.name not in pinned.plugins:
            members[plugin.name] = keys
    parts = {name: catalog.plugins[name].parts(catalog.contents) for name in sorted(members)}
    names = sorted(filter(parts.get, parts), key=lambda name: -len(members[name]))
    if names:
        listed = [f"{name} also has {', '.join(parts[name])}" for name in names[:_MOST_NAMED]]
        if len(names) > _MOST_NAMED:
            listed.append(f"and {len(names) - _MOST_NAMED} more plugins")
        message = f"only skills are installed: the plugin {'; '.join(listed)}"
        hint = f"For a whole plugin, which runs code: `{command} --plugin {names[0]}`."
        yield Notice("warning", "plugin-parts", message, hint=hint)
    for name, keys in sorted(members.items()):
        if found := _first_qualified_name(change, source, catalog.plugins[name].namespace, keys):
            key, mention = found
            message = f"it names `{mention}`, which Claude Code knows only with the plugin"
            hint = f"Run `{command} --plugin {name}`."
            yield Notice("warning", "plugin-name", message, key, hint=hint)


def _first_qualified_name(
    change: Change, source: str, plugin: str, keys: list[str]
) -> tuple[str, str] | None:
    """Find a skill that names one of a plugin's as `PLUGIN:NAME`. Return its key and that text."""
    names = "|".join(map(re.escape, keys))
    mention = re.compile(encode(rf"(?<![\w-]){re.escape(plugin)}:(?:{names})\b"))
    for key in keys:
        for file in change.library.read_or_nothing(layout.upstream_folder(source, key)).values():
            if match := mention.search(file.data):
                return key, match[0].decode()
    return None


def own_files(change: Change, catalog: Catalog, plugin: Plugin) -> dict[str, File]:
    """Return a plugin's own files as they are served, with what its marketplace adds."""
    skills = {offer.found.path for offer in catalog.every()} | catalog.refused.keys()
    tree = source_files(change, catalog, plugin)
    places = (plugin.places(skill).items() for skill in skills)
    loaded = (place for each in places for place, is_loaded in each if is_loaded)
    is_gathered = "skills" in plugin.entry or any(
        posixpath.dirname(place) != "skills" for place in loaded
    )
    return tree | joined_files(plugin, tree, skills_are_gathered=is_gathered)


def source_files(change: Change, catalog: Catalog, plugin: Plugin) -> dict[str, File]:
    """Return the source's files of a plugin that lie in no skill and in no other plugin."""
    skills = {offer.found.path for offer in catalog.every()} | catalog.refused.keys()
    hidden = {other.path for other in catalog.plugins.values()}
    hidden |= {posixpath.join(plugin.path, name) for name in (MARKETPLACE, "SKILL.md")}

    def is_hidden(path: str) -> bool:
        """Return whether a path is one of those, a skill, or a link to a skill."""
        found = catalog.contents.resolve(path)
        return path in hidden or (found is not None and found[0] in skills)

    contents = Pruned(catalog.contents, is_hidden)
    return dict(contents.read_skill(plugin.path, change.draft.privacy).tree)


def _links(change: Change, source: str, plugin: Plugin) -> dict[str, File]:
    """Return the links to a plugin's installed skills.

    Each is linked where the plugin has it, since hooks and commands may name its files. One that
    Claude Code loads is also linked in `skills/`, the depth from which its own paths resolve.
    """
    in_place, gathered = {}, {}
    for key, pin in change.library.lock[source].skills.items():
        for place, is_loaded in plugin.places(pin.path).items():
            if place:
                in_place[place] = key
            if is_loaded:
                gathered[f"skills/{posixpath.basename(place) or key}"] = key
    # A link cannot stand where a folder of other skills does.
    folders = with_folders(in_place)
    gathered = {path: key for path, key in gathered.items() if f"{path}/" not in folders}
    return {path: _link_to(key, path) for path, key in (gathered | in_place).items()}


def _link_to(key: str, path: str) -> File:
    """Return a link from a path in a plugin's folder to the copy of a skill that serves."""
    way_to_root = "../" * (3 + path.count("/"))
    return File(encode(f"{way_to_root}{layout.SERVED}/{key}"), LINK)
