"""The lists in skillman.toml that mark skills: `disabled` and `held`.

A mark belongs to a skill's identity, which is its source and its key there. An entry spells some
identities: `SOURCE/NAME` one, `NAME` every copy of that name, and `SOURCE/*` a whole source.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from skillman._files import layout
from skillman._library.change import Change
from skillman._library.config import EVERY_SKILL, set_member, set_swaps
from skillman._library.evaluate import Verdicts

Setting = Literal["disabled", "held"]


class Identity(NamedTuple):
    """One copy of a skill. A skill of one's own has no source."""

    source: str | None
    key: str


Marked = dict[str, set[Identity]]
"""What each entry stands for."""


def marked_now(change: Change) -> Marked:
    """Return what the entries stand for, so that `follow_marks` can keep them to that."""
    config = change.library.config
    entries = config.disabled | config.held
    if not entries:
        return {}
    verdicts = change.evaluate()
    return {entry: _identities(change, verdicts, entry) for entry in entries}


def set_mark(change: Change, setting: Setting, entry: str, *, on: bool) -> bool:
    """Put a mark on what an entry stands for, or take it off. Return whether that changed any."""
    old: frozenset[str] = getattr(change.library.config, setting)
    if on:
        return _write(change, setting, {*old, entry})
    verdicts = change.evaluate()
    released = _identities(change, verdicts, entry)
    entries = set()
    for other in old - {entry}:
        marked = _identities(change, verdicts, other)
        if marked.isdisjoint(released):
            entries.add(other)
        else:
            entries |= _entries_for(change, verdicts, marked - released)
    return _write(change, setting, entries)


def follow_marks(change: Change, before: Marked) -> None:
    """Keep each mark on the skills that had it, as the change renames, adds and removes copies."""
    config = change.library.config
    if not before or change.draft.kind(layout.CONFIG) is None:
        return
    verdicts = change.evaluate()
    setting: Setting
    for setting in ("disabled", "held"):
        entries = set()
        for entry in getattr(config, setting):
            if entry.endswith(EVERY_SKILL):
                if entry.removesuffix(EVERY_SKILL) in config.sources:
                    entries.add(entry)
                continue
            followed = _followed(change, verdicts, before.get(entry, ()))
            if not before.get(entry) or followed == _identities(change, verdicts, entry):
                # It is new, or it named nothing, or it still names the same.
                if followed or not before.get(entry):
                    entries.add(entry)
            else:
                entries |= _entries_for(change, verdicts, followed)
        _write(change, setting, entries)


def follow_swaps(change: Change) -> None:
    """Keep each standing swap on the skills that it names, as the change renames them."""
    if not change.heirs or not change.library.config.swaps:
        return

    def renamed(keys: list[str]) -> list[str]:
        return [change.heirs.get(key, key) for key in keys]

    swaps = [
        swap._replace(skills=swap.skills and renamed(swap.skills), exclude=renamed(swap.exclude))
        for swap in change.library.config.swaps
    ]
    if swaps != change.library.config.swaps:
        with change.editing_config() as document:
            set_swaps(document, swaps)


def _followed(change: Change, verdicts: Verdicts, marked: Iterable[Identity]) -> set[Identity]:
    """Return the identities that these have become. A fork may keep its old key for a while."""
    found = set()
    for source, key in marked:
        found |= {copy for copy in _copies(change, verdicts, key) if copy.source == source}
        if heir := change.heirs.get(key):
            copies = _copies(change, verdicts, heir)
            found |= {copy for copy in copies if source in (None, copy.source)}
    return found


def _identities(change: Change, verdicts: Verdicts, entry: str) -> set[Identity]:
    """Return the copies of skills that an entry of `disabled` or `held` stands for."""
    if entry.endswith(EVERY_SKILL):
        source = entry.removesuffix(EVERY_SKILL)
        originals = change.library.every_original()
        return {Identity(source, found.key) for found in originals if found.source == source}
    source, _, key = entry.rpartition("/")
    copies = _copies(change, verdicts, key) | _copies(change, verdicts, layout.plugin_key(key))
    return {copy for copy in copies if source in ("", copy.source)}


def _copies(change: Change, verdicts: Verdicts, key: str) -> set[Identity]:
    """Return every copy that the library has of a key."""
    copies = {Identity(original.source, key) for original in change.library.originals.get(key, [])}
    if key in verdicts:
        copies.add(Identity(verdicts.evaluate(key).source, key))
    return copies


def _entries_for(change: Change, verdicts: Verdicts, identities: set[Identity]) -> set[str]:
    """Return entries for some identities. A bare name will do where it means no other copy."""
    entries = set()
    for source, key in identities:
        if key.endswith(layout.SUPPORT_SUFFIX) and len(identities) > 1:
            continue  # Support files stay with the skills that need them.
        if source is None or _copies(change, verdicts, key) <= identities:
            entries.add(key)
        else:
            entries.add(f"{source}/{key}")
    return entries


def _write(change: Change, setting: Setting, entries: set[str]) -> bool:
    """Make a list hold these entries. Return whether that changed it."""
    changed = entries ^ getattr(change.library.config, setting)
    if changed:
        with change.editing_config() as document:
            for entry in sorted(changed):
                set_member(document, setting, entry, entry in entries)
    return bool(changed)
