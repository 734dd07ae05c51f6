"""Differences between two trees, as a patch that git takes."""

from collections.abc import Iterator

from skillman._rules.tree import File, Tree, decode, encode, is_text, with_lf


def changed_paths(old: Tree, new: Tree) -> list[str]:
    def plain(file: File | None) -> File | None:
        return file and File(with_lf(file.data), file.mode)

    return sorted(path for path in {*old, *new} if plain(old.get(path)) != plain(new.get(path)))


def patch(old: Tree, new: Tree, folder: str = "", *, binary: bool = False) -> str:
    """`folder` goes before each path. `binary` includes the content of binary files."""
    return "".join(
        line
        for path in changed_paths(old, new)
        for line in _file_patch(
            f"{folder}/{path}".lstrip("/"), old.get(path), new.get(path), binary
        )
    )


def blob_id(data: bytes) -> str:
    from hashlib import sha1

    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _file_patch(path: str, old: File | None, new: File | None, binary: bool) -> Iterator[str]:
    from patiencediff import PatienceSequenceMatcher, unified_diff

    source, target = _quote(f"a/{path}"), _quote(f"b/{path}")
    yield f"diff --git {source} {target}\n"
    if old and new and old.mode != new.mode:
        yield f"old mode {old.mode:o}\nnew mode {new.mode:o}\n"
    elif new and not old:
        source = "/dev/null"
        yield f"new file mode {new.mode:o}\n"
    elif old and not new:
        target = "/dev/null"
        yield f"deleted file mode {old.mode:o}\n"
    before, after = old.data if old else b"", new.data if new else b""
    if before == after:
        return
    if not (is_text(before) and is_text(after)):
        ids = [blob_id(file.data) if file else "0" * 40 for file in (old, new)]
        yield f"index {ids[0]}..{ids[1]}\n"
        yield from _literal(after) if binary else [f"Binary files {source} and {target} differ\n"]
        return
    if old and (b"\r\n" in before) != (b"\r\n" in after):
        # An editor's line ends are no part of the edit.
        after = with_lf(after).replace(b"\n", b"\r\n") if b"\r\n" in before else with_lf(after)
    yield f"--- {source}\n+++ {target}\n"
    lines = unified_diff(_lines(before), _lines(after), sequencematcher=PatienceSequenceMatcher)
    for line in list(lines)[2:]:
        if line.startswith("@@"):
            yield line.replace("-1,0 ", "-0,0 ").replace("+1,0 ", "+0,0 ")
        else:
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(data: bytes) -> list[str]:
    *whole, last = decode(data).split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def _literal(data: bytes) -> Iterator[str]:
    import base64
    import string
    import zlib

    packed = zlib.compress(data)
    yield f"GIT binary patch\nliteral {len(data)}\n"
    for start in range(0, len(packed), 52):
        chunk = packed[start : start + 52]
        length = (string.ascii_uppercase + string.ascii_lowercase)[len(chunk) - 1]
        yield f"{length}{base64.b85encode(chunk, pad=True).decode()}\n"
    yield "\n"


def _quote(path: str) -> str:
    if path.isprintable() and '"' not in path and "\\" not in path:
        return path
    return '"' + "".join(f"\\{byte:03o}" for byte in encode(path)) + '"'
