"""Merge the items of a YAML list, each as the text that it was written as."""

from collections import Counter

from skillman._merge.spans import contains, spans
from skillman._merge.values import pick


def merge_items(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """Return a list with both sides' additions and removals, or None for a conflict.

    Two different replacements of one item are a conflict.
    """
    versions = base, ours, theirs
    keys = [[_key(item) for item in items] for items in versions]
    # In a command's arguments, an item means nothing apart from its neighbours.
    if any(key.startswith("-") for items in keys for key in items):
        return None
    merged: list[str] = []
    for span in spans(keys, leans=lambda *_: False):
        was, mine, other = span.of(*versions)
        if (items := pick(was, mine, other)) is not None:
            merged += items
        elif not was:
            merged += mine + other
        elif (by_position := _merge_by_position(was, mine, other)) is not None:
            merged += by_position
        elif (kept := _both_removed(was, mine, other)) is not None:
            merged += kept
        else:
            return None
    return _without_repeats(merged, *keys)


def _merge_by_position(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """Merge lists of equal length item by item. Return None if both sides changed one item."""
    if not len(base) == len(ours) == len(theirs):
        return None
    items = list(map(pick, base, ours, theirs))
    if None in items:
        return None
    return [item for item in items if item]


def _key(item: str) -> str:
    """Return an item's value for comparing, without its comment lines, dash and quotes."""
    lines = [line for line in item.splitlines() if not line.lstrip().startswith("#")]
    return "\n".join(lines).strip().removeprefix("- ").strip().strip("\"'")


def _both_removed(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """Return the items that both sides kept, if neither did anything but remove some."""
    if not contains(base, ours) or not contains(base, theirs):
        return None
    return [item for item in base if item in ours and item in theirs]


def _without_repeats(
    merged: list[str], base: list[str], ours: list[str], theirs: list[str]
) -> list[str] | None:
    """Drop the second copy of what both sides added. None if that loses or repeats anything."""
    allowed = Counter(ours) | Counter(theirs)
    removed = set(base) - (set(ours) & set(theirs))
    items = []
    for item in merged:
        key = _key(item)
        # One side removed it, and the other moved it.
        if key in removed:
            return None
        if allowed[key]:
            allowed[key] -= 1
            items.append(item)
        elif "#" in item:
            # Dropping this copy might drop a comment.
            return None
    # Items with the same first line, such as `name: x`, are two versions of one item.
    names, mine, other = (
        Counter(key.partition("\n")[0] for key in keys) for keys in (map(_key, items), ours, theirs)
    )
    return None if names - (mine | other) else items
