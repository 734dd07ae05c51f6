"""Adopting the plugins that Claude Code installed, with the edits made in its cache."""

import os
import posixpath
from functools import partial

from skillman._commands.add import locate
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library.agents import claude_folder
from skillman._library.change import Change
from skillman._library.config import add_command
from skillman._library.links import linked_skills
from skillman._library.lock import Pin
from skillman._library.render import render_fork
from skillman._library.view import Original
from skillman._merge.trees import merge_trees, same_file, same_tree
from skillman._skill.header import skill_file
from skillman._skill.names import key_of
from skillman._skill.notice import a_few
from skillman._skill.tree import Tree
from skillman._sources.addresses import parse_address
from skillman._sources.catalog import Catalog, read_catalog
from skillman._sources.contents import Contents, FolderContents, Pruned
from skillman._sources.marketplace import MARKETPLACE
from skillman._sources.plugins import Plugin, plugin_named
from skillman._sources.versions import History
from skillman._upstream import adopting
from skillman._upstream.claude_plugins import Install, installs_for, origin_of
from skillman._upstream.installing import install
from skillman._upstream.parts import installed_part
from skillman._upstream.plugins import own_files, source_files
from skillman._upstream.tracing import closest_age, with_modes_of

_CLAUDES_OWN = (".git", ".in_use", ".orphaned_at", "node_modules")


def adopt_plugins(change: Change) -> bool:
    """Adopt the enabled plugins of the library's own scope. Return whether that has any plugins."""
    place = change.place
    try:
        installs = installs_for(None if place.is_user else place.root)
    except SkillmanError as error:
        change.tell("warning", "left", f"no plugin is adopted: {error.message}", hint=error.hint)
        return False
    scopes = ["user"] if place.is_user else ["project", "local"]
    ours = [cached for cached in installs if cached.scope in scopes]
    users = [cached.id for cached in installs if cached.is_enabled and cached.scope == "user"]
    if users and not place.is_user:
        message = f"Claude Code has plugins for all your projects: {', '.join(users)}"
        change.tell("note", "user-plugins", message, hint="`skillman -g adopt` takes those.")
    for cached in ours:
        if cached.is_enabled:
            with change.attempt(partial(_leave, change, cached)):
                _PluginAdoption(change, cached).run()
        else:  # Serving it would start its hooks and servers.
            change.tell("note", "left", f"the plugin {cached.id} is left as it is: it is disabled")
    return bool(ours)


def _leave(change: Change, plugin: Install, error: SkillmanError) -> None:
    """Report why a plugin was not adopted."""
    message = f"the plugin {plugin.id} is left as it is: {error.message}"
    change.tell("warning", "left", message, hint=error.hint)


class _PluginAdoption:
    """Adopts one plugin from Claude Code's cache."""

    def __init__(self, change: Change, cached: Install) -> None:
        """Find the source of a cached plugin. Raise SkillmanError if it cannot be adopted."""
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
        """Install the plugin at the version closest to its cache, and fork what was edited."""
        change, history = self._change, History(self._change.sources, self._source, {})
        paths = {self._path, self._cached.path or self._path}
        age = closest_age(history, paths, self._files, self._cached.commit)
        plugin = self._plugin_in(self._catalog(history.contents(age)))
        plugins = dict.fromkeys([*self._source.plugins, plugin.name])
        self._source = self._source._replace(plugins=(*plugins,))
        then = self._catalog(history.contents(age))
        edits = self._edits(then, plugin)
        edited, missing = self._other_edits(then, plugin)
        pinned = self._library.lock.get(self._name)
        newest = min(age, history.age_of(pinned.commit)) if pinned else age
        contents = history.contents(newest) if history.latest.commit else history.latest
        members = self._install(plugin.name, self._catalog(contents))
        if newest == age and not edited and not missing:
            adopting.forget_risks(change, {plugin.name, self._name, *members})

        origin = self._name + (f" at {then.contents.commit[:7]}" if then.contents.commit else "")
        change.did(plugin.name, "plugin", f"{self._cached.id}, from {origin}")
        if edited:
            key = layout.plugin_key(plugin.name)
            installed = installed_part(change, self._name, key)
            base = own_files(change, then, plugin)
            base |= {path: installed[path] for path in linked_skills(installed)}
            edits[key] = plugin.path, base, {**base, **edited}
        for key, (path, base_files, copy) in edits.items():
            self._fork(key, path, base_files, copy, then.contents.commit)
        self._tell_what_it_lacks(plugin.name, missing)
        adopting.keep_serving(change, claude_folder(self._library))
        message = f"Claude Code loads its own {self._cached.id} until that is uninstalled"
        hint = f"Run `{self._cached.uninstall_command}`. To disable it is not enough."
        change.tell("warning", "plugin-original", message, plugin.name, hint)

    def _install(self, plugin: str, catalog: Catalog) -> list[str]:
        """Install the source, and return the keys of the plugin's skills.

        Of the install's outcomes, the report keeps only those of the source's other skills.
        """
        report = self._change.report
        count, diff = len(report.skills), report.diff
        # What else its marketplace lists was not asked about.
        install(self._change, self._name, self._source, catalog._replace(notices=[]))
        if not (pinned := self._library.lock[self._name].plugins.get(plugin)):
            reason = [notice for notice in report.notices if notice.code == "plugin"][-1]
            raise SkillmanError(reason.message, reason.hint)
        own = {plugin, *pinned.skills}
        report.skills[count:] = [skill for skill in report.skills[count:] if skill.name not in own]
        report.diff = diff
        return pinned.skills

    def _catalog(self, contents: Contents) -> Catalog:
        """Return the catalog of one version of the plugin's source."""
        pinned = self._library.lock.get(self._name)
        pins = pinned.skills if pinned else {}
        return read_catalog(contents, self._name, self._source.path, pins, self._source)

    def _plugin_in(self, catalog: Catalog) -> Plugin:
        """Return the source's definition of the plugin that Claude Code has installed.

        It is looked up by name, and then by folder. Raise an error if the source has neither.
        """
        here = (plugin for plugin in catalog.plugins.values() if plugin.path == self._path)
        if plugin := plugin_named(catalog.plugins, key_of(self._cached.name)) or next(here, None):
            return plugin
        hint = f"For its skills alone: `{add_command(self._source, self._name)}`."
        raise SkillmanError(f"{self._source.url} has no manifest for {self._cached.name}", hint)

    def _edits(self, catalog: Catalog, plugin: Plugin) -> dict[str, tuple[str, Tree, Tree]]:
        """Return each edited skill's path in the source, its files there, and its cached ones."""
        edits, privacy = {}, self._change.draft.privacy
        for key, offer in catalog.offers.items():
            cached = map(self._files.resolve, plugin.places(offer.found.path))
            if found := next(filter(None, cached), None):
                base = catalog.read(offer, privacy).tree
                there = offer._replace(found=offer.found._replace(path=found[0]))
                copy = catalog._replace(contents=self._files).read(there, privacy, base).tree
                copy = with_modes_of(base, copy)
                if skill_file(copy) and not same_tree(base, copy):
                    edits[key] = offer.found.path, base, copy
        return edits

    def _fork(self, key: str, path: str, base: Tree, copy: Tree, commit: str | None) -> None:
        """Fork a skill or part with its edits. If it has a fork without them, set them aside."""
        change = self._change
        pin = Pin(name=key, description="", path=path, files={})
        original = Original(self._name, key, pin, commit)
        if not (own := change.draft.read_folder(layout.local_folder(key))):
            adopting.fork_as_found(change, original, base, copy)
            change.did(key, "fork", "edited in Claude Code's cache")
            return
        before = render_fork(self._library, original, base)
        after = render_fork(self._library, original, copy)
        merge = merge_trees(before, own, after)
        if merge.conflicts or not same_tree(merge.tree, own):
            change.set_aside(key, copy, f"{layout.local_folder(key)} is there already, without it")

    def _other_edits(self, catalog: Catalog, plugin: Plugin) -> tuple[Tree, list[str]]:
        """Return the cache's edited files outside the plugin's skills, and the paths it lacks."""
        privacy = self._change.draft.privacy
        skills = {offer.found.path for offer in catalog.every()}
        if plugin.path in skills:
            return {}, []
        base = source_files(self._change, catalog, plugin)
        members = [place for skill in skills for place in plugin.places(skill)]
        others = skills | {other.path for other in catalog.plugins.values()}
        hidden = {_inside(plugin, path) for path in others if path.startswith(plugin.path)}
        hidden |= {*members, MARKETPLACE}
        copy = Pruned(self._files, hidden.__contains__).read_skill("", privacy, base).tree
        copy = with_modes_of(base, copy)
        edited = {
            inner: file
            for inner, file in copy.items()
            if inner not in base or not same_file(base[inner], file)
        }
        return edited, [path for path in (*base, *members) if not self._files.resolve(path)]

    def _tell_what_it_lacks(self, plugin: str, missing: list[str]) -> None:
        """Warn of files that the cache lacked, and of packages that only the cache has."""
        if missing:
            message = f"it is served whole, with what its cache lacks: {a_few(sorted(missing), 5)}"
            self._change.tell("warning", "plugin", message, plugin)
        if self._files.resolve("node_modules"):
            message = "Claude Code installed packages for it, which skillman does not"
            hint = f"If it needs them, install them in {layout.PLUGINS}/{plugin}."
            self._change.tell("warning", "plugin-packages", message, plugin, hint)


def _inside(plugin: Plugin, path: str) -> str:
    """Return a path of the source from the plugin's folder."""
    return path[len(plugin.path) :].lstrip("/")
