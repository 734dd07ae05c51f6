"""Differences between two trees, as a patch that git takes."""

import re

from skillman._git.objects import node_of
from skillman._skill.tree import File, Tree, changed_paths, decode, is_text, with_lf


def patch(old: Tree, new: Tree, folder: str = "", *, binary: bool = False) -> str:
    """`folder` goes before each path. `binary` includes the content of binary files."""
    return "".join(
        _file_patch(f"{folder}/{path}".lstrip("/"), old.get(path), new.get(path), binary)
        for path in changed_paths(old, new)
    )


def _file_patch(path: str, old: File | None, new: File | None, binary: bool) -> str:
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    before, after = old and old.data, new and new.data
    if is_binary := not (is_text(before or b"") and is_text(after or b"")):
        flags = DiffOption.FORCE_BINARY | (DiffOption.SHOW_BINARY if binary else 0)
    else:
        flags = DiffOption.FORCE_TEXT | DiffOption.PATIENCE
        if before is not None and after and (b"\r\n" in before) != (b"\r\n" in after):
            # An editor's line ends are no part of the edit.
            after = with_lf(after).replace(b"\n", b"\r\n" if b"\r\n" in before else b"\n")
    # pygit2 compares contents alone, so it knows neither the modes nor that a file is empty.
    text = decode(Patch.create_from(before, after, path, path, flags).data)
    title, _, body = (text or Patch.create_from(None, b"-", path, path).text or "").partition("\n")
    # `git apply` wants a binary file's ids in full.
    ids = (node_of(file).id if file else "0" * 40 for file in (old, new))
    index = f"index {'..'.join(ids)}\n" if is_binary else ""
    body = re.sub(r"\A(?:\w+ file mode .*\n)?index .*\n", index, body)
    return f"{title}\n{_modes(old, new)}{body if (before or b'') != (after or b'') else ''}"


def _modes(old: File | None, new: File | None) -> str:
    if old and new:
        return f"old mode {old.mode:o}\nnew mode {new.mode:o}\n" if old.mode != new.mode else ""
    return f"new file mode {new.mode:o}\n" if new else f"deleted file mode {old and old.mode:o}\n"
