"""The folder of fetched sources, which all of a user's libraries share."""

import os
from contextlib import suppress
from glob import escape, glob

from blake3 import blake3

from skillman._credentials import without_credentials
from skillman._files.system import delete, locked


def fetch_path(location: str) -> str:
    """Return the folder in which a source is cached."""
    name = blake3(os.fsencode(without_credentials(location))).hexdigest(12)
    return os.path.join(_folder(), f"{name}.git")


def mark_used(location: str) -> None:
    """Record that a cached source was used now, so that `gc` keeps it."""
    with suppress(OSError):
        os.utime(fetch_path(location))


def fetches() -> dict[str, float]:
    """Return the folder of each cached source, with the time when a library last used it."""
    return {path: os.path.getmtime(path) for path in sorted(glob(f"{escape(_folder())}/*.git"))}


def drop_fetch(path: str) -> None:
    """Delete a cached source. It is moved first, since half of one would pass for a whole."""
    with locked(f"{path}.mutex"), suppress(FileNotFoundError):
        os.rename(path, doomed := f"{path}.{os.getpid()}.git")
        delete(doomed)


def _folder() -> str:
    from platformdirs import user_cache_dir

    return os.path.join(user_cache_dir("skillman"), "sources")
