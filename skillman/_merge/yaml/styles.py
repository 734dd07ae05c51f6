"""A text value apart from how it is written: plain, quoted, or as a block."""

import json
import textwrap

from skillman._errors import SkillmanError
from skillman._skill.text.frontmatter import load_yaml

_NARROWEST = 60


def text_in(value: str) -> str | None:
    """`value` is all that follows a key's colon. None unless it is text, with no comment."""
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
    first = value.lstrip()[:1]
    return value.split()[0] if first in ("|", ">") else first if first in ("'", '"') else ""


def written_like(model: str, text: str) -> str | None:
    """None where that style cannot say it."""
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
