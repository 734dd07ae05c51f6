"""Cut YAML into keys, items and values without parsing it. Joined, the parts are the text again.

The cuts follow indentation alone, so the merge that uses them is parsed before it is trusted.
"""

import re
from typing import NamedTuple

from skillman._skill.tree import lines_of

_KEY = re.compile(r"""\s*+("[^"\n]*"|'[^'\n]*'|[^\s#"'\[{-][^:\n]*+(?::[^\s:][^:\n]*+)*+) *:""")
_FLOW_TOKEN = re.compile(r""""(?:\\.|[^"\\])*+"|(?<!\w)'[^']*+'|[\[\]{},]""")
_FLOW = re.compile(r"(\s*[\[{]\s*+)(.*?)((?<!\s)\s*+[\]}][ \t]*(?:#.*)?\n?)")


class Entry(NamedTuple):
    """One key: the comments above it, the key up to its colon, and all that follows."""

    comments: str = ""
    key: str = ""
    value: str = ""


class Flow(NamedTuple):
    """`[a, b]` or `{a: 1, b: 2}` on one line."""

    opening: str
    items: list[str]
    closing: str


def is_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def chunks(text: str) -> list[tuple[str, str]]:
    """Cut a YAML block into its keys or items, each as the comments above it and its own text.

    The last pair holds the closing comments, and no text.
    """
    lines = lines_of(text)
    first = next((line for line in lines if not is_comment(line)), "")
    depth, is_list = _indent(first), _is_item(first)
    found: list[tuple[list[str], list[str]]] = []
    comments: list[str] = []
    for line in lines:
        if not line.strip() or (is_comment(line) and (not found or _indent(line) <= depth)):
            comments.append(line)
            continue
        if not found or (_indent(line) <= depth and _is_item(line) == is_list):
            found.append((comments, [line]))
        else:
            found[-1][1].extend([*comments, line])
        comments = []
    return [("".join(above), "".join(own)) for above, own in [*found, (comments, [])]]


def entries(parts: list[tuple[str, str]]) -> dict[str, Entry] | None:
    """Return the result of `chunks` by key, or None if it is no mapping or repeats a key.

    The closing comments are under "".
    """
    found = {}
    for comments, text in parts:
        key = _KEY.match(text)
        name = key[1].strip("\"' ") if key else ""
        if (text and not key) or name in found:
            return None
        found[name] = Entry(comments, key[0], text[key.end() :]) if key else Entry(comments)
    return found


def block_items(text: str) -> list[str] | None:
    """Return the items of a `- item` list with their comments, or None if the text is not one."""
    items = ["".join(chunk) for chunk in chunks(text) if any(chunk)]
    return items if all(_is_item(own) for _, own in chunks(text) if own) else None


def flow(value: str) -> Flow | None:
    """Cut a one-line `[...]` or `{...}` at its outermost commas. Return None for other values."""
    match = _FLOW.fullmatch(value)
    if not match:
        return None
    items, depth, done = [], 0, 0
    for token in _FLOW_TOKEN.finditer(match[2]):
        if token[0] in "[{":
            depth += 1
        elif token[0] in "]}":
            depth -= 1
        if depth < 0:
            return None
        if token[0] == "," and not depth:
            items.append(match[2][done : token.start()])
            done = token.end()
    items.append(match[2][done:])
    return Flow(match[1], [item.strip() for item in items if item.strip()], match[3])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_item(line: str) -> bool:
    return line.lstrip(" ").startswith(("- ", "-\n"))
