"""Git's index: its modes and links, and the entries that git does not look for on disk."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._files.layout import CONFIG, LOCK, STORE, Place, place_at
from skillman._files.system import read_bytes, write_atomically
from skillman._git.command import ask_git
from skillman._git.config import GitConfig
from skillman._git.ignoring import exact_rule
from skillman._git.objects import Node
from skillman._skill.tree import decode, encode

_BLOCK_MARK = "# skillman links "
# Includes every path. Its presence shows that the sparse checkout is ours, and not the user's.
_INCLUDE_EVERYTHING = "# skillman began this sparse checkout\n*\n"
_NO_SUCH_SETTING = 5
_NO_OBJECT = Node(mode=0, id="0" * 40)
_SETTINGS = {
    "core.sparsecheckout": True,
    "core.sparsecheckoutcone": False,
    "sparse.expectfilesoutsideofpatterns": True,
}


class IndexEntry(NamedTuple):
    """A staged file. Git does not look on disk for one that `is_skipped`."""

    node: Node
    is_skipped: bool


def read_index(folder: str, *areas: str) -> dict[str, IndexEntry]:
    """Return the index's entries by their path from a folder. A conflict is left out."""
    found: dict[str, IndexEntry] = {}
    if not os.path.isdir(folder) or place_at(folder).git_dir is None:
        return found
    for line in decode(ask_git(folder, "ls-files", "-stz", "--", *areas)).split("\0")[:-1]:
        fields, _, path = line.partition("\t")
        tag, mode, id, stage_number = fields.split()
        if stage_number == "0":
            found[path] = IndexEntry(Node(int(mode, 8), id), is_skipped=tag == "S")
    return found


def stage(place: Place, nodes: Mapping[str, Node | None]) -> None:
    """Put files into the index, and take out those whose node is None."""
    prefix, lines = place.prefix, []
    # Removals come first, since a file may take the place of a folder.
    for path in sorted(nodes, key=lambda path: nodes[path] is not None):
        mode, id = nodes[path] or _NO_OBJECT
        lines.append(f"{mode:o} {id}\t{prefix}{path}")
    _update(place, lines, "--index-info")


def set_skipped(place: Place, paths: Iterable[str], is_skipped: bool) -> None:
    """Tell git whether to look on disk for some of the index's entries."""
    option = "--skip-worktree" if is_skipped else "--no-skip-worktree"
    _update(place, [place.prefix + path for path in paths], option, "--stdin")


def _update(place: Place, lines: list[str], *options: str) -> None:
    if lines and place.work_tree:
        given = encode("\0".join(lines) + "\0")
        ask_git(place.work_tree, "update-index", "-z", *options, given=given)


class Mask:
    """One library's part of this work tree's sparse-checkout file. Paths are from its root."""

    def __init__(self, place: Place, config: GitConfig) -> None:
        self._place = place
        self._config = config
        self.file = f"{place.git_dir}/info/sparse-checkout"
        self._mark = f"{_BLOCK_MARK}{blake3(os.fsencode(place.prefix)).hexdigest(4)}\n"
        text = ""
        with suppress(OSError):
            text = decode(read_bytes(self.file))
        self._has_patterns = bool(text)
        # This library's rules lie between two of its marks. The rest is kept as it is.
        before, _, rest = text.partition(self._mark)
        block, _, after = rest.partition(self._mark)
        self._other_text = before + after
        self.paths = {
            re.sub(r"\\(.)", r"\1", rule.removeprefix(f"!/{place.prefix}"))
            for rule in block.splitlines()
            if rule.startswith("!")
        }

    def require_possible(self) -> None:
        """Raise an error if this work tree's own sparse checkout cannot leave out single paths."""
        if self._is_sparse and self._config.flag("core.sparsecheckoutcone", False):
            raise SkillmanError(
                "Links cannot be made here, and a sparse checkout in cone mode cannot leave out "
                "those that git tracks, for copies to take their place.",
                "Run `git sparse-checkout reapply --no-cone`, and try again.",
            )

    def add(self, paths: set[str]) -> None:
        """Have git leave some paths out of the work tree, with sparse checkout turned on."""
        if not self._is_sparse:
            # Last, so that the patterns of a sparse checkout that was switched off stay idle.
            rest = self._other_text.replace(_INCLUDE_EVERYTHING, "").rstrip()
            self._other_text = f"{rest}\n{_INCLUDE_EVERYTHING}"
        already_left_out = self._is_sparse and paths <= self.paths
        if not already_left_out:
            self._write(self.paths | paths)
        for name, value in _SETTINGS.items():
            if self._config.flag(name, False) != value:
                self._configure(name, str(value).lower())

    def remove(self, paths: set[str]) -> None:
        """Let git check some paths out again, by taking their rules out of the file.

        If skillman turned sparse checkout on and no library needs it any more, it is turned off.
        """
        removes_all_of_ours = paths >= self.paths
        other_library_has_rules = _BLOCK_MARK in self._other_text
        skillman_turned_it_on = _INCLUDE_EVERYTHING in self._other_text
        if removes_all_of_ours and not other_library_has_rules and skillman_turned_it_on:
            self._other_text = self._other_text.replace(_INCLUDE_EVERYTHING, "")
            for name in _SETTINGS:
                self._configure("--unset", name)
        self._write(self.paths - paths)

    def _write(self, paths: set[str]) -> None:
        """Rewrite the file so that this library leaves out just these paths. Delete it if empty."""
        self.paths = paths
        # The second line is for a real folder that another branch has at the same path.
        rules = (exact_rule(self._place.prefix + path) for path in sorted(paths))
        block = "".join(f"!{rule}{rule[:-1]}/**\n" for rule in rules)
        if block:
            block = self._mark + block + self._mark
        text = f"{self._other_text.rstrip()}\n{block}".lstrip()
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


def require_checked_out(place: Place) -> None:
    """Raise an error if a sparse checkout leaves out a part of the library."""
    if not os.path.exists(f"{place.git_dir}/info/sparse-checkout"):
        return
    for path, entry in read_index(place.root, CONFIG, LOCK, STORE).items():
        if entry.is_skipped and not os.path.lexists(place.absolute(path)):
            needed = (STORE, ".agents/skills", ".claude/skills")
            folders = " ".join(place.prefix + folder for folder in needed)
            raise SkillmanError(
                f"This is a sparse checkout that leaves out part of the library, such as {path}.",
                f"Run `git sparse-checkout add {folders}` at the top of the repository.",
            )
