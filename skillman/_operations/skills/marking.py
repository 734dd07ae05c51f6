"""The lists in skillman.toml that name skills and whole sources: `disabled` and `held`."""

from collections.abc import Sequence
from typing import Literal

from skillman._errors import unknown
from skillman._operations.change.change import Change
from skillman._storage.config import EVERY_SKILL, set_member
from skillman._storage.sources.addresses import source_named


def mark(
    change: Change, setting: Literal["disabled", "held"], names: Sequence[str], *, on: bool
) -> None:
    """A name is a skill's before it is a source's. `SOURCE/` is always the source."""
    library = change.library
    entries = {*getattr(library.config, setting)}
    for name in names:
        entry, before = _entry(change, name), {*entries}
        source = entry.removesuffix(EVERY_SKILL)
        if on:
            entries.add(entry)
        elif source != entry:
            entries -= {entry, *library.lock[source].skills}
        else:
            for original in library.originals.get(entry, []):
                if (whole := original.source + EVERY_SKILL) in entries:
                    entries = entries - {whole} | {*library.lock[original.source].skills}
            entries.discard(entry)
        done = setting if on else {"disabled": "enabled", "held": "released"}[setting]
        detail = "every skill of this source" if source != entry else ""
        change.did(source, done if entries != before else "unchanged", detail)
    if changed := entries ^ {*getattr(library.config, setting)}:
        with change.editing_config() as document:
            for entry in sorted(changed):
                set_member(document, setting, entry, entry in entries)


def _entry(change: Change, name: str) -> str:
    survey, source = change.survey(), name.lower().rstrip("*").rstrip("/")
    if standing := survey.get(name):
        return standing.key
    source = source_named(name, change.library.config.sources, change.place) or source
    if source in change.library.lock:
        return source + EVERY_SKILL
    raise unknown("skill or source", name, [*survey.names(), *change.library.lock])
