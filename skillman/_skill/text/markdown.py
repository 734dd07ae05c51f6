"""The block structure of Markdown, as CommonMark reads it."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from skillman._skill.text.frontmatter import split

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


# Most sections are a heading, fences at the margin, and lines that can neither be a heading nor
# hide one. This reads those many times faster than the parser, which gets all the others.
_PLAIN_SECTION = re.compile(
    r"""
    (?: (?P<marks>\#{1,6}) [ ] (?P<title>[^\#\0\n]*) \n )?
    (?: [A-Za-z] .* \n
      | \n (?: ---\n )?
      | ``` [^`\n]* \n (?:.*\n)*? [ ]{0,3} ```+ [ \t]* \n
      | (?! [-+*>\d.)\t ]*+ (?:[\#<]|```|~~~) | [>\t ]*+ [-=]++ [ \t]*+ \n ) .* \n
    )*+
    (?= \#{1,6} [ ] | \Z )
    """,
    re.VERBOSE,
)
_MAYBE_HEADING = re.compile(r"\n#{1,6} .*\n|\Z")


class Heading(NamedTuple):
    line: int
    level: int
    title: str


def blocks(text: str) -> list["Token"]:
    """Return the block tokens of a text. Their `map` counts lines from 0 at the top of the file."""
    return _parser().parse(_body(text))


@lru_cache(4)
def headings(text: str) -> list[Heading]:
    """Return a text's headings. The list is shared, so it must not be changed."""
    body = _body(text).removesuffix("\n") + "\n"
    found: list[Heading] = []
    start = line = 0
    while start < len(body):
        if (plain := _PLAIN_SECTION.match(body, start)) and plain.end() > start:
            if plain["marks"]:
                found.append(Heading(line, len(plain["marks"]), plain["title"].strip()))
            end = plain.end()
        else:
            parsed, end = _parse_section(body, start)
            found += [heading._replace(line=line + heading.line) for heading in parsed]
        line += body.count("\n", start, end)
        start = end
    return found


def parsed_headings(tokens: list["Token"]) -> list[Heading]:
    return [
        Heading(token.map[0], int(token.tag[1]), tokens[index + 1].content.strip())
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]


def code_lines(text: str) -> set[int]:
    """Return the lines of fenced and indented code, counted from 0."""
    return {
        line
        for token in blocks(text)
        if token.type in ("fence", "code_block") and token.map
        for line in range(*token.map)
    }


def _body(text: str) -> str:
    """Return the text with LF line ends, and blank lines in place of its frontmatter."""
    document = split(text)
    body = document.body.removeprefix("\ufeff")
    if "\r" in body:
        # A lone CR would count as a line here, and nowhere else.
        body = body.replace("\r\n", "\n").replace("\r", " ")
    return "\n" * document.head.count("\n") + body


def _parse_section(body: str, start: int) -> tuple[list[Heading], int]:
    """Parse from `start` to the next heading at the margin, which closes every open block.

    Return the headings before that one, with lines counted from `start`, and its offset.
    """
    reach = start
    while (candidate := _MAYBE_HEADING.search(body, reach)) and candidate[0]:
        section = body[start : candidate.end()]
        parsed = parsed_headings(_parser().parse(section))
        if parsed and parsed[-1].line == section.count("\n") - 1:
            return parsed[:-1], candidate.start() + 1
        # It was inside a block. Doubling keeps the time linear.
        reach = candidate.end() + len(section)
    return parsed_headings(_parser().parse(body[start:])), len(body)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])
