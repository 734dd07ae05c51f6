"""Markdown as the units that a person edits: headings, paragraphs, list items, rows and code."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from skillman._skill.text.markdown import blocks
from skillman._skill.text.sentences import cells
from skillman._skill.tree import lines_of

Kind = Literal["heading", "paragraph", "item", "header", "row", "code", "blank", "other"]

NUMBER = re.compile(r"([ \t>]*)(\d{1,9})(?=[.)]\s)")

_TAG_LINE = re.compile(
    r"^([ \t]*)</?(?!(?:pre|script|style)\b)[A-Za-z][\w-]*(?: [^<>\n]*)?/?>[ \t]*$", re.MULTILINE
)
_FENCE_LINE = re.compile(r"^ {0,3}```([^`\n]*)$", re.MULTILINE)
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: \t]+\n")
TOP_RANK = 7
"""That of a paragraph at the margin: the first after the six levels of heading."""


class Unit(NamedTuple):
    """Whole lines. `depth` is a heading's level, a table's width, or the list items around it."""

    text: str
    kind: Kind
    depth: int = 0

    @property
    def number(self) -> int | None:
        match = NUMBER.match(self.text) if self.kind == "item" else None
        return int(match[2]) if match else None

    @property
    def key(self) -> str:
        """Return the text to compare, without an item's number, which is only its position."""
        return self.text if self.number is None else NUMBER.sub(r"\1-", self.text, count=1)

    @property
    def rank(self) -> int:
        """Return how deeply it is nested. It belongs to the nearest unit above of lower rank."""
        if self.kind == "heading":
            return self.depth
        if self.kind == "header":
            return TOP_RANK
        if self.kind == "row":
            return TOP_RANK + 1
        paragraph_rank = TOP_RANK + 2 * self.depth
        return paragraph_rank + 1 if self.kind == "item" else paragraph_rank

    @property
    def leads_in(self) -> bool:
        return self.kind == "heading" or self.text.rstrip("*_ \n").endswith((":", "："))

    def numbered(self, number: int) -> "Unit":
        return self._replace(text=NUMBER.sub(rf"\g<1>{number}", self.text, count=1))


BLANK = Unit("\n", "blank")


def units_of(body: str) -> list[Unit]:
    return list(_parsed(body))


@lru_cache(8)  # One merge reads each version several times.
def _parsed(body: str) -> list[Unit]:
    """Cut a body into units that join back into it. A line outside any block is a unit too."""
    lines = lines_of(body)
    units: list[Unit] = []
    done = 0
    for start, stop, kind, depth in [*_leaves(body), (len(lines), len(lines), "blank", 0)]:
        units += (Unit(line, "other" if line.strip() else "blank") for line in lines[done:start])
        if kind == "paragraph":
            units += _paragraph_and_rows(lines[start:stop], depth)
        elif start < stop:
            units.append(Unit("".join(lines[start:stop]), kind, depth))
        done = stop
    return units


def joined(units: Iterable[Unit]) -> str:
    return "".join(unit.text for unit in units)


def filled(units: Iterable[Unit]) -> list[Unit]:
    return [unit for unit in units if unit.kind != "blank"]


def _leaves(body: str) -> Iterator[tuple[int, int, Kind, int]]:
    """Yield the start line, stop line, kind and depth of each heading, paragraph, item and code."""
    # Skills put Markdown between tags, which CommonMark would take for raw HTML. As rulers they
    # leave it readable. The heading in front keeps a leading ruler from opening frontmatter.
    tokens = blocks("#\n" + _TAG_LINE.sub(r"\1___", _without_inner_fences(body)))[3:]
    depth, item_line = 0, -1
    for token in tokens:
        if token.type == "list_item_close":
            depth -= 1
        if not token.map:
            continue
        start, stop = (line - 1 for line in token.map)
        if token.type == "list_item_open":
            depth, item_line = depth + 1, start
        elif token.type == "heading_open":
            yield start, stop, "heading", int(token.tag[1])
        elif token.type == "paragraph_open" and start == item_line:
            yield start, stop, "item", depth - 1
        elif token.type == "paragraph_open":
            yield start, stop, "paragraph", depth
        elif token.type in ("fence", "code_block", "html_block"):
            yield start, stop, "code", depth


def _without_inner_fences(body: str) -> str:
    """Return the body with the fence lines that lie inside another fence blanked.

    An example of Markdown often holds fences as long as its own. If the fences do not balance, the
    body is returned as it is.

    CommonMark would end it at the first of them, and take the prose that follows it for code.
    """
    depth = 0

    def blank_if_inner(fence: re.Match[str]) -> str:
        nonlocal depth
        before = depth
        names_language = bool(fence[1].strip())
        opens = names_language or depth == 0
        depth += 1 if opens else -1
        return "" if before and depth else fence[0]

    flattened = _FENCE_LINE.sub(blank_if_inner, body)
    return body if depth else flattened


def _paragraph_and_rows(lines: list[str], depth: int) -> Iterator[Unit]:
    """Yield a paragraph's own text, then the header and rows of any table in it.

    CommonMark has no tables, so one is the end of a paragraph.
    """
    rules = (at for at, line in enumerate(lines) if at and _TABLE_RULE.fullmatch(line))
    header = next(rules, len(lines) + 1) - 1
    if header:
        yield Unit("".join(lines[:header]), "paragraph", depth)
    if table := lines[header:]:
        width = len(cells(table[1].strip().strip("|")))
        yield Unit("".join(table[:2]), "header", width)
        yield from (Unit(line, "row", width) for line in table[2:])
