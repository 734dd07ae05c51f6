"""A paragraph that one side only re-wrapped takes the other side's words."""

import re

from skillman._merge.lines import counterparts

# Two spaces or a backslash before the line end make a hard break, which is content.
_GAP = re.compile(r"((?<![ \\]) ?\n[ \t>]*| )")


def merge_rewrapped(base: str, ours: str, theirs: str) -> str | None:
    """Return one side's words in the other's wrapping, or None if both changed the words."""
    for wrapped, edited in (ours, theirs), (theirs, ours):
        if unwrapped(wrapped) == unwrapped(base):
            if unwrapped(edited) == unwrapped(base):
                return min(ours, theirs)
            return _wrap_like(wrapped, edited)
    return None


def unwrapped(text: str) -> str:
    return _GAP.sub(" ", text)


def _wrap_like(model: str, text: str) -> str:
    """Return `text` with its lines broken where those of `model` are.

    Lines break only before words that start one in `model`, so none becomes a list marker.
    """
    model_parts = _GAP.split(model)
    model_words, model_gaps = model_parts[::2], model_parts[1::2]
    words = _GAP.split(text)[::2]
    places = counterparts(words, model_words)
    wrapped = [words[0]]
    for at in range(1, len(words)):
        # A new word has no gap above it in the model, and neither has the model's first.
        place = places.get(at)
        wrapped += [model_gaps[place - 1] if place else " ", words[at]]
    return "".join(wrapped)
