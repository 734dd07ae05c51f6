"""Edits that touch inside a fence. Code is merged by line alone, but not all that is fenced is."""

import re

from skillman._merge.values import Resolution, pick, settled, text_of
from skillman._skill.tree import lines_of

_MARKDOWN = re.compile(r"^(?:`{3,}|~{3,}) *(?:markdown|md) *$", re.IGNORECASE | re.MULTILINE)
_BRANCH = re.compile(r"[ │|]*[├└]─+ *\S+")


def merge_fenced(base: str, ours: str, theirs: str) -> Resolution | None:
    was, mine, other = versions = [lines_of(text) for text in (base, ours, theirs)]
    if len({(lines[0], lines[-1]) for lines in versions}) > 1:
        return None
    insides = ["".join(lines[1:-1]) for lines in versions]
    if _MARKDOWN.match(base) and not any(map(_MARKDOWN.search, insides)):
        from skillman._merge.markdown.body import merge_body

        pieces = merge_body(*insides)
        return (
            Resolution(was[0] + text_of(pieces) + was[-1], "example") if settled(pieces) else None
        )
    if not len(was) == len(mine) == len(other):
        return None
    merged = [*map(_merge_listed, was, mine, other)]
    return None if None in merged else Resolution("".join(filter(None, merged)), "listing")


def _merge_listed(*lines: str) -> str | None:
    """In the drawing of a folder, a remark is about its own line's file alone."""
    names = {found and found[0] for found in map(_BRANCH.match, lines)}
    return pick(*lines) if len({*lines}) == 1 or (len(names) == 1 and None not in names) else None
