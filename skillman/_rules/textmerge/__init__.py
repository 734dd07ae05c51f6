"""The three-way merge of one text file. See docs/text-merge.md."""

from skillman._rules.textmerge.markers import resolve_markers
from skillman._rules.textmerge.merge import merge_text
from skillman._rules.textmerge.values import (
    Conflict,
    Hunk,
    Resolution,
    Resolver,
    Side,
    TextMerge,
    prefer,
)

__all__ = [
    "Conflict",
    "Hunk",
    "Resolution",
    "Resolver",
    "Side",
    "TextMerge",
    "merge_text",
    "prefer",
    "resolve_markers",
]
