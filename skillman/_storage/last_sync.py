"""What the last `sync` found. While nothing that it read has changed, the next would find the same.

The hook asks this after every tool call, so it imports little.
"""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._rules.notice import Notice
from skillman._storage import records
from skillman._storage.files.stamps import Stamps
from skillman._storage.layout import Place

# The variables that say where the agents' folders and git's settings are.
_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG", "CLAUDE_CONFIG", "CODEX_HOME", "HERMES_HOME")


class LastSync(NamedTuple):
    """It has `stamps` only if it found nothing to do."""

    notices: list[Notice]
    stamps: Stamps | None = None

    def still_holds(self, place: Place) -> bool:
        return self.stamps is not None and self.stamps.hold(place)


def read_last_sync(place: Place) -> LastSync | None:
    with suppress(OSError, SkillmanError):
        path = _path(place)
        with records.parsing(records.read_bytes(path), path, "") as record:
            is_ours = record["stamps"] and record["setting"] == _setting(place)
            stamps = Stamps(*records.list_of(record["stamps"], str)) if is_ours else None
            return LastSync([Notice(**notice) for notice in record["notices"]], stamps)
    return None


def save_last_sync(place: Place, last: LastSync) -> None:
    notices = [vars(notice) for notice in last.notices]
    record = {"notices": notices, "stamps": last.stamps, "setting": _setting(place)}
    with suppress(OSError):
        if place.git_dir:
            data = json.dumps({"format": records.FORMAT, **record}).encode()
            records.write_atomically(_path(place), data)


def _path(place: Place) -> str:
    return os.path.join(place.state, "last-sync.json")


def _setting(place: Place) -> str:
    """What the answer depends on besides files. Another install of skillman may judge otherwise."""
    variables = sorted(it for it in os.environ.items() if it[0].startswith(_VARIABLES))
    return blake3(ascii([place, variables, os.stat(__file__).st_ctime_ns]).encode()).hexdigest()
