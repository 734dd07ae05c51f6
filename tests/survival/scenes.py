"""A library just before each kind of change, and what must hold when that is cut short."""

import shutil

from tests.helpers import FORK, Folder, in_git
from tests.learning.tidy.workspace import EXPORT, teach

COMMANDS = ["add", "fork", "update", "merge-upstream", "undo", "curate"]
# They go through the same transaction, so only the opt-in tests try each of their writes.
OTHER_COMMANDS = ["disable", "enable", "hold", "rename", "eject", "plugin", "hook"]
SECRET = "TOKEN=not-for-git\n"


class Scene:
    def __init__(self, command, project, pack):
        self._project, self._backup = project, project.root.with_name("backup")
        self.arguments = ["-C", str(project), *_prepare(command, project, pack)]
        shutil.copytree(project.root, self._backup, symlinks=True)
        self._before, self._has_secret = self._state(), command != "add"
        project.run(*self.arguments[2:])
        self._after = self._state()

    def reset(self):
        shutil.rmtree(self._project.root)
        shutil.copytree(self._backup, self._project.root, symlinks=True)

    def assert_survived(self):
        project, (files, served) = self._project, self._state()
        for entry in {*served, *self._before[1], *self._after[1]}:
            now, *whole = (_own(it.get(entry)) for it in (served, self._before[1], self._after[1]))
            assert now in whole
        private = [it.read_text() for it in project.root.rglob(".env") if it.is_file()]
        assert private == [SECRET] * self._has_secret

        if "skillman.toml" in files or (project / ".git/skillman/journal.json").exists():
            project.run("sync")
            assert self._state() in (self._before, self._after)
        if self._state() != self._after:
            project.run(*self.arguments[2:])

        assert self._state() == self._after
        assert (status := project.git("status", "--porcelain")) == "", status
        assert not in_git(project, SECRET)
        assert not [it for it in (project / ".git").rglob("*.lock") if it.name != "memory.lock"]

    def _state(self):
        links = self._project.root.glob(".*/skills/*")
        served = {link: link.exists() and Folder(link).snapshot() for link in links}
        return self._project.snapshot(), served


def _own(served):
    """The machine's files are on their way until the next command, which brings them home."""
    return served and {path: it for path, it in served.items() if ".env" not in path}


def _prepare(command, project, pack):
    if command == "add":
        return ["add", pack.url]
    if command in ("plugin", "eject"):
        pack.write(".claude-plugin/plugin.json", '{"name": "kit"}')
        pack.write("SHARED.md", "Shared.\n")
        pack.append("skills/notes/SKILL.md", "See ../../SHARED.md.\n")
        pack.commit()
    project.run("add", pack.url)
    project.write(".git/info/exclude", ".env\n")
    project.write(".agents/skills/pdf/scripts/.env", SECRET, 0o600)
    if command == "fork":
        return ["fork", "pdf"]
    if command in OTHER_COMMANDS:
        return _prepare_other(command, project, pack)
    if command == "curate":
        for name in ("export-invoices", "invoice-export"):
            teach(project.root, name, EXPORT, files={"scripts/sum.sh": "echo 1\n"})
        return ["curate"]
    if command != "update":
        project.run("fork", "pdf")
        project.append(FORK, "\nMine.\n")
        project.commit()
    pack.write("skills/pdf/new.md", "New.\n")
    pack.release("pdf", "point 1", "point one")
    pack.release("notes", "point 1", "point one")
    if command == "undo":
        project.run("merge-upstream")
    return [command]


def _prepare_other(command, project, pack):
    project.run("fork", "pdf")
    project.write(".claude/settings.json", '{"model": "mine"}\n')
    project.commit()
    if command == "enable":
        project.run("disable", "pdf")
    if command == "eject":
        project.run("hook", "install")
    return {
        "rename": ["rename", "pdf", "forms"],
        "eject": ["eject"],
        "plugin": ["add", pack.url, "--plugin", "kit"],
        "hook": ["hook", "install"],
    }.get(command, [command, "pdf"])
