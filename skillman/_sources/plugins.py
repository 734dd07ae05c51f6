"""The Claude Code plugins of a source, by their manifests and by its marketplace."""

import json
import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._files.records import list_of, typed
from skillman._skill import limits
from skillman._skill.header import skill_file
from skillman._skill.names import is_inner_path, key_of
from skillman._skill.notice import Notice
from skillman._skill.tree import FOLDER, LINK
from skillman._sources.contents import Contents
from skillman._sources.marketplace import (
    MARKETPLACE,
    command_for_remote,
    current_name,
    entry_folder,
)

MANIFEST = ".claude-plugin/plugin.json"
HOOKS_FILE = "hooks/hooks.json"

MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError, SkillmanError)
"""What reading someone else's JSON may raise."""

# What each part is called, where it is by default, and its key in the manifest.
_PARTS = (
    ("agents", "agents", "agents"),
    ("commands", "commands", "commands"),
    ("hooks", HOOKS_FILE, "hooks"),
    ("MCP servers", ".mcp.json", "mcpServers"),
    ("language servers", ".lsp.json", "lspServers"),
    ("monitors", "monitors/monitors.json", "monitors"),
)


class SkillFolder(NamedTuple):
    """A folder of a plugin's skills, which lie at most `depth` levels below it.

    `real` is its path in the source, with links followed, and `place` its path in the plugin.
    """

    real: str
    place: str
    depth: int


class Plugin(NamedTuple):
    """A plugin, as its own `manifest` and its marketplace's `entry` give it. One may be empty.

    `other_names` are those that it also has or had. `marketplace` is its marketplace's name.
    """

    name: str
    path: str
    manifest: dict[str, Any]
    entry: dict[str, Any]
    skill_folders: list[SkillFolder]
    other_names: frozenset[str] = frozenset()
    marketplace: str = ""

    @property
    def namespace(self) -> str:
        """What Claude Code puts before the names of its skills."""
        return str(self.manifest.get("name") or self.entry["name"])

    def places(self, skill: str) -> dict[str, bool]:
        """Return where the plugin has a skill of the source, and if Claude Code loads it there."""
        places: dict[str, bool] = {}
        for real, place, depth in self.skill_folders:
            if not real or f"{skill}/".startswith(f"{real}/"):
                below = [name for name in skill[len(real) :].split("/") if name]
                if len(below) <= depth:
                    path = posixpath.join(place, *below)
                    places[path] = places.get(path) or len(below) <= 1
        return places

    def holds(self, skill: str) -> bool:
        """Return whether the skill in a folder of the source belongs to this plugin."""
        return bool(self.places(skill))

    def part_paths(self) -> list[str]:
        """Return the usual places of its manifest and its parts, from the source's root."""
        paths = [MANIFEST, *(path for _, path, _ in _PARTS)]
        return [posixpath.join(self.path, path) for path in paths]

    def parts(self, contents: Contents) -> list[str]:
        """Return the kinds of part that it has besides skills."""
        return [
            part
            for part, path, key in _PARTS
            if self.manifest.get(key)
            or self.entry.get(key)
            or contents.resolve(posixpath.join(self.path, path))
        ]


class Plugins(NamedTuple):
    """A source's plugins: those that are `here`, those kept `elsewhere`, and what is wrong."""

    here: dict[str, Plugin]
    elsewhere: dict[str, Notice]
    notices: list[Notice]


def read_plugins(contents: Contents, top: str, folders: Iterable[str]) -> Plugins:
    """Find a source's plugins. `folders` may each have a manifest, and `top` a marketplace."""
    return _PluginReader(contents, top).read(folders)


def plugin_named(plugins: dict[str, Plugin], name: str) -> Plugin | None:
    """Return the plugin that has a name, or else one that has it among its other names."""
    others = (plugin for plugin in plugins.values() if name in plugin.other_names)
    return plugins.get(name) or next(others, None)


def under_installed_names(plugins: dict[str, Plugin], names: Collection[str]) -> dict[str, Plugin]:
    """Return the plugins, with each renamed one under the name by which the library has it.

    That way its fork and its hold stay with it.
    """
    plugins = dict(plugins)
    for name in names:
        plugin = plugin_named(plugins, name)
        if plugin and plugin.name not in names:
            del plugins[plugin.name]
            other_names = plugin.other_names | {plugin.name}
            plugins[name] = plugin._replace(name=name, other_names=other_names)
    return plugins


def read_json(contents: Contents, path: str) -> dict[str, Any]:
    """Return the object in a JSON file, which is empty if there is no such file."""
    file = contents.resolve(path)
    if file is None or file[1].mode == FOLDER:
        return {}
    limits.Allowance().take(path, contents.size(*file))
    return typed(json.loads(contents.read(*file)), dict)


def paths_in(value: object) -> list[str]:
    """Return the paths in a field of a manifest, which takes one or a list."""
    if isinstance(value, str):
        return [value]
    return list_of(value or [], str)


class _PluginReader:
    """Reads each manifest and entry by itself, so that one fault costs one plugin."""

    def __init__(self, contents: Contents, top: str) -> None:
        self._contents = contents
        self._top = top
        self._found = Plugins(here={}, elsewhere={}, notices=[])

    def read(self, folders: Iterable[str]) -> Plugins:
        """Read the marketplace, and then the manifests in `folders` that it does not list."""
        file = posixpath.join(self._top, MARKETPLACE)
        with self._reporting("marketplace", file):
            marketplace = read_json(self._contents, file)
            for number, entry in enumerate(typed(marketplace.get("plugins", []), list), 1):
                with self._reporting("marketplace", f"entry {number} of {file}"):
                    self._read_entry(marketplace, typed(entry, dict))
            self._note_former_names(marketplace)
        listed = [plugin.path for plugin in self._found.here.values()]
        for folder in folders:
            # Where entries divide a folder among them, its manifest's name stands for the whole.
            if listed.count(folder) != 1:
                self._read_plugin(folder, entry={}, marketplace="")
        return self._found

    def _read_entry(self, marketplace: dict[str, Any], entry: dict[str, Any]) -> None:
        """Record the plugin of one entry, or that it is kept elsewhere."""
        name, source = typed(entry["name"], str), entry["source"]
        key = key_of(name)
        if isinstance(source, dict):
            self._found.elsewhere[key] = _kept_elsewhere(name, source)
            return
        path = entry_folder(marketplace, typed(source, str), self._folder_at)
        folder = self._folder_at(path)
        if folder is None:
            raise ValueError(f"the plugin '{name}' is said to be in {source}, which is no folder")
        self._read_plugin(folder.rstrip("/"), entry, str(marketplace.get("name", "")))

    def _folder_at(self, path: str) -> str | None:
        """Return the real folder at a path from the marketplace's root, with a final slash."""
        found = self._contents.resolve(f"{self._top}/{path}")
        if found is None or found[1].mode != FOLDER:
            return None
        return f"{found[0]}/"

    def _read_plugin(self, folder: str, entry: dict[str, Any], marketplace: str) -> None:
        """Record the plugin in a folder, if a manifest or an entry says that there is one."""
        file = posixpath.join(folder, MANIFEST)
        manifest = None  # It stays so if the file is malformed.
        with self._reporting("plugin-manifest", file):
            manifest = read_json(self._contents, file)
        if manifest is None or not (manifest or entry):
            return
        with self._reporting("plugin-manifest", f"the plugin in {folder or 'the top folder'}"):
            name = key_of(typed((entry or manifest)["name"], str))
            own_name = key_of(typed(manifest.get("name", name), str))
            skill_folders = self._skill_folders(folder, manifest, entry)
            plugin = Plugin(
                name, folder, manifest, entry, skill_folders, frozenset([own_name]), marketplace
            )
            self._found.here.setdefault(name, plugin)

    def _note_former_names(self, marketplace: dict[str, Any]) -> None:
        """Give each plugin the names that the marketplace's `renames` says it had."""
        for old in marketplace.get("renames") or {}:
            new = current_name(marketplace, old)
            if new and (plugin := self._found.here.get(key_of(new))):
                other_names = plugin.other_names | {key_of(old)}
                self._found.here[plugin.name] = plugin._replace(other_names=other_names)

    def _skill_folders(
        self, folder: str, manifest: dict[str, Any], entry: dict[str, Any]
    ) -> list[SkillFolder]:
        """Return the folders in which Claude Code looks for a plugin's skills."""
        listed = self._find(folder, paths_in(entry.get("skills")))
        # Plugins that share the marketplace's root each have only the skills that they list.
        if listed and folder == self._top and all(found.place for found in listed):
            return listed
        folders = self._find(folder, ["skills", *paths_in(manifest.get("skills"))]) + listed
        return folders or [SkillFolder(real=folder, place="", depth=0)]

    def _find(self, plugin: str, paths: list[str]) -> list[SkillFolder]:
        """Return the folders at some paths of a plugin, and the skills that are linked in them."""
        folders = []
        for path in map(posixpath.normpath, paths):
            place = "" if path == "." else path
            found = self._contents.resolve(posixpath.join(plugin, place))
            if found is None or found[1].mode != FOLDER or (place and not is_inner_path(place)):
                continue
            real = found[0]
            if self._is_skill(real):
                folders.append(SkillFolder(real, place, depth=0))
                continue
            # Commands may read the skills that lie deeper, though Claude Code does not list them.
            folders.append(SkillFolder(real, place, 1 if real == plugin else limits.FOLDER_DEPTH))
            for name, node in self._contents.children(real).items():
                target = self._contents.resolve(f"{real}/{name}") if node.mode == LINK else None
                if target and target[1].mode == FOLDER and self._is_skill(target[0]):
                    folders.append(SkillFolder(target[0], posixpath.join(place, name), depth=0))
        return folders

    def _is_skill(self, folder: str) -> bool:
        return skill_file(self._contents.children(folder)) is not None

    @contextmanager
    def _reporting(self, code: str, subject: str) -> Iterator[None]:
        """Turn a fault in some JSON into a warning that names it."""
        try:
            yield
        except MALFORMED as error:
            message = f"{subject} is malformed, and was ignored: {_reason(error)}"
            notice = Notice("warning", code, message)
            if notice not in self._found.notices:
                self._found.notices.append(notice)


def _reason(error: Exception) -> str:
    """Say what is wrong with some JSON, and on which line where that is known."""
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON at line {error.lineno} ({error.msg})"
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, SkillmanError):
        return error.message.rstrip(".")
    return str(error)


def _kept_elsewhere(name: str, source: dict[str, Any]) -> Notice:
    """Return the warning that a marketplace's plugin lies in another repository."""
    hint = ""
    if command := command_for_remote(source):
        hint = f"Add it as a source of its own: {command}"
    message = f"the marketplace's plugin '{name}' is kept elsewhere"
    return Notice("warning", "remote-plugin", message, hint=hint)
