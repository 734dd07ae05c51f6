"""A cache of parsed SKILL.md files. Its keys are hashes of content, so it never goes stale."""

import json
import os
from contextlib import suppress
from functools import cached_property
from typing import Any

from skillman._rules.gate.judge import Outline, outline_of
from skillman._rules.skill.header import skill_file
from skillman._rules.tree import Tree, digest
from skillman._storage import records
from skillman._storage.layout import Place

# Raise this whenever `outline_of` would give another answer for the same file.
_RULES_VERSION = 1


class Outlines:
    def __init__(self, place: Place) -> None:
        self._path = os.path.join(place.state, "outlines.json")
        self._used: dict[str, Outline] = {}

    def of(self, tree: Tree, folder: str) -> Outline:
        file = skill_file(tree)
        if file is None:
            return outline_of(tree, folder)
        key = digest({f"{folder}/{file}": tree[file]})
        if key not in self._used:
            known = self._stored.get(key)
            self._used[key] = Outline(*known) if known else outline_of(tree, folder)
        return self._used[key]

    def save(self) -> None:
        """Keep what this command used, if any of it is new."""
        if self._used and not self._used.keys() <= self._stored.keys():
            record = {"format": records.FORMAT, "rules": _RULES_VERSION, "outlines": self._used}
            with suppress(OSError):
                records.write_atomically(self._path, json.dumps(record).encode())

    @cached_property
    def _stored(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(records.read_bytes(self._path))
            if (record["format"], record["rules"]) == (records.FORMAT, _RULES_VERSION):
                return dict(record["outlines"])
        return {}
