"""This clone's record of each served copy, by which an edit to one is known."""

import os
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from skillman._storage import records
from skillman._storage.layout import Place
from skillman._storage.records import dict_of, list_of, object_id, typed

if TYPE_CHECKING:
    from skillman._storage.files.disk import Disk


class Copy(NamedTuple):
    """The folder at `path` was made from `origin`, when that had this tree and these files."""

    path: str
    origin: str
    tree: str
    files: dict[str, str]
    executable: list[str]


def record_path(place: Place, path: str) -> str:
    return os.path.join(_folder(place), f"{blake3(os.fsencode(path)).hexdigest(12)}.json")


def read_copies(files: "Disk") -> dict[str, Copy]:
    folder = _folder(files.place)
    paths = (os.path.join(folder, name) for name in files.entries(folder))
    copies = (parse_copy(files.read_file(path) or b"", path) for path in paths)
    return {copy.path: copy for copy in copies}


def parse_copy(data: bytes, path: str) -> Copy:
    with records.parsing(data, path, "Delete it.") as record:
        return Copy(
            typed(record["path"], str),
            typed(record["origin"], str),
            object_id(record["tree"]),
            dict_of(record["files"], str),
            list_of(record["executable"], str),
        )


def _folder(place: Place) -> str:
    return os.path.join(place.state, "copies")
