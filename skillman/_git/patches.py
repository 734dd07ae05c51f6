"""Differences between two trees, as a patch that git takes."""

import re

from skillman._git.objects import node_of
from skillman._skill.tree import File, Tree, changed_paths, decode, is_text, with_lf


def patch(old: Tree, new: Tree, folder: str = "", *, binary: bool = False) -> str:
    """Return the differences between two trees as a patch that `git apply` takes.

    `folder` goes before each path. `binary` includes the content of binary files.
    """
    return "".join(
        _file_patch(f"{folder}/{path}".lstrip("/"), old.get(path), new.get(path), binary)
        for path in changed_paths(old, new)
    )


def _file_patch(path: str, old: File | None, new: File | None, binary: bool) -> str:
    """Return the patch for one file. `old` is None if it was added, and `new` if it was deleted."""
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    before = old.data if old else None
    after = new.data if new else None
    is_binary = not (is_text(before or b"") and is_text(after or b""))
    if is_binary:
        flags = DiffOption.FORCE_BINARY
        if binary:
            flags |= DiffOption.SHOW_BINARY
    else:
        flags = DiffOption.FORCE_TEXT | DiffOption.PATIENCE
        if before is not None and after and (b"\r\n" in before) != (b"\r\n" in after):
            # An editor's line ends are no part of the edit.
            after = with_lf(after).replace(b"\n", b"\r\n" if b"\r\n" in before else b"\n")
    # pygit2 compares contents alone, so it knows neither the modes nor that a file is empty.
    text = decode(Patch.create_from(before, after, path, path, flags).data)
    if not text:
        # Any patch for this path has the title line, quoted as git wants it.
        text = Patch.create_from(None, b"-", path, path).text or ""
    title, _, body = text.partition("\n")
    header = f"{title}\n{_modes(old, new)}"
    if (before or b"") == (after or b""):
        return header
    index_line = ""
    if is_binary:
        # `git apply` wants a binary file's ids in full.
        old_id, new_id = (node_of(file).id if file else "0" * 40 for file in (old, new))
        index_line = f"index {old_id}..{new_id}\n"
    return header + re.sub(r"\A(?:\w+ file mode .*\n)?index .*\n", index_line, body)


def _modes(old: File | None, new: File | None) -> str:
    """Return a patch's lines for a file that was added or deleted, or has changed its mode."""
    if old and new:
        return f"old mode {old.mode:o}\nnew mode {new.mode:o}\n" if old.mode != new.mode else ""
    if new:
        return f"new file mode {new.mode:o}\n"
    assert old
    return f"deleted file mode {old.mode:o}\n"
