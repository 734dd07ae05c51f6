"""Mending a SKILL.md's frontmatter, so that strict agents load it."""

import re
from contextlib import suppress

from skillman._skill.text.frontmatter import field_blocks, field_line, load_yaml, split, with_fields
from skillman._skill.tree import decode, encode, saved_like

_UNCLOSED = re.compile(r"\A---[ \t]*\n(?:[\w-]+:.*\n(?:[ \t]+\S.*\n)*)+(?=\n|#)")


def repaired(text: str, name: str, description: str) -> str:
    """Return a SKILL.md with frontmatter that strict agents load, or unchanged if that fails.

    A missing name or description gets the value given.
    """
    document = split(text)
    if text.startswith("---") and _is_sound(document.frontmatter, description):
        return text
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").lstrip()
    if not document.opening and plain.startswith("---"):
        plain = _UNCLOSED.sub(r"\g<0>---\n", plain)
        if not split(plain).opening:
            return text
    document = split(plain)
    comments, *blocks = field_blocks(document.frontmatter)
    fields = comments + "".join(map(_quoted_if_invalid, blocks))
    try:
        present = load_yaml(fields) or {}
    except ValueError:
        return text
    if not isinstance(present, dict) or not (description or present.get("description")):
        return text
    missing = {"name": name, "description": description}
    mended = with_fields(fields, {key: missing[key] for key in missing if not present.get(key)})
    gap = "" if document.opening else "\n"
    without_mark = encode(text.removeprefix("\ufeff"))
    return decode(saved_like(without_mark, f"---\n{mended}---\n{gap}{document.body}"))


def _is_sound(frontmatter: str, description: str) -> bool:
    """Return whether frontmatter parses, has a name, and needs no description added."""
    try:
        fields = load_yaml(frontmatter)
    except ValueError:
        return False
    if not isinstance(fields, dict) or not fields.get("name"):
        return False
    return bool(fields.get("description")) or not description


def _quoted_if_invalid(block: str) -> str:
    """Return one field's lines, with its value quoted if it is not valid YAML as it is."""
    with suppress(ValueError):
        load_yaml(block)
        return block
    key, _, value = block.partition(":")
    # A value that starts on the next line is a broken list or mapping, and not a sentence.
    if not value.split("\n")[0].strip():
        return block
    return field_line(key.strip(), " ".join(value.split()))
