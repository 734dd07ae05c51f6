"""What a source's commits did to a skill."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skillman._files import layout

if TYPE_CHECKING:
    from skillman._sources.mirror import Mirror

# A library offers a skill at the place where it is served, and keeps its copies in these folders.
_COPY_IN_LIBRARY = re.compile(rf"(?:{layout.LOCAL}|{layout.UPSTREAM}/[^/]+)(?=/[^/]+$)")


@dataclass(frozen=True)
class SourceCommit:
    """A commit of a source."""

    id: str
    subject: str


class Commits:
    """The commits that `new` has and `old` lacks, newest first. A rewritten history has none."""

    def __init__(self, mirror: "Mirror", old: str, new: str) -> None:
        options = ["-z", "--no-merges", "--no-renames", "--no-show-signature", "--name-only"]
        log = mirror.log(old, new, *options, "--format=/%H %s")
        self._all: list[SourceCommit] = []
        self._by_path: dict[str, set[int]] = defaultdict(set)
        for field in filter(None, log.split("\0")):
            # No path starts with a slash.
            if field.startswith("/"):
                id, _, subject = field[1:].partition(" ")
                self._all.append(SourceCommit(id, subject))
                continue
            folder = field.removeprefix("\n")
            self._by_path[folder].add(len(self._all) - 1)
            while folder:
                folder = folder.rpartition("/")[0]
                for place in (folder, _COPY_IN_LIBRARY.sub(layout.SERVED, folder)):
                    self._by_path[place].add(len(self._all) - 1)

    def __len__(self) -> int:
        return len(self._all)

    def touching(self, paths: Iterable[str]) -> list[SourceCommit]:
        """Return the commits that changed any of some files or folders."""
        found = {at for path in paths for at in self._by_path.get(path, ())}
        return [self._all[at] for at in sorted(found)]


def followed(mirror: "Mirror", old: str, new: str, folders: Mapping[str, str]) -> dict[str, str]:
    """Return where each folder is at `new`, by the renames of its SKILL.md that git sees."""
    options = ["--reverse", "--topo-order", "-M", "--diff-filter=R", "--name-status", "--format="]
    log = mirror.log(old, new, "-z", *options, paths=["*SKILL.md"])
    fields, found = log.split("\0"), dict(folders)
    for before, after in zip(fields[1::3], fields[2::3], strict=False):
        for key, folder in found.items():
            if folder == posixpath.dirname(before):
                found[key] = posixpath.dirname(after)
    return found
