"""Stored JSON. Every record has a format version, and a newer one is refused."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from skillman._errors import SkillmanError
from skillman._storage import system

FORMAT = 1
"""What a record is written in, unless it says something that only a later format can."""
NEWEST_FORMAT = 2

T = TypeVar("T")


class CorruptError(SkillmanError):
    """A stored file that cannot be understood."""


def dump(record: Mapping[str, Any]) -> bytes:
    """Sorted and one value to a line, so that equal records are equal bytes and git can merge."""
    text = json.dumps({"format": FORMAT, **record}, indent=2, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode("utf-8", "backslashreplace")


@contextmanager
def parsing(data: bytes, path: str, hint: str) -> Iterator[dict[str, Any]]:
    """Yield a record. A missing or mistyped field in the block is a CorruptError too."""
    try:
        record = typed(json.loads(data), dict)
        require_format(record["format"], path)
        yield record
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        if b"\n<<<<<<< " in b"\n" + data:
            reason = "it holds git's conflict markers"
        else:
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise CorruptError(f"{path} cannot be read: {reason}.", hint) from None


def require_format(version: object, path: str) -> None:
    if typed(version, int) > NEWEST_FORMAT:
        raise SkillmanError(
            f"{path} has format {version}, from a newer skillman; "
            f"this one reads up to format {NEWEST_FORMAT}.",
            "Upgrade skillman.",
        )


def typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {str(value)[:40]!r}")
    return value


def list_of(value: object, kind: type[T]) -> list[T]:
    items = typed(value, list)
    _require_all(items, kind)
    return items


def dict_of(value: object, kind: type[T]) -> dict[str, T]:
    items = typed(value, dict)
    _require_all(items.values(), kind)
    return items


def object_id(value: object) -> str:
    """A git id. Anything else could reach `git` as an option."""
    text = typed(value, str)
    if len(text) != 40 or text.strip("0123456789abcdef"):
        raise ValueError(f"{text[:50]!r} is not a git id")
    return text


def read_bytes(path: str) -> bytes:
    with open(system.reachable(path), "rb", buffering=0) as file:
        return file.readall()


def write_atomically(path: str, data: bytes) -> None:
    """Replace one of this clone's own records. A library's files go through a transaction."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        system.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def _require_all(items: Iterable[object], kind: type) -> None:
    for item in items:
        if type(item) is not kind:
            typed(item, kind)
