"""Edits that touch inside a fence. Code is merged by line alone, but not all that is fenced is."""

import re

from skillman._merge.values import Resolution, pick, settled, text_of
from skillman._skill.tree import lines_of

_MARKDOWN = re.compile(r"^(?:`{3,}|~{3,}) *(?:markdown|md) *$", re.IGNORECASE | re.MULTILINE)
_BRANCH = re.compile(r"[ │|]*[├└]─+ *\S+")


def merge_fenced(base: str, ours: str, theirs: str) -> Resolution | None:
    """Merge a fenced block that is a Markdown example or a folder's drawing. Else return None."""
    was, mine, other = versions = [lines_of(text) for text in (base, ours, theirs)]
    fence_lines = {(lines[0], lines[-1]) for lines in versions}
    if len(fence_lines) > 1:
        return None
    insides = ["".join(lines[1:-1]) for lines in versions]
    if _MARKDOWN.match(base) and not any(map(_MARKDOWN.search, insides)):
        from skillman._merge.markdown.body import merge_body

        pieces = merge_body(*insides)
        if not settled(pieces):
            return None
        return Resolution(was[0] + text_of(pieces) + was[-1], "example")
    if not len(was) == len(mine) == len(other):
        return None
    merged = [*map(_merge_listed, was, mine, other)]
    if None in merged:
        return None
    return Resolution("".join(filter(None, merged)), "listing")


def _merge_listed(*lines: str) -> str | None:
    """Merge three versions of a line that is unchanged, or names one file in a folder's drawing.

    In such a drawing, a remark is about its own line's file alone. Return None for any other line.
    """
    is_unchanged = len(set(lines)) == 1
    names = {found[0] if found else None for found in map(_BRANCH.match, lines)}
    names_one_file = len(names) == 1 and None not in names
    return pick(*lines) if is_unchanged or names_one_file else None
