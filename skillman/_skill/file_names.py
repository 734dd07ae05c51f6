"""File names that some system cannot hold. Every system tells of them, since teams are mixed."""

import re
import unicodedata
from collections.abc import Collection, Mapping

from skillman._skill.notice import Notice
from skillman._skill.tree import with_folders

_RESERVED = re.compile(r'[<>:"\\|?*\x00-\x1f]')
_ENDING = re.compile(r"[. ](?:/|\Z)")
_DEVICE = re.compile(
    r"(?:\A|/)(con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]|conin\$|conout\$) *(?:[./]|\Z)", re.I
)
# Windows allows 260 characters, of which the clone's folder and the library's take their share.
_LONGEST_PATH = 150


def folded(path: str) -> str:
    """Return a path as a disk that ignores case and Unicode normalisation sees it."""
    if path.isascii():
        return path.lower()
    # Letter by letter, as disks do: ß is not ss there.
    letters = (letter.upper() if len(letter.upper()) == 1 else letter for letter in path)
    return unicodedata.normalize("NFD", "".join(letters)).lower().replace("ς", "σ")


def unfit_for_windows(paths: Collection[str]) -> dict[str, str]:
    """Return each path that Windows cannot hold, with the reason."""
    reasons = {}
    for path in paths:
        if found := _RESERVED.search(path):
            reasons[path] = f"has {found[0]!r} in its name, which Windows does not allow"
        elif found := _DEVICE.search(path):
            reasons[path] = f"has the name {found[1]}, which on Windows is a device"
        elif _ENDING.search(path):
            reasons[path] = "has a name that ends in a dot or a space, which Windows drops"
    return reasons


def twins(paths: Collection[str]) -> dict[str, str]:
    """Return each path that equals another but for case or normalisation, with a message."""
    first_spelling: dict[str, str] = {}
    reasons: dict[str, str] = {}
    for path in sorted(folder.rstrip("/") for folder in with_folders(paths)):
        other = first_spelling.setdefault(folded(path), path)
        if other == path:
            continue
        # What lies in a folder that was reported needs no report of its own.
        if any(path.startswith(f"{reported}/") for reported in reasons):
            continue
        if unicodedata.normalize("NFD", path) == unicodedata.normalize("NFD", other):
            reason = "only in Unicode normalisation, so macOS keeps one"
        else:
            reason = "only in case, so macOS and Windows keep one of them"
        reasons[path] = f"differs from {other} {reason}"
    return reasons


def is_what_twins_leave(found: Mapping[str, str], recorded: Mapping[str, str]) -> bool:
    """Return whether files differ from their record only as a case-blind disk makes them.

    Both arguments map paths to fingerprints. Twins are paths that such a disk takes for one, so
    that it keeps only one of them.

    A name that someone has only given another case is an edit, unless it has a twin.
    """
    there = {(folded(path), digest) for path, digest in found.items()}
    known = {(folded(path), digest) for path, digest in recorded.items()}
    has_all = {path for path, _ in there} == {path for path, _ in known}
    return there <= known and has_all and bool(twins(recorded))


def file_name_notices(paths: Collection[str]) -> list[Notice]:
    """Return a warning for each path that is too long, has a twin, or is unfit for Windows."""
    too_long = "is so long that git on Windows may need core.longpaths to check it out"
    reasons = {path: too_long for path in paths if len(path) > _LONGEST_PATH}
    if len(paths) > 1:
        reasons |= twins(paths)
    reasons |= unfit_for_windows(paths)
    hint = "Rename it, or have `ignore` leave it out of what is installed."
    return [
        Notice("warning", "file-name", f"{path} {reason}", path=path, hint=hint)
        for path, reason in sorted(reasons.items())
    ]
