"""Whose file is it: the skill's, or the machine's. Every reader of a skill's folder asks here.

A file is the machine's when upstream does not ship it, git does not track it, and a rule names it.
Such a file is never read. See docs/formats.md.
"""

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from skillman._rules.tree import Tree, decode, with_folders
from skillman._storage import layout
from skillman._storage.files.shipped import shipped_files
from skillman._storage.git.config import GitConfig
from skillman._storage.git.ignoring import IGNORE_FILE, IgnoreRules, Rule, is_named
from skillman._storage.layout import Place

_CACHES = re.compile(r"(?:^|/)(?:\.DS_Store|Thumbs\.db|__pycache__|[^/]*\.pyc)(?:/|$)")
_EDITORS = re.compile(
    r".*(?:~|\.sw[op]|\.bak|\.kate-swp|___jb_(?:tmp|old)___)|\..*\.sw[a-p]|#.*#|\.[#_].*|~\$.*"
)
_INSTALLED = ("node_modules", ".venv", "venv", "__pypackages__")
_ANY_FILE = "\x01"


def is_cache(path: str) -> bool:
    """What the system makes again: no part of a skill, even if it is shipped or tracked."""
    return bool(_CACHES.search(path))


def is_transient(path: str) -> bool:
    """A cache, an empty folder, or an editor's file: of use only beside the copy that it is in."""
    return (
        path.endswith("/") or is_cache(path) or bool(_EDITORS.fullmatch(posixpath.basename(path)))
    )


class Ownership:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.git_config = GitConfig(place)
        self.rules = IgnoreRules(place, self.git_config)
        self._ignore: Sequence[str] = ()
        self._tracked: dict[str, set[str]] = {}
        self._elsewhere: dict[str, IgnoreRules] = {}

    def ignore(self, patterns: Sequence[str]) -> None:
        """Take the library's `ignore`. Raises ValueError for a broken pattern."""
        self._ignore = patterns
        if patterns:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(patterns)

    def is_left_out(self, path: str) -> bool:
        """Whether a file is not installed although upstream has it."""
        return is_cache(path) or ".git" in path.split("/") or self.in_ignore(path)

    def in_ignore(self, path: str) -> bool:
        return bool(self._ignore) and path.lower() != "skill.md" and self._spec.match_file(path)

    def of(self, folder: str, shipped: Collection[str] | None = None) -> "Owner":
        """The judge of one folder. By default the library's records say what upstream ships."""
        return Owner(
            self, folder, shipped_files(self.place, folder) if shipped is None else shipped
        )

    def tracked_in(self, folder: str) -> set[str]:
        """The files and folders that git tracks under a real folder. Folders end in a slash."""
        if folder not in self._tracked:
            from skillman._storage.git.command import ask_git

            self._tracked[folder] = with_folders(
                decode(ask_git(folder, "ls-files", "-z")).split("\0")
            )
        return self._tracked[folder]

    def files_consulted(self) -> set[str]:
        """Git's files, outside the skills, on which the answers so far depend."""
        rules = (self.rules, *self._elsewhere.values())
        index = [f"{self.place.git_dir}/index"] if self._tracked else []
        return self.git_config.files().union(index, *(it.files_read for it in rules))

    def rules_at(self, folder: str) -> tuple[IgnoreRules, str]:
        """The rules of the repository that a real folder is in, and its path there."""
        rules, parent = self.rules, os.path.dirname(folder)
        if not f"{folder}{os.sep}".startswith(rules.top + os.sep):
            if parent not in self._elsewhere:
                place = layout.place_at(parent)
                self._elsewhere[parent] = IgnoreRules(place, GitConfig(place))
            rules = self._elsewhere[parent]
        return rules, f"{folder[len(rules.top) :]}/".replace(os.sep, "/").lstrip("/")


class Owner:
    """Paths are from the skill's folder. A folder's ends in a slash."""

    def __init__(self, ownership: Ownership, folder: str, shipped: Collection[str]) -> None:
        self.shipped = shipped
        self._ownership = ownership
        self._folder = folder
        self._named: dict[str, bool] = {}
        self._planned: Tree | None = None

    def is_machines(self, path: str) -> bool:
        if path in self.shipped or path.lower() == "skill.md":
            return False
        if path in self._shipped_folders:
            return False
        if is_cache(path) or ".git" in path.split("/"):
            return True
        return not self._is_record and self.is_named(path) and not self.is_tracked(path)

    def is_named(self, path: str) -> bool:
        """Whether a rule names it, or a folder that it is in."""
        if path not in self._named:
            parent = posixpath.dirname(path.rstrip("/"))
            self._named[path] = (
                (bool(parent) and self.is_named(f"{parent}/"))
                or self._is_litter(path)
                or self._ownership.in_ignore(path)
                or self._git_names(path)
            )
        return self._named[path]

    def is_ignored_by_git(self, path: str) -> bool:
        return any(map(self._git_names, with_folders([path])))

    def is_tracked(self, path: str) -> bool:
        store = self._ownership.place.absolute(layout.STORE)
        area = store if self._real.startswith(store + os.sep) else os.path.dirname(self._real)
        if os.path.lexists(f"{self._real}/.git"):
            area = self._real
        inner = self._real[len(area) :].replace(os.sep, "/")
        return f"{inner}/{path}".lstrip("/") in self._ownership.tracked_in(area)

    def sweep(self, tree: Tree) -> Tree:
        return {path: file for path, file in tree.items() if not self.is_machines(path)}

    def once_it_holds(self, tree: Tree) -> "Owner":
        """The judge of the same folder, by the ignore files of a tree that is yet to be written."""
        owner = Owner(self._ownership, self._folder, ())
        owner._planned = tree
        return owner

    @cached_property
    def _real(self) -> str:
        return self._ownership.place.absolute(self._folder)

    @cached_property
    def _shipped_folders(self) -> set[str]:
        return with_folders(self.shipped)

    @cached_property
    def _is_record(self) -> bool:
        """Whether skillman alone writes this folder, so that all in it was a skill's."""
        state = self._ownership.place.state + os.sep
        return self._real.startswith(state) and not self._real.startswith(
            f"{state}conflicts{os.sep}"
        )

    @cached_property
    def _places(self) -> list[tuple[IgnoreRules, str]]:
        """Where it is, and where its files would be committed if it were forked or adopted."""
        place = self._ownership.place
        key = os.path.basename(self._real).partition("@")[0]
        folders = dict.fromkeys([self._real, place.absolute(layout.local_folder(key))])
        return [self._ownership.rules_at(folder) for folder in folders]

    def _is_litter(self, path: str) -> bool:
        name = posixpath.basename(path.rstrip("/"))
        if not path.endswith("/"):
            return bool(_EDITORS.fullmatch(name)) or name in _INSTALLED
        return name in _INSTALLED or os.path.exists(f"{self._real}/{path}pyvenv.cfg")

    def _git_names(self, path: str) -> bool:
        for rules, folder in self._places:
            found = self._rules_for(rules, folder, path)
            if is_named(found, rules.spelled(folder + path)):
                # A rule that hides the whole skill does not count.
                if is_named(found, rules.spelled(f"{folder}SKILL.md")):
                    found = [
                        rule
                        for rule in found
                        if not rule.matches(rules.spelled(folder) + _ANY_FILE)
                    ]
                if is_named(found, rules.spelled(folder + path)):
                    return True
        return False

    def _rules_for(self, rules: IgnoreRules, folder: str, path: str) -> list[Rule]:
        above = posixpath.dirname(folder[:-1])
        found = rules.within(above and f"{above}/")
        for inner in sorted({"", *with_folders([path.rstrip("/")])} - {path.rstrip("/")}):
            if data := self._ignore_file(inner + IGNORE_FILE):
                found = found + rules.parse(folder + inner, data)
        return found

    def _ignore_file(self, path: str) -> bytes:
        if self._planned is not None:
            return self._planned[path].data if path in self._planned else b""
        with suppress(OSError), open(f"{self._real}/{path}", "rb") as file:
            return file.read()
        return b""
