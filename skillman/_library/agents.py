"""Where each agent looks for skills, and which of those folders a library serves."""

import os
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import SkillmanError, unknown
from skillman._files import records
from skillman._files.layout import SERVED, SERVED_SUPPORT, STORE

if TYPE_CHECKING:
    from skillman._library.view import LibraryView


class Agent(NamedTuple):
    """An agent, and the folders that it reads in each scope. skillman serves the first of them.

    `prefers` is the scope that wins when both have a name, where that is known. One that `nests`
    also finds skills in the folders below a skill. One that `has_plugins` is Claude Code, which
    also knows a skill by its folder, whatever name it gives itself.
    """

    project: tuple[str, ...]
    user: tuple[str, ...]
    prefers: str | None = None
    needs_copies: bool = False
    nests: bool = False
    has_plugins: bool = False


class Folders(NamedTuple):
    """A record that lists folders."""

    folders: list[str]


def _skills_in(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}/skills" for folder in folders)


AGENTS = {
    "claude": Agent(_skills_in(".claude"), _skills_in(".claude"), prefers="user", has_plugins=True),
    "codex": Agent(_skills_in(".agents", ".codex"), _skills_in(".agents", ".codex"), nests=True),
    "copilot": Agent(
        _skills_in(".agents", ".github", ".claude"), _skills_in(".agents", ".copilot")
    ),
    "cursor": Agent(
        _skills_in(".agents", ".cursor", ".claude"), _skills_in(".agents", ".cursor", ".claude")
    ),
    "gemini": Agent(
        _skills_in(".agents", ".gemini"), _skills_in(".agents", ".gemini"), prefers="project"
    ),
    "hermes": Agent((), _skills_in(".hermes")),
    "openclaw": Agent(
        (SERVED, "skills"), _skills_in(".agents", ".openclaw"), prefers="project", needs_copies=True
    ),
    "opencode": Agent(
        _skills_in(".agents", ".claude", ".opencode"),
        _skills_in(".agents", ".claude", ".config/opencode"),
        nests=True,
    ),
}

_MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME", ".hermes": "HERMES_HOME"}
_PRODUCT_NAMES = {"claude-code": "claude", "gemini-cli": "gemini", "github-copilot": "copilot"}


def agent_name(entry: str) -> str | None:
    """Return the agent that a config entry names, or None when the entry is a folder."""
    if "/" in entry or os.sep in entry:
        return None
    name = _PRODUCT_NAMES.get(entry.lower(), entry.lower())
    if name not in AGENTS:
        hint = f"Agents: {', '.join(AGENTS)}. For a folder, write ./{entry}."
        raise unknown("agent", entry, AGENTS, hint)
    return name


def user_folder(folder: str) -> str:
    """Return where a path under the home folder is, once the agent's own variable has moved it."""
    top, _, inner = folder.partition("/")
    if top in _MOVED_BY and (moved := os.environ.get(_MOVED_BY[top], "").strip()):
        return os.path.abspath(os.path.join(os.path.expanduser(moved), inner))
    return os.path.join(os.path.expanduser("~"), folder)


def served_folders(library: "LibraryView") -> tuple[list[str], list[str]]:
    """Return the real folders to serve as a plan names them, and those withheld for want of trust.

    A config may be a stranger's, so a folder outside a project's library is served only once
    this clone's user has named it.
    """
    place = library.place
    wanted = [SERVED]
    if place.is_user:
        wanted.append(user_folder(SERVED))
    wanted += [folder for entry in library.config.agents if (folder := _folder(entry, library))]
    folders = list(dict.fromkeys(real_folder(library, folder) for folder in wanted))
    for folder in folders:
        if folder == place.root or f"{folder}/".startswith(f"{STORE}/"):
            message = f"{folder} cannot be served: it is the library's own."
            raise SkillmanError(message, "Name another folder under `agents`.")
    outside = [folder for folder in folders if os.path.isabs(folder) and not place.is_user]
    withheld = [folder for folder in outside if folder not in trusted_folders(library)]
    return [folder for folder in folders if folder not in withheld], withheld


def support_folders(library: "LibraryView") -> list[str]:
    """Return the real folders in which each source's support files are served."""
    wanted = [SERVED_SUPPORT]
    if library.place.is_user:
        wanted.append(user_folder(SERVED_SUPPORT))
    return list(dict.fromkeys(real_folder(library, folder) for folder in wanted))


def claude_folder(library: "LibraryView") -> str:
    """Return the real folder in which Claude Code finds this library's skills and plugins."""
    return real_folder(library, _folder("claude", library) or "")


def ways_to_root(library: "LibraryView") -> dict[str, str]:
    """Return the way from a skill to the project's root, for each folder at an unusual depth."""
    ways = {}
    for folder in served_folders(library)[0]:
        if not os.path.isabs(folder) and folder.count("/") != SERVED.count("/"):
            ways[folder] = "../" * (folder.count("/") + 2)
    return ways


def known_folders(library: "LibraryView") -> list[str]:
    """Return every folder of the library's scope that some agent reads."""
    user = library.place.is_user
    names = {name for agent in AGENTS.values() for name in (agent.user if user else agent.project)}
    folders = {real_folder(library, user_folder(name) if user else name) for name in names}
    if user:
        return sorted({SERVED, *folders})
    return sorted(folder for folder in folders if not os.path.isabs(folder))


def agent_needed_for(library: "LibraryView", folder: str) -> str | None:
    """Return the agent that reads this folder and would see none that the library serves."""
    served = served_folders(library)[0]
    for name in AGENTS:
        own = _folder(name, library)
        if own and real_folder(library, own) == folder and folder not in served:
            return name
    return None


def real_folder(library: "LibraryView", folder: str) -> str:
    """Return a folder as a plan names it, with every link on the way to it followed."""
    located = library.files.locate(os.path.expanduser(folder))
    return library.place.planned(os.path.realpath(os.path.normpath(located)))


def trust_file(library: "LibraryView") -> str:
    return os.path.join(library.place.state, "trusted.json")


def trusted_folders(library: "LibraryView") -> list[str]:
    """Return the folders outside the project that this clone's user has agreed to serve."""
    path = trust_file(library)
    if (data := library.files.read_file(path)) is None:
        return []
    hint = "Delete it, and run `skillman init --agent` again."
    return records.load(Folders, data, path, hint).folders


def _folder(entry: str, library: "LibraryView") -> str | None:
    """Return the folder that serves an entry of `agents`, if it has one in this scope."""
    name = agent_name(entry)
    if name is None:
        return entry
    if library.place.is_user:
        return user_folder(AGENTS[name].user[0])
    return next(iter(AGENTS[name].project), None)
