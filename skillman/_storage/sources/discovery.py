"""Finding the skills in a source, at any depth."""

import json
import posixpath
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._rules import limits
from skillman._rules.limits import LimitError
from skillman._rules.notice import Notice
from skillman._rules.skill.header import skill_file
from skillman._rules.tree import FOLDER, LINK
from skillman._storage.sources.contents import SUBMODULE, Contents

MARKETPLACE = ".claude-plugin/marketplace.json"

_NEVER_SEARCHED = {".git", "node_modules", "__pycache__", ".venv", ".base", ".stand-in"}


class Found(NamedTuple):
    """A skill's real folder in the source, and its tree id where the source is a commit."""

    path: str
    tree: str


def discover(contents: Contents, start: str) -> tuple[list[Found], list[Notice]]:
    """The skills in order of precedence: those in plain view first, then the shallowest."""
    top = contents.resolve(start)
    if top is None or top[1].mode != FOLDER:
        raise SkillmanError(f"The source has no folder '{start}'.", "Check the path and the ref.")
    found: dict[str, Found] = {}
    notices = list(_remote_plugins(contents, top[0]))
    pending, visited, entries = deque([top]), {top[0]}, 0
    while pending:
        folder, node = pending.popleft()
        children = contents.children(folder)
        entries += len(children)
        if entries > limits.SOURCE_ENTRIES or len(visited) > limits.SOURCE_FOLDERS:
            most = f"{limits.SOURCE_FOLDERS:,} folders or {limits.SOURCE_ENTRIES:,} files"
            message = f"The source is over the limit of {most}."
            raise LimitError(message, "Add only the folder that holds the skills.")
        if (file := skill_file(children)) and children[file].mode != FOLDER:
            found[folder] = Found(folder, node.id)
            continue
        for name, child in sorted(children.items()):
            path = posixpath.join(folder, name)
            if name in _NEVER_SEARCHED or name in (".", ".."):
                continue
            target = contents.resolve(path) if child.mode == LINK else (path, child)
            if target is None:
                notices.append(_passed_over(path, "is a link that leaves the source or loops"))
            elif target[1].mode == SUBMODULE:
                notices.append(_passed_over(path, "is a submodule; add its own URL as a source"))
            elif target[1].mode == FOLDER and path.count("/") >= limits.FOLDER_DEPTH:
                reason = f"is over the limit of {limits.FOLDER_DEPTH} nested folders"
                notices.append(_passed_over(path, reason))
            elif target[1].mode == FOLDER and target[0] not in visited:
                visited.add(target[0])
                pending.append(target)
    return sorted(found.values(), key=_precedence), notices


def _precedence(found: Found) -> tuple[bool, int, str]:
    return "/." in f"/{found.path}", found.path.count("/"), found.path


def _passed_over(path: str, reason: str) -> Notice:
    return Notice("warning", "passed-over", f"{path} was not searched: it {reason}")


def _remote_plugins(contents: Contents, top: str) -> Iterator[Notice]:
    """The walk finds a marketplace's own plugins. Those kept elsewhere are sources of their own."""
    manifest = contents.resolve(posixpath.join(top, MARKETPLACE))
    if (
        manifest is None
        or manifest[1].mode == FOLDER
        or contents.size(*manifest) > limits.FILE_BYTES
    ):
        return
    try:
        for plugin in json.loads(contents.read(*manifest))["plugins"]:
            if isinstance(source := plugin.get("source"), dict):
                address = source.get("repo") or source.get("url")
                yield Notice(
                    "warning",
                    "remote-plugin",
                    f"the marketplace's plugin '{plugin.get('name')}' is kept elsewhere",
                    hint=f"Add it as a source of its own: {address}" if address else "",
                )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        yield Notice("warning", "marketplace", f"{MARKETPLACE} is malformed, and was ignored")
