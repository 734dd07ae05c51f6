"""`disable`, `enable` and `hold`."""

from collections.abc import Sequence

from skillman._commands.frame import changing
from skillman._errors import unknown
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.change import Change
from skillman._library.config import EVERY_SKILL
from skillman._library.marks import Setting, set_mark
from skillman._library.report import Options, Report
from skillman._sources.addresses import source_named


def disable(place: Place, options: Options, names: Sequence[str]) -> Report:
    """Take skills or whole sources out of the agents' view."""
    with changing(place, options, "disable {skills}") as change:
        _mark(change, "disabled", names, on=True, action="disabled")
    return change.report


def enable(place: Place, options: Options, names: Sequence[str]) -> Report:
    """Put skills or whole sources back into the agents' view."""
    with changing(place, options, "enable {skills}") as change:
        _mark(change, "disabled", names, on=False, action="enabled")
    return change.report


def hold(place: Place, options: Options, names: Sequence[str], *, off: bool = False) -> Report:
    """Keep skills or whole sources at their present version, or with `off` let them move."""
    with changing(place, options, "release {skills}" if off else "hold {skills}") as change:
        _mark(change, "held", names, on=not off, action="released" if off else "held")
    return change.report


def _mark(change: Change, setting: Setting, names: Sequence[str], *, on: bool, action: str) -> None:
    """Add skills or sources to the `held` or `disabled` setting, or take them off it."""
    for name in names:
        # An entry that names nothing any more can still be taken off.
        is_listed = name in getattr(change.library.config, setting)
        if not on and is_listed and not change.evaluate().get(name):
            entry = name
        else:
            entry = _entry_for(change, name)
        outcome = action if set_mark(change, setting, entry, on=on) else "unchanged"
        if entry.endswith(EVERY_SKILL):
            change.did(entry.removesuffix(EVERY_SKILL), outcome, "every skill of this source")
        else:
            change.did(entry, outcome)


def _entry_for(change: Change, name: str) -> str:
    """Return the entry for a typed name: a skill's, else a source's, else a plugin's.

    `SOURCE/` is always the source.
    """
    library, verdicts = change.library, change.evaluate()
    if skill := verdicts.get(name):
        is_one_of_several = any(
            original.source != skill.source for original in library.originals.get(skill.key, [])
        )
        if "/" in name and (is_one_of_several or verdicts.find(skill.key).source != skill.source):
            return f"{skill.source}/{skill.key}"
        return skill.key
    source = source_named(name, library.config.sources, change.place)
    source = source or name.lower().rstrip("*").rstrip("/")
    if source in library.lock:
        return source + EVERY_SKILL
    if plugin := verdicts.get(layout.plugin_key(name)):
        return plugin.key
    raise unknown("skill or source", name, [*verdicts.names(), *library.lock])
