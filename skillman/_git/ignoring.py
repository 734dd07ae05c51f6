"""Asking git what it ignores.

`git check-ignore` answers only for files as they lie in a work tree. skillman must also ask about
a path behind a link, a folder that is yet to be written, and an archive. So the ignore files that
apply to a path are copied into a scratch repository, and git is asked there.
"""

import os
import posixpath
import re
import subprocess
import threading
import weakref
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skillman._files.layout import Place
from skillman._git.command import GitError, ask_git, start_git
from skillman._git.config import GitConfig, common_dir
from skillman._skill.tree import decode, encode

IGNORE_FILE = ".gitignore"

# A rule that matches this name matches whatever a folder may hold.
_ANY_FILE = "\x01"

_IgnoreFiles = tuple[tuple[str, bytes], ...]
"""The text of each ignore file that applies to a path, by its folder."""


class _Rule(NamedTuple):
    """A line of the ignore file in `folder`, counted from 1."""

    folder: str
    line: int


class IgnoreRules:
    """The ignore rules of a tree of files.

    Paths are POSIX, from the top of the tree. A folder's path ends in a slash, and the top's is
    empty. `read` returns the text of a folder's ignore file.
    """

    def __init__(self, read: Callable[[str], bytes], *, ignore_case: bool = False) -> None:
        self._read = cache(read)
        self._ignore_case = ignore_case

    def ignores(self, path: str) -> bool:
        """Return whether git would ignore a path that it does not track."""
        return self._rule_for(path) is not None

    def hides_skill(self, folder: str) -> bool:
        """Return whether git would ignore a skill's folder as a whole."""
        return self.ignores(f"{folder}SKILL.md") and self.ignores(folder + _ANY_FILE)

    def without_rules_that_hide(self, folder: str) -> "IgnoreRules":
        """Return the rules that are left when those that hide a whole skill are struck out."""
        rules = self
        while rules.hides_skill(folder):
            rule = rules._rule_for(folder + _ANY_FILE)
            assert rule is not None
            rules = rules._without(rule)
        return rules

    def with_folder(self, folder: str, read: Callable[[str], bytes]) -> "IgnoreRules":
        """Return the rules as they would be if a folder held other files.

        `read` takes paths from that folder.
        """

        def read_either(path: str) -> bytes:
            if path.startswith(folder):
                return read(path.removeprefix(folder))
            return self._read(path)

        return IgnoreRules(read_either, ignore_case=self._ignore_case)

    def _without(self, rule: _Rule) -> "IgnoreRules":
        """Return these rules with one line of one ignore file blanked."""

        def read(folder: str) -> bytes:
            if folder != rule.folder:
                return self._read(folder)
            lines = self._read(folder).split(b"\n")
            lines[rule.line - 1] = b""
            return b"\n".join(lines)

        return IgnoreRules(read, ignore_case=self._ignore_case)

    def _rule_for(self, path: str) -> _Rule | None:
        """Return the rule by which git ignores a path, given the ignore files above it, or None."""
        folders = [""]
        for name in path.rstrip("/").split("/")[:-1]:
            folders.append(f"{folders[-1]}{name}/")
        texts = [(folder, self._read(folder)) for folder in folders]
        files = tuple((folder, text) for folder, text in texts if _has_rules(text))
        if not files:
            return None
        return _matcher(os.getpid(), self._ignore_case).rule_for(files, path)


class WorkTreeRules(IgnoreRules):
    """The rules of a work tree, with those of the clone and the user.

    A folder that is in no repository has the rules that it would have after `git init`.
    """

    def __init__(self, place: Place, config: GitConfig) -> None:
        super().__init__(self._read_from_disk, ignore_case=config.flag("core.ignorecase", False))
        self.top = place.work_tree or place.root
        self.files_read: set[str] = set()
        home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        self._weaker_files = [
            config.path("core.excludesfile", f"{home}/git/ignore"),
            exclude_file(place),
        ]

    def _read_from_disk(self, folder: str) -> bytes:
        """Return a folder's ignore rules. The top folder's include the user's and the clone's."""
        path = f"{self.top}/{folder}{IGNORE_FILE}"
        if folder:
            self.files_read.add(path)
            return read_ignore_file(path)
        # The last matching line wins, so joining the files keeps their order of precedence.
        self.files_read.update(self._weaker_files, [path])
        texts = [read_ignore_file(os.path.realpath(file)) for file in self._weaker_files]
        texts.append(read_ignore_file(path))
        return b"\n".join(text.removeprefix(BOM_UTF8) for text in texts)


def read_ignore_file(path: str) -> bytes:
    """Return an ignore file's text. As for git, one that cannot be read has no rules."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def exact_rule(path: str) -> str:
    """Return a line that ignores one path, given from the work tree's top."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") + "\n"


def exclude_file(place: Place) -> str:
    """Return the path of this clone's own ignore file."""
    return os.path.join(common_dir(place), "info", "exclude")


@cache
def _has_rules(text: bytes) -> bool:
    """Return whether a text has more than comments, which is all that `git init` writes."""
    return any(line.strip() and not line.startswith(b"#") for line in text.split(b"\n"))


class _Matcher:
    """A running `git check-ignore`, in a scratch repository with a folder for each rule set."""

    def __init__(self, ignore_case: bool) -> None:
        self._scratch = TemporaryDirectory(prefix="skillman-", ignore_cleanup_errors=True)
        self._folders: dict[tuple[_IgnoreFiles, bool], str] = {}
        self._lock = threading.Lock()
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_FLUSH": "1"}
        ask_git(self._scratch.name, "init", "--quiet", "--template=", variables=isolated)
        settings = ["-c", "core.excludesFile=", "-c", f"core.ignoreCase={ignore_case}"]
        options = ["--no-index", "--stdin", "-z", "--verbose", "--non-matching"]
        self._git = start_git(
            self._scratch.name, [*settings, "check-ignore", *options], variables=isolated
        )
        weakref.finalize(self, _stop, self._git, self._scratch)

    def rule_for(self, files: _IgnoreFiles, path: str) -> _Rule | None:
        """Return the rule by which git ignores a path, if it does."""
        is_folder = path.endswith("/")
        with self._lock:
            top = self._folder_for(files, is_folder)
            if is_folder:
                # Git looks at the disk to see whether a rule that ends in a slash applies.
                with suppress(OSError):
                    os.makedirs(f"{self._scratch.name}/{top}{path}", exist_ok=True)
            source, line, pattern, _ = self._ask(top + path.rstrip("/"))
        if not pattern or pattern.startswith("!"):
            return None
        return _Rule(source.removeprefix(top).removesuffix(IGNORE_FILE), int(line))

    def _folder_for(self, files: _IgnoreFiles, is_folder: bool) -> str:
        """Return the scratch folder that has these ignore files, and write it if it is new."""
        if (files, is_folder) not in self._folders:
            top = f"{len(self._folders)}/"
            for folder, text in files:
                path = posixpath.join(self._scratch.name, top + folder, IGNORE_FILE)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as file:
                    file.write(text)
            self._folders[files, is_folder] = top
        return self._folders[files, is_folder]

    def _ask(self, path: str) -> list[str]:
        """Return git's four fields: the ignore file, the line's number, the pattern, the path."""
        assert self._git.stdin and self._git.stdout and self._git.stderr
        with suppress(BrokenPipeError):
            os.write(self._git.stdin.fileno(), encode(path) + b"\0")
        answer = b""
        while answer.count(b"\0") < 4:
            chunk = os.read(self._git.stdout.fileno(), 65536)
            if not chunk:
                _matcher.cache_clear()
                reason = decode(self._git.stderr.read()).strip()
                raise GitError(f"Git could not say what it ignores: {reason}.", "Try again.")
            answer += chunk
        return decode(answer).split("\0")[:4]


def _stop(git: "subprocess.Popen[bytes]", scratch: TemporaryDirectory[str]) -> None:
    git.kill()
    git.communicate()
    scratch.cleanup()


@cache
def _matcher(process: int, ignore_case: bool) -> _Matcher:
    """Return this process's matcher. A forked child must not share its parent's pipes."""
    return _Matcher(ignore_case)
