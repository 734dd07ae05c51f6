"""Which files of a folder came from upstream, by the records that are on disk."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from skillman._errors import SkillmanError
from skillman._storage import layout, records
from skillman._storage.copies import parse_copy, record_path
from skillman._storage.layout import Place
from skillman._storage.pins import Lock, Pin, parse_lock
from skillman._storage.provenance import Provenance, parse_provenance

_WITH_PROVENANCE = (layout.LOCAL, layout.BASE, layout.STAND_IN)


def shipped_files(place: Place, folder: str) -> Collection[str]:
    """With no readable record there are none, and what git tracks is still the skill's."""
    area, _, key = folder.replace(os.sep, "/").rpartition("/")
    with suppress(OSError, KeyError, SkillmanError):
        if area in _WITH_PROVENANCE:
            provenance = _provenance(f"{place.root}/{layout.provenance_file(key)}", key)
            return provenance.base_files if provenance.origin else ()
        if pin := _pin(place, area, key):
            return pin.files
        if area == layout.SUPPORT:
            return _lock(place)[key].support
        if area == layout.PLUGINS:
            return {n: p for it in _lock(place).values() for n, p in it.plugins.items()}[key].files
        if folder.startswith(os.path.join(place.state, "conflicts")):
            return _files_under(os.path.join(place.state, "conflict-inputs", key))
        record = record_path(place, folder)
        return parse_copy(records.read_bytes(record), record).files
    return ()


def recorded_executables(place: Place, folder: str) -> Collection[str] | None:
    """For a fork, those of its base. None where no record tells."""
    area, _, key = folder.replace(os.sep, "/").rpartition("/")
    with suppress(OSError, KeyError, SkillmanError):
        if area in _WITH_PROVENANCE:
            return _provenance(f"{place.root}/{layout.provenance_file(key)}", key).base_executable
        if pin := _pin(place, area, key):
            return pin.executable
        record = record_path(place, folder)
        return parse_copy(records.read_bytes(record), record).executable
    return None


def waiting_executables(place: Place, slot: str) -> list[Collection[str]]:
    """Those of a waiting merge's base, and of the base to come."""
    inputs = os.path.join(place.state, "conflict-inputs", slot)
    with suppress(OSError, SkillmanError):
        paths = f"{inputs}/previous.json", f"{inputs}/next.json"
        return [_provenance(path, slot).base_executable for path in paths]
    return [(), ()]


def _provenance(path: str, key: str) -> Provenance:
    return parse_provenance(records.read_bytes(path), key)


def _pin(place: Place, area: str, key: str) -> Pin | None:
    for start in (f"{layout.UPSTREAM}/", layout.REWRITTEN):
        if area.startswith(start):
            return _lock(place)[area.removeprefix(start)].skills[key]
    return None


def _lock(place: Place) -> Lock:
    status = os.stat(path := f"{place.root}/{layout.LOCK}")
    return _read_lock(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(1)
def _read_lock(path: str, *version: int) -> Lock:
    return parse_lock(records.read_bytes(path))


def _files_under(inputs: str) -> set[str]:
    """Those of either side of a waiting merge."""
    return {
        os.path.relpath(os.path.join(folder, name), f"{inputs}/{side}").replace(os.sep, "/")
        for side in ("fork", "upstream")
        for folder, _, names in os.walk(f"{inputs}/{side}")
        for name in names
    }
