"""Upstream's commits between a fork's base and its original, to say why a text changed."""

from functools import cached_property

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._rules.merge.values import Conflict
from skillman._storage.provenance import Origin

_PLAIN = ("--no-merges", "--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv")


class UpstreamLog:
    """Subjects, newest first. A source without history, or one that is not cached, has none."""

    def __init__(self, change: Change, old: Origin | None, new: Origin | None) -> None:
        self._change, self._old, self._new = change, old, new

    def subjects(self) -> list[str]:
        return self._log("-z", "--format=%s").split("\0")[:-1]

    def behind(self, conflict: Conflict) -> tuple[str, ...]:
        """Those that wrote or removed a line in which upstream's side differs from the base."""
        changed = _lines(conflict.base) ^ _lines(conflict.theirs)
        return tuple(subject for subject, lines in self._changes if lines & changed)

    @cached_property
    def _changes(self) -> list[tuple[str, set[str]]]:
        found = []
        for commit in self._log("--format=%x00%s", "--unified=0").split("\0")[1:]:
            subject, *patch = commit.split("\n")
            changed = (line[1:] for line in patch if line.startswith(("+", "-")))
            found.append((subject, _lines("\n".join(changed))))
        return found

    def _log(self, *options: str) -> str:
        old, new = self._old, self._new
        if not (old and new and old.commit and new.commit and old.source == new.source):
            return ""
        source = self._change.library.config.sources.get(new.source)
        try:
            mirror = source and self._change.sources.mirror(source)
        except (SkillmanError, OSError):
            return ""
        paths = [f":(literal){path}" for path in (old.path, new.path) if path]
        return mirror.log(old.commit, new.commit, *_PLAIN, *options, paths=paths) if mirror else ""


def _lines(text: str) -> set[str]:
    """Less those without a word, such as fences and rulers, which any commit may touch."""
    return {line.strip() for line in text.split("\n") if any(map(str.isalpha, line))}
