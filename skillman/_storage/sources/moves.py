"""Following skills' folders through a source's history."""

import posixpath
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillman._storage.sources.mirror import Mirror


def followed(mirror: "Mirror", old: str, new: str, folders: Mapping[str, str]) -> dict[str, str]:
    """Each folder at `new`, by the renames of its SKILL.md that git sees commit by commit."""
    options = ["--reverse", "--topo-order", "-M", "--diff-filter=R", "--name-status", "--format="]
    log = mirror.log(old, new, "-z", *options, paths=["*SKILL.md"])
    fields, found = log.split("\0"), dict(folders)
    for before, after in zip(fields[1::3], fields[2::3], strict=False):
        for key, folder in found.items():
            if folder == posixpath.dirname(before):
                found[key] = posixpath.dirname(after)
    return found
