"""Markdown as statements: the sentences, table rows and code blocks that tell an agent things."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from skillman._skill.text.frontmatter import split
from skillman._skill.text.markdown import blocks
from skillman._skill.text.meaning import governs, plain
from skillman._skill.text.sentences import sentences

Kind = Literal["prose", "heading", "code"]

_LONE_TAG = re.compile(r"(?m)^( *)</?[A-Za-z][\w-]*>[ \r]*$")
_STEP_NUMBER = re.compile(r"^(?:step |phase )?\d+[.:)]\s+", re.IGNORECASE)


class Statement(NamedTuple):
    """`scope` is the heading or lead-in, such as "Never:", without which it means another thing.

    `follows` is the line of the numbered step that comes before it. Lines count from 1.
    `headings` are those that it stands under, without the document's title.
    """

    kind: Kind
    text: str
    line: int
    scope: str = ""
    follows: int | None = None
    headings: tuple[str, ...] = ()


class _List(NamedTuple):
    lead_in: str
    steps: list[int] | None


def statements(text: str) -> list[Statement]:
    """Return the headings, sentences, table rows and code blocks of a Markdown body, in order.

    How the text is wrapped or bulleted makes no difference.
    """
    found: list[Statement] = []
    titles: dict[int, str] = {}
    lists: list[_List] = []
    lead_in = ""
    lines, top = text.removeprefix("\ufeff").split("\n"), split(text).head.count("\n")
    unread = dict(enumerate(lines[top:], top))
    # Instructions are often wrapped in a tag, and what is inside is still meant as Markdown.
    tokens = blocks(_LONE_TAG.sub(r"\1___", text))
    for index, token in enumerate(tokens):
        if token.type.endswith("_list_open"):
            lists.append(_List(lead_in, [] if token.tag == "ol" else None))
        elif token.type.endswith("_list_close"):
            lists.pop()
            lead_in = ""
        if token.nesting or not token.map or token.type == "hr":
            continue
        for number in range(*token.map):
            unread.pop(number, None)
        line, opener = token.map[0] + 1, tokens[index - 1]
        if token.type == "inline" and opener.type == "heading_open":
            title, level = _STEP_NUMBER.sub("", token.content), int(opener.tag[1])
            titles = {above: kept for above, kept in titles.items() if above < level}
            titles[level] = title
            is_document_title = not found and level == 1
            if is_document_title and not governs(title):
                del titles[level]
            found.append(Statement("heading", title, line))
            lead_in = ""
            continue
        headings = tuple(titles.values())
        around = [*filter(governs, headings), *(entry.lead_in for entry in lists)]
        scope = " > ".join(plain(part) for part in around if part)
        if token.type in ("fence", "code_block"):
            first = token.map[0] + 1 if token.type == "fence" else token.map[0]
            code = lines[first : first + token.content.rstrip("\n").count("\n") + 1]
            found.append(Statement("code", "\n".join(code), line, scope, headings=headings))
            lead_in = ""
            continue
        follows = None
        steps = lists[-1].steps if lists else None
        if steps is not None and tokens[index - 2].type == "list_item_open":
            follows = steps[-1] if steps else None
            steps.append(line)
        last = ""
        for offset, last in _sentences(token.content):
            found.append(Statement("prose", last, line + offset, scope, follows, headings))
            follows = None
        lead_in = last if last.rstrip("*_").endswith((":", "：")) and governs(last) else ""
    # Tags, link definitions and whatever is nested too deeply to parse, make no token.
    found += [
        Statement("prose", rest.strip(), number + 1)
        for number, rest in unread.items()
        if re.search(r"[^\W\d]", rest)
    ]
    return found


def _sentences(paragraph: str) -> Iterator[tuple[int, str]]:
    """Yield each sentence or table row, after the number of lines that come before it."""
    offset = 0
    for part in re.split(r"(?m)(^[ \t]*\|.*\|[ \t]*$\n?)", paragraph):
        is_table_row = part.lstrip().startswith("|")
        pieces = [part] if is_table_row else sentences(part, for_merging=False)
        for sentence in pieces:
            if sentence.strip(" \t\n|-:*_"):
                yield offset + sentence[: -len(sentence.lstrip())].count("\n"), sentence.strip()
            offset += sentence.count("\n")
