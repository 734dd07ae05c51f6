"""The block structure of Markdown, as CommonMark reads it."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from skillman._rules.skill import split

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


class Heading(NamedTuple):
    line: int
    level: int
    title: str


def blocks(text: str) -> list["Token"]:
    """Block tokens, whose `map` counts lines from 0 at the very top of the file."""
    document = split(text)
    # A lone CR would count as a line here, and nowhere else.
    body = document.body.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", " ")
    return _parser().parse("\n" * document.head.count("\n") + body)


def headings(text: str) -> list[Heading]:
    tokens = blocks(text)
    return [
        Heading(token.map[0], int(token.tag[1]), tokens[index + 1].content)
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]


def code_lines(text: str) -> set[int]:
    """The lines of fenced and indented code, counted from 0."""
    return {
        line
        for token in blocks(text)
        if token.type in ("fence", "code_block") and token.map
        for line in range(*token.map)
    }


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])
