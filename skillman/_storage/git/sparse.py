"""A sparse checkout that leaves out part of the library, which would look like a great loss."""

import os

from skillman._errors import SkillmanError
from skillman._storage.layout import CONFIG, LOCK, STORE, Place


def require_checked_out(place: Place) -> None:
    if not os.path.exists(f"{place.git_dir}/info/sparse-checkout"):
        return
    from skillman._storage.git.command import ask_git

    listed = ask_git(place.root, "ls-files", "-t", "-z", "--", CONFIG, LOCK, STORE).split(b"\0")
    skipped = (os.fsdecode(entry[2:]) for entry in listed if entry.startswith(b"S "))
    if absent := next((it for it in skipped if not os.path.lexists(place.absolute(it))), None):
        folders = " ".join(place.prefix + it for it in (STORE, ".agents/skills", ".claude/skills"))
        raise SkillmanError(
            f"This is a sparse checkout that leaves out part of the library, such as {absent}.",
            f"Run `git sparse-checkout add {folders}` at the top of the repository.",
        )
