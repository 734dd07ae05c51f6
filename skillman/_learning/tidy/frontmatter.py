"""Mending a SKILL.md's frontmatter line by line, so that its comments and order survive."""

import json
import re
from contextlib import suppress

from skillman._rules.skill import load_yaml, split
from skillman._rules.tree import decode, encode, saved_like

_FIELD = re.compile(r"^(?=[\w-]+[ \t]*:)", re.MULTILINE)
_UNCLOSED = re.compile(r"\A---[ \t]*\n(?:[\w-]+:.*\n(?:[ \t]+\S.*\n)*)+(?=\n|#)")


def repaired(text: str, name: str, description: str) -> str:
    """The text with frontmatter that strict agents load. Missing fields get the values given."""
    document = split(text)
    if text.startswith("---") and _is_sound(document.frontmatter, description):
        return text
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").lstrip()
    if not document.opening and plain.startswith("---"):
        plain = _UNCLOSED.sub(r"\g<0>---\n", plain)
        if not split(plain).opening:
            return text
    document = split(plain)
    comments, *blocks = _FIELD.split(document.frontmatter)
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


def with_fields(frontmatter: str, values: dict[str, str]) -> str:
    """The frontmatter with these top-level fields replaced, or added at its end."""
    comments, *blocks = _FIELD.split(frontmatter)
    keys = [block.partition(":")[0].strip() for block in blocks]
    kept = [
        _line(key, values[key]) if key in values else block
        for key, block in zip(keys, blocks, strict=True)
    ]
    added = [_line(key, value) for key, value in values.items() if key not in keys]
    return "".join([comments, *kept, *added])


def _is_sound(frontmatter: str, description: str) -> bool:
    try:
        fields = load_yaml(frontmatter)
    except ValueError:
        return False
    described = isinstance(fields, dict) and (fields.get("description") or not description)
    return bool(described and fields.get("name"))


def _quoted_if_invalid(block: str) -> str:
    with suppress(ValueError):
        load_yaml(block)
        return block
    key, _, value = block.partition(":")
    # A value that starts on the next line is a broken list or mapping, and not a sentence.
    return _line(key.strip(), " ".join(value.split())) if value.split("\n")[0].strip() else block


def _line(key: str, value: str) -> str:
    bare = re.fullmatch(r"[A-Za-z][\w ,.'/()-]*[\w.)]", value) and len(value) > len("false")
    return f"{key}: {value if bare else json.dumps(value, ensure_ascii=False)}\n"
