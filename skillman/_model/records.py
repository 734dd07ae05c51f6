"""Dataclasses as stored records, in folders that only their owner can read."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from skillman._files import records
from skillman._files.system import locked, write_atomically

T = TypeVar("T")


def write_record(path: Path, record: object) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(str(path), records.dump(record))


def read_record(path: Path, kind: type[T], hint: str) -> T:
    return records.load(kind, path.read_bytes(), str(path), hint)


def memory_lock(state: Path) -> AbstractContextManager[None]:
    """Hold the lock that keeps learning and consolidation apart, or fail at once if it is held."""
    busy = "Memory is locked: a consolidation or another `learn` is at work."
    return locked(state / "memory.lock", busy, 0)
