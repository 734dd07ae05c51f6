"""Every skill that an agent sees here: the library's, and the user's own and plugins' beside it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files.layout import STORE, Place
from skillman._library.agents import AGENTS, user_folder
from skillman._library.evaluate import Verdicts
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._skill.header import SKILL_FILE, read_header, skill_file
from skillman._skill.names import key_of
from skillman._skill.notice import Notice
from skillman._skill.tree import File, Tree, decode
from skillman._upstream.claude_plugins import Install, installs_for


class VisibleSkills(NamedTuple):
    """Descriptions by name, and a way to read files. Those `outside` cannot be changed."""

    descriptions: Mapping[str, str]
    files_of: Callable[[str], Tree]
    outside: frozenset[str] = frozenset()
    notices: tuple[Notice, ...] = ()

    def text_of(self, name: str) -> str:
        """Return the text of a skill's SKILL.md."""
        tree = self.files_of(name)
        return decode(tree[main].data) if (main := skill_file(tree)) else ""


def visible_skills(place: Place) -> VisibleSkills:
    """Collect the skills that agents see in a library, and the others in their own folders."""
    disk = Snapshot(place)
    own = {
        verdict.key: (verdict.description, verdict.serving)
        for verdict in Verdicts(LibraryView(disk))
    }
    others: dict[str, tuple[str, Tree]] = {}
    installs, notices = [], []
    try:
        installs = installs_for(place.root)
    except SkillmanError as error:
        message = f"the skills of Claude Code's plugins are not in the inventory: {error.message}"
        notices.append(Notice("warning", "plugin", message, hint=error.hint))
    for prefix, file in _skill_files(Path(place.root), installs):
        with suppress(OSError, SkillmanError):
            if not file.resolve().is_relative_to(place.absolute(STORE)):
                tree = {SKILL_FILE: File(file.read_bytes())}
                header = read_header(tree, file.parent.name)
                others.setdefault(prefix + key_of(header.name), (header.description, tree))

    def files_of(name: str) -> Tree:
        """Return a skill's files. Of one outside the library, that is only its SKILL.md."""
        if name not in own:
            _, tree = others[name]
            return tree
        _, folder = own[name]
        if not folder:
            return {}
        return disk.read_folder(folder) or {}

    descriptions = {name: description for name, (description, _) in (others | own).items()}
    return VisibleSkills(
        descriptions, files_of, frozenset(others.keys() - own.keys()), tuple(notices)
    )


def _skill_files(root: Path, installs: list[Install]) -> Iterator[tuple[str, Path]]:
    """Yield each SKILL.md in the agents' folders and plugins, after the prefix of its name.

    The prefix is `PLUGIN:` for a plugin's skill, and empty for any other.
    """
    folders = {root / folder for agent in AGENTS.values() for folder in agent.project}
    folders |= {Path(user_folder(folder)) for agent in AGENTS.values() for folder in agent.user}
    plugins = [(install.name, Path(install.folder)) for install in installs if install.is_enabled]
    for folder in sorted(folders):
        yield from (("", file) for file in sorted(folder.glob(f"*/{SKILL_FILE}")))
        plugins += [
            (manifest.parent.name, manifest.parent) for manifest in folder.glob("*/.claude-plugin")
        ]
    for plugin, folder in plugins:
        yield from ((f"{plugin}:", file) for file in sorted(folder.glob(f"skills/*/{SKILL_FILE}")))
