"""This clone's record of each copy in an agent's folder, by which an edit to one is known."""

import os
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from skillman._files import records
from skillman._files.layout import Place
from skillman._files.records import ObjectId

if TYPE_CHECKING:
    from skillman._library.snapshot import Snapshot


class Copy(NamedTuple):
    """The folder at `path` was made from `origin`, when that had this `tree`.

    `files` has the copy's fingerprints. `way_to_root` is how its paths lead to the library.
    """

    path: str
    origin: str
    tree: ObjectId
    files: dict[str, str]
    executable: list[str]
    way_to_root: str = "../../../"


def record_path(place: Place, path: str) -> str:
    """Return the file that records the copy at a path."""
    return os.path.join(place.state, "copies", f"{blake3(os.fsencode(path)).hexdigest(12)}.json")


def read_copies(files: "Snapshot") -> dict[str, Copy]:
    """Return the record of every copy, by its path."""
    folder = os.path.join(files.place.state, "copies")
    paths = (os.path.join(folder, name) for name in files.entries(folder))
    copies = (parse_copy(files.read_file(path) or b"", path) for path in paths)
    return {copy.path: copy for copy in copies}


def parse_copy(data: bytes, path: str) -> Copy:
    return records.load(Copy, data, path, hint="Delete it.")
