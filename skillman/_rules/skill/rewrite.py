"""Rewriting a fork's references, so that what resolved from the old place resolves from the new."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from skillman._rules.tree import LINK, File, Tree, decode, encode, is_text, with_folders

# Something shaped like a path, taken whole so that a URL or a longer path never matches in part.
_PATH = r"(?:\$\{\w+\}|[\w$~%+./-]|:(?=//))+"
_PLUGIN_ROOTS = ("${CLAUDE_PLUGIN_ROOT}/", "$CLAUDE_PLUGIN_ROOT/")


class Rewrite(NamedTuple):
    """Replace `length` characters at a line and column, both from 0.

    It holds the place and not the old text, which may be one machine's absolute path.
    """

    line: int
    column: int
    length: int
    text: str


Rewrites = Mapping[str, list[Rewrite]]


class Sibling(NamedTuple):
    """Another skill of the source. Its files are unknown when it is not installed."""

    key: str
    files: Collection[str] | None


class Relocation(NamedTuple):
    """Where a skill was, and where its fork is."""

    key: str
    source_path: str
    old_places: list[str]
    new_place: str
    sibling_at: Callable[[str], Sibling | None]


def plan_rewrites(tree: Tree, move: Relocation) -> Rewrites:
    places = _own_places(move)
    hints = {"../", *(place.rpartition("/")[2] for place in places)}
    planned, entries = {}, with_folders(tree)
    for path, (data, mode) in sorted(tree.items()):
        if mode == LINK or not is_text(data) or not any(encode(hint) in data for hint in hints):
            continue
        lines = _lines(data)
        hinted = {number for hint in hints for number, line in enumerate(lines) if hint in line}
        rewrites = [
            rewrite
            for number in sorted(hinted)
            for rewrite in _line_rewrites(number, lines[number], path, entries, move, places)
        ]
        if rewrites:
            planned[path] = rewrites
    return planned


def apply_rewrites(tree: Tree, rewrites: Rewrites) -> Tree:
    rewritten = dict(tree)
    for path in rewrites.keys() & tree.keys():
        lines = _lines(tree[path].data, rewrites[path])
        for number, on_line in groupby(sorted(rewrites[path]), lambda rewrite: rewrite.line):
            if number < len(lines):
                lines[number] = "".join(_rewritten_parts(lines[number], on_line))
        rewritten[path] = File(encode("\n".join(lines)), tree[path].mode)
    return rewritten


def without_rewrites(fork: Tree, base: Tree, rewrites: Rewrites) -> Tree:
    """An edited fork with its references as its source would spell them."""
    rewritten, replaced = apply_rewrites(base, rewrites), list(replaced_texts(base, rewrites))
    # A path from the library's root means the same in every file.
    rooted = {new: old for _, old, new in replaced if not new.startswith("../")}
    restored = dict(fork)
    for path, (data, mode) in fork.items():
        spellings = rooted | {new: old for file, old, new in replaced if file == path}
        if spellings and mode != LINK and is_text(data):
            then = (_lines(t[path].data) if path in t else [] for t in (rewritten, base))
            text = "\n".join(_restored_lines(_lines(data), zip(*then, strict=True), spellings))
            restored[path] = File(encode(text), mode)
    return restored


def replaced_texts(tree: Tree, rewrites: Rewrites) -> Iterator[tuple[str, str, str]]:
    """Each rewrite of a pristine tree, as its file, the old text and the new."""
    for path in sorted(rewrites.keys() & tree.keys()):
        lines = _lines(tree[path].data, rewrites[path])
        for line, column, length, text in rewrites[path]:
            if line < len(lines):
                yield path, lines[line][column : column + length], text


def has_path(files: Collection[str], path: str) -> bool:
    """Whether a file or a folder is at this path. The empty path is the skill's own folder."""
    path = posixpath.normpath(path)
    return path == "." or path in files or any(file.startswith(f"{path}/") for file in files)


def _lines(data: bytes, as_far_as: Iterable[Rewrite] = ()) -> list[str]:
    return decode(data).split("\n", max((it.line + 1 for it in as_far_as), default=-1))


def _rewritten_parts(line: str, rewrites: Iterable[Rewrite]) -> Iterator[str]:
    done = 0
    for _, column, length, text in rewrites:
        yield line[done:column] + text
        done = column + length
    yield line[done:]


def _restored_lines(
    lines: list[str], rewritten: Iterable[tuple[str, str]], spellings: dict[str, str]
) -> Iterator[str]:
    """An unedited line gets its own old text back, and an edited one the file's spelling."""
    originals: dict[str, list[str]] = {}
    for new, old in rewritten:
        originals.setdefault(new.rstrip("\r"), []).append(old.rstrip("\r"))
    paths = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    reference = re.compile(rf"(?<![\w./-])(?:{paths})(?![\w-])")
    for line in lines:
        text = line.rstrip("\r")
        if unedited := originals.get(text):
            yield unedited.pop(0) + line[len(text) :]
        else:
            yield reference.sub(lambda match: spellings[match[0]], line)


def _own_places(move: Relocation) -> list[str]:
    """Every spelling of the skill's old folder, longest first."""
    parts = move.source_path.split("/") if move.source_path else []
    # A plugin's root may be any folder above the skill, or the skill itself.
    tails = ["/".join(parts[start:]) for start in range(len(parts) + 1)]
    places = {*move.old_places, *(tail for tail in tails if tail.startswith("skills/"))}
    places |= {(root + tail).rstrip("/") for root in _PLUGIN_ROOTS for tail in tails}
    places |= {move.source_path} - {""}
    places |= {f"./{place}" for place in places if place[0] not in "/$"}
    served = (".agents/skills/", ".claude/skills/")
    unserved = [place for place in places if not place.removeprefix("./").startswith(served)]
    return sorted(unserved, key=len, reverse=True)


def _line_rewrites(
    number: int, line: str, path: str, entries: set[str], move: Relocation, places: list[str]
) -> Iterator[Rewrite]:
    # An absolute path may hold spaces, so the known places are tried as they are spelled.
    odd = [re.escape(place) for place in move.old_places if not re.fullmatch(_PATH, place)]
    pattern = f"(?:{'|'.join(odd)})(?:{_PATH})?|{_PATH}" if odd else _PATH
    for match in re.finditer(pattern, line):
        reference = match[0].rstrip(".")
        if reference.startswith(("../", "./../")):
            change = _climbing(reference, path, entries, move)
        else:
            change = _own(reference, path, entries, move, places)
        if change and change[0] != change[1]:
            yield Rewrite(number, match.start(), len(change[0]), change[1])


def _own(
    reference: str, path: str, entries: set[str], move: Relocation, places: list[str]
) -> tuple[str, str] | None:
    for place in places:
        if not f"{reference}/".startswith(f"{place}/"):
            continue
        inner = reference[len(place) + 1 :]
        is_plain_word = "/" not in place and not inner
        resolves_here = _is_among(entries, reference) or _is_among(
            entries, _beside(path, reference)
        )
        if _is_among(entries, inner) and not is_plain_word and not resolves_here:
            return place, move.new_place
    return None


def _climbing(
    reference: str, path: str, entries: set[str], move: Relocation
) -> tuple[str, str] | None:
    """A `../` reference that leaves the skill, for a sibling or to come back in."""
    if not _beside(path, reference).startswith("../"):
        return None
    parts = reference.split("/")
    up = "../" * path.count("/")
    for count in range(2, len(parts) + 1):
        head, inner = "/".join(parts[:count]), "/".join(parts[count:])
        folder = _beside(posixpath.join(move.source_path, path), head)
        if parts[count - 1] in ("..", ".", ""):
            continue
        if folder == move.source_path:
            return (head, f"{up}../{move.key}") if _is_among(entries, inner) else None
        if sibling := move.sibling_at(folder):
            resolves = sibling.files is None or has_path(sibling.files, inner)
            return (head, f"{up}../../../.agents/skills/{sibling.key}") if resolves else None
    return None


def _is_among(entries: set[str], path: str) -> bool:
    path = posixpath.normpath(path)
    return path == "." or path in entries or f"{path}/" in entries


def _beside(path: str, reference: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), reference))
