"""Reading the entries of a Claude Code marketplace."""

import posixpath
import shlex
from collections.abc import Callable
from typing import Any

from skillman._files.records import typed

MARKETPLACE = ".claude-plugin/marketplace.json"


def entry_folder(marketplace: dict[str, Any], source: str, exists: Callable[[str], object]) -> str:
    """Return the folder that an entry's `source` names, from the marketplace's root.

    Claude Code looks for a bare name below `metadata.pluginRoot`, and for `./path` at the root.
    Some authors mean the other, so that is taken where only it `exists`.
    """
    root = typed(typed(marketplace.get("metadata") or {}, dict).get("pluginRoot") or ".", str)
    candidates = [posixpath.normpath(source), posixpath.normpath(posixpath.join(root, source))]
    if not source.startswith("."):
        candidates.reverse()
    return next(filter(exists, candidates), candidates[0])


def current_name(marketplace: dict[str, Any], name: str) -> str | None:
    """Return a plugin's name after all of the marketplace's `renames`. None means removed."""
    renames = typed(marketplace.get("renames") or {}, dict)
    seen = set()
    while name in renames and name not in seen:
        seen.add(name)
        if renames[name] is None:
            return None
        name = typed(renames[name], str)
    return name


def command_for_remote(source: dict[str, Any]) -> str:
    """Return the command that adds an entry's other repository. A package has none."""
    address = source.get("repo") or source.get("url")
    if not address:
        return ""
    words = ["skillman", "add", address]
    if path := source.get("path"):
        words += ["--path", path]
    if ref := source.get("sha") or source.get("ref"):
        words += ["--ref", ref]
    return shlex.join(map(str, words))
