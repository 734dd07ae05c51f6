"""The plugins that Claude Code installed itself, by its own records."""

import json
import os
import posixpath
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from skillman._files.records import CorruptError, list_of, typed
from skillman._files.system import read_bytes
from skillman._library.agents import user_folder
from skillman._sources.marketplace import MARKETPLACE, current_name, entry_folder
from skillman._upstream.installers import Receipt

_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class Install(NamedTuple):
    """A plugin that Claude Code installed. `id` is NAME@MARKETPLACE, and `folder` is its cache.

    `commit` may be stale. `path` is where its marketplace had it then, if that is recorded.
    """

    id: str
    scope: str
    folder: str
    commit: str | None
    path: str | None
    is_enabled: bool = False

    @property
    def name(self) -> str:
        return self.id.rpartition("@")[0]

    @property
    def uninstall_command(self) -> str:
        """The command that removes it. A plugin that is only disabled keeps its name."""
        words = ["claude", "plugin", "uninstall", self.id, "--scope", self.scope, "--keep-data"]
        return shlex.join(words)


class Origin(NamedTuple):
    """A source, and the plugin's folder in it."""

    source: Receipt
    path: str


def installs_for(project: str | None) -> list[Install]:
    """Return the plugins that Claude Code installed for all projects, or for this one."""
    found = []
    with _reading(_record_path("installed_plugins.json")) as record:
        for id, entries in sorted(record.get("plugins", {}).items()):
            for entry in list_of([entries] if isinstance(entries, dict) else entries, dict):
                scope, made_for = typed(entry.get("scope", "user"), str), entry.get("projectPath")
                applies_here = (
                    scope == "user" or not made_for or os.path.realpath(made_for) == project
                )
                if not applies_here:
                    continue
                folder, commit = typed(entry["installPath"], str), entry.get("gitCommitSha")
                path = entry.get("entryDeclarations", {}).get("relativeSource")
                if path:
                    path = _inner(path)
                found.append(Install(id, scope, folder, commit, path))
    enabled = _enabled(project) if found else {}
    return [install._replace(is_enabled=bool(enabled.get(install.id))) for install in found]


def origin_of(install: Install) -> Origin | None:
    """Return the source that an installed plugin came from, as its marketplace lists it.

    Return None where the marketplace is gone, no longer lists it, or takes it from a package.
    """
    with _reading(_record_path("known_marketplaces.json")) as markets:
        if not (market := markets.get(install.id.rpartition("@")[2])):
            return None
        top = typed(market["installLocation"], str).removesuffix(f"/{MARKETPLACE}")
        home = _receipt(market["source"]) or Receipt(top)
    with _reading(top if os.path.isfile(top) else f"{top}/{MARKETPLACE}") as listing:
        sources = {
            entry["name"]: entry["source"] for entry in list_of(listing.get("plugins", []), dict)
        }
        source = sources.get(install.name) or sources.get(current_name(listing, install.name))
        if isinstance(source, str):
            folder = entry_folder(listing, source, lambda path: os.path.isdir(f"{top}/{path}"))
            return Origin(home, _inner(folder))
        receipt = _receipt(source) if source else None
        return Origin(receipt, receipt.path or "") if receipt else None


def _record_path(name: str) -> str:
    """Return the path of one of Claude Code's records of its plugins."""
    if moved := os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR", "").strip():
        return os.path.abspath(os.path.join(os.path.expanduser(moved), name))
    return user_folder(f".claude/plugins/{name}")


def _receipt(source: dict[str, Any]) -> Receipt | None:
    """Return a marketplace's `source` entry as a Receipt, or None if it names no repository."""
    address = source.get("repo") or source.get("url")
    if not address or str(address).endswith(".json"):
        return None
    path = _inner(typed(source["path"], str)) if source.get("source") == "git-subdir" else None
    return Receipt(typed(address, str), typed(source.get("ref") or "", str) or None, path)


def _inner(path: str) -> str:
    """Return a relative path in its plain form, which cannot leave its folder."""
    return posixpath.normpath(f"/{path}").strip("/")


def _enabled(project: str | None) -> dict[str, object]:
    """Return the `enabledPlugins` of the user's settings, overridden by the project's."""
    paths = [user_folder(".claude/settings.json")]
    if project:
        paths += [f"{project}/.claude/settings.json", f"{project}/.claude/settings.local.json"]
    enabled: dict[str, object] = {}
    for path in paths:
        with _reading(path) as settings:
            enabled |= typed(settings.get("enabledPlugins", {}), dict)
    return enabled


@contextmanager
def _reading(path: str) -> Iterator[dict[str, Any]]:
    """Yield a JSON file's object, which is empty if the file is missing.

    A malformed file raises CorruptError, also when it is the block that trips over it.
    """
    try:
        text = read_bytes(path).decode("utf-8-sig") if os.path.exists(path) else ""
        yield typed(json.loads(text.strip() or "{}"), dict)
    except (OSError, *_MALFORMED) as error:
        hint = "It is Claude Code's. See what `claude plugin list` says."
        raise CorruptError(f"{path} cannot be read: {error}.", hint) from None
