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
    """Decode a file into whole lines with LF ends, and note how it was saved."""
    decoded = decode(data)
    original = decoded.removeprefix(_BOM)
    text = original.replace("\r\n", "\n")
    crlf_ends, all_ends = len(original) - len(text), text.count("\n")
    if all_ends == 0:
        newline = None
    elif crlf_ends == 0:
        newline = "\n"
    elif crlf_ends == all_ends:
        newline = "\r\n"
    else:
        newline = _MIXED
    final_newline = text.endswith("\n") if text else None
    if final_newline is False:
        text += "\n"
    return Saved(text, decoded != original, newline, final_newline, original)


def write(text: str, base: Saved, ours: Saved, theirs: Saved) -> bytes:
    """Save merged text in the way that results from merging the three ways of saving."""
    newline = _changed(base.newline, ours.newline, theirs.newline)
    if newline == _MIXED:
        text = _with_mixed_ends(text, base, ours, theirs)
    elif newline == "\r\n":
        text = text.replace("\n", newline)
    if _changed(base.final_newline, ours.final_newline, theirs.final_newline) is False:
        text = text.removesuffix("\r\n" if newline != "\n" and text.endswith("\r\n") else "\n")
    if _changed(base.bom, ours.bom, theirs.bom):
        text = _BOM + text
    return encode(text)


def _changed(base: T | None, ours: T | None, theirs: T | None) -> T | None:
    """Return our value if we changed it, else theirs, else the base's. None means unknown."""
    if ours is not None and ours != base:
        return ours
    return base if theirs is None else theirs


def _with_mixed_ends(text: str, *versions: Saved) -> str:
    """Give each line the end that it had, or that of the line above if no version has it."""
    lines = lines_of(text)
    known = [_ends(lines, version) for version in versions]
    end = "\n"
    for index, line in enumerate(lines):
        end = _changed(*(ends.get(index) for ends in known)) or end
        lines[index] = line[:-1] + end
    return "".join(lines)


def _ends(lines: list[str], version: Saved) -> dict[int, str]:
    """Return the line end that one version gave each of these lines that it has, by index."""
    saved = lines_of(version.original)
    return {
        at: "\r\n" if saved[there].endswith("\r\n") else "\n"
        for at, there in counterparts(lines, lines_of(version.text)).items()
        if there < len(saved)
    }
