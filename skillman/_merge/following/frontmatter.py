"""Settle the frontmatter conflicts in which the fork may give way, and label the rest."""

import re
from dataclasses import replace

from skillman._errors import SkillmanError
from skillman._merge.values import REFORMATTED, VERSION, Conflict, Piece, Resolution, text_of
from skillman._skill.text.frontmatter import load_yaml
from skillman._skill.text.yaml_text import is_comment
from skillman._skill.tree import lines_of

_TOP_LEVEL_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
_STAMP = re.compile(
    r"(?P<indent> *)"
    r"(?P<key>version|date|(?:last|date)?[-_]?(?:updated|modified|reviewed)(?:[-_]?(?:at|on))?)"
    r"""[ \t]*:[ \t]*["']?v?\d[\w.:+-]*(?: \d[\w.:+-]*)?["']?[ \t]*\n""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"#.*")


def follow_frontmatter(pieces: list[Piece]) -> list[Piece]:
    """Give upstream each conflict in which the fork changed only a stamp or the formatting."""
    result: list[Piece] = []
    for piece in pieces:
        above = text_of(result)
        if isinstance(piece, Resolution):
            result.append(piece)
        elif _is_own_stamp(piece, above=above):
            result.append(Resolution(piece.theirs, VERSION))
        elif _loads_the_same(piece.base, piece.ours):
            result.append(Resolution(piece.theirs, REFORMATTED))
        else:
            keys = ", ".join(_top_level_keys(piece, above=above))
            result.append(replace(piece, section=f"frontmatter: {keys}"))
    return result


def _is_own_stamp(conflict: Conflict, above: str) -> bool:
    """Tell whether a conflict is about the skill's own version or date, and nothing else.

    That is at the top level or directly under `metadata`. Any deeper, it is some other thing's.
    """
    keys = set()
    for text in (conflict.base or conflict.ours, conflict.ours, conflict.theirs):
        stamp = _STAMP.fullmatch(text)
        if stamp is None:
            return False
        keys.add((stamp["indent"], stamp["key"]))
    if len(keys) > 1:
        return False
    indent, _ = keys.pop()
    if not indent:
        return True
    for line in reversed(lines_of(above)):
        if not is_comment(line) and not line.startswith(indent):
            return _COMMENT.sub("", line).rstrip() == "metadata:"
    return False


def _loads_the_same(base: str, ours: str) -> bool:
    """Tell whether two texts are whole entries with the same values, types and comments."""
    import yaml

    if _COMMENT.findall(base) != _COMMENT.findall(ours):
        return False
    try:
        # This loader enforces the limits, but reads `true` and `"true"` alike.
        entries = load_yaml(base)
        if not isinstance(entries, dict) or entries != load_yaml(ours):
            return False
        return bool(yaml.safe_load(base) == yaml.safe_load(ours))
    except (ValueError, SkillmanError, yaml.YAMLError):
        return False


def _top_level_keys(conflict: Conflict, above: str) -> list[str]:
    """Return the top-level keys that a conflict is about."""
    keys = []
    for text in (conflict.base, conflict.ours, conflict.theirs):
        if text and not _TOP_LEVEL_KEY.match(text):
            keys += _TOP_LEVEL_KEY.findall(above)[-1:]
        keys += _TOP_LEVEL_KEY.findall(text)
    return list(dict.fromkeys(keys))
