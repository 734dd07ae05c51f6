"""Something that a person should know: the one shape of every warning and failure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Level = Literal["note", "warning", "error"]


@dataclass(frozen=True)
class Notice:
    """An `error` needs a person. `code` is stable, and `line` counts from 1.

    Rules give `path` inside the skill's folder; results give it from the library's root.
    """

    level: Level
    code: str
    message: str
    skill: str | None = None
    path: str | None = None
    line: int | None = None
    hint: str = ""


def a_few(names: Sequence[str], most: int) -> str:
    """Return the first few of some names for a message, and say how many are left out."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most} more"
    return listed
