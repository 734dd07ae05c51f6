"""Warning of the skills and plugins that installed ones need, with the command for them."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skillman._errors import SkillmanError
from skillman._library.change import Change
from skillman._library.config import add_command
from skillman._library.render import fork_rewrites
from skillman._library.view import Original
from skillman._skill.header import Header, read_header
from skillman._skill.names import key_of
from skillman._skill.notice import Notice
from skillman._sources.catalog import Catalog
from skillman._sources.plugins import MALFORMED, Plugin, plugin_named
from skillman._upstream.plugin_manifests import dependencies_of

# The specification has no field for this, so these are the ones that authors use.
_SKILL_FIELDS = ("depends_on", "depends-on", "depends", "required_skills", "required-skills")
_FIELDS_ALSO_FOR_PROGRAMS = ("dependencies", "requires")


def unmet_needs(change: Change, source: str, catalog: Catalog) -> list[Notice]:
    """Warn of what a source's plugins, and the skills that this change installed, lack."""
    library = change.library
    changed = {outcome.name for outcome in change.report.skills if outcome.action != "held"}
    notices: list[Notice] = []
    for original in library.skills_from(source):
        if original.key in changed:
            notices += _missing_skills(change, original, catalog)
    for name in library.lock[source].plugins:
        if name in catalog.plugins:
            notices += _missing_plugins(change, source, catalog, catalog.plugins[name])
    return notices


def _missing_skills(change: Change, original: Original, catalog: Catalog) -> Iterator[Notice]:
    """Warn of each skill that one declares or refers to, and that the library has not."""
    library = change.library
    tree = change.draft.read_folder(original.folder) or {}
    needed = {}
    with suppress(SkillmanError):
        needed = _declared_skills(read_header(tree, original.key), catalog)
    referred = set()
    if absent := set(library.lock[original.source].others.values()) - library.originals.keys():
        by_file = fork_rewrites(library, original, tree).values()
        referred = absent & {posixpath.basename(one.text) for each in by_file for one in each}
    if not needed and not referred:
        return
    installed = set(change.evaluate().names())
    command = add_command(library.config.sources[original.source], original.source)
    for key in sorted({*needed, *referred} - installed):
        if key in catalog.offers:
            keys = _with_their_needs(key, catalog, installed)
            hint = f"Install it: `{command} {' '.join(f'--skill {each}' for each in keys)}`."
        elif "/" in needed.get(key, ""):
            hint = f"Install it: `{shlex.join(['skillman', 'add', needed[key]])}`."
        else:
            hint = "Its source has no such skill. Add a source that has it."
        verb = "needs" if key in needed else "refers to"
        message = f"it {verb} '{key}', which is not installed"
        yield Notice("warning", "needs-skill", message, original.key, hint=hint)


def _with_their_needs(key: str, catalog: Catalog, installed: set[str]) -> list[str]:
    """Return an offered skill, and the offered ones that it needs in turn and that are missing."""
    keys = [key]
    for each in keys:
        if header := catalog.offers[each].header:
            needed = _declared_skills(header, catalog).keys() & catalog.offers.keys()
            keys += sorted(needed - installed - set(keys))
    return keys


def _declared_skills(header: Header, catalog: Catalog) -> dict[str, str]:
    """Return the skills that a frontmatter says are needed: each key, with how it was written.

    Where a field also lists programs and packages, only a name that the source has is a skill.
    """
    tables = [header.fields]
    if isinstance(metadata := header.fields.get("metadata"), dict):
        # Some keep their fields under an agent's name, as in `metadata.openclaw.requires`.
        tables += [metadata, *(value for value in metadata.values() if isinstance(value, dict))]
    declared = {}
    for table in tables:
        for field in (*_SKILL_FIELDS, *_FIELDS_ALSO_FOR_PROGRAMS):
            value, is_for_skills = table.get(field), field in _SKILL_FIELDS
            if isinstance(value, dict):
                value, is_for_skills = value.get("skills"), True
            for key, written in _names_in(value).items():
                if is_for_skills or key in catalog.offers:
                    declared[key] = written
    return declared


def _names_in(value: Any) -> dict[str, str]:
    """Return the names in a list, or in a text with commas, by key. Prose is passed over."""
    items = value.split(",") if isinstance(value, str) else value or []
    names = {}
    for item in items:
        written = str(item.get("name", "") if isinstance(item, dict) else item).strip()
        # A name may have its repository or its plugin before it, and a version after it.
        match = re.fullmatch(r"((?:\w\S*?[/@:])?([A-Za-z][\w-]*))(?:@[\^~v]?\d\S*)?", written)
        if match and match[2].lower() not in ("none", "null"):
            with suppress(SkillmanError):
                names[key_of(match[2])] = match[1]
    return names


def _missing_plugins(
    change: Change, source: str, catalog: Catalog, plugin: Plugin
) -> Iterator[Notice]:
    """Warn of each plugin that one needs, directly or through others, and the library has not."""
    library = change.library
    installed = {name for pinned in library.lock.values() for name in pinned.plugins}
    needed = _dependencies(plugin)
    offered = []
    for name in needed:
        found = plugin_named(catalog.plugins, name)
        if name in installed or (found and found.name in installed):
            continue
        if found:
            offered.append(found.name)
            needed += [other for other in _dependencies(found) if other not in needed]
        elif (remote := catalog.elsewhere.get(name)) and remote.hint:
            yield _needs_plugin(plugin, [name], f"{remote.hint} --plugin")
        else:
            command = shlex.join(["claude", "plugin", "install", name])
            yield _needs_plugin(plugin, [name], f"Unless Claude Code has it, run `{command}`.")
    if offered:
        command = add_command(library.config.sources[source], source)
        flags = " ".join(f"--plugin {name}" for name in offered)
        yield _needs_plugin(plugin, offered, f"Run `{command} {flags}`.")


def _dependencies(plugin: Plugin) -> list[str]:
    """Return a plugin's dependencies. Malformed ones are reported when it is installed."""
    with suppress(*MALFORMED):
        return dependencies_of(plugin)
    return []


def _needs_plugin(plugin: Plugin, names: list[str], hint: str) -> Notice:
    message = f"Claude Code does not load this plugin without {', '.join(names)}"
    return Notice("warning", "needs-plugin", message, plugin.name, hint=hint)
