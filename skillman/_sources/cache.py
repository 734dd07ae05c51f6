"""The folder of fetched sources, which all of a user's libraries share."""

import os
from contextlib import suppress
from glob import escape, glob

from blake3 import blake3

from skillman._credentials import without_credentials
from skillman._files.system import delete, locked


def fetch_path(location: str) -> str:
    name = blake3(os.fsencode(without_credentials(location))).hexdigest(12)
    return os.path.join(_folder(), f"{name}.git")


def mark_used(location: str) -> None:
    with suppress(OSError):
        os.utime(fetch_path(location))


def fetches() -> dict[str, float]:
    """Each with the time when a library last used it."""
    return {path: os.path.getmtime(path) for path in sorted(glob(f"{escape(_folder())}/*.git"))}


def drop_fetch(path: str) -> None:
    """It is moved away first, since half a repository would pass for a whole one."""
    with locked(f"{path}.mutex"), suppress(FileNotFoundError):
        os.rename(path, doomed := f"{path}.{os.getpid()}.git")
        delete(doomed)


def _folder() -> str:
    from platformdirs import user_cache_dir

    return os.path.join(user_cache_dir("skillman"), "sources")
