"""Stored JSON. Every record has a format version, and a newer one is refused.

A record is a dataclass or a NamedTuple, and `load` checks the JSON against its annotations.
"""

import dataclasses
import json
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Annotated, Any, Literal, TypeVar

from skillman._errors import SkillmanError

FORMAT = 3

T = TypeVar("T")
Migration = Callable[[dict[str, Any]], dict[str, Any]]
"""Turns the JSON of an older format into that of the present one."""

_Loader = Callable[[Any], Any]
_SCALARS = (str, int, bool, types.NoneType)


class CorruptError(SkillmanError):
    """A stored file that cannot be understood."""


def _require_object_id(text: str) -> None:
    # Anything else could reach `git` as an option.
    if len(text) != 40 or text.strip("0123456789abcdef"):
        raise ValueError(f"{text[:50]!r} is not a git id")


ObjectId = Annotated[str, _require_object_id]


def load(kind: type[T], data: bytes, path: str, hint: str, migrate: Migration | None = None) -> T:
    """Read a record. A fault raises CorruptError, which names `path` and gives `hint`."""
    with reading(data, path, hint):
        record = typed(json.loads(data), dict)
        require_format(record["format"], path)
        if migrate and record["format"] < FORMAT:
            record = migrate(record)
        return convert(kind, record)


def dump(record: object, *, one_line: bool = False) -> bytes:
    """Write a record with sorted keys, so that equal records are equal bytes.

    By default each value has a line of its own, so that git can merge two versions.
    """
    fields = {"format": FORMAT, **_as_json(record)}
    text = json.dumps(fields, indent=None if one_line else 2, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode("utf-8", "backslashreplace")


def convert(kind: type[T], value: object) -> T:
    """Turn parsed JSON into a value of this type. Raises TypeError, KeyError or ValueError."""
    return typing.cast(T, _loader(typing.cast(Any, kind))(value))


@contextmanager
def reading(data: bytes, path: str, hint: str) -> Iterator[None]:
    """Turn a missing or mistyped field in the block into a CorruptError."""
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        if b"\n<<<<<<< " in b"\n" + data:
            reason = "it holds git's conflict markers"
        elif isinstance(error, KeyError):
            reason = f"{error} is missing"
        else:
            reason = str(error)
        raise CorruptError(f"{path} cannot be read: {reason}.", hint) from None


def require_format(version: object, path: str) -> None:
    """Refuse a file from a newer release."""
    if typed(version, int) > FORMAT:
        raise SkillmanError(
            f"{path} has format {version}, from a newer skillman; "
            f"this one reads up to format {FORMAT}.",
            "Upgrade skillman.",
        )


def typed(value: object, kind: type[T]) -> T:
    """Return a value if it has this type. Raises TypeError if not."""
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {str(value)[:40]!r}")
    return value


def list_of(value: object, kind: type[T]) -> list[T]:
    """Return a value if it is a list of this type. Raises TypeError if not."""
    return [typed(item, kind) for item in typed(value, list)]


@cache
def _loader(kind: Any) -> _Loader:
    """Return the function that checks and converts the JSON for one annotation."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in _SCALARS:
        return lambda value: value if type(value) is kind else typed(value, kind)
    if kind in (Any, object):
        return lambda value: value
    if kind is float:
        return lambda value: float(value) if type(value) is int else typed(value, float)
    if origin is Annotated:
        return _checked_loader(_loader(arguments[0]), check=arguments[1])
    if origin is Literal:
        return _checked_loader(_loader(str), check=partial(_require_among, arguments))
    if origin in (types.UnionType, typing.Union):
        return _union_loader(arguments)
    if origin in (list, tuple):
        return _sequence_loader(origin, item=arguments[0])
    if origin in (dict, Mapping):
        return _mapping_loader(key=arguments[0], item=arguments[1])
    return _record_loader(kind)


def _require_among(choices: tuple[str, ...], value: str) -> None:
    if value not in choices:
        raise ValueError(f"{value[:40]!r} is none of {', '.join(choices)}")


def _checked_loader(load_value: _Loader, check: Callable[[Any], object]) -> _Loader:
    def load_checked(value: object) -> object:
        check(loaded := load_value(value))
        return loaded

    return load_checked


def _union_loader(kinds: tuple[Any, ...]) -> _Loader:
    """Take a plain value of any of the types as it is. All else must be of the first type."""
    load_first = _loader(kinds[0])
    return lambda value: value if type(value) in kinds else load_first(value)


def _sequence_loader(sequence: type, item: Any) -> _Loader:
    load_item = _loader(item)
    return lambda value: sequence(map(load_item, typed(value, list)))


def _mapping_loader(key: Any, item: Any) -> _Loader:
    load_key, load_item = _loader(key), _loader(item)
    return lambda value: {
        load_key(name): load_item(inner) for name, inner in typed(value, dict).items()
    }


def _record_loader(kind: type) -> _Loader:
    """Load an object by its keys, or a list by position. Unknown keys are passed over."""
    annotations = typing.get_type_hints(kind, include_extras=True)
    loaders = {name: _loader(annotation) for name, annotation in annotations.items()}
    required = loaders.keys() - _defaults(kind).keys()

    def load_record(value: object) -> object:
        """Build one record, and raise KeyError if a field without a default is missing."""
        if isinstance(value, list):
            value = dict(zip(loaders, value, strict=False))
        given = typed(value, dict)
        if not required <= given.keys():
            raise KeyError(min(required - given.keys()))
        return kind(**{name: load(given[name]) for name, load in loaders.items() if name in given})

    return load_record


@cache
def _defaults(kind: Any) -> dict[str, object]:
    """Return the default of each field of a record that has one."""
    if not dataclasses.is_dataclass(kind):
        return dict(kind._field_defaults)
    defaults: dict[str, object] = {}
    for field in dataclasses.fields(kind):
        if field.default is not dataclasses.MISSING:
            defaults[field.name] = field.default
        elif field.default_factory is not dataclasses.MISSING:
            defaults[field.name] = field.default_factory()
    return defaults


def _as_json(value: Any) -> Any:
    """Turn a record into plain dicts and lists. A NamedTuple's defaults are left out."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        return {key: _as_json(inner) for key, inner in value.items()}
    if hasattr(value, "_asdict"):
        defaults = _defaults(value.__class__)
        return {
            name: _as_json(inner)
            for name, inner in value._asdict().items()
            if name not in defaults or inner != defaults[name]
        }
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: _as_json(getattr(value, name)) for name in names}
    return value
