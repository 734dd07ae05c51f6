"""The one way to keep other processes out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from skillman._errors import BusyError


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
