"""The system calls that need more care on Windows."""

import os
import stat
import time
from collections.abc import Callable

IS_WINDOWS = os.name == "nt"

_LONGEST_USUAL_PATH = 240
_JUNCTION = 0xA0000003
_PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def reachable(path: str) -> str:
    """A path in the form that Windows takes however long it is."""
    if not IS_WINDOWS or len(path) < _LONGEST_USUAL_PATH:
        return path
    whole = os.path.abspath(path)
    if whole.startswith("\\\\?\\"):
        return whole
    return f"\\\\?\\UNC{whole[1:]}" if whole.startswith("\\\\") else f"\\\\?\\{whole}"


def is_link(status: os.stat_result) -> bool:
    """Python takes a junction for a folder, whose files would then be moved and deleted."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_link_entry(entry: os.DirEntry[str]) -> bool:
    return is_link(entry.stat(follow_symlinks=False)) if IS_WINDOWS else entry.is_symlink()


def read_link(path: str) -> str:
    target = os.readlink(reachable(path))
    return target.removeprefix("\\\\?\\").replace("\\", "/") if IS_WINDOWS else target


def make_link(target: str, path: str) -> None:
    """Windows wants to know whether it leads to a folder, which may not be there yet."""
    is_to_folder = IS_WINDOWS and not os.path.isfile(os.path.join(os.path.dirname(path), target))
    os.symlink(target.replace("/", os.sep), path, is_to_folder)


def rename(source: str, target: str) -> None:
    _patiently(os.rename, source, target)


def replace(source: str, target: str) -> None:
    _patiently(os.replace, source, target)


def unlink(path: str) -> None:
    """Read-only or not, as git's objects are."""
    if IS_WINDOWS and not os.lstat(reachable(path)).st_mode & stat.S_IWRITE:
        os.chmod(reachable(path), stat.S_IWRITE)
    _patiently(os.unlink, path)


def _patiently(call: Callable[..., None], *paths: str) -> None:
    """Windows refuses while any program has a file open, as a virus scanner has for a moment."""
    for pause in _PAUSES if IS_WINDOWS else ():
        try:
            return call(*map(reachable, paths))
        except PermissionError:
            time.sleep(pause)
    return call(*map(reachable, paths))
