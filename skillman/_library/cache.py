"""The one cache of what was worked out about a library's skills.

An answer is filed under the versions of all that it depends on, so it never goes stale.
"""

import json
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

from blake3 import blake3

from skillman._files import records
from skillman._files.layout import Place
from skillman._files.system import read_bytes, write_atomically
from skillman._library.snapshot import Snapshot


class Cache:
    """Holds the latest answer to each question about each skill. An answer is plain JSON."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._path = os.path.join(place.state, "verdicts.json")
        self._has_changed = False

    def answer(
        self, files: Snapshot, question: str, key: str, inputs: object, work: Callable[[], Any]
    ) -> Any:
        """Return the answer for these inputs, and call `work` for it if it is not known."""
        slot, version = f"{question} {key}", blake3(ascii(inputs).encode()).hexdigest(16)
        known = self._answers.get(slot)
        if known and known[0] == version:
            return known[1]
        unsettled_reads = files.unsettled_reads
        answer = work()
        # A file that changed a moment ago may not be the version that `inputs` names.
        if files.unsettled_reads == unsettled_reads:
            self._answers[slot] = [version, answer]
            self._has_changed = True
        return answer

    def save(self, keys: Collection[str]) -> None:
        """Write the answers about these skills, if any is new."""
        if not self._has_changed or self._place.git_dir is None:
            return
        answers = self._answers.items()
        kept = {slot: known for slot, known in answers if slot.partition(" ")[2] in keys}
        record = {"format": records.FORMAT, "program": program_version(), "answers": kept}
        with suppress(OSError):
            write_atomically(self._path, json.dumps(record).encode())
        self._has_changed = False

    @cached_property
    def _answers(self) -> dict[str, list[Any]]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(read_bytes(self._path))
            if (record["format"], record["program"]) == (records.FORMAT, program_version()):
                return dict(record["answers"])
        return {}


def program_version() -> int:
    """Return a number that differs for each install of skillman, since each may judge otherwise."""
    return os.stat(__file__).st_ctime_ns
