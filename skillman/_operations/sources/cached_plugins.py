"""Adopting the plugins that Claude Code installed, with the edits made in its cache."""

import os
import posixpath
from collections.abc import Collection
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.add import locate
from skillman._operations.change.change import Change
from skillman._operations.skills.rewriting import rewrites_for
from skillman._operations.sources import adopting
from skillman._operations.sources.catalog import Catalog, read_catalog
from skillman._operations.sources.installing import install
from skillman._operations.sources.tracing import closest_age, with_modes_of
from skillman._rules.merge.trees import merge_trees, same_file, same_tree
from skillman._rules.skill.header import skill_file
from skillman._rules.skill.names import key_of
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.agents import real_folder, user_folder
from skillman._storage.claude_plugins import Install, installs_for, origin_of
from skillman._storage.config import add_command
from skillman._storage.pins import Pin
from skillman._storage.sources.addresses import parse_address
from skillman._storage.sources.contents import Contents, FolderContents
from skillman._storage.sources.plugins import Plugin
from skillman._storage.sources.pruned import Pruned
from skillman._storage.sources.versions import History
from skillman._storage.view import Original

_CLAUDES_OWN = (".git", ".in_use", ".orphaned_at", "node_modules")


def adopt_plugins(change: Change) -> bool:
    """Those of the library's own scope. Returns whether there were any."""
    place = change.place
    try:
        installs = installs_for(None if place.is_user else place.root)
    except SkillmanError as error:
        change.tell("warning", "left", f"no plugin is adopted: {error.message}", hint=error.hint)
        return False
    ours = [
        it for it in installs if it.scope in (["user"] if place.is_user else ["project", "local"])
    ]
    users = [it.id for it in installs if it.is_enabled and it.scope == "user"]
    if users and not place.is_user:
        message = f"Claude Code has plugins for all your projects: {', '.join(users)}"
        change.tell("note", "user-plugins", message, hint="`skillman -g adopt` takes those.")
    for it in ours:
        if it.is_enabled:
            with change.attempt(partial(_leave, change, it)):
                _PluginAdoption(change, it).run()
        else:  # Serving it would start its hooks and servers.
            change.tell("note", "left", f"the plugin {it.id} is left as it is: it is disabled")
    return bool(ours)


def _leave(change: Change, plugin: Install, error: SkillmanError) -> None:
    message = f"the plugin {plugin.id} is left as it is: {error.message}"
    change.tell("warning", "left", message, hint=error.hint)


class _PluginAdoption:
    def __init__(self, change: Change, cached: Install) -> None:
        self._change, self._library, self._cached = change, change.library, cached
        if change.library.config.copies:
            hint = "Run `skillman init --links` first."
            raise SkillmanError("a plugin is served by links, and this library serves copies", hint)
        if not os.path.isdir(cached.folder):
            raise SkillmanError(f"{cached.folder} is gone", "Use `skillman add SOURCE --plugin`.")
        if not (origin := origin_of(cached)):
            hint = "If it has a repository, use `skillman add SOURCE --plugin`."
            raise SkillmanError("its marketplace names no repository or folder for it", hint)
        address = parse_address(origin.source.address, change.place, change.place.root)
        address = locate(change.sources, address, origin.source.ref)
        address = address._replace(source=address.source._replace(path=origin.source.path or ""))
        self._name, self._source = adopting.subscription(change, address)
        self._path = origin.path
        self._files = Pruned(
            FolderContents(cached.folder), lambda path: posixpath.basename(path) in _CLAUDES_OWN
        )

    def run(self) -> None:
        change, history = self._change, History(self._change.sources, self._source, {})
        paths = {self._path, self._cached.path or self._path}
        age = closest_age(history, paths, self._files, self._cached.commit)
        plugin = self._plugin_in(self._catalog(history.contents(age)))
        plugins = dict.fromkeys([*self._source.plugins, plugin.name])
        self._source = self._source._replace(plugins=(*plugins,))
        then = self._catalog(history.contents(age))
        edits, (edited, missing) = self._edits(then, plugin), self._other_edits(then, plugin)
        pinned = self._library.lock.get(self._name)
        newest = min(age, history.age_of(pinned.commit)) if pinned else age
        contents = history.contents(newest) if history.latest.commit else history.latest
        members = self._install(plugin.name, self._catalog(contents))
        if newest == age and not edited and not missing:
            adopting.forget_risks(change, {plugin.name, self._name, *members})

        origin = self._name + (f" at {then.contents.commit[:7]}" if then.contents.commit else "")
        change.did(plugin.name, "plugin", f"{self._cached.id}, from {origin}")
        for key, (path, base, copy) in edits.items():
            self._fork(key, path, base, copy, then.contents.commit)
        self._tell_of(plugin.name, edited, missing)
        own = ".claude/skills"
        own = user_folder(own) if change.place.is_user else own
        adopting.keep_serving(change, real_folder(self._library, own))
        message = f"Claude Code loads its own {self._cached.id} until that is uninstalled"
        hint = f"Run `{self._cached.uninstall_command}`. To disable it is not enough."
        change.tell("warning", "plugin-original", message, plugin.name, hint)

    def _install(self, plugin: str, catalog: Catalog) -> list[str]:
        """Returns its skills. Of the outcomes, only those of the source's other skills are news."""
        report = self._change.report
        count, diff = len(report.skills), report.diff
        # What else its marketplace lists was not asked about.
        install(self._change, self._name, self._source, catalog._replace(notices=[]))
        if not (pinned := self._library.lock[self._name].plugins.get(plugin)):
            reason = [notice for notice in report.notices if notice.code == "plugin"][-1]
            raise SkillmanError(reason.message, reason.hint)
        own = {plugin, *pinned.skills}
        report.skills[count:] = [it for it in report.skills[count:] if it.name not in own]
        report.diff = diff
        return pinned.skills

    def _catalog(self, contents: Contents) -> Catalog:
        pinned = self._library.lock.get(self._name)
        pins = pinned.skills if pinned else {}
        return read_catalog(contents, self._name, self._source.path, pins, self._source)

    def _plugin_in(self, catalog: Catalog) -> Plugin:
        """Several may share a folder, and one may have moved since it was installed."""
        here = (it for it in catalog.plugins.values() if it.path == self._path)
        if plugin := catalog.plugins.get(key_of(self._cached.name)) or next(here, None):
            return plugin
        hint = f"For its skills alone: `{add_command(self._source, self._name)}`."
        raise SkillmanError(f"{self._source.url} has no manifest for it", hint)

    def _edits(self, catalog: Catalog, plugin: Plugin) -> dict[str, tuple[str, Tree, Tree]]:
        """Each edited skill's path in the source, its files there, and its files in the cache."""
        edits, privacy = {}, self._change.draft.privacy
        for key, offer in catalog.offers.items():
            inner = _inside(plugin, offer.found.path)
            if plugin.holds(offer.found.path) and (found := self._files.resolve(inner)):
                base = catalog.read(offer, privacy).tree
                there = offer._replace(found=offer.found._replace(path=found[0]))
                copy = catalog._replace(contents=self._files).read(there, privacy, base).tree
                copy = with_modes_of(base, copy)
                if skill_file(copy) and not same_tree(base, copy):
                    edits[key] = offer.found.path, base, copy
        return edits

    def _fork(self, key: str, path: str, base: Tree, copy: Tree, commit: str | None) -> None:
        change = self._change
        original = Original(self._name, key, Pin(key, "", path, "", {}, [], []), commit)
        if not (own := change.draft.read_folder(layout.local_folder(key))):
            adopting.fork_as_found(change, original, base, copy)
            change.did(key, "fork", "edited in Claude Code's cache")
            return
        before, after = (
            apply_rewrites(it, rewrites_for(self._library, original, it)) for it in (base, copy)
        )
        merge = merge_trees(before, own, after)
        if merge.conflicts or not same_tree(merge.tree, own):
            change.set_aside(key, copy, f"{layout.local_folder(key)} is there already, without it")

    def _other_edits(self, catalog: Catalog, plugin: Plugin) -> tuple[Tree, list[str]]:
        """What differs outside its skills, and what the cache lacks."""
        privacy, skills = self._change.draft.privacy, {it.found.path for it in catalog.every()}
        if plugin.path in skills:
            return {}, []
        hidden = skills | {it.path for it in catalog.plugins.values()}
        theirs = Pruned(catalog.contents, hidden.__contains__)
        base = theirs.read_skill(plugin.path, privacy).tree
        hidden = {_inside(plugin, it) for it in hidden if it.startswith(plugin.path)}
        copy = Pruned(self._files, hidden.__contains__).read_skill("", privacy, base).tree
        copy = with_modes_of(base, copy)
        edited = {p: it for p, it in copy.items() if p not in base or not same_file(base[p], it)}
        expected = [*base, *(_inside(plugin, it) for it in skills if plugin.holds(it))]
        return edited, [path for path in expected if not self._files.resolve(path)]

    def _tell_of(self, plugin: str, edited: Tree, missing: list[str]) -> None:
        if edited:  # Uninstalling would take these away.
            reason = f"only a plugin's own skills can be forked, and not {_a_few(edited)}"
            self._change.set_aside(plugin, edited, reason)
        if missing:
            message = f"it is served whole, with what its cache lacks: {_a_few(missing)}"
            self._change.tell("warning", "plugin", message, plugin)
        if self._files.resolve("node_modules"):
            message = "Claude Code installed packages for it, which skillman does not"
            hint = f"If it needs them, install them in {layout.plugin_folder(plugin)}."
            self._change.tell("warning", "plugin-packages", message, plugin, hint)


def _a_few(paths: Collection[str]) -> str:
    return ", ".join(sorted(paths)[:5]) + f" and {len(paths) - 5} more" * (len(paths) > 5)


def _inside(plugin: Plugin, path: str) -> str:
    return path[len(plugin.path) :].lstrip("/")
