"""The manifest with which a plugin is served.

Claude Code joins a marketplace's entry to the plugin's own manifest each time it loads the plugin.
A served plugin has no marketplace, so the same is done here, once.
"""

import json
import posixpath
from typing import Any

from skillman._errors import SkillmanError
from skillman._files.records import typed
from skillman._skill.tree import File, Tree, encode
from skillman._sources.plugins import HOOKS_FILE, MALFORMED, MANIFEST, Plugin, paths_in

# The keys whose files an entry adds to, and the folder that is read where a manifest lacks the key.
_ADDED_TO = {"agents": "agents", "commands": "commands", "outputStyles": "output-styles"}
_NOT_COPIED = ("source", "strict", "category", "tags", "skills", "hooks", *_ADDED_TO)


def joined_files(plugin: Plugin, tree: Tree, *, skills_are_gathered: bool) -> dict[str, File]:
    """Return the files to lay over a plugin's own `tree`: none, if its manifest says it all.

    `skills_are_gathered` means that all its skills are linked in `skills/`, wherever they were.
    """
    files = {}
    try:
        manifest = _joined_manifest(plugin, tree)
        if skills_are_gathered:
            manifest.pop("skills", None)
        # Claude Code takes an entry's hooks only where they are written out.
        if isinstance(hooks := plugin.entry.get("hooks"), dict) and hooks:
            own_hooks = _hooks_by_event(plugin, tree) if plugin.manifest else {}
            files[HOOKS_FILE] = _json_file({"hooks": own_hooks | hooks})
            manifest.pop("hooks", None)
    except MALFORMED as error:
        message = f"its manifest, its hooks or its marketplace's entry is malformed: {error}"
        raise SkillmanError(message, "`claude plugin validate` tells its author more.") from None
    if manifest != plugin.manifest:
        files[MANIFEST] = _json_file(manifest)
    return files


def dependencies_of(plugin: Plugin) -> list[str]:
    """Return the plugins that one needs: NAME, or NAME@MARKETPLACE for another marketplace's."""
    names = []
    for owner in (plugin.manifest, plugin.entry):
        for dependency in typed(owner.get("dependencies") or [], list):
            if isinstance(dependency, dict):
                name, marketplace = dependency["name"], dependency.get("marketplace")
            else:
                name, _, rest = typed(dependency, str).partition("@")
                # A version range may follow either the name or the marketplace.
                marketplace = rest.partition("@")[0] if rest[:1].isalnum() else None
            if marketplace and marketplace != plugin.marketplace:
                name = f"{name}@{marketplace}"
            names.append(typed(name, str))
    return list(dict.fromkeys(names))


def _joined_manifest(plugin: Plugin, tree: Tree) -> dict[str, Any]:
    """Return a plugin's manifest with what its entry adds, but for skills and hooks."""
    manifest = dict(plugin.manifest)
    if not manifest:
        manifest = {key: value for key, value in plugin.entry.items() if key not in _NOT_COPIED}
    manifest.setdefault("name", plugin.namespace)
    for key, folder in _ADDED_TO.items():
        if added := plugin.entry.get(key):
            manifest[key] = _joined_part(key, manifest.get(key), added, folder, tree)
    # `NAME@MARKETPLACE` is met only by a plugin that Claude Code installed, so it becomes `NAME`.
    if dependencies := dependencies_of(plugin):
        manifest["dependencies"] = dependencies
    return manifest


def _joined_part(key: str, own: Any, added: Any, folder: str, tree: Tree) -> object:
    """Return the value of a manifest's key that names both its `own` files and the `added` ones."""
    if own is None:
        own = [f"./{folder}"] if _markdown_at([folder], tree) else []
    if isinstance(own, dict) or isinstance(added, dict):
        return _commands_by_name(own, tree) | _commands_by_name(added, tree)
    paths = [*paths_in(own), *paths_in(added)]
    if key == "agents":
        # A manifest takes no folder of agents.
        return _markdown_at(paths, tree)
    return list(dict.fromkeys(paths))


def _commands_by_name(commands: object, tree: Tree) -> dict[str, Any]:
    """Return commands as a manifest's table of them, also where they were given as paths."""
    if isinstance(commands, dict):
        return commands
    files = _markdown_at(paths_in(commands), tree)
    return {posixpath.basename(file).removesuffix(".md"): {"source": file} for file in files}


def _markdown_at(paths: list[str], tree: Tree) -> list[str]:
    """Return the Markdown files at or under some paths, as a manifest spells them."""
    starts = tuple(f"{posixpath.normpath(path)}/" for path in paths)
    files = (file for file in sorted(tree) if file.endswith(".md"))
    return [f"./{file}" for file in files if f"{file}/".startswith(starts)]


def _hooks_by_event(plugin: Plugin, tree: Tree) -> dict[str, list[Any]]:
    """Return the hooks of a plugin's usual file and of its manifest."""
    declared = plugin.manifest.get("hooks") or []
    if not isinstance(declared, list):
        declared = [declared]
    files = [posixpath.normpath(item) for item in declared if isinstance(item, str)]
    tables = [
        json.loads(tree[file].data).get("hooks", {})
        for file in dict.fromkeys([HOOKS_FILE, *files])
        if file in tree
    ]
    tables += [item for item in declared if isinstance(item, dict)]
    events: dict[str, list[Any]] = {}
    for table in tables:
        for event, groups in table.items():
            events.setdefault(event, []).extend(typed(groups, list))
    return events


def _json_file(value: object) -> File:
    return File(encode(json.dumps(value, indent=2) + "\n"))
