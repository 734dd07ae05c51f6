"""Git's settings as `git` reads them. libgit2 differs on includes and on the environment."""

import os
from contextlib import suppress
from functools import cached_property

from skillman._files.layout import Place
from skillman._skill.tree import decode

_TRUE = ("true", "yes", "on", "1")


class GitConfig:
    def __init__(self, place: Place) -> None:
        self._place = place

    def get(self, name: str) -> str | None:
        """Return a setting's value. `name` is in lower case."""
        return self._values.get(name)

    def flag(self, name: str, default: bool) -> bool:
        return default if (value := self.get(name)) is None else value.lower() in _TRUE

    def path(self, name: str, default: str) -> str:
        return self._from_the_top(self.get(name) or default)

    def files(self) -> set[str]:
        """Return the files that the settings come from, and those that `git config` would make."""
        listed = self._list("--show-origin", "--name-only")[::2]
        home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        usual = os.environ.get("GIT_CONFIG_GLOBAL", "~/.gitconfig"), f"{home}/git/config"
        found = (origin.removeprefix("file:") for origin in listed if origin.startswith("file:"))
        return {self._from_the_top(path) for path in (*usual, *found)}

    def _from_the_top(self, path: str) -> str:
        return os.path.join(self._place.work_tree or self._place.root, os.path.expanduser(path))

    @cached_property
    def _values(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self._list())
        return {name: value if has_value else "true" for name, has_value, value in entries}

    def _list(self, *options: str) -> list[str]:
        from skillman._git.command import ask_git

        folder = self._place.work_tree or os.sep
        return decode(ask_git(folder, "config", "--list", "-z", *options)).split("\0")[:-1]


def common_dir(place: Place) -> str:
    """Return the part of git's folder that worktrees share."""
    git_dir = place.git_dir or place.absolute(".git")
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        open(f"{git_dir}/commondir", "rb") as file,
    ):
        return os.path.realpath(os.path.join(git_dir, os.fsdecode(file.read().strip())))
    return git_dir
