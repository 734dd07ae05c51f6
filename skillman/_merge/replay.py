"""Making the same edit to another version of a file, so that nobody else's changes come along."""

import json
import re
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

from skillman._skill.tree import saved_like, with_lf

_ABSENT = object()


class _ClashError(ValueError):
    pass


def replayed(path: str, before: bytes, after: bytes, other: bytes) -> bytes | None:
    """Return `other` with the edit that turned `before` into `after`, or None if it clashes.

    JSON and TOML are edited key by key, and other files by a text merge.
    """
    if before == other:
        return after
    if with_lf(before) != with_lf(other) and path.endswith((".json", ".lock", ".toml")):
        with suppress(ValueError, RecursionError):
            return saved_like(other, _replayed_data(path, *map(_text, (before, after, other))))
        return None
    from skillman._merge.files import merge_text

    merged = merge_text(path, before, other, after)
    if merged.clean:
        return merged.data
    # What was only appended can follow any whole lines.
    if after.startswith(before) and other[-1:] in (b"", b"\n"):
        return other + after[len(before) :]
    return None


def json_like(model: str, data: Any, *, sort_keys: bool = False) -> str:
    """Return data as JSON, with the indentation and final newline of the text `model`."""
    indent = re.search(r'\n([ \t]+)"', model)
    text = json.dumps(
        data, indent=indent[1] if indent else 2, ensure_ascii=False, sort_keys=sort_keys
    )
    return text if model and not model.endswith("\n") else f"{text}\n"


def _text(data: bytes) -> str:
    return with_lf(data).decode("utf-8-sig")


def _replayed_data(path: str, before: str, after: str, other: str) -> str:
    """Return the TOML or JSON text `other`, with the changes from `before` to `after`."""
    if path.endswith(".toml"):
        import tomlkit

        document = tomlkit.parse(other)
        _replay(tomllib.loads(before), tomllib.loads(after), document)
        return document.as_string()
    was, now, data = (json.loads(text.strip() or "{}") for text in (before, after, other))
    _replay(was, now, data)
    return json_like(other, data, sort_keys=path.endswith(".lock"))


def _replay(before: Any, after: Any, other: Any) -> None:
    """Make the changes from the mapping `before` to `after` in `other`, in place.

    Lists merge by item and mappings by key. Raise _ClashError if both changed any other value.
    """
    if not all(isinstance(table, MutableMapping) for table in (before, after, other)):
        raise _ClashError
    for key in {**before, **after}:
        was, now, there = (table.get(key, _ABSENT) for table in (before, after, other))
        present = [value for value in (was, now, there) if value is not _ABSENT]
        if now in (was, there):
            continue
        if there == was:
            if now is not _ABSENT:
                other[key] = now
        elif all(isinstance(value, list) for value in present):
            old, new = before.get(key, []), after.get(key, [])
            kept = [item for item in other.get(key, []) if item in new or item not in old]
            other[key] = kept + [item for item in new if item not in old and item not in kept]
        elif all(isinstance(value, MutableMapping) for value in present):
            other.setdefault(key, {})
            _replay(before.get(key, {}), after.get(key, {}), other[key])
        else:
            raise _ClashError
        # A deleted key stays only to hold what `other` has added under it.
        if now is _ABSENT and (there == was or not other[key]):
            del other[key]
