"""Moving private files, which are in no snapshot, so that a kill at any point loses none.

Before a folder is replaced they are parked in git's folder, under a name that its path gives. When
the plan is done or rolled back they go on from there. Each move is one rename, and can be repeated.
"""

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from blake3 import blake3

from skillman._files import system
from skillman._files.layout import Place
from skillman._files.system import delete, is_real_folder, make_writable
from skillman._git.privacy import is_cache
from skillman._library.plan import Move


class Parking:
    """The place where private files wait while their folders are replaced."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self.displaced: list[tuple[str, str]] = []
        """Where a file could not go since another was there, and where it is instead."""

    def park(self, folder: str, entries: Iterable[str]) -> None:
        """Move some entries out of a folder that is about to be replaced."""
        for entry in entries:
            self._move(self._place.absolute(f"{folder}/{entry}"), f"{self._parked(folder)}/{entry}")

    def deliver(self, moves: Iterable[Move], folders: Iterable[str]) -> None:
        """Make the moves, and give these folders back whatever else was parked from them."""
        for folder, entry, home in moves:
            for origin in self._parked(folder), self._place.absolute(folder):
                # By now the folder may be a link to the very home that the entry has gone to.
                if is_real_folder(origin) and os.path.lexists(f"{origin}/{entry}"):
                    self._move(f"{origin}/{entry}", self._place.absolute(f"{home}/{entry}"))
                    _prune(origin, entry)
        parked = os.path.join(self._place.state, "parked")
        if waiting := set(os.listdir(parked) if os.path.isdir(parked) else ()):
            for folder in folders:
                home, origin = self._place.absolute(folder), self._parked(folder)
                if os.path.basename(origin) in waiting and is_real_folder(home):
                    self._move(origin, home)

    def _parked(self, folder: str) -> str:
        name = blake3(os.fsencode(folder)).hexdigest(8)
        return os.path.join(self._place.state, "parked", name)

    def _move(self, source: str, target: str) -> None:
        """Move an entry, merging folders. One whose place is taken is set aside."""
        source = system.reachable(os.path.normpath(source))
        target = system.reachable(os.path.normpath(target))
        if is_real_folder(source) and is_real_folder(target):
            for name in os.listdir(source):
                self._move(os.path.join(source, name), os.path.join(target, name))
            os.rmdir(source)
        elif not _is_taken(target):
            self._rename(source, target)
        elif is_cache(os.path.basename(source)):
            delete(source)
        else:
            folders = (f"{self._place.state}/set-aside/displaced-{number}" for number in count(1))
            free = next(folder for folder in folders if not os.path.lexists(folder))
            aside = f"{free}/{os.path.basename(target)}"
            self._rename(source, aside)
            self.displaced.append((target, aside))

    def _rename(self, source: str, target: str) -> None:
        """Rename an entry, even out of a read-only folder or onto another disk."""
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            system.rename(source, target)
        except PermissionError:
            for folder in (source, os.path.dirname(source), os.path.dirname(target)):
                if is_real_folder(folder):
                    make_writable(folder)
            system.rename(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # Copied under a name that counts as a cache, so that half a copy is never a skill's.
            partial = f"{target}.arriving.pyc"
            delete(partial)
            if is_real_folder(source):
                shutil.copytree(source, partial, symlinks=True)
            else:
                shutil.copy2(source, partial, follow_symlinks=False)
            system.rename(partial, target)
            delete(source)


def _is_taken(path: str) -> bool:
    """Return whether something is there, or a file stands where a folder above it would be."""
    above = os.path.dirname(path)
    return os.path.lexists(path) or (not os.path.isdir(above) and _is_taken(above))


def _prune(folder: str, entry: str) -> None:
    """Remove the folders that held nothing else."""
    with suppress(OSError):
        while entry:
            entry = os.path.dirname(entry)
            os.rmdir(os.path.join(folder, entry))
