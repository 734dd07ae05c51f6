"""Git's ignore rules, asked about one entry at a time.

Git itself stops at the first ignored folder. Here a rule that hides a whole skill must not hide the
rules about what is inside it, so the folders above an entry are the caller's to ask about.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillman._rules.tree import decode
from skillman._storage.git.config import GitConfig, common_dir
from skillman._storage.layout import Place

if TYPE_CHECKING:
    from pathspec import Pattern

IGNORE_FILE = ".gitignore"


class Rule(NamedTuple):
    """One line of the ignore file in the folder `base`, which is empty or ends in a slash."""

    base: str
    text: str
    pattern: "Pattern"

    def matches(self, path: str) -> bool:
        """Whether it names this very entry. A folder's path ends in a slash."""
        inner = path[len(self.base) :]
        parent = posixpath.dirname(inner.rstrip("/"))
        if "/" not in self.text.rstrip("/"):
            return bool(self.pattern.match_file(inner[len(parent) :].lstrip("/")))
        if not self.pattern.match_file(inner):
            return False
        return "**" in self.text or not (parent and self.pattern.match_file(f"{parent}/"))


def is_named(rules: list[Rule], path: str) -> bool:
    return next((bool(it.pattern.include) for it in reversed(rules) if it.matches(path)), False)


def exact_rule(path: str) -> str:
    """A line that ignores one path, given from the work tree's top."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") + "\n"


def exclude_file(place: Place) -> str:
    """This clone's own ignore file."""
    return os.path.join(common_dir(place), "info", "exclude")


class IgnoreRules:
    """Paths are POSIX, from the top of the work tree, or of a folder that is in none."""

    def __init__(self, place: Place, config: GitConfig) -> None:
        self.top = place.work_tree or place.root
        self._place = place
        self._config = config
        self._in_force: dict[str, list[Rule]] = {}
        self.files_read: set[str] = set()

    def ignores(self, path: str) -> bool:
        """What `git check-ignore` says of a file or a link."""
        folders = [path[: at + 1] for at, character in enumerate(path) if character == "/"]
        return any(
            is_named(self.within(above), self.spelled(entry))
            for above, entry in zip(["", *folders], [*folders, path], strict=True)
        )

    def within(self, folder: str) -> list[Rule]:
        """The rules for a folder's entries, the strongest last. `folder` is empty or ends in /."""
        if folder not in self._in_force:
            parent = posixpath.dirname(folder[:-1])
            above = self.within(parent and f"{parent}/") if folder else self._of_the_machine
            own = self.parse(folder, self._read(f"{self.top}/{folder}{IGNORE_FILE}"))
            self._in_force[folder] = above + own if own else above
        return self._in_force[folder]

    def parse(self, base: str, data: bytes) -> list[Rule]:
        lines = decode(data).removeprefix("\ufeff").splitlines()
        return list(_rules(base, map(self.spelled, lines))) if lines else []

    def spelled(self, text: str) -> str:
        return text.lower() if self._ignores_case else text

    @cached_property
    def _ignores_case(self) -> bool:
        return self._config.flag("core.ignorecase", False)

    @cached_property
    def _of_the_machine(self) -> list[Rule]:
        home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        users = self._config.path("core.excludesfile", f"{home}/git/ignore")
        files = users, exclude_file(self._place)
        return [rule for file in files for rule in self.parse("", self._read(file))]

    def _read(self, path: str) -> bytes:
        self.files_read.add(path)
        with suppress(OSError), open(path, "rb") as file:
            return file.read()
        return b""


def _rules(base: str, lines: Iterable[str]) -> Iterator[Rule]:
    for line in lines:
        if line.strip() and not line.startswith("#"):
            from pathspec import GitIgnoreSpec

            with suppress(ValueError):  # Git passes over a broken pattern too.
                patterns = GitIgnoreSpec.from_lines([line]).patterns
                yield from (
                    Rule(base, line.strip(), it) for it in patterns if it.include is not None
                )
