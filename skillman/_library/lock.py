"""skillman.lock: each source's commit, and the fingerprints of what was installed from it."""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from skillman._files import layout, records
from skillman._files.records import ObjectId
from skillman._skill.names import is_key

LOCK_HINT = (
    f"Bring back a good one with `git restore {layout.LOCK}`, or delete it and run "
    "`skillman update`. For a conflict in a git merge, see docs/teams.md."
)


def _require_key(text: str) -> None:
    if not is_key(layout.bare_name(text)):
        raise ValueError(f"{text[:80]!r} is not a safe name")


Key = Annotated[str, _require_key]
"""The name of a source, a skill or a part, which is safe to use in a path."""


class Pin(NamedTuple):
    """One upstream skill or part.

    `path` is its folder in the source, and `tree` the git id of its pristine copy. It has a
    `commit` where that is not its source's. Where it is served from a copy with other paths,
    `rewritten` has the fingerprints of the files that differ there. `support` names the support
    files of a held skill that cannot share its source's. A plugin lists its `skills`.
    """

    name: str
    description: str
    path: str
    files: dict[str, str]
    tree: ObjectId | None = None
    executable: list[str] = []  # noqa: RUF012  No default is ever mutated.
    formerly: list[str] = []  # noqa: RUF012
    commit: ObjectId | None = None
    rewritten: dict[str, str] | None = None
    rewritten_tree: ObjectId | None = None
    support: Key | None = None
    skills: list[Key] = []  # noqa: RUF012


class PinnedSource(NamedTuple):
    """One source. A plain folder has no `commit`.

    `others` has the keys of the skills that are not installed, by path. `parts` has what its
    skills share: the support files, and each plugin's own files.
    """

    commit: ObjectId | None
    skills: dict[Key, Pin]
    others: dict[str, Key] = {}  # noqa: RUF012
    parts: dict[Key, Pin] = {}  # noqa: RUF012

    @property
    def plugins(self) -> dict[str, Pin]:
        """The parts that are plugins, by the plugin's name."""
        return {
            layout.bare_name(key): pin
            for key, pin in self.parts.items()
            if key.endswith(layout.PLUGIN_SUFFIX)
        }


Lock = dict[str, PinnedSource]


class _LockFile(NamedTuple):
    sources: dict[Key, PinnedSource]


@lru_cache(1)
def parse_lock(data: bytes) -> Lock:
    return records.load(_LockFile, data, layout.LOCK, LOCK_HINT, migrate=_from_format_2).sources


def dump_lock(lock: Lock) -> bytes:
    return records.dump(_LockFile(lock))


def part_pin(key: str, files: dict[str, str]) -> Pin:
    """Return the pin of a part, with no more than its fingerprints."""
    kind = "The plugin" if key.endswith(layout.PLUGIN_SUFFIX) else "The support files of"
    return Pin(name=key, description=f"{kind} {layout.bare_name(key)}.", path="", files=files)


def _from_format_2(record: dict[str, Any]) -> dict[str, Any]:
    """Turn support files and plugins into parts. They have no tree id until they are updated."""
    for name, source in record["sources"].items():
        parts = source["parts"] = {}
        if source.get("support"):
            key = layout.support_key(name)
            parts[key] = part_pin(key, source["support"])._asdict()
        for plugin, old in source.get("plugins", {}).items():
            key = layout.plugin_key(plugin)
            parts[key] = part_pin(key, old["files"])._replace(skills=old["skills"])._asdict()
    return record
