"""Reading, writing, deleting and locking files, with the care that Windows needs."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from skillman._errors import BusyError

IS_WINDOWS = os.name == "nt"

_LONGEST_USUAL_PATH = 240
_JUNCTION = 0xA0000003
_PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def reachable(path: str) -> str:
    """Return a path in the form that Windows takes however long it is."""
    if not IS_WINDOWS or len(path) < _LONGEST_USUAL_PATH:
        return path
    whole = os.path.abspath(path)
    if whole.startswith("\\\\?\\"):
        return whole
    if whole.startswith("\\\\"):
        return f"\\\\?\\UNC{whole[1:]}"
    return f"\\\\?\\{whole}"


def read_bytes(path: str) -> bytes:
    with open(reachable(path), "rb", buffering=0) as file:
        return file.readall()


def write_atomically(path: str, data: bytes) -> None:
    """Replace one of this clone's own records. A library's files go through `apply`."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def is_link(status: os.stat_result) -> bool:
    """Return whether an entry is a link. Python takes a junction of Windows for a folder."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_link_entry(entry: os.DirEntry[str]) -> bool:
    if IS_WINDOWS:
        return is_link(entry.stat(follow_symlinks=False))
    return entry.is_symlink()


def is_real_folder(path: str) -> bool:
    """Return whether a path is a folder, and not a link to one."""
    return os.path.isdir(path) and not is_link(os.lstat(path))


def read_link(path: str) -> str:
    """Return a link's target, with forward slashes."""
    target = os.readlink(reachable(path))
    if IS_WINDOWS:
        return target.removeprefix("\\\\?\\").replace("\\", "/")
    return target


def make_link(target: str, path: str) -> None:
    """Make a symbolic link at `path`."""
    # Windows wants to know whether it leads to a folder, which may not be there yet.
    is_to_folder = IS_WINDOWS and not os.path.isfile(os.path.join(os.path.dirname(path), target))
    os.symlink(target.replace("/", os.sep), path, is_to_folder)


def rename(source: str, target: str) -> None:
    _with_retries(os.rename, source, target)


def replace(source: str, target: str) -> None:
    _with_retries(os.replace, source, target)


def unlink(path: str) -> None:
    """Delete a file, even a read-only one."""
    if IS_WINDOWS and not os.lstat(reachable(path)).st_mode & stat.S_IWRITE:
        os.chmod(reachable(path), stat.S_IWRITE)
    _with_retries(os.unlink, path)


def make_writable(folder: str) -> None:
    """Give a folder's owner every permission on it."""
    mode = os.lstat(folder).st_mode
    if mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(folder, mode | stat.S_IRWXU)


def delete(path: str) -> None:
    """Delete whatever is at a path, even if it is read-only."""
    path = reachable(path)
    if is_real_folder(path):
        make_writable(path)
        for name in os.listdir(path):
            delete(os.path.join(path, name))
        os.rmdir(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            unlink(path)


@contextmanager
def locked(path: str | os.PathLike[str], busy: str = "", wait: float = -1) -> Iterator[None]:
    """Hold a lock, or say `busy` after `wait` seconds. By default it waits for ever.

    The system frees a lock when its holder dies, so it is never stale.
    """
    from filelock import FileLock, Timeout

    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        held = FileLock(path).acquire(timeout=wait)
    except Timeout:
        raise BusyError(busy, "Try again when that has finished.") from None
    with held:
        yield


def _with_retries(call: Callable[..., None], *paths: str) -> None:
    """Make a system call, again if Windows refuses it because a virus scanner has a file open."""
    if IS_WINDOWS:
        for pause in _PAUSES:
            try:
                return call(*map(reachable, paths))
            except PermissionError:
                time.sleep(pause)
    return call(*map(reachable, paths))
