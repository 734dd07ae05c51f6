"""Lists under titles, written within a limit on their size."""

from collections.abc import Iterable
from typing import NamedTuple

# Enough for a section's title, and for the line that says how much of it is left out.
_SECTION_BYTES = 100


class Item(NamedTuple):
    """An entry of a list. `extras` stand below it, and are the first to go for length."""

    text: str
    extras: tuple[str, ...] = ()


Sections = dict[str, list[Item]]
"""Lists by their titles."""


def fitted(sections: Sections, title_form: str, room: int) -> str:
    """Return sections as text of at most `room` bytes, in which none crowds out another."""
    room -= _SECTION_BYTES * len(sections)
    kept = _first_items(sections, room)
    room -= _size(item.text for items in kept.values() for item in items)
    depth = _most_extras([item for items in kept.values() for item in items], room)
    blocks = []
    for title, items in sections.items():
        lines = [line for item in kept[title] for line in (item.text, *item.extras[:depth])]
        if rest := len(items) - len(kept[title]):
            lines.append(f"- {rest} more entries are left out for length.")
        elif any(item.extras[depth:] for item in items):
            lines.append("- Some details are left out for length.")
        blocks += [title_form.format(title), "\n".join(lines)]
    return "\n\n".join(blocks)


def _first_items(sections: Sections, room: int) -> Sections:
    """Return as many of each section's first items as its share of the room holds."""
    kept: Sections = {}
    # What a short section does not need of its share goes to the longer ones.
    for title in sorted(sections, key=lambda title: _size(item.text for item in sections[title])):
        share = room // (len(sections) - len(kept))
        kept[title] = []
        for item in sections[title]:
            size = _size([item.text])
            if size > share:
                break
            kept[title].append(item)
            share -= size
            room -= size
    return kept


def _most_extras(items: list[Item], room: int) -> int:
    """Return how many extras every item can show within the room."""
    longest = max((len(item.extras) for item in items), default=0)
    for depth in range(longest):
        room -= _size(item.extras[depth] for item in items if depth < len(item.extras))
        if room < 0:
            return depth
    return longest


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
