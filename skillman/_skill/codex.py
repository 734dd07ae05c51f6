"""The frontmatter that Codex refuses, though skillman and Claude Code forgive it."""

import re
from contextlib import suppress
from typing import Any

from skillman._skill.spec import NAME_CHARACTERS
from skillman._skill.text.frontmatter import field_line, load_yaml, split

# A one-line value that is not quoted, and has a colon in it or begins with a sign of YAML's.
_LOOSE_VALUE = re.compile(r"^( *[^\s:#][^:\n]*): +((?![\"'|> ]).*: .*|[\[{@`].*)\n", re.MULTILINE)


def why_codex_skips(text: str) -> str | None:
    """Return why Codex does not list the skill with this SKILL.md, or None if it does."""
    document = split(text.replace("\r\n", "\n"))
    if not document.opening:
        return "it has no frontmatter"
    if not text.lstrip(" \t").startswith("---"):
        cause = "a byte-order mark" if text.startswith("\ufeff") else "a blank line"
        return f"{cause} comes before its frontmatter"
    try:
        fields = _fields(document.frontmatter)
    except ValueError as error:
        return f"its frontmatter is not valid YAML ({error})"
    for key in ("name", "description", "metadata"):
        if len(re.findall(rf"^{key} *:", document.frontmatter, re.MULTILINE)) > 1:
            return f"its frontmatter sets {key!r} twice"
    description = fields.get("description")
    if not isinstance(description, str) or not description.strip():
        return "it has no description"
    if len(str(fields.get("name", ""))) > NAME_CHARACTERS:
        return f"its name is over the limit of {NAME_CHARACTERS} characters"
    if not isinstance(fields.get("metadata") or {}, dict):
        return "its metadata is not a set of `key: value` lines"
    return None


def _fields(frontmatter: str) -> dict[str, Any]:
    """Parse frontmatter as Codex does: if it is invalid, once more with loose values quoted."""
    with suppress(ValueError):
        return dict(load_yaml(frontmatter) or {})
    quoted = _LOOSE_VALUE.sub(_quoted, frontmatter)
    return dict(load_yaml(quoted) or {})


def _quoted(line: re.Match[str]) -> str:
    """Return a `key: value` line with its value quoted, but for a valid list with no colon."""
    key, value = line.groups()
    with suppress(ValueError):
        if value[0] in "[{" and ": " not in value and load_yaml(value) is not None:
            return line[0]
    return field_line(key, value)
