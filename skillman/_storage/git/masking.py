"""Having git keep a tracked link in its index, and pay no heed to what is on disk in its place.

The skip-worktree bit alone would quiet `git status`, but a pull that changes the link would stop.
So the links are left out of a sparse checkout that takes in everything else.
"""

import os
import re
from contextlib import suppress

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._rules.tree import decode, encode
from skillman._storage.git.command import ask_git
from skillman._storage.git.config import GitConfig
from skillman._storage.git.ignoring import exact_rule
from skillman._storage.layout import Place
from skillman._storage.records import read_bytes, write_atomically

_MARK = "# skillman links "
_EVERYTHING = "# skillman began this sparse checkout\n*\n"
_NO_SUCH_SETTING = 5
_SETTINGS = {
    "core.sparsecheckout": True,
    "core.sparsecheckoutcone": False,
    "sparse.expectfilesoutsideofpatterns": True,
}


class Mask:
    """One library's part of this work tree's sparse-checkout file. Paths are from its root."""

    def __init__(self, place: Place, config: GitConfig) -> None:
        self._place = place
        self._config = config
        self.file = f"{place.git_dir}/info/sparse-checkout"
        self._mark = f"{_MARK}{blake3(os.fsencode(place.prefix)).hexdigest(4)}\n"
        text = ""
        with suppress(OSError):
            text = decode(read_bytes(self.file))
        self._has_patterns = bool(text)
        before, block, after, *_ = *text.split(self._mark), "", ""
        self._others = before + after
        rules = (it.removeprefix(f"!/{place.prefix}") for it in block.splitlines() if it[:1] == "!")
        self.paths = {re.sub(r"\\(.)", r"\1", rule) for rule in rules}

    def require_possible(self) -> None:
        if self._is_sparse and self._config.flag("core.sparsecheckoutcone", False):
            raise SkillmanError(
                "Links cannot be made here, and a sparse checkout in cone mode cannot leave out "
                "those that git tracks, for copies to take their place.",
                "Run `git sparse-checkout reapply --no-cone`, and try again.",
            )

    def add(self, paths: set[str]) -> None:
        if not self._is_sparse:
            # Last, so that the patterns of a sparse checkout that was switched off stay idle.
            self._others = f"{self._others.replace(_EVERYTHING, '').rstrip()}\n{_EVERYTHING}"
        if not (self._is_sparse and paths <= self.paths):
            self._write(self.paths | paths)
        for name, value in _SETTINGS.items():
            if self._config.flag(name, False) != value:
                self._configure(name, str(value).lower())

    def remove(self, paths: set[str]) -> None:
        """With the last of them goes the sparse checkout, if it was begun for them."""
        if paths >= self.paths and _MARK not in self._others and _EVERYTHING in self._others:
            self._others = self._others.replace(_EVERYTHING, "")
            for name in _SETTINGS:
                self._configure("--unset", name)
        self._write(self.paths - paths)

    def _write(self, paths: set[str]) -> None:
        self.paths = paths
        # The second line is for a real folder that another branch has at the same path.
        rules = (exact_rule(self._place.prefix + path) for path in sorted(paths))
        block = "".join(f"!{rule}{rule[:-1]}/**\n" for rule in rules)
        text = f"{self._others.rstrip()}\n{block and self._mark + block + self._mark}".lstrip()
        if text:
            write_atomically(self.file, encode(text))
        else:
            os.unlink(self.file)

    @property
    def _is_sparse(self) -> bool:
        return self._has_patterns and self._config.flag("core.sparsecheckout", False)

    def _configure(self, *arguments: str) -> None:
        is_own = self._config.flag("extensions.worktreeconfig", False)
        scope = "--worktree" if is_own else "--local"
        ask_git(self._place.root, "config", scope, *arguments, no_answer=_NO_SUCH_SETTING)
