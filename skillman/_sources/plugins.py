"""The Claude Code plugins of a source, by their manifests and by its marketplace."""

import json
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._files.records import typed
from skillman._skill import limits
from skillman._skill.names import key_of
from skillman._skill.notice import Notice
from skillman._skill.tree import FOLDER
from skillman._sources.contents import Contents

MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"

_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError, SkillmanError)
_ONLY_IN_A_MARKETPLACE = ("source", "strict", "category", "tags", "skills")
# What each part is called, where it is by default, and its key in the manifest.
_PARTS = (
    ("agents", "agents", "agents"),
    ("commands", "commands", "commands"),
    ("hooks", "hooks/hooks.json", "hooks"),
    ("MCP servers", ".mcp.json", "mcpServers"),
    ("language servers", ".lsp.json", "lspServers"),
    ("monitors", "monitors/monitors.json", "monitors"),
)


class Plugin(NamedTuple):
    """A plugin. `listed` has its skills' folders, if only a marketplace's entry defines it."""

    name: str
    path: str
    manifest: dict[str, Any]
    listed: list[str] | None = None

    def holds(self, skill: str) -> bool:
        """Return whether the skill in a folder of the source belongs to this plugin."""
        named = self.manifest.get("skills", [])
        folders = self.listed or ["skills", *(named if isinstance(named, list) else [named])]
        inside = (posixpath.normpath(posixpath.join(self.path, str(folder))) for folder in folders)
        return skill == self.path or any(f"{skill}/".startswith(f"{folder}/") for folder in inside)

    def part_paths(self) -> list[str]:
        """Return the usual places of its manifest and its parts, from the source's root."""
        paths = [MANIFEST, *(path for _, path, _ in _PARTS)]
        return [posixpath.join(self.path, path) for path in paths]

    def parts(self, contents: Contents) -> list[str]:
        """Return the kinds of part that it has besides skills."""
        return [
            part
            for part, path, key in _PARTS
            if self.manifest.get(key) or contents.resolve(posixpath.join(self.path, path))
        ]


def read_plugins(
    contents: Contents, top: str, folders: Iterable[str]
) -> tuple[dict[str, Plugin], dict[str, Notice], list[Notice]]:
    """Return the plugins that are here, those that are kept elsewhere, and what is wrong.

    `folders` may each have a manifest. `top` may have a marketplace.
    """
    plugins, elsewhere, notices = [], {}, []
    for folder in folders:
        with suppress(*_MALFORMED):
            if manifest := _read_json(contents, folder, MANIFEST):
                plugins.append(Plugin(key_of(manifest["name"]), folder, manifest))
    described = {plugin.path for plugin in plugins}
    try:
        for entry in _read_json(contents, top, MARKETPLACE).get("plugins", []):
            if isinstance(source := entry.get("source"), dict):
                elsewhere[str(entry.get("name")).lower()] = _kept_elsewhere(
                    entry.get("name"), source
                )
            elif (found := contents.resolve(f"{top}/{source}")) and found[0] not in described:
                manifest = {
                    k: field for k, field in entry.items() if k not in _ONLY_IN_A_MARKETPLACE
                }
                listed = [*map(str, typed(entry.get("skills", []), list))] or ["skills"]
                plugins.append(Plugin(key_of(entry["name"]), found[0], manifest, listed))
    except _MALFORMED:
        message = f"{MARKETPLACE} is malformed, and was ignored"
        notices.append(Notice("warning", "marketplace", message))
    return {plugin.name: plugin for plugin in reversed(plugins)}, elsewhere, notices


def _read_json(contents: Contents, folder: str, name: str) -> dict[str, Any]:
    """Return the object in a JSON file. One that is absent or too large is empty."""
    file = contents.resolve(posixpath.join(folder, name))
    if file is None or file[1].mode == FOLDER or contents.size(*file) > limits.FILE_BYTES:
        return {}
    return typed(json.loads(contents.read(*file)), dict)


def _kept_elsewhere(name: object, source: dict[str, Any]) -> Notice:
    """Return the warning that a marketplace's plugin lies in another repository."""
    import shlex

    hint = ""
    if address := source.get("repo") or source.get("url"):
        words = [address]
        for flag, value in (("--path", source.get("path")), ("--ref", source.get("ref"))):
            words += [flag, value] if value else []
        hint = f"Add it as a source of its own: skillman add {shlex.join(map(str, words))}"
    message = f"the marketplace's plugin '{name}' is kept elsewhere"
    return Notice("warning", "remote-plugin", message, hint=hint)
