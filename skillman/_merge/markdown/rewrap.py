"""A paragraph that one side only re-wrapped takes the other side's words."""

import re

from skillman._merge.lines import counterparts

# Two spaces or a backslash before the line end make a hard break, which is content.
_GAP = re.compile(r"((?<![ \\]) ?\n[ \t>]*| )")


def merge_rewrapped(base: str, ours: str, theirs: str) -> str | None:
    for wrapped, edited in (ours, theirs), (theirs, ours):
        if unwrapped(wrapped) == unwrapped(base):
            if unwrapped(edited) == unwrapped(base):
                return min(ours, theirs)
            return _wrap_like(wrapped, edited)
    return None


def unwrapped(text: str) -> str:
    return _GAP.sub(" ", text)


def _wrap_like(model: str, text: str) -> str:
    """Break lines only before words that start one in `model`, so none becomes a list marker."""
    parts, words = _GAP.split(model), _GAP.split(text)[::2]
    places = counterparts(words, parts[::2])
    gaps = [parts[2 * places[at] - 1] if places.get(at) else " " for at in range(1, len(words))]
    return "".join(gap + word for gap, word in zip(["", *gaps], words, strict=True))
