"""`doctor`: what each agent will load, found by reading the folders that it reads."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._operations.skills.notices import failure_notices, plain_file_notices
from skillman._operations.skills.reading import settled_library
from skillman._rules.notice import Notice
from skillman._rules.skill.header import SKILL_FILE, read_header
from skillman._rules.skill.names import key_of
from skillman._rules.tree import File
from skillman._storage import layout
from skillman._storage.agents import AGENTS, Agent, agent_name, served_folders, user_folder
from skillman._storage.copies import read_copies
from skillman._storage.layout import Place
from skillman._storage.links import unlinked_target
from skillman._storage.records import read_bytes
from skillman._storage.serving import Survey
from skillman._storage.view import LibraryView

_DEEPEST_NESTING = 6


@dataclass(frozen=True)
class LoadedSkill:
    """`path` is the entry that wins. `rivals` are other copies of the name in the agent's view.

    Where the agent has no rule for choosing, `certain` is false and it may load any, or all.
    """

    name: str
    path: str
    ours: bool
    rivals: list[str]
    certain: bool


@dataclass(frozen=True)
class AgentView:
    name: str
    served: bool
    skills: list[LoadedSkill]


@dataclass(frozen=True)
class Diagnosis:
    agents: list[AgentView]
    notices: list[Notice]

    @property
    def ok(self) -> bool:
        return all(notice.level != "error" for notice in self.notices)


class _Entry(NamedTuple):
    key: str
    path: str
    real: str


def diagnose(place: Place, project: str) -> Diagnosis:
    """`project` is the folder that the agents are started in."""
    return _Doctor(settled_library(place), project).run()


class _Doctor:
    def __init__(self, library: LibraryView, project: str) -> None:
        self._library = library
        self._project = project
        self._folders = served_folders(library)[0]
        self._entries = cache(self._read_entries)
        self._notices: list[Notice] = []
        self._serving: dict[str, str] = {}
        for standing in Survey(library):
            self._notices += failure_notices(standing)
            if standing.serving:
                self._serving[standing.key] = library.place.absolute(standing.serving)
        copies, absolute = read_copies(library.files).values(), library.place.absolute
        self._origins = {absolute(copy.path): absolute(copy.origin) for copy in copies}

    def run(self) -> Diagnosis:
        views = [self._view(name, agent) for name, agent in AGENTS.items()]
        plain_files = self._tell_plain_files()
        self._tell_rivals([view for view in views if view.served])
        self._tell_unserved(plain_files)
        config = self._library.config
        for name in filter(None, map(agent_name, config.agents)):
            if AGENTS[name].needs_copies and not config.copies and not self._library.place.is_user:
                message = f"{name} refuses links that leave its skills folder"
                self._tell("links-refused", message, "Run `skillman init --copies`.")
        return Diagnosis(views, self._notices)

    def _view(self, name: str, agent: Agent) -> AgentView:
        scopes = {
            "project": [os.path.join(self._project, folder) for folder in agent.project],
            "user": [user_folder(folder) for folder in agent.user],
        }
        found: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        for scope in sorted(scopes, key=lambda scope: scope != (agent.prefers or "project")):
            for folder in scopes[scope]:
                for entry in self._entries(folder, _DEEPEST_NESTING if agent.nests else 1):
                    found[entry.key].setdefault(entry.real, (scope, entry.path))
        loads = []
        for key, copies in sorted(found.items()):
            (real, (scope, path)), *rest = copies.items()
            certain = all(agent.prefers and other != scope for _, (other, _) in rest)
            rivals = [rival for _, (_, rival) in rest]
            loads.append(LoadedSkill(key, path, real == self._serving.get(key), rivals, certain))
        read = {os.path.realpath(folder) for folders in scopes.values() for folder in folders}
        served = any(self._library.place.absolute(folder) in read for folder in self._folders)
        return AgentView(name, served, loads)

    def _read_entries(self, folder: str, depth: int) -> list[_Entry]:
        entries = []
        with suppress(OSError):
            for name in sorted(os.listdir(folder)):
                path = os.path.join(folder, name)
                with suppress(OSError, SkillmanError):
                    header = read_header(
                        {SKILL_FILE: File(read_bytes(f"{path}/{SKILL_FILE}"))}, name
                    )
                    entries.append(_Entry(key_of(header.name), path, self._real(path)))
                if depth > 1 and name not in (".git", "node_modules"):
                    entries += self._entries(path, depth - 1)
        return entries

    def _real(self, path: str) -> str:
        real = os.path.realpath(path)
        return self._origins.get(real, real)

    def _tell_rivals(self, views: list[AgentView]) -> None:
        agents: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
        for view in views:
            for load in view.skills:
                paths = [load.path, *load.rivals]
                others = [p for p in paths if self._real(p) != self._serving.get(load.name)]
                if len(others) < len(paths) and not (load.ours and load.certain):
                    for rival in others:
                        agents[load.name, rival, load.certain].append(view.name)
        for (key, rival, wins), names in agents.items():
            effect = "beats" if wins else "may be loaded beside, or instead of,"
            message = f"in {', '.join(names)}, {rival} {effect} the library's copy"
            hint = "Remove or rename that one."
            if wins:
                self._tell("shadowed", message, hint, key)
            else:
                self._notices.append(Notice("warning", "rival", message, key, hint=hint))

    def _tell_plain_files(self) -> set[str]:
        files = self._library.files
        plain = {path for path in self._served_paths() if unlinked_target(files, path)}
        self._notices += plain_file_notices(sorted(plain), "error")
        return plain

    def _tell_unserved(self, plain_files: set[str]) -> None:
        files = self._library.files
        for path in self._served_paths():
            key = os.path.basename(path)
            real = self._real(files.locate(path))
            if path in plain_files or real == self._serving[key]:
                continue
            if files.kind(path) is None:
                self._tell("unserved", f"{path} is missing", "Run `skillman sync`.", key)
            elif real.startswith(self._library.place.absolute(layout.STORE) + os.sep):
                self._tell("stale-link", f"{path} serves another copy", "Run `skillman sync`.", key)
            else:
                message = f"{path} is not skillman's, and is loaded instead of the library's copy"
                self._tell("occupied", message, "Run `skillman adopt`, or move it away.", key)

    def _served_paths(self) -> Iterator[str]:
        return (f"{folder}/{key}" for folder in self._folders for key in self._serving)

    def _tell(self, code: str, message: str, hint: str, key: str | None = None) -> None:
        self._notices.append(Notice("error", code, message, key, hint=hint))
