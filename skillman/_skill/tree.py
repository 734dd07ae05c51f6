"""A skill's files as values, and their fingerprints."""

from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from typing import NamedTuple

from blake3 import blake3

# Git's modes.
REGULAR = 0o100644
EXECUTABLE = 0o100755
LINK = 0o120000
FOLDER = 0o040000


class File(NamedTuple):
    """A file's bytes. For a link, they are its target."""

    data: bytes
    mode: int = REGULAR


Tree = Mapping[str, File]
"""Files by their POSIX path inside the skill's folder."""


def is_text(data: bytes) -> bool:
    """Return whether data is text by git's test: it has no NUL near the start."""
    return data.find(b"\0", 0, 8000) < 0


def decode(data: bytes) -> str:
    """Return text that `encode` turns back into the same bytes, UTF-8 or not."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def text_of(file: File) -> str:
    """Return a file's text with LF line ends. A link or a binary file has none."""
    if file.mode == LINK or not is_text(file.data):
        return ""
    return decode(with_lf(file.data))


def lines_of(text: str) -> list[str]:
    """Split text that ends in LF. Unlike `splitlines`, only LF ends a line."""
    return [line + "\n" for line in text.split("\n")[:-1]]


def with_lf(data: bytes) -> bytes:
    """Return text with CRLF as LF, since an editor's choice of line ends is no edit."""
    return data.replace(b"\r\n", b"\n") if b"\r" in data and is_text(data) else data


def saved_like(old: bytes, text: str) -> bytes:
    """Encode text that has LF with the line ends and the BOM of the file that it replaces."""
    data = encode(text).replace(b"\n", b"\r\n") if b"\r\n" in old else encode(text)
    return BOM_UTF8 + data if old.startswith(BOM_UTF8) else data


def fingerprint(data: bytes) -> str:
    return blake3(with_lf(data)).hexdigest()


def fingerprints(tree: Tree) -> dict[str, str]:
    return {path: fingerprint(file.data) for path, file in tree.items()}


def digest(tree: Tree) -> str:
    """Return one hash of every path, mode and byte, line ends included."""
    hasher = blake3()
    for path, (data, mode) in sorted(tree.items()):
        hasher.update(encode(f"{path}\0{mode}\0{len(data)}\0")).update(data)
    return hasher.hexdigest()


def executables(tree: Tree) -> list[str]:
    return sorted(path for path, file in tree.items() if file.mode == EXECUTABLE)


def with_executables(tree: Tree, paths: list[str]) -> Tree:
    """Return the tree with just these paths executable, for file systems that keep no modes."""
    return {
        path: file
        if file.mode == LINK
        else File(file.data, EXECUTABLE if path in paths else REGULAR)
        for path, file in tree.items()
    }


def with_folders(paths: Collection[str]) -> set[str]:
    """Return the paths, and every folder that they are in, with a slash at its end."""
    found = set(paths)
    for path in paths:
        while (path := path.rpartition("/")[0]) and f"{path}/" not in found:
            found.add(f"{path}/")
    return found


def changed_paths(old: Tree, new: Tree) -> list[str]:
    """Return the paths that were added, removed or changed in more than their line ends."""

    def plain(file: File | None) -> File | None:
        return file and File(with_lf(file.data), file.mode)

    return sorted(path for path in {*old, *new} if plain(old.get(path)) != plain(new.get(path)))
