"""`doctor`: what each agent will load, found by reading the folders that it reads."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.records import typed
from skillman._files.system import read_bytes
from skillman._library.agents import (
    AGENTS,
    Agent,
    agent_name,
    installed_agents,
    scope_of,
    served_folders,
    user_folder,
)
from skillman._library.copies import read_copies
from skillman._library.evaluate import Verdicts
from skillman._library.links import served_entries, unlinked_target
from skillman._library.notices import failure_notices, plain_file_notices
from skillman._library.view import LibraryView, settled_library
from skillman._skill.codex import why_codex_skips
from skillman._skill.header import SKILL_FILE, read_header
from skillman._skill.names import key_of
from skillman._skill.notice import Notice
from skillman._skill.tree import File, decode
from skillman._sources.plugins import MANIFEST
from skillman._upstream.claude_plugins import Install, installs_for

_DEEPEST_NESTING = 6


@dataclass(frozen=True)
class LoadedSkill:
    """A skill that an agent loads. `path` wins over the `rivals`, its name's other copies.

    Where the agent has no rule for choosing, `certain` is false and it may load any, or all.
    """

    name: str
    path: str
    ours: bool
    rivals: list[str]
    certain: bool


@dataclass(frozen=True)
class AgentView:
    """What one agent loads. It is `in_use` if the config names it, or it is on this machine."""

    name: str
    served: bool
    skills: list[LoadedSkill]
    in_use: bool


@dataclass(frozen=True)
class Diagnosis:
    """What `doctor` found."""

    agents: list[AgentView]
    notices: list[Notice]

    @property
    def ok(self) -> bool:
        """Whether no notice is an error."""
        return all(notice.level != "error" for notice in self.notices)


class _Entry(NamedTuple):
    """A skill in an agent's folder, and the real folder that it shows."""

    key: str
    path: str
    real: str


def diagnose(place: Place, project: str, known: Iterable[Notice] = ()) -> Diagnosis:
    """Return what each agent will load, with notices where that is not the library's copy.

    `project` is the folder that the agents are started in. `known` joins the notices.
    """
    found = _Doctor(settled_library(place), project).run()
    return Diagnosis(found.agents, [*found.notices, *known])


class _Doctor:
    """Reads every agent's folders, and compares them with what the library serves."""

    def __init__(self, library: LibraryView, project: str) -> None:
        self._library = library
        self._project = project
        self._folders = served_folders(library)[0]
        self._entries = cache(self._read_entries)
        self._notices: list[Notice] = []
        verdicts = list(Verdicts(library).with_parts())
        self._serving: dict[str, str] = {}
        for verdict in verdicts:
            self._notices += failure_notices(verdict)
            if verdict.shown:
                self._serving[verdict.key] = library.place.absolute(verdict.shown)
        copies, absolute = read_copies(library.files).values(), library.place.absolute
        self._origins = {absolute(copy.path): absolute(copy.origin) for copy in copies}
        served = served_entries(library, verdicts, self._folders).entries
        self._wanted = {path: absolute(entry.folder) for path, entry in served.items()}
        """Each entry that `sync` makes, with the folder that it shows."""
        self._taken = self._installed_plugins()
        self._named = [name for name in map(agent_name, library.config.agents) if name]
        self._in_use = {*self._named, *installed_agents()}

    def run(self) -> Diagnosis:
        """Look at every agent's folders, and collect the notices about them."""
        views = [self._view(name, agent) for name, agent in AGENTS.items()]
        plain_files = self._tell_plain_files()
        self._tell_rivals([view for view in views if view.served])
        self._tell_unserved(plain_files)
        self._tell_taken_plugins()
        self._tell_unmet_dependencies()
        library = self._library
        for name in self._named:
            if scope_of(library.place) in AGENTS[name].needs_copies and not library.serves_copies:
                message = f"{name} refuses links that leave its skills folder"
                self._tell("links-refused", message, "Run `skillman init --copies`.")
        return Diagnosis(views, self._notices)

    def _view(self, name: str, agent: Agent) -> AgentView:
        """Return which copy of each skill an agent loads, and which other copies it can see."""
        scopes = {
            "project": [os.path.join(self._project, folder) for folder in agent.project],
            "user": [user_folder(folder) for folder in agent.user],
        }
        # By key and then by real folder: the scope and the path. The preferred scope comes first.
        found: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        preferred = agent.prefers or "project"
        for scope in sorted(scopes, key=lambda scope: scope != preferred):
            for folder in scopes[scope]:
                for entry in self._seen_by(agent, folder):
                    if name != "codex" or self._check_for_codex(entry):
                        found[entry.key].setdefault(entry.real, (scope, entry.path))
        loads = []
        for key, copies in sorted(found.items()):
            (real, (scope, path)), *rest = copies.items()
            certain = all(agent.prefers and other != scope for _, (other, _) in rest)
            rivals = [rival for _, (_, rival) in rest]
            loads.append(LoadedSkill(key, path, self._is_ours(key, real), rivals, certain))
        read = {os.path.realpath(folder) for folders in scopes.values() for folder in folders}
        served = any(self._library.place.absolute(folder) in read for folder in self._folders)
        if scope_of(self._library.place) in agent.needs_copies and not self._library.serves_copies:
            served = False
        return AgentView(name, served, loads, in_use=name in self._in_use)

    def _check_for_codex(self, entry: _Entry) -> bool:
        """Return whether Codex loads a skill, and warn if it does not."""
        file = f"{entry.path}/{SKILL_FILE}"
        if os.path.islink(file):
            reason: str | None = f"its {SKILL_FILE} is a link"
        else:
            reason = why_codex_skips(decode(read_bytes(file)))
        if reason and (self._is_ours(entry.key, entry.real) or "codex" in self._in_use):
            message = f"codex does not load {entry.path}: {reason}"
            notice = Notice("warning", "not-loaded", message, entry.key)
            if notice not in self._notices:
                self._notices.append(notice)
        return reason is None

    def _seen_by(self, agent: Agent, folder: str) -> Iterator[_Entry]:
        """Yield the skills that an agent finds in one folder, under its own names for them."""
        entries = self._entries(folder, _DEEPEST_NESTING if agent.nests else 1)
        if not agent.has_plugins:
            yield from entries
            return
        yield from (entry._replace(key=os.path.basename(entry.path)) for entry in entries)
        for path in _inside(folder):
            if (plugin := str(_manifest(path).get("name", ""))) and plugin not in self._taken:
                for entry in self._entries(f"{path}/skills", _DEEPEST_NESTING):
                    if not os.path.exists(f"{os.path.dirname(entry.path)}/{SKILL_FILE}"):
                        yield entry._replace(key=f"{plugin}:{os.path.basename(entry.path)}")

    def _is_ours(self, key: str, real: str) -> bool:
        """Return whether a real folder is the one that the library serves for a name."""
        if ":" in key:
            # In a plugin, a skill keeps the name that its source gave it, so any key will do.
            return real in self._serving.values()
        return real == self._serving.get(key)

    def _read_entries(self, folder: str, depth: int) -> list[_Entry]:
        """Return the skills that load from a folder, down to `depth` levels of subfolders."""
        entries = []
        for path in _inside(folder):
            name = os.path.basename(path)
            with suppress(OSError, SkillmanError):
                header = read_header({SKILL_FILE: File(read_bytes(f"{path}/{SKILL_FILE}"))}, name)
                entries.append(_Entry(key_of(header.name), path, self._real(path)))
            if depth > 1 and name not in (".git", "node_modules"):
                entries += self._entries(path, depth - 1)
        return entries

    def _real(self, path: str) -> str:
        """Return the folder that an entry shows, through a link or as a generated copy."""
        real = os.path.realpath(path)
        return self._origins.get(real, real)

    def _tell_rivals(self, views: list[AgentView]) -> None:
        """Report each other copy that beats the library's, or may be loaded instead of it."""
        agents: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
        for view in views:
            for load in view.skills:
                paths = [load.path, *load.rivals]
                others = [path for path in paths if not self._is_ours(load.name, self._real(path))]
                library_has_one = len(others) < len(paths)
                library_surely_wins = load.ours and load.certain
                if library_has_one and not library_surely_wins:
                    for rival in others:
                        agents[load.name, rival, load.certain].append(view.name)
        for (key, rival, wins), names in agents.items():
            effect = "beats" if wins else "may be loaded beside, or instead of,"
            message = f"in {', '.join(names)}, {rival} {effect} the library's copy"
            hint = "Remove or rename that one."
            if wins and self._in_use.intersection(names):
                self._tell("shadowed", message, hint, key)
            else:
                code = "shadowed" if wins else "rival"
                self._notices.append(Notice("warning", code, message, key, hint=hint))

    def _tell_plain_files(self) -> set[str]:
        """Report the links that were checked out as plain files, and return their paths."""
        files = self._library.files
        plain = {path for path in self._wanted if unlinked_target(files, path)}
        self._notices += plain_file_notices(sorted(plain), "error")
        return plain

    def _tell_unserved(self, plain_files: set[str]) -> None:
        """Report each entry that `sync` would make and that is missing, stale or someone else's."""
        files = self._library.files
        for path, target in self._wanted.items():
            key = os.path.basename(path)
            real = self._real(files.locate(path))
            if path in plain_files or real == os.path.realpath(target):
                continue
            if files.kind(path) is None:
                self._tell("unserved", f"{path} is missing", "Run `skillman sync`.", key)
            elif real.startswith(self._library.place.absolute(layout.STORE) + os.sep):
                self._tell("stale-link", f"{path} serves another copy", "Run `skillman sync`.", key)
            else:
                message = f"{path} is not skillman's, and is loaded instead of the library's copy"
                self._tell("occupied", message, "Run `skillman adopt`, or move it away.", key)

    def _tell_taken_plugins(self) -> None:
        """Report each of the library's plugins that one installed by Claude Code overrides."""
        for name, install in self._taken.items():
            if self._serving.get(layout.plugin_key(name)) in self._wanted.values():
                message = f"in claude, the installed plugin {install.id} beats the library's"
                hint = f"Run `{install.uninstall_command}`. `skillman adopt` first keeps its edits."
                self._tell("shadowed", message, hint, name)

    def _tell_unmet_dependencies(self) -> None:
        """Report each of the library's plugins that Claude Code refuses for want of another."""
        manifests = {os.path.basename(path): _manifest(real) for path, real in self._wanted.items()}
        present = {name for name, manifest in manifests.items() if manifest}
        present |= {*self._taken, *(install.id for install in self._taken.values())}
        for name, manifest in manifests.items():
            needed = manifest.get("dependencies")
            if isinstance(needed, list) and (missing := set(map(str, needed)) - present):
                message = f"claude does not load this plugin without {', '.join(sorted(missing))}"
                self._tell("needs-plugin", message, "Add that with `skillman add --plugin`.", name)

    def _installed_plugins(self) -> dict[str, Install]:
        """Return Claude Code's own plugins by name. If its records are unreadable, warn."""
        try:
            return {
                install.name: install for install in installs_for(os.path.realpath(self._project))
            }
        except SkillmanError as error:
            self._notices.append(Notice("warning", "plugin", error.message, hint=error.hint))
            return {}

    def _tell(self, code: str, message: str, hint: str, key: str | None = None) -> None:
        """Report an error."""
        self._notices.append(Notice("error", code, message, key, hint=hint))


def _inside(folder: str) -> list[str]:
    """Return the paths in a folder, or none if it cannot be read."""
    with suppress(OSError):
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    return []


def _manifest(folder: str) -> dict[str, Any]:
    """Return a folder's plugin manifest, which is empty if it has none that can be read."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return typed(json.loads(read_bytes(f"{folder}/{MANIFEST}")), dict)
    return {}
