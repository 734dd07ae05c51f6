"""The Python API, for programs that host agents. See docs/api.md."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillman._operations import checking, forking, merging
from skillman._operations.change import Options
from skillman._operations.checking import CheckReport
from skillman._operations.loading import load_skills
from skillman._operations.report import Report
from skillman._rules.treemerge import Strategy
from skillman._storage import layout


@dataclass(frozen=True)
class Skill:
    """`path` is the folder that serves. For a quarantined skill, that is its original."""

    name: str
    description: str
    state: Literal["upstream", "fork", "local", "quarantined"]
    drifted: bool
    path: Path


class Library:
    """A library on disk. It keeps no state, so each call sees the files as they are then."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        """Open the library in or above a folder."""
        self._place = layout.find_place(os.fspath(path))

    @classmethod
    def user(cls) -> "Library":
        """The user's own library, which the command line calls `-g`."""
        return cls(layout.user_root())

    @property
    def root(self) -> Path:
        return Path(self._place.root)

    def load(self) -> list[Skill]:
        """The skills that serve, through the gate, in order of name."""
        return [
            Skill(skill.name, skill.description, skill.state, skill.drifted, Path(skill.path))
            for skill in load_skills(self._place)
            if skill.path
        ]

    def fork(
        self, name: str, *names: str, dry_run: bool = False, commit: bool | None = None
    ) -> Report:
        """Fork skills. `commit` overrides the library's setting."""
        return forking.fork(self._place, Options(dry_run, commit), [name, *names])

    def merge_upstream(
        self,
        *names: str,
        fetch: bool = True,
        prefer: Literal["ours", "theirs"] | None = None,
        dry_run: bool = False,
        commit: bool | None = None,
    ) -> Report:
        """Merge upstream into the named forks, or all. A conflict is reported, not raised."""
        if prefer not in (None, "ours", "theirs"):
            raise ValueError(f"prefer is 'ours', 'theirs' or None, not {prefer!r}")
        options, strategy = Options(dry_run, commit), Strategy(prefer)
        return merging.merge_upstream(self._place, options, names, fetch=fetch, strategy=strategy)

    def check(self, *names: str, strict: bool = False) -> CheckReport:
        """Check the named skills, or the whole library. It writes nothing."""
        return checking.check(self._place, names, strict=strict)

    def __repr__(self) -> str:
        return f"Library({self._place.root!r})"
