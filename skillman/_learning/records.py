"""Dataclasses as stored records, in folders that only their owner can read."""

import dataclasses
import types
import typing
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from skillman._storage import records
from skillman._storage.locking import locked

T = TypeVar("T")


def write_record(path: Path, record: Any) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    records.write_atomically(str(path), records.dump(dataclasses.asdict(record)))


def read_record(path: Path, kind: type[T], hint: str) -> T:
    with records.parsing(path.read_bytes(), str(path), hint) as record:
        return typing.cast(T, _build(kind, record))


def _build(kind: Any, data: Any) -> Any:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = [it for it in dataclasses.fields(kind) if it.name in records.typed(data, dict)]
        return kind(**{it.name: _build(it.type, data[it.name]) for it in fields})
    if origin is types.UnionType:
        return data if type(data) in inner else _build(inner[0], data)
    if origin in (list, tuple):
        return origin(_build(inner[0], item) for item in records.typed(data, list))
    if origin is dict:
        return {key: _build(inner[1], item) for key, item in data.items()}
    if kind is float and isinstance(data, int):
        return float(data)
    return records.typed(data, kind) if kind in (str, int, float, bool) else data


def memory_lock(state: Path) -> AbstractContextManager[None]:
    """Keeps learning and consolidation out of each other's files. It does not wait."""
    busy = "Memory is locked: a consolidation or another `learn` is at work."
    return locked(state / "memory.lock", busy, 0)
