"""Something that a person should know: the one shape of every warning and failure."""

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
