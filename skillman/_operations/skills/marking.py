"""The lists in skillman.toml that name skills and whole sources: `disabled` and `held`."""

from collections.abc import Sequence
from typing import Literal

from skillman._errors import unknown
from skillman._operations.change.change import Change
from skillman._storage import layout
from skillman._storage.config import EVERY_SKILL, set_member
from skillman._storage.sources.addresses import source_named


def mark(
    change: Change, setting: Literal["disabled", "held"], names: Sequence[str], *, on: bool
) -> None:
    """A name is a skill's before it is a source's. `SOURCE/` is always the source."""
    library = change.library
    entries = {*getattr(library.config, setting)}
    for name in names:
        # One that names nothing any more can still be taken off.
        is_stale = not on and name in entries and not change.survey().get(name)
        entry, before = name if is_stale else _entry(change, name), {*entries}
        source = entry.removesuffix(EVERY_SKILL)
        if on:
            entries.add(entry)
        elif source != entry:
            entries -= {entry, *(it.key for it in library.originals_from(source))}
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


def follow_marks(change: Change) -> None:
    """A mark goes with a skill that the change renames, and away with one that it takes out."""
    config = change.library.config
    if not (config.disabled or config.held) or change.draft.kind(layout.CONFIG) is None:
        return
    touched, survey = {it.name for it in change.report.skills}, change.survey()
    for setting, entries in (("disabled", config.disabled), ("held", config.held)):
        for entry in entries:
            source = entry.removesuffix(EVERY_SKILL)
            is_there = survey.get(entry) if source == entry else source in config.sources
            is_gone = not is_there and (source != entry or entry in {*touched, *change.heirs})
            heir = change.heirs.get(entry)
            if is_gone or heir:
                with change.editing_config() as document:
                    set_member(document, setting, heir or entry, True)
                    set_member(document, setting, entry, not is_gone)


def _entry(change: Change, name: str) -> str:
    survey, source = change.survey(), name.lower().rstrip("*").rstrip("/")
    if standing := survey.get(name):
        return standing.key
    source = source_named(name, change.library.config.sources, change.place) or source
    if source in change.library.lock:
        return source + EVERY_SKILL
    raise unknown("skill or source", name, [*survey.names(), *change.library.lock])
