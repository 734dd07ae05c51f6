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
    """One upstream skill. `tree` is the git id of its pristine copy, and `path` its source's.

    It has a `commit` where that is not its source's. Where it must be served from a copy with
    other paths in it, `rewritten` has the fingerprints of the files that differ there.
    """

    name: str
    description: str
    path: str
    tree: str
    files: dict[str, str]
    executable: list[str]
    formerly: list[str]
    commit: str | None = None
    rewritten: dict[str, str] | None = None


class PinnedPlugin(NamedTuple):
    """`files` has the fingerprints of its folder, where each of its `skills` is a link."""

    files: dict[str, str]
    skills: list[str]


class PinnedSource(NamedTuple):
    """A folder has no `commit`. `others` has the keys of uninstalled skills, by path.

    `support` has the fingerprints of the files that its skills refer to, and that lie in none.
    """

    commit: str | None
    skills: dict[str, Pin]
    others: dict[str, str]
    support: dict[str, str] = {}  # noqa: RUF012  Never mutated.
    plugins: dict[str, PinnedPlugin] = {}  # noqa: RUF012


Lock = dict[str, PinnedSource]


@lru_cache(1)
def parse_lock(data: bytes) -> Lock:
    with records.parsing(data, LOCK, LOCK_HINT) as record:
        return {
            _key(name): PinnedSource(
                commit=source["commit"] and object_id(source["commit"]),
                skills={_key(key): parse_pin(pin) for key, pin in source["skills"].items()},
                others={path: _key(key) for path, key in source.get("others", {}).items()},
                support=dict_of(source.get("support", {}), str),
                plugins={
                    _key(name): PinnedPlugin(dict_of(it["files"], str), [*map(_key, it["skills"])])
                    for name, it in source.get("plugins", {}).items()
                },
            )
            for name, source in record["sources"].items()
        }


def dump_lock(lock: Lock) -> bytes:
    sources = {name: _source_record(source) for name, source in lock.items()}
    pins = (pin for source in lock.values() for pin in source.skills.values())
    is_format_2 = any(it.support or it.plugins for it in lock.values()) or any(
        pin.commit or pin.rewritten is not None for pin in pins
    )
    return records.dump({"sources": sources} | ({"format": 2} if is_format_2 else {}))


def _source_record(source: PinnedSource) -> dict[str, Any]:
    plugins = {name: plugin._asdict() for name, plugin in source.plugins.items()}
    optional = {"others": source.others, "support": source.support, "plugins": plugins}
    skills = {key: pin_record(pin) for key, pin in source.skills.items()}
    return {"commit": source.commit, "skills": skills} | {k: v for k, v in optional.items() if v}


def parse_pin(record: Any) -> Pin:
    return Pin(
        name=typed(record["name"], str),
        description=typed(record["description"], str),
        path=typed(record["path"], str),
        tree=object_id(record["tree"]),
        files=dict_of(record["files"], str),
        executable=list_of(record.get("executable", []), str),
        formerly=list_of(record.get("formerly", []), str),
        commit=object_id(record["commit"]) if "commit" in record else None,
        rewritten=dict_of(record["rewritten"], str) if "rewritten" in record else None,
    )


def pin_record(pin: Pin) -> dict[str, Any]:
    return {field: value for field, value in pin._asdict().items() if value not in ([], None)}


def _key(value: object) -> str:
    if not is_key(text := typed(value, str)):
        raise ValueError(f"{text[:80]!r} is not a safe name")
    return text
