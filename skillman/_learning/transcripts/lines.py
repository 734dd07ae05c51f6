"""A transcript as a stream of records, with a fingerprint of everything read so far."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._skill.limits import MIB

LONGEST_LINE = 8 * MIB


@dataclass(frozen=True)
class Position:
    """`digest` is of the bytes before `offset`. `stamp` is the file's size and time at its end."""

    offset: int = 0
    digest: str = ""
    stamp: str = ""


class Lines:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hasher = blake3()
        self._offset = 0
        self.records = 0
        self.passed_over = 0

    @property
    def position(self) -> Position:
        """Before the record that was last given, or after the last whole line."""
        return Position(self._offset, self._hasher.hexdigest())

    def skip_to(self, position: Position) -> bool:
        """Read up to a position. Return whether the bytes before it are still the same."""
        while chunk := self._file.read(min(MIB, position.offset - self._offset)):
            self._take(chunk)
        return not position.offset or self.position.digest == position.digest

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while line := self._file.readline(LONGEST_LINE):
            ended = line.endswith(b"\n")
            if not ended and len(line) == LONGEST_LINE:
                self._pass_long_line(line)
                continue
            record = _parse(line)
            if record is not None:
                self.records += 1
                yield record
            elif not ended:  # Its writer is still at it.
                return
            elif line.decode("utf-8-sig", "replace").strip():
                self.passed_over += 1
            self._take(line)

    def having(self, signs: Sequence[bytes]) -> Iterator[dict[str, Any]]:
        """Yield only the records that contain one of `signs`. It keeps no position, for speed."""
        while line := self._file.readline(LONGEST_LINE):
            if any(sign in line for sign in signs) and (record := _parse(line)):
                yield record

    def _pass_long_line(self, chunk: bytes) -> None:
        """Skip the rest of a line that is too long. One with no end yet is left for next time."""
        hasher, length = self._hasher.copy().update(chunk), len(chunk)
        while not chunk.endswith(b"\n"):
            if not (chunk := self._file.readline(MIB)):
                return
            hasher.update(chunk)
            length += len(chunk)
        self._hasher, self._offset = hasher, self._offset + length
        self.passed_over += 1

    def _take(self, data: bytes) -> None:
        self._hasher.update(data)
        self._offset += len(data)


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    """Open a transcript, which may be compressed, as a stream of records.

    Offsets count uncompressed bytes, so they hold when Codex compresses an old session.
    """
    errors: tuple[type[Exception], ...] = (OSError,)
    try:
        with path.open("rb") as file:
            if path.suffix != ".zst":
                yield Lines(file)
                return
            import zstandard

            errors += (zstandard.ZstdError,)
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            yield Lines(io.BufferedReader(cast(io.RawIOBase, stream)))
    except errors as error:
        raise SkillmanError(f"{path} cannot be read: {error}.", "Check the path.") from None


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
