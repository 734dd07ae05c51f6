"""Merge the items of a YAML list, each as the text that it was written as."""

from collections import Counter

from skillman._merge.spans import contains, spans
from skillman._merge.values import pick


def merge_items(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """Both sides' additions and removals. Two replacements of one item are a conflict."""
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
        elif len(was) == len(mine) == len(other) and None not in (
            each := [*map(pick, was, mine, other)]
        ):
            merged += filter(None, each)
        elif (items := _both_removed(was, mine, other)) is not None:
            merged += items
        else:
            return None
    return _once(merged, *keys)


def _key(item: str) -> str:
    lines = [line for line in item.splitlines() if not line.lstrip().startswith("#")]
    return "\n".join(lines).strip().removeprefix("- ").strip().strip("\"'")


def _both_removed(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """Return the items that both sides kept, if neither did anything but remove some."""
    if not contains(base, ours) or not contains(base, theirs):
        return None
    return [item for item in base if item in ours and item in theirs]


def _once(
    merged: list[str], base: list[str], ours: list[str], theirs: list[str]
) -> list[str] | None:
    """Drop the second copy of what both sides added. None if that loses or repeats anything."""
    allowed = Counter(ours) | Counter(theirs)
    removed = set(base) - (set(ours) & set(theirs))
    items = []
    for item in merged:
        key = _key(item)
        if key in removed:
            return None
        if allowed[key]:
            allowed[key] -= 1
            items.append(item)
        elif "#" in item:
            return None
    names, mine, other = (
        Counter(key.partition("\n")[0] for key in keys) for keys in (map(_key, items), ours, theirs)
    )
    return None if names - (mine | other) else items
