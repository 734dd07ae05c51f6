"""From a skill's name to the folder that holds it."""

import re
import unicodedata

from skillman._errors import SkillmanError

_SLUG = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")
_MOST_BYTES = 200


class UnsafeNameError(SkillmanError):
    """A name that no folder may be called."""


def key_of(name: str) -> str:
    """Return a name in a form that any system takes for a folder, a link and a git ref.

    Names with equal keys are one skill. Raise UnsafeNameError if there is no such form.
    """
    key = name if _SLUG.fullmatch(name) else _slugify(name)
    if not key or len(key.encode()) > _MOST_BYTES or "/" in name or "\\" in name:
        raise UnsafeNameError(
            f"the name {name[:80]!r} cannot be a folder's name",
            "Use up to 64 letters, digits and hyphens.",
        )
    return f"_{key}" if _WINDOWS_DEVICE.fullmatch(key) else key


def is_key(text: str) -> bool:
    try:
        return key_of(text) == text
    except UnsafeNameError:
        return False


def is_inner_path(path: str) -> bool:
    """Return whether a relative path stays in its folder, and out of `.git`, on any system."""
    return "\0" not in path and not any(
        part.lower().rstrip(". ") in ("", ".git", "git~1") or re.match(r"[A-Za-z]:", part)
        for part in re.split(r"[/\\]", path)
    )


def _slugify(name: str) -> str:
    """Return a name in lower case, with hyphens for all but letters, digits, `.` and `_`."""
    kept = "".join(
        character if unicodedata.category(character)[0] in "LMN" or character in "._" else "-"
        for character in unicodedata.normalize("NFC", name.lower())
    )
    slug = re.sub(r"[-.]{2,}", "-", kept).strip("-.")
    # Git reserves the first ending, and provenance files have the second.
    return re.sub(r"\.(lock|json)$", r"-\1", slug)
