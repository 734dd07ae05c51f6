"""A text value apart from how it is written: plain, quoted, or as a block."""

import json
import textwrap

from skillman._errors import SkillmanError
from skillman._skill.text.frontmatter import load_yaml

_NARROWEST = 60


def text_in(value: str) -> str | None:
    """Return the text that a YAML value loads as. `value` is all that follows a key's colon.

    Return None if it is not text, or has a comment, an anchor, an alias or a tag.
    """
    try:
        loaded = load_yaml(f"key:{value}")
    except (ValueError, SkillmanError):
        return None
    text = loaded.get("key") if isinstance(loaded, dict) and len(loaded) == 1 else None
    is_plain = not value.lstrip().startswith(("&", "!", "*"))
    if isinstance(text, str) and is_plain and text.count("#") == value.count("#"):
        return text.rstrip("\n")
    return None


def style_of(value: str) -> str:
    """Return a value's block indicator, such as `>-`, or its quote, or "" if it is plain."""
    first = value.lstrip()[:1]
    if first in ("|", ">"):
        return value.split()[0]
    return first if first in ("'", '"') else ""


def written_like(model: str, text: str) -> str | None:
    """Return `text` as a YAML value in the style of `model`, or None if that cannot say it."""
    style, lines = style_of(model), model.split("\n")[1:-1]
    if style.startswith(("|", ">")) and lines:
        indent = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
        parts = text.split("\n")
        if style[0] == ">" and len(lines) > 1:
            width = max(_NARROWEST, *map(len, lines))
            parts = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        value = f" {style}\n" + "".join(f"{indent}{part}\n" for part in parts)
    elif style == '"':
        value = f" {json.dumps(text, ensure_ascii=False)}\n"
    else:
        value = f" {style}{text.replace(style, style * 2)}{style}\n"
    return value if text_in(value) == text else None
