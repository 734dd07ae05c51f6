"""Upstream's commits between a fork's base and its original, to say why a text changed."""

from contextlib import suppress
from functools import cached_property

from skillman._errors import SkillmanError
from skillman._library.change import Change
from skillman._library.config import Source
from skillman._library.provenance import Origin
from skillman._merge.values import Conflict

_PATCHES = (
    "--no-merges",
    "--no-show-signature",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--format=%x00%s",
    "--unified=0",
)


class UpstreamLog:
    """Subjects, newest first. A source without history, or one that is not cached, has none."""

    def __init__(self, change: Change, old: Origin | None, new: Origin | None) -> None:
        self._sources = change.sources
        self._span: tuple[Source, str, str] | None = None
        self._folders = [origin.path for origin in (old, new) if origin]
        if old and new and old.commit and new.commit and old.source == new.source:
            source = change.library.config.sources.get(new.source)
            self._span = source and (source, old.commit, new.commit)

    def subjects(self) -> list[str]:
        """Return the subjects of the commits that touched the skill, or none if that is unknown."""
        with suppress(SkillmanError, OSError):
            if self._span:
                commits = self._sources.commits(*self._span).touching(self._folders)
                return [commit.subject for commit in commits]
        return []

    def behind(self, conflict: Conflict) -> tuple[str, ...]:
        """Return the subjects of the commits that made upstream's side of a conflict.

        They wrote or removed a line in which that side differs from the base.
        """
        changed = _lines(conflict.base) ^ _lines(conflict.theirs)
        return tuple(subject for subject, lines in self._changes if lines & changed)

    @cached_property
    def _changes(self) -> list[tuple[str, set[str]]]:
        """Each commit's subject, with the lines that it added or removed."""
        found = []
        for commit in self._patches().split("\0")[1:]:
            subject, *patch = commit.split("\n")
            changed = (line[1:] for line in patch if line.startswith(("+", "-")))
            found.append((subject, _lines("\n".join(changed))))
        return found

    def _patches(self) -> str:
        """Return git's log of the skill's folders with patches, or "" if it cannot be had."""
        with suppress(SkillmanError, OSError):
            if self._span:
                source, old, new = self._span
                paths = [f":(literal){path}" for path in self._folders if path]
                return self._sources.mirror(source).log(old, new, *_PATCHES, paths=paths)
        return ""


def _lines(text: str) -> set[str]:
    """Return a text's lines, less those without a letter, which any commit may touch."""
    return {line.strip() for line in text.split("\n") if any(map(str.isalpha, line))}
