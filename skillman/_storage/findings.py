"""What a command last found. While nothing that it read has changed, it would find the same.

The hook asks this after every tool call, so it imports little.
"""

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._rules.notice import Notice
from skillman._storage import records
from skillman._storage.files import stamps
from skillman._storage.files.stamps import Stamps
from skillman._storage.layout import Place

if TYPE_CHECKING:
    from skillman._storage.files.privacy import Privacy

Finder = Literal["sync", "status"]

# The variables that say where the agents' folders and git's settings are.
_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG", "CLAUDE_CONFIG", "CODEX_HOME", "HERMES_HOME")


class Finding(NamedTuple):
    """With no `stamps` it is a record only, and no answer for the next run."""

    notices: list[Notice]
    stamps: Stamps | None = None
    facts: dict[str, Any] | None = None

    def still_holds(self, place: Place) -> bool:
        return self.stamps is not None and self.stamps.hold(place)


class Watch:
    """Made before a command reads anything, and given the path of all that it reads."""

    def __init__(self, place: Place) -> None:
        self._place, self._start = place, stamps.now(place)
        self.paths = {place.journal}

    def takes_over(self, finding: Finding | None) -> bool:
        """Whether another's finding holds. If so, what it rests on is watched too."""
        if not (finding and finding.stamps and finding.stamps.hold(self._place)):
            return False
        self.paths.update(finding.stamps.paths.split("\0"))
        return True

    def stamps(self, privacy: "Privacy") -> Stamps | None:
        if not self._start or not privacy.git_config.flag("core.trustctime", True):
            return None
        return stamps.stamps_of(self._place, self.paths | privacy.files_consulted(), self._start)


def last_finding(place: Place, finder: Finder) -> Finding | None:
    with suppress(OSError, SkillmanError):
        path = _path(place, finder)
        with records.parsing(records.read_bytes(path), path, "") as record:
            is_ours = record["stamps"] and record["setting"] == _setting(place)
            stamps = Stamps(*records.list_of(record["stamps"], str)) if is_ours else None
            return Finding([Notice(**it) for it in record["notices"]], stamps, record["facts"])
    return None


def save_finding(place: Place, finder: Finder, finding: Finding) -> None:
    record = finding._asdict() | {"notices": [vars(notice) for notice in finding.notices]}
    with suppress(OSError):
        if place.git_dir:
            data = json.dumps({"format": records.FORMAT, "setting": _setting(place), **record})
            records.write_atomically(_path(place, finder), data.encode())


def _path(place: Place, finder: Finder) -> str:
    return os.path.join(place.state, f"last-{finder}.json")


def _setting(place: Place) -> str:
    """What the answer depends on besides files. Another install of skillman may judge otherwise."""
    variables = sorted(it for it in os.environ.items() if it[0].startswith(_VARIABLES))
    return blake3(ascii([place, variables, os.stat(__file__).st_ctime_ns]).encode()).hexdigest()
