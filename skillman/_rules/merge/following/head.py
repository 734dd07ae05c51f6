"""What the symmetric rules left of the frontmatter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillman._errors import SkillmanError
from skillman._rules.merge.following.body import Declinable, Finding
from skillman._rules.merge.following.overrides import covers
from skillman._rules.merge.values import (
    DESCRIPTION,
    KEPT,
    Conflict,
    Override,
    Piece,
    Resolution,
    text_of,
)
from skillman._rules.text.frontmatter import load_yaml

_TOP_LEVEL_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
_STAMP = re.compile(
    r"[ \t]*(?:version|date|(?:last|date)?[-_]?(?:updated|modified|reviewed)(?:[-_]?(?:at|on))?)"
    r"""[ \t]*:[ \t]*["']?v?\d[\w.:+ -]*["']?[ \t]*\n""",
    re.IGNORECASE,
)
# What these grant or run is where a security fix lands.
_ALWAYS_ASKED = ("allowed-tools", "hooks")
_SECTION = "frontmatter: "


def follow_head(pieces: list[Piece], overrides: Sequence[Override]) -> Iterator[Finding]:
    for at, piece in enumerate(pieces):
        if not isinstance(piece, Conflict):
            yield piece
            continue
        keys = _keys(text_of(pieces[:at]), piece)
        question = replace(piece, section=_SECTION + ", ".join(keys))
        if "hooks" not in keys and all(map(_STAMP.fullmatch, (piece.ours, piece.theirs))):
            yield Resolution(piece.theirs, "version")
        elif _says_the_same(piece.base, piece.ours):
            yield Resolution(piece.theirs, "reformatted")
        elif keys == ["description"] and piece.ours.strip() and piece.theirs.strip():
            yield Declinable(question, DESCRIPTION)
        elif may_be_remembered(question) and covers(overrides, question):
            yield Declinable(question, KEPT)
        else:
            yield question


def may_be_remembered(question: Conflict) -> bool:
    section = question.section.lower().replace("_", "-")
    return not section.startswith(_SECTION) or not any(key in section for key in _ALWAYS_ASKED)


def _says_the_same(base: str, ours: str) -> bool:
    """Whole entries that load alike. A comment is the fork's own text, which loading drops."""
    try:
        was, mine = load_yaml(base), load_yaml(ours)
    except (ValueError, SkillmanError):
        return False
    return isinstance(was, dict) and was == mine and base.count("#") == ours.count("#")


def _keys(above: str, conflict: Conflict) -> list[str]:
    """The top-level keys that a conflict is about."""
    found = []
    for text in filter(None, (conflict.base, conflict.ours, conflict.theirs)):
        found += [] if _TOP_LEVEL_KEY.match(text) else _TOP_LEVEL_KEY.findall(above)[-1:]
        found += _TOP_LEVEL_KEY.findall(text)
    return list(dict.fromkeys(found))
