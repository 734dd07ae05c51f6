"""How a file was saved: BOM, line ends and final newline. These merge apart from its text."""

from typing import NamedTuple

from skillman._merge.lines import counterparts
from skillman._merge.values import T
from skillman._skill.tree import decode, encode, lines_of

_BOM = "\ufeff"
_MIXED = "mixed"


class Saved(NamedTuple):
    """`text` is whole lines with LF ends. A property is None where the file cannot show it."""

    text: str
    bom: bool
    newline: str | None
    final_newline: bool | None
    original: str


def read(data: bytes) -> Saved:
    decoded = decode(data)
    original = decoded.removeprefix(_BOM)
    text = original.replace("\r\n", "\n")
    crlf, ends = len(original) - len(text), text.count("\n")
    newline = None if not ends else "\n" if not crlf else "\r\n" if crlf == ends else _MIXED
    final = text.endswith("\n") if text else None
    if final is False:
        text += "\n"
    return Saved(text, decoded != original, newline, final, original)


def write(text: str, base: Saved, ours: Saved, theirs: Saved) -> bytes:
    """Save merged text in the way that results from merging the three ways of saving."""
    newline = _changed(base.newline, ours.newline, theirs.newline)
    if newline == _MIXED:
        text = _with_mixed_ends(text, base, ours, theirs)
    elif newline == "\r\n":
        text = text.replace("\n", newline)
    if _changed(base.final_newline, ours.final_newline, theirs.final_newline) is False:
        text = text.removesuffix("\r\n" if newline != "\n" and text.endswith("\r\n") else "\n")
    return encode(_BOM * bool(_changed(base.bom, ours.bom, theirs.bom)) + text)


def _changed(base: T | None, ours: T | None, theirs: T | None) -> T | None:
    if ours is not None and ours != base:
        return ours
    return base if theirs is None else theirs


def _with_mixed_ends(text: str, *versions: Saved) -> str:
    """Each line keeps the end it had; a line that no version has follows the one above."""
    lines = lines_of(text)
    known = [_ends(lines, version) for version in versions]
    end = "\n"
    for index, line in enumerate(lines):
        end = _changed(*(ends.get(index) for ends in known)) or end
        lines[index] = line[:-1] + end
    return "".join(lines)


def _ends(lines: list[str], version: Saved) -> dict[int, str]:
    saved = lines_of(version.original)
    return {
        at: "\r\n" if saved[there].endswith("\r\n") else "\n"
        for at, there in counterparts(lines, lines_of(version.text)).items()
        if there < len(saved)
    }
