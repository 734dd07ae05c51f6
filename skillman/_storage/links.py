"""The links in agents' folders, and how to know ours."""

import os
from functools import cache

from skillman._storage.files.disk import Disk
from skillman._storage.layout import STORE, Place

_LONGEST_TARGET = 4096


def link_target(place: Place, link: str, serving: str) -> str:
    return _way_to_root(place, os.path.dirname(link)) + serving


def is_our_link(place: Place, link: str, target: str | None) -> bool:
    reached = os.path.normpath(os.path.join(os.path.dirname(place.absolute(link)), target or ""))
    is_way_out = link.endswith("/.agents") and reached == place.absolute(".agents")
    return bool(target) and (is_way_out or reached.startswith(place.absolute(STORE) + os.sep))


def is_occupied(files: Disk, path: str, serving: str) -> bool:
    """Whether agents find another skill there. Another tool's link to our link may stay."""
    real = os.path.realpath(files.locate(path))
    return os.path.isdir(real) and real != files.place.absolute(serving)


def unlinked_target(files: Disk, path: str) -> str | None:
    """The target of a link of ours that git wrote as a plain file, having no links to hand."""
    if files.kind(path) != "file" or os.path.getsize(files.locate(path)) > _LONGEST_TARGET:
        return None
    target = os.fsdecode(files.read_file(path) or b"")
    return target if target.isprintable() and is_our_link(files.place, path, target) else None


@cache
def _way_to_root(place: Place, folder: str) -> str:
    return os.path.relpath(place.root, place.absolute(folder)).replace(os.sep, "/") + "/"
