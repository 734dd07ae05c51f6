"""Which files of a folder came from upstream, by the records that are on disk."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from skillman._errors import SkillmanError
from skillman._storage import layout, records
from skillman._storage.copies import parse_copy, record_path
from skillman._storage.layout import Place
from skillman._storage.pins import Lock, parse_lock
from skillman._storage.provenance import parse_provenance


def shipped_files(place: Place, folder: str) -> Collection[str]:
    """With no readable record there are none, and what git tracks is still the skill's."""
    area, _, key = folder.replace(os.sep, "/").rpartition("/")
    with suppress(OSError, KeyError, SkillmanError):
        if area in (layout.LOCAL, layout.BASE, layout.STAND_IN):
            data = records.read_bytes(f"{place.root}/{layout.provenance_file(key)}")
            provenance = parse_provenance(data, key)
            return provenance.base_files if provenance.origin else ()
        for start in (f"{layout.UPSTREAM}/", layout.REWRITTEN):
            if area.startswith(start):
                return _lock(place)[area.removeprefix(start)].skills[key].files
        if area == layout.SUPPORT:
            return _lock(place)[key].support
        if area == layout.PLUGINS:
            return {n: p for it in _lock(place).values() for n, p in it.plugins.items()}[key].files
        if folder.startswith(os.path.join(place.state, "conflicts")):
            return _files_under(os.path.join(place.state, "conflict-inputs", key))
        record = record_path(place, folder)
        return parse_copy(records.read_bytes(record), record).files
    return ()


def _lock(place: Place) -> Lock:
    status = os.stat(path := f"{place.root}/{layout.LOCK}")
    return _read_lock(path, status.st_ino, status.st_size, status.st_ctime_ns)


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
