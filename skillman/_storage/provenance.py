"""The record beside each fork and learned skill: where it came from, and what the gate guards."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from skillman._rules.gate.judge import Guard, Losses, Measure, Waiver
from skillman._rules.skill.names import UnsafeNameError, is_key, key_of
from skillman._rules.skill.rewrite import Rewrite, Rewrites
from skillman._storage import records
from skillman._storage.layout import provenance_file
from skillman._storage.records import dict_of, list_of, object_id, typed


class Origin(NamedTuple):
    """A source by its name in the config, the skill's folder in it, and the commit last merged."""

    source: str
    path: str
    commit: str | None


class Provenance(NamedTuple):
    """A learned skill has no `origin`. `base_files` and `copy_files` hold fingerprints."""

    name: str
    description: str
    origin: Origin | None
    base_commit: str
    base_tree: str
    base_files: dict[str, str]
    base_executable: list[str]
    copy_files: dict[str, str]
    rewrites: Rewrites
    guard: Guard
    waived: Mapping[str, Waiver] = {}


@lru_cache(2)
def parse_provenance(data: bytes, key: str) -> Provenance:
    hint = f"`skillman accept {key}` rebuilds it."
    with records.parsing(data, provenance_file(key), hint) as record:
        base, copy, accepted = record["base"], record["copy"], record["accepted"]
        return Provenance(
            name=_name(record["name"]),
            description=typed(record["description"], str),
            origin=None if record["origin"] is None else _origin(record["origin"]),
            base_commit=object_id(base["commit"]),
            base_tree=object_id(base["tree"]),
            base_files=dict_of(base["files"], str),
            base_executable=list_of(base["executable"], str),
            copy_files=dict_of(copy["files"], str),
            rewrites={
                path: [_rewrite(rewrite) for rewrite in rewrites]
                for path, rewrites in record["rewrites"].items()
            },
            guard=Guard(
                baseline=_measure(copy),
                base=_measure(base),
                accepted=Losses(
                    list_of(accepted["files"], str), list_of(accepted["headings"], str)
                ),
            ),
            waived={
                path: Waiver(typed(it["replaced"], int), list_of(it["phrases"], str))
                for path, it in record.get("waived", {}).items()
            },
        )


def dump_provenance(provenance: Provenance) -> bytes:
    baseline, base, accepted = provenance.guard
    # A release that passes over these only warns again, so they need no new format.
    waived = {path: waiver._asdict() for path, waiver in provenance.waived.items()}
    return records.dump(
        {
            **({"waived": waived} if waived else {}),
            "name": provenance.name,
            "description": provenance.description,
            "origin": provenance.origin and provenance.origin._asdict(),
            "base": {
                "commit": provenance.base_commit,
                "tree": provenance.base_tree,
                "files": provenance.base_files,
                "executable": provenance.base_executable,
                **base._asdict(),
            },
            "copy": {"files": provenance.copy_files, **baseline._asdict()},
            "accepted": accepted._asdict(),
            "rewrites": {
                path: [rewrite._asdict() for rewrite in rewrites]
                for path, rewrites in provenance.rewrites.items()
            },
        }
    )


def _name(value: object) -> str:
    try:
        key_of(name := typed(value, str))
    except UnsafeNameError as error:
        raise ValueError(error.message) from None
    return name


def _origin(record: Any) -> Origin:
    if not is_key(typed(record["source"], str)):
        raise ValueError("its source has no safe name")
    commit = record["commit"] and object_id(record["commit"])
    return Origin(record["source"], typed(record["path"], str), commit)


def _measure(record: Any) -> Measure:
    return Measure(
        sizes=dict_of(record["sizes"], int),
        headings=list_of(record["headings"], str),
        described=typed(record["described"], bool),
        marked=list_of(record["marked"], str),
    )


def _rewrite(record: Any) -> Rewrite:
    line, column, length = (typed(record[field], int) for field in ("line", "column", "length"))
    if min(line, column, length) < 0:
        raise ValueError("a rewrite has a negative position")
    return Rewrite(line, column, length, typed(record["text"], str))
