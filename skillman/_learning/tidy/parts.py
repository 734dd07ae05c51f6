"""Cutting a long Markdown text into parts that a model can write out."""

from itertools import accumulate, pairwise

from skillman._model.conversation import estimate_tokens
from skillman._skill.text.markdown import blocks

_WITHIN_A_SECTION = 7


def parts_of(text: str, tokens: int) -> list[slice]:
    """In order, and cut at the highest headings that will do. No block is cut but a list."""
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    ranks = {
        offsets[token.map[0]]: int(token.tag[1])
        if token.type == "heading_open"
        else _WITHIN_A_SECTION
        for token in blocks(text)
        if token.map and token.level == (token.type == "list_item_open")
    }

    def cuts(start: int, end: int) -> list[int]:
        inner = {offset: rank for offset, rank in ranks.items() if start < offset < end}
        if not inner or estimate_tokens(text[start:end]) <= tokens:
            return [start]
        highest = min(inner.values())
        bounds = [start, *(offset for offset, rank in inner.items() if rank == highest), end]
        return [cut for piece in pairwise(bounds) for cut in cuts(*piece)]

    parts: list[slice] = []
    for start, end in pairwise([*cuts(0, len(text)), len(text)]):
        if parts and estimate_tokens(text[parts[-1].start : end]) <= tokens:
            start = parts.pop().start
        parts.append(slice(start, end))
    return parts
