"""Which agents read the memory file, and the lines that would make the others do so.

A new instruction file can hide one that is there: Claude Code reads AGENTS.md only where there is
no CLAUDE.md, and OpenCode reads CLAUDE.md only where there is no AGENTS.md. So a new file always
leads on to the other.
"""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._learning.proposals import FileEdit
from skillman._learning.tidy.readers import imports
from skillman._model.settings import load_settings, workspace_path
from skillman._skill.notes import appended, ends_in_code
from skillman._skill.notice import Notice
from skillman._skill.tree import decode, encode, is_text

_SHARED = "AGENTS.md"
_FILES = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    "codex": ("AGENTS.override.md", _SHARED),
    "gemini": ("GEMINI.md",),
}
AGENTS_WITH_MEMORY = tuple(_FILES)
_SETUP = "Run `skillman learn --setup`."


def memory_notices(place: Place) -> list[Notice]:
    """Warn if no agent reads the memory, or if a file that imports it hides AGENTS.md."""
    try:
        files = _InstructionFiles(place)
    except SkillmanError as error:
        return [Notice("warning", "setting", error.message, hint=error.hint)]
    notices = []
    if files.text(files.memory) and not any(map(files.leads_to_memory, _FILES)):
        message = f"no agent reads {files.memory}"
        notices.append(Notice("warning", "memory-unread", message, path=files.memory, hint=_SETUP))
    if files.text(_SHARED) and (path := files.hiding_shared()):
        message = f"{path} keeps Claude Code from reading {_SHARED}"
        notices.append(Notice("warning", "instructions-hidden", message, path=path, hint=_SETUP))
    return notices


def memory_edits(place: Place, agents: Collection[str]) -> tuple[list[FileEdit], list[Notice]]:
    """Return the edits that make these agents read the memory.

    Each agent whose file cannot be changed gets a warning instead.
    """
    files, notices = _InstructionFiles(place), []
    for agent in _FILES:
        try:
            if agent in agents:
                files.lead_to_memory(agent)
        except SkillmanError as error:
            message = f"{agent} will not read {files.memory}: {error.message}"
            notices.append(
                Notice("warning", "memory-unread", message, hint="Name it there yourself.")
            )
    return list(files.edits.values()), notices


class _InstructionFiles:
    """The files as they are, with `edits` on top."""

    def __init__(self, place: Place) -> None:
        self._root = Path(place.root)
        self.memory = load_settings(self._root).policy.memory_file
        self.edits: dict[str, FileEdit] = {}

    def text(self, name: str) -> str | None:
        """Return a file's text with the edits so far, or None if it cannot be read."""
        with suppress(SkillmanError):
            if edit := self.edits.get(workspace_path(self._root, name)):
                return edit.after
        with suppress(OSError):
            return decode((self._root / name).read_bytes())
        return None

    def leads_to_memory(self, agent: str) -> bool:
        """Return whether an agent's files import the memory, or name it for the agent to open."""
        present = self._present(agent)
        if agent == "codex":
            reached = present[:1]
        elif agent == "claude" and not present:
            reached = self._with_imports([_SHARED])
        else:
            reached = self._with_imports(present)
        return self.memory in reached or any(
            self.memory in (self.text(instructions) or "") for instructions in reached
        )

    def hiding_shared(self) -> str | None:
        """Return Claude Code's file if it only imports the memory, and so hides AGENTS.md."""
        present = self._present("claude")
        said = {word for name in present for word in (self.text(name) or "").split()}
        words = {word.removeprefix("\ufeff").replace("@./", "@") for word in said}
        return present[0] if words == {f"@{self.memory}"} else None

    def lead_to_memory(self, agent: str) -> None:
        """Add the lines that make an agent read the memory, unless it does already."""
        present = self._present(agent)
        if agent == "claude" and (not present or self.hiding_shared()):
            self._import(present[0] if present else _FILES[agent][0], _SHARED)
        if self.leads_to_memory(agent) and (agent != "claude" or self._imports_memory()):
            return
        if agent == "codex":
            rival = "CLAUDE.md and " if not present and self._has_own_words("CLAUDE.md") else ""
            self._add(
                present[0] if present else _SHARED, f"Read {rival}{self.memory} before you start."
            )
        else:
            self._import(present[0] if present else _FILES[agent][0], self.memory)

    def _imports_memory(self) -> bool:
        return self.memory in self._with_imports(self._present("claude"))

    def _has_own_words(self, name: str) -> bool:
        """Return whether a file has any text besides imports."""
        return any(not word.startswith("@") for word in (self.text(name) or "").split())

    def _present(self, agent: str) -> list[str]:
        """Return those of an agent's instruction files that exist."""
        return [name for name in _FILES[agent] if self.text(name) is not None]

    def _with_imports(self, names: list[str]) -> list[str]:
        """Return some files, and all that they import from inside the library, directly or not."""
        reached = list(names)
        for name in reached:
            for target in imports(self.text(name) or ""):
                path = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
                if path not in reached and not path.startswith(("/", "~", "..")):
                    reached.append(path)
        return reached

    def _import(self, name: str, target: str) -> None:
        path = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{name}"))
        start = "./" if name == "GEMINI.md" else ""
        self._add(name, f"@{start}{path}".replace(" ", "\\ "))

    def _add(self, name: str, line: str) -> None:
        """Add a line at the end of a file, as an edit."""
        path, text = workspace_path(self._root, name), self.text(name)
        if text and (not is_text(encode(text)) or ends_in_code(text)):
            raise SkillmanError(f"{name} is not UTF-8 text, or has an open code fence.")
        before = self.edits[path].before if path in self.edits else text
        after = appended(text, f"{line}\n") if text else f"{line}\n"
        self.edits[path] = FileEdit(path, before, after)
