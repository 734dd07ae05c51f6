"""Where each agent looks for skills, and which of those folders a library serves."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import SkillmanError, unknown
from skillman._files import records
from skillman._files.layout import SERVED, SERVED_SUPPORT, STORE, Place

if TYPE_CHECKING:
    from skillman._library.view import LibraryView


class Agent(NamedTuple):
    """An agent, and the folders that it reads in each scope. skillman serves the first of them.

    `home` is the folder under the user's home that shows that it is installed. `prefers` is the
    scope that wins when both have a name, where that is known. In the scopes of `needs_copies` it
    does not follow links. One that `nests` also finds skills in the folders below a skill. One that
    `has_plugins` is Claude Code, which also knows a skill by its folder, whatever name it gives
    itself. `next_step` is what its user must do before it reads a project's skills.
    """

    home: str
    project: tuple[str, ...]
    user: tuple[str, ...]
    prefers: str | None = None
    needs_copies: tuple[str, ...] = ()
    nests: bool = False
    has_plugins: bool = False
    next_step: str = ""


class Folders(NamedTuple):
    """A record that lists folders."""

    folders: list[str]


def _skills_in(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}/skills" for folder in folders)


AGENTS = {
    "claude": Agent(
        home=".claude",
        project=_skills_in(".claude"),
        user=_skills_in(".claude"),
        prefers="user",
        has_plugins=True,
    ),
    "amp": Agent(
        home=".config/amp",
        project=_skills_in(".agents", ".claude"),
        user=_skills_in(".agents", ".config/agents", ".config/amp", ".claude"),
        nests=True,
    ),
    "antigravity": Agent(
        home=".gemini/antigravity",
        project=_skills_in(".agents", ".agent"),
        user=_skills_in(".gemini/config", ".gemini/antigravity"),
    ),
    "cline": Agent(
        home=".cline",
        project=_skills_in(".agents", ".cline", ".clinerules", ".claude"),
        user=_skills_in(".agents", ".cline"),
        prefers="user",
    ),
    "codex": Agent(
        home=".codex",
        project=_skills_in(".agents", ".codex"),
        user=_skills_in(".agents", ".codex"),
        nests=True,
    ),
    "copilot": Agent(
        home=".copilot",
        project=_skills_in(".agents", ".github", ".claude"),
        user=_skills_in(".agents", ".copilot"),
    ),
    "crush": Agent(
        home=".config/crush",
        project=_skills_in(".agents", ".crush", ".claude", ".cursor"),
        user=_skills_in(".agents", ".config/crush", ".config/agents", ".claude"),
    ),
    "cursor": Agent(
        home=".cursor",
        project=_skills_in(".agents", ".cursor", ".claude"),
        user=_skills_in(".agents", ".cursor", ".claude"),
    ),
    "droid": Agent(
        home=".factory",
        project=_skills_in(".factory", ".agents", ".agent"),
        user=_skills_in(".factory", ".agents", ".agent"),
    ),
    "gemini": Agent(
        home=".gemini",
        project=_skills_in(".agents", ".gemini"),
        user=_skills_in(".agents", ".gemini"),
        prefers="project",
    ),
    "goose": Agent(
        home=".config/goose",
        project=_skills_in(".agents", ".goose", ".claude"),
        user=_skills_in(".agents", ".config/goose", ".claude", ".config/agents"),
        prefers="project",
        nests=True,
    ),
    "hermes": Agent(
        home=".hermes",
        project=_skills_in(".agents", ".hermes"),
        user=_skills_in(".hermes"),
        prefers="project",
        next_step="Hermes reads a project's skills only after `hermes skills trust`",
    ),
    "junie": Agent(
        home=".junie",
        project=_skills_in(".junie", ".agents"),
        user=_skills_in(".junie", ".agents"),
        prefers="project",
    ),
    "kilo": Agent(
        home=".kilo",
        project=_skills_in(".agents", ".kilo"),
        user=_skills_in(".kilo"),
        prefers="project",
    ),
    "kiro": Agent(
        home=".kiro",
        project=_skills_in(".kiro"),
        user=_skills_in(".kiro"),
        prefers="project",
        needs_copies=("project", "user"),
    ),
    "openclaw": Agent(
        home=".openclaw",
        project=(SERVED, "skills"),
        user=_skills_in(".agents", ".openclaw"),
        prefers="project",
        needs_copies=("project",),
    ),
    "opencode": Agent(
        home=".config/opencode",
        project=_skills_in(".agents", ".claude", ".opencode"),
        user=_skills_in(".agents", ".claude", ".config/opencode"),
        nests=True,
    ),
    "pi": Agent(
        home=".pi",
        project=_skills_in(".agents", ".pi"),
        user=_skills_in(".agents", ".pi/agent"),
    ),
    "qwen": Agent(
        home=".qwen",
        project=_skills_in(".agents", ".qwen"),
        user=_skills_in(".qwen"),
    ),
    "roo": Agent(
        home=".roo",
        project=_skills_in(".agents", ".roo"),
        user=_skills_in(".agents", ".roo"),
        prefers="project",
    ),
    "windsurf": Agent(
        home=".codeium/windsurf",
        project=_skills_in(".agents", ".windsurf"),
        user=_skills_in(".agents", ".codeium/windsurf"),
    ),
    "zed": Agent(
        home=".config/zed",
        project=_skills_in(".agents"),
        user=_skills_in(".agents"),
        prefers="project",
    ),
}

_MOVED_BY = {
    ".claude": "CLAUDE_CONFIG_DIR",
    ".codex": "CODEX_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".hermes": "HERMES_HOME",
}
_PRODUCT_NAMES = {
    "claude-code": "claude",
    "factory": "droid",
    "gemini-cli": "gemini",
    "github-copilot": "copilot",
    "hermes-agent": "hermes",
    "kilocode": "kilo",
    "kiro-cli": "kiro",
    "qwen-code": "qwen",
    "roo-code": "roo",
}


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


def installed_agents() -> list[str]:
    """Return the agents that have a folder of their own in the user's home."""
    return [name for name, agent in AGENTS.items() if os.path.isdir(user_folder(agent.home))]


def scope_of(place: Place) -> str:
    """Return "user" for the user's own library, and "project" for any other."""
    return "user" if place.is_user else "project"


def folders_read(name: str, place: Place) -> tuple[str, ...]:
    """Return the folders that an agent reads in a library's scope, from the home or the root."""
    return AGENTS[name].user if place.is_user else AGENTS[name].project


def served_folders(library: "LibraryView") -> tuple[list[str], list[str]]:
    """Return the real folders to serve as a plan names them, and those withheld for want of trust.

    A config may be a stranger's, so a folder outside a project's library is served only once
    this clone's user has named it.
    """
    place = library.place
    wanted = [SERVED]
    if place.is_user:
        wanted.append(user_folder(SERVED))
    wanted += [_folder(entry, library) for entry in library.config.agents]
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
    return real_folder(library, _folder("claude", library))


def ways_to_root(library: "LibraryView") -> dict[str, str]:
    """Return the way from a skill to the project's root, for each folder at an unusual depth."""
    ways = {}
    for folder in served_folders(library)[0]:
        if not os.path.isabs(folder) and folder.count("/") != SERVED.count("/"):
            ways[folder] = "../" * (folder.count("/") + 2)
    return ways


def known_folders(library: "LibraryView", agents: Iterable[str] = AGENTS) -> list[str]:
    """Return every folder of the library's scope that one of some agents reads."""
    names = {folder for name in agents for folder in folders_read(name, library.place)}
    if library.place.is_user:
        return sorted({SERVED, *(real_folder(library, user_folder(name)) for name in names)})
    folders = {real_folder(library, name) for name in names}
    return sorted(folder for folder in folders if not os.path.isabs(folder))


def adoptable_folders(library: "LibraryView") -> list[str]:
    """Return the folders whose skills `adopt` takes, once each.

    An agent that follows no links would lose its skills, so it counts only once it is served.
    """
    named, scope = set(map(agent_name, library.config.agents)), scope_of(library.place)
    agents = [name for name in AGENTS if name in named or scope not in AGENTS[name].needs_copies]
    return list(dict.fromkeys([*served_folders(library)[0], *known_folders(library, agents)]))


def agent_needed_for(library: "LibraryView", folder: str) -> str | None:
    """Return the agent that reads this folder and would see none that the library serves."""
    served = served_folders(library)[0]
    for name in AGENTS:
        if real_folder(library, _folder(name, library)) == folder and folder not in served:
            return name
    return None


def real_folder(library: "LibraryView", folder: str) -> str:
    """Return a folder as a plan names it, with every link on the way to it followed."""
    located = library.files.locate(os.path.expanduser(folder))
    return library.place.planned(os.path.realpath(os.path.normpath(located)))


def trust_file(library: "LibraryView") -> str:
    """Return the path of this clone's record of the outside folders that it serves."""
    return os.path.join(library.place.state, "trusted.json")


def trusted_folders(library: "LibraryView") -> list[str]:
    """Return the folders outside the project that this clone's user has agreed to serve."""
    path = trust_file(library)
    if (data := library.files.read_file(path)) is None:
        return []
    hint = "Delete it, and run `skillman init --agent` again."
    return records.load(Folders, data, path, hint).folders


def _folder(entry: str, library: "LibraryView") -> str:
    """Return the folder that serves an entry of `agents`."""
    name = agent_name(entry)
    if name is None:
        return entry
    if library.place.is_user:
        return user_folder(AGENTS[name].user[0])
    return AGENTS[name].project[0]
