"""Objects on their way into a repository.

A plan reads again much of what it puts, and may put tens of thousands. So they wait uncompressed in
a temporary file, and many go to git as one pack, not as a file each.
"""

import shutil
import struct
import weakref
import zlib
from collections.abc import Iterator
from hashlib import sha1
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING

from skillman._storage.git.command import feed_git

if TYPE_CHECKING:
    import pygit2

_KINDS = {b"commit": 1, b"tree": 2, b"blob": 3}
_HEADER = struct.Struct("<BI")
_IN_MEMORY = 4 * 1024 * 1024
_MOST_LOOSE = 100  # As git's own `transfer.unpackLimit`.


class Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: dict[str, int] = {}
        self._waiting: list[str] = []

    def __contains__(self, id: str) -> bool:
        return id in self._offsets

    def add(self, id: str, kind: bytes, data: bytes) -> None:
        if id not in self._offsets:
            offset = self._file.seek(0, 2)
            self._file.write(_HEADER.pack(_KINDS[kind], len(data)) + data)
            self._offsets[id] = offset
            self._waiting.append(id)

    def read(self, id: str) -> tuple[int, bytes]:
        self._file.seek(self._offsets[id])
        kind, size = _HEADER.unpack(self._file.read(_HEADER.size))
        return kind, self._file.read(size)

    def deliver(self, repository: "pygit2.Repository") -> None:
        from pygit2.enums import ObjectType

        odb = repository.odb
        new = [id for id in self._waiting if not odb.exists(id)]
        if len(new) > _MOST_LOOSE and shutil.which("git"):
            feed_git(repository.path, ["index-pack", "--stdin"], self._pack(new))
        else:
            for kind, data in map(self.read, new):
                odb.write(ObjectType(kind), data)
        self._waiting = []

    def _pack(self, ids: list[str]) -> Iterator[bytes]:
        checksum = sha1(usedforsecurity=False)
        entries = (_entry(*self.read(id)) for id in ids)
        for chunk in chain([struct.pack(">4sII", b"PACK", 2, len(ids))], entries):
            checksum.update(chunk)
            yield chunk
        yield checksum.digest()


def _entry(kind: int, data: bytes) -> bytes:
    """The kind and four bits of the size, then seven in each further byte: gitformat-pack(5)."""
    header, rest = bytearray([kind << 4 | len(data) & 0x0F]), len(data) >> 4
    while rest:
        header[-1] |= 0x80
        header.append(rest & 0x7F)
        rest >>= 7
    return bytes(header) + zlib.compress(data, zlib.Z_BEST_SPEED)
