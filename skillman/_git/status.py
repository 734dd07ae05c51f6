"""Asking git which files under a folder differ from the last commit."""

import re
from collections.abc import Iterable
from functools import cached_property

from blake3 import blake3

from skillman._files.layout import Place
from skillman._git.command import ask_git, finish_git, start_git
from skillman._skill.tree import decode

# A user may have told git to trust sizes and dates alone, but here a missed edit would serve.
_CAREFUL = ["-c", "core.trustctime=true", "-c", "core.checkStat=default", "--literal-pathspecs"]
_STATUS = [
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=no",
    "--ignore-submodules=all",
]
# With no ignore rules, since an ignored file may be the skill's, or have to move with it.
_LISTING = ["ls-files", "-z", "-v", "--stage", "--cached", "--others", "--directory"]

# `H` marks a file that git looks at. Others are untracked, in conflict, or assumed unchanged.
_UNWATCHED = re.compile(rb"\0(?:\? |[^H?] [^\t]*\t)([^\0]*)")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}


class WorkTreeStatus:
    """What git says of one folder of a library. Paths are from the library's root.

    Git starts at once, and works in the background until an answer is needed.
    """

    def __init__(self, place: Place, folder: str) -> None:
        assert place.work_tree
        self._top = place.work_tree
        self._prefix = place.prefix
        self._processes = [
            start_git(self._top, [*_CAREFUL, *command, "--", self._prefix + folder])
            for command in (_STATUS, _LISTING)
        ]

    @cached_property
    def digest(self) -> str:
        """A hash that changes when a file is added, removed, staged or first edited."""
        changes = [line for line in self._status_lines if not line.startswith("#")]
        return blake3(ascii(changes).encode()).update(self._outputs[1]).hexdigest()

    @cached_property
    def head(self) -> str | None:
        """The id of the last commit, if there is one."""
        commit = self._status_lines[0].removeprefix("# branch.oid ")
        return None if commit == "(initial)" else commit

    @property
    def has_conflicts(self) -> bool:
        return any(line.startswith("u ") for line in self._status_lines)

    def is_clean(self, path: str) -> bool:
        """Return whether a file, or all of a folder, is as the last commit has it."""
        if path in self._changed:
            return False
        while self._untracked_folders and (path := path.rpartition("/")[0]):
            if path in self._untracked_folders:
                return False
        return True

    def committed_ids(self, folders: Iterable[str]) -> dict[str, str]:
        """Return the id that the last commit has for each file and folder in these folders."""
        paths = [f"{self._prefix}{folder}/" for folder in folders]
        if self.head is None or not paths:
            return {}
        ids = {}
        output = ask_git(self._top, "ls-tree", "-z", self.head, "--", *paths)
        for line in decode(output).split("\0")[:-1]:
            fields, _, path = line.partition("\t")
            # Neither a link nor a submodule holds the files that are found at its path.
            if not fields.startswith(("120000", "160000")):
                ids[path[len(self._prefix) :]] = fields.rpartition(" ")[2]
        return ids

    @cached_property
    def _outputs(self) -> list[bytes]:
        # The longer output is read first, so that git never waits on a full pipe.
        status, listing = self._processes
        try:
            listed = finish_git(listing, self._top)
        finally:
            changed = finish_git(status, self._top)
        return [changed, listed]

    @cached_property
    def _status_lines(self) -> list[str]:
        return decode(self._outputs[0]).split("\0")[:-1]

    @cached_property
    def _unwatched(self) -> list[str]:
        return [decode(path) for path in _UNWATCHED.findall(b"\0" + self._outputs[1])]

    @cached_property
    def _untracked_folders(self) -> set[str]:
        folders = (path for path in self._unwatched if path.endswith("/"))
        return {folder[len(self._prefix) : -1] for folder in folders}

    @cached_property
    def _changed(self) -> set[str]:
        """The paths that git cannot vouch for, and every folder that they are in."""
        paths = list(self._unwatched)
        for line in self._status_lines:
            if count := _FIELDS_BEFORE_PATH.get(line[0]):
                paths.append(line.split(" ", count)[count])
        changed = set()
        for path in paths:
            path = path[len(self._prefix) :].rstrip("/")
            while path and path not in changed:
                changed.add(path)
                path = path.rpartition("/")[0]
        return changed
