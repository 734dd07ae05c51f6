"""Which files of a folder came from upstream, and which are executable, by the records on disk.

A record that cannot be read tells nothing. What git tracks is then still the skill's.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.system import read_bytes
from skillman._library.copies import Copy, parse_copy, record_path
from skillman._library.lock import Lock, Pin, parse_lock
from skillman._library.provenance import Provenance, parse_provenance

_WITH_PROVENANCE = (layout.LOCAL, layout.BASE, layout.STAND_IN)


def shipped_files(place: Place, folder: str) -> Collection[str]:
    """Return the paths in a copy of a skill that upstream ships."""
    if folder.startswith(os.path.join(place.state, "conflicts")):
        return _sides_files(os.path.join(place.state, "conflict-inputs", os.path.basename(folder)))
    record = _record_of(place, folder)
    if isinstance(record, Provenance):
        return record.base.files if record.origin else ()
    return record.files if record else ()


def recorded_executables(place: Place, folder: str) -> Collection[str] | None:
    """Return a copy's executable files, or those of a fork's base. None if unknown."""
    record = _record_of(place, folder)
    if isinstance(record, Provenance):
        return record.base.executable
    if record is None or record.tree is None:
        return None
    return record.executable


def waiting_executables(place: Place, slot: str) -> list[Collection[str]]:
    """Return the executable files of a waiting merge's base, and of the base to come."""
    inputs = os.path.join(place.state, "conflict-inputs", slot)
    with suppress(OSError, SkillmanError):
        records = [read_bytes(f"{inputs}/{name}.json") for name in ("previous", "next")]
        return [parse_provenance(data, slot).base.executable for data in records]
    return [(), ()]


def _record_of(place: Place, folder: str) -> Provenance | Pin | Copy | None:
    """Return the record that describes a copy of a skill."""
    area, key = folder.replace(os.sep, "/").rpartition("/")[0], layout.key_at(folder)
    with suppress(OSError, KeyError, SkillmanError):
        if area in _WITH_PROVENANCE:
            return parse_provenance(read_bytes(place.absolute(layout.provenance_file(key))), key)
        if area in (layout.SUPPORT, layout.PLUGINS):
            pins = (pinned.parts.get(key) for pinned in _lock(place).values())
            return next(filter(None, pins), None)
        for start in (f"{layout.UPSTREAM}/", layout.REWRITTEN):
            if area.startswith(start):
                return _lock(place)[area.removeprefix(start)].skills[key]
        path = record_path(place, folder)
        return parse_copy(read_bytes(path), path)
    return None


def _lock(place: Place) -> Lock:
    path = place.absolute(layout.LOCK)
    status = os.stat(path)
    return _read_lock(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(1)
def _read_lock(path: str, stamp: tuple[int, ...]) -> Lock:
    """Read a lock. `stamp` only keeps the cache from answering for a file that has changed."""
    return parse_lock(read_bytes(path))


def _sides_files(inputs: str) -> set[str]:
    """Return the paths that either side of a waiting merge has."""
    return {
        os.path.relpath(os.path.join(folder, name), f"{inputs}/{side}").replace(os.sep, "/")
        for side in ("fork", "upstream")
        for folder, _, names in os.walk(f"{inputs}/{side}")
        for name in names
    }
