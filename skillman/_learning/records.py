"""Dataclasses as versioned JSON files that only their owner can read."""

import dataclasses
import json
import os
import tempfile
import types
import typing
from pathlib import Path
from typing import Any, TypeVar

from skillman._errors import SkillmanError

FORMAT = 1
T = TypeVar("T")


def write_record(path: Path, record: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".tmp", delete=False) as file:
        file.write(json.dumps({"format": FORMAT, **dataclasses.asdict(record)}, indent=1))
    os.replace(file.name, path)


def read_record(path: Path, kind: type[T], hint: str) -> T:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            raise SkillmanError(f"{path} is in a newer format.", "Upgrade skillman.")
        return typing.cast(T, _build(kind, data))
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise SkillmanError(f"{path} cannot be read: {error!r}.", hint) from None


def _build(kind: Any, data: Any) -> Any:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = [it for it in dataclasses.fields(kind) if it.name in data]
        return kind(**{it.name: _build(it.type, data[it.name]) for it in fields})
    if origin is types.UnionType and isinstance(data, dict):
        return _build(inner[0], data)
    if origin in (list, tuple):
        return origin(_build(inner[0], item) for item in data)
    if origin is dict:
        return {key: _build(inner[1], item) for key, item in data.items()}
    return data
