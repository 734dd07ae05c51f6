"""Installing a Claude Code plugin whole: its own files, and a link for each of its skills."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.sources.catalog import Catalog
from skillman._operations.sources.support import replace_pinned
from skillman._rules.notice import Notice
from skillman._rules.tree import LINK, File, Tree, encode, fingerprints
from skillman._storage import layout
from skillman._storage.pins import PinnedPlugin
from skillman._storage.sources.plugins import MANIFEST, MARKETPLACE, Plugin
from skillman._storage.sources.pruned import Pruned


def install_plugins(change: Change, source: str, catalog: Catalog) -> None:
    wanted = change.library.config.sources[source].plugins
    for name in change.library.lock[source].plugins.keys() - {*wanted}:
        pin_plugin(change, source, name, {})
        change.did(name, "removed", "the plugin")
    for name in wanted:
        with change.attempt(partial(change.tell_error, "plugin", skill=name)):
            if name not in catalog.plugins:
                message = f"the source {source} no longer has this plugin, so it stays as it was"
                change.tell("warning", "plugin", message, name)
                continue
            if any(
                name in it.plugins for other, it in change.library.lock.items() if other != source
            ):
                raise SkillmanError(
                    "another source has a plugin of this name", "Remove that first."
                )
            before = change.library.lock[source].plugins.get(name)
            pin_plugin(change, source, name, _files(change, source, catalog, catalog.plugins[name]))
            if before != change.library.lock[source].plugins[name]:
                change.did(name, "updated" if before else "added", "the plugin, for Claude Code")


def pin_plugin(change: Change, source: str, name: str, tree: Tree) -> None:
    """With no files, the plugin goes."""
    pinned = change.library.lock[source]
    plugins = dict(pinned.plugins)
    old = plugins.pop(name, PinnedPlugin({}, []))
    replace_pinned(change, name, layout.plugin_folder(name), old.files, tree)
    if tree:
        links = (os.fsdecode(file.data) for file in tree.values() if file.mode == LINK)
        plugins[name] = PinnedPlugin(fingerprints(tree), sorted(map(posixpath.basename, links)))
    change.pin(source, pinned._replace(plugins=plugins))


def retarget_plugins(change: Change, source: str, old: str, new: str | None) -> None:
    """Follow a skill that has another key now, or with None is gone."""
    for name, plugin in change.library.lock[source].plugins.items():
        if old in plugin.skills:
            tree = dict(change.draft.read_folder(layout.plugin_folder(name)) or {})
            for path, file in [*tree.items()]:
                if file.mode == LINK and file.data.endswith(encode(f"/{old}")):
                    del tree[path]
                    if new:
                        tree[path] = File(file.data.removesuffix(encode(old)) + encode(new), LINK)
            pin_plugin(change, source, name, tree)


def left_out(change: Change, source: str, catalog: Catalog, command: str) -> Iterator[Notice]:
    """What the installed skills lack without their plugins. `command` adds the source."""
    pinned = change.library.lock[source]
    members = {
        plugin.name: keys
        for plugin in catalog.plugins.values()
        if plugin.name not in pinned.plugins
        and (keys := [key for key, pin in pinned.skills.items() if plugin.holds(pin.path)])
    }
    parts = {
        name: it
        for name in sorted(members)
        if (it := catalog.plugins[name].parts(catalog.contents))
    }
    if parts:
        names = sorted(parts, key=lambda name: -len(members[name]))
        listed = "; ".join(f"{name} also has {', '.join(parts[name])}" for name in names[:3])
        more = f"; and {len(names) - 3} more plugins" * (len(names) > 3)
        message = f"only skills are installed: the plugin {listed}{more}"
        hint = f"For a whole plugin, which runs code: `{command} --plugin {names[0]}`."
        yield Notice("warning", "plugin-parts", message, hint=hint)
    for name, keys in sorted(members.items()):
        mention = re.compile(
            encode(rf"(?<![\w-]){re.escape(name)}:(?:{'|'.join(map(re.escape, keys))})\b")
        )
        trees = (
            (it, change.draft.read_folder(layout.upstream_folder(source, it)) or {}) for it in keys
        )
        found = ((key, mention.search(file.data)) for key, tree in trees for file in tree.values())
        if first := next(((key, match[0].decode()) for key, match in found if match), None):
            message = f"it names `{first[1]}`, which Claude Code knows only with the plugin"
            hint = f"Run `{command} --plugin {name}`."
            yield Notice("warning", "plugin-name", message, first[0], hint=hint)


def _files(change: Change, source: str, catalog: Catalog, plugin: Plugin) -> Tree:
    hidden = {it.found.path for it in catalog.every()} | catalog.refused.keys()
    hidden |= {it.path for it in catalog.plugins.values()}
    hidden |= {posixpath.join(plugin.path, it) for it in (MARKETPLACE, "SKILL.md")}
    contents = Pruned(catalog.contents, hidden.__contains__)
    tree = dict(contents.read_skill(plugin.path, change.draft.privacy).tree)
    tree.setdefault(MANIFEST, File(encode(json.dumps(plugin.manifest, indent=2) + "\n")))
    for key, pin in change.library.lock[source].skills.items():
        if plugin.holds(pin.path):
            inner = pin.path[len(plugin.path) :].lstrip("/")
            inner = inner if inner and not plugin.listed else f"skills/{key}"
            tree[inner] = File(
                encode(f"{'../' * (3 + inner.count('/'))}{layout.SERVED}/{key}"), LINK
            )
    return tree
