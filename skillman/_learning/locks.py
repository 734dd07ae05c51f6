"""The lock that keeps learning and consolidation out of each other's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillman._errors import BusyError


@contextmanager
def memory_lock(state: Path) -> Iterator[None]:
    """Hold a library's memory, or raise BusyError at once. It ends with its process."""
    from filelock import FileLock, Timeout

    state.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(state / "memory.lock").acquire(timeout=0)
    except Timeout:
        raise BusyError(
            "Memory is locked: a consolidation or another `learn` is at work.",
            "Try again when it has finished.",
        ) from None
    with held:
        yield
