"""skillman.lock: each source's commit, and the fingerprints of each upstream skill."""

from functools import lru_cache
from typing import Any, NamedTuple

from skillman._rules.skill.names import is_key
from skillman._storage import records
from skillman._storage.layout import LOCK
from skillman._storage.records import dict_of, list_of, object_id, typed

LOCK_HINT = (
    f"Bring back a good one with `git restore {LOCK}`, or delete it and run `skillman update`. "
    "For a conflict in a git merge, see docs/teams.md."
)


class Pin(NamedTuple):
    """One upstream skill. `tree` is the git id of its pristine copy, and `path` its source's."""

    name: str
    description: str
    path: str
    tree: str
    files: dict[str, str]
    executable: list[str]
    formerly: list[str]


class PinnedSource(NamedTuple):
    """A folder has no `commit`. `others` has the keys of uninstalled skills, by path."""

    commit: str | None
    skills: dict[str, Pin]
    others: dict[str, str]


Lock = dict[str, PinnedSource]


@lru_cache(1)
def parse_lock(data: bytes) -> Lock:
    with records.parsing(data, LOCK, LOCK_HINT) as record:
        return {
            _key(name): PinnedSource(
                commit=source["commit"] and object_id(source["commit"]),
                skills={_key(key): parse_pin(pin) for key, pin in source["skills"].items()},
                others={path: _key(key) for path, key in source.get("others", {}).items()},
            )
            for name, source in record["sources"].items()
        }


def dump_lock(lock: Lock) -> bytes:
    sources = {
        name: {"commit": commit, "skills": {key: pin_record(pin) for key, pin in skills.items()}}
        | ({"others": others} if others else {})
        for name, (commit, skills, others) in lock.items()
    }
    return records.dump({"sources": sources})


def parse_pin(record: Any) -> Pin:
    return Pin(
        name=typed(record["name"], str),
        description=typed(record["description"], str),
        path=typed(record["path"], str),
        tree=object_id(record["tree"]),
        files=dict_of(record["files"], str),
        executable=list_of(record.get("executable", []), str),
        formerly=list_of(record.get("formerly", []), str),
    )


def pin_record(pin: Pin) -> dict[str, Any]:
    return {field: value for field, value in pin._asdict().items() if value != []}


def _key(value: object) -> str:
    if not is_key(text := typed(value, str)):
        raise ValueError(f"{text[:80]!r} is not a safe name")
    return text
