"""`list --usage`: when the agents last loaded each skill in this project, and how often."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._learning.rules.turns import skills_used
from skillman._learning.transcripts.finding import find_transcripts
from skillman._learning.transcripts.lines import open_lines
from skillman._library.evaluate import Verdicts
from skillman._library.view import settled_library
from skillman._skill.names import key_of
from skillman._skill.notice import Notice

# Only a line with one of these can load a skill, and the others are not parsed.
_SIGNS = (b'"Skill"', b"command-name", b"<skill>", b"SKILL.md")


@dataclass(frozen=True)
class SkillUse:
    """`last_used` is an ISO 8601 time in UTC. `uses` counts each loading."""

    name: str
    uses: int
    conversations: int
    last_used: str | None


@dataclass(frozen=True)
class UsageReport:
    """`skills` has each skill of the library, in order of name. `transcripts` were read."""

    skills: list[SkillUse]
    transcripts: int
    notices: list[Notice]


def skill_usage(place: Place) -> UsageReport:
    """Count how often each of a library's skills was loaded in the project's transcripts."""
    library = settled_library(place)
    paths, notices = find_transcripts(Path(place.root)), []
    plugins = {plugin for source in library.config.sources.values() for plugin in source.plugins}
    # A forked session repeats its parent's records, and each counts once.
    uses: dict[str, dict[tuple[str, datetime], Path]] = defaultdict(dict)
    for path in paths:
        try:
            for name, id, moment in _uses(path):
                plugin, _, skill = name.rpartition(":")
                if not plugin or plugin in plugins:
                    uses[key_of(skill)].setdefault((id, moment), path)
        except SkillmanError as error:
            notices.append(Notice("warning", "unreadable", error.message, hint=error.hint))
    skills = []
    for verdict in Verdicts(library):
        found = uses[verdict.key]
        last = max((moment for _, moment in found), default=None)
        when = last.isoformat(timespec="seconds") if last else None
        skills.append(SkillUse(verdict.name, len(found), len({*found.values()}), when))
    return UsageReport(skills, len(paths), notices)


def _uses(path: Path) -> Iterator[tuple[str, str, datetime]]:
    """Yield each loading of a skill in a transcript: the name, the record's id, and the time.

    A record with no time of its own gets the file's.
    """
    with open_lines(path) as lines:
        for number, record in enumerate(lines.having(_SIGNS)):
            moment, id = datetime.fromtimestamp(path.stat().st_mtime, UTC), f"{path}:{number}"
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(str(record.get("timestamp"))).astimezone(UTC)
                id = ""
            yield from (
                (name, str(record.get("uuid") or id), moment) for name in skills_used(record)
            )
