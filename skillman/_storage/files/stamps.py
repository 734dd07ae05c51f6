"""Knowing that files are unchanged without reading them, as git's index does.

A stamp is an entry's inode, size, modification time and change time. No program can set the last,
so an edit that keeps the others is still seen. A folder's times move when an entry comes or goes.
"""

import marshal
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from blake3 import blake3

from skillman._storage.layout import Place

_COARSEST_CLOCK_NS = 2_000_000_000
_TICK_SECONDS = 0.011


class Stamps(NamedTuple):
    """`paths` are from the library's root or absolute, with a NUL between them."""

    paths: str
    digest: str

    def hold(self, place: Place) -> bool:
        return _digest(_statuses(place, self.paths.split("\0"))) == self.digest


class Moment(NamedTuple):
    """A time by the clock of the file system that has the library."""

    device: int
    time: int


def now(place: Place) -> Moment | None:
    """None where a change time is not kept, or where git's folder cannot be written."""
    from tempfile import TemporaryFile

    if os.name == "nt" or not os.path.isdir(place.state):
        return None
    with suppress(OSError), TemporaryFile(dir=place.state) as probe:
        made = os.fstat(probe.fileno())
        for pause in 0, _TICK_SECONDS:
            time.sleep(pause)
            os.utime(probe.fileno(), (0, 0))
            if (changed := os.fstat(probe.fileno()).st_ctime_ns) > made.st_ctime_ns:
                return Moment(made.st_dev, changed)
    return None


def stamps_of(place: Place, read: Iterable[str], since: Moment) -> Stamps | None:
    """Of the paths that were read after a moment. None if one may have changed since."""
    paths = {path.removeprefix(f"{place.root}/").rstrip("/") or "." for path in read}
    # A link is stamped as what it leads to. Its folder shows when it is replaced.
    links = {path for path in paths if os.path.islink(os.path.join(place.root, path))}
    ordered = sorted(paths | {os.path.dirname(link) or "." for link in links})
    statuses = _statuses(place, ordered)
    for path, status in zip(ordered, statuses, strict=True):
        is_inside = not os.path.isabs(path) and not path.startswith(".git/")
        # What is absent may have been there a moment ago.
        if not (status := status or (_nearest_folder(place, path) if is_inside else None)):
            continue
        is_tried = status.st_dev == since.device
        margin = 0 if is_tried else _COARSEST_CLOCK_NS
        if (is_inside and not is_tried) or status.st_ctime_ns >= since.time - margin:
            return None
    return Stamps("\0".join(ordered), _digest(statuses))


def _nearest_folder(place: Place, path: str) -> os.stat_result:
    path = place.absolute(path)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path)


def _statuses(place: Place, paths: list[str]) -> list[os.stat_result | None]:
    root = os.open(place.root, os.O_RDONLY)
    found: list[os.stat_result | None] = []
    for path in paths:
        try:
            found.append(os.stat(path, dir_fd=root))
        except OSError:
            found.append(None)
    os.close(root)
    return found


def _digest(statuses: list[os.stat_result | None]) -> str:
    stamps = [it and (it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for it in statuses]
    # Later versions of the format depend on which objects are shared.
    return blake3(marshal.dumps(stamps, 2)).hexdigest()
