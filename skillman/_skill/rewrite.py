"""Replacing paths in a skill's text, and putting them back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from skillman._skill.tree import LINK, File, Tree, decode, encode, is_text


class Rewrite(NamedTuple):
    """Replace `length` characters at a line and column, both from 0.

    It holds the place and not the old text, which may be one machine's absolute path.
    """

    line: int
    column: int
    length: int
    text: str


Rewrites = Mapping[str, list[Rewrite]]


def apply_rewrites(tree: Tree, rewrites: Rewrites) -> Tree:
    """Return a tree with each rewrite made. One whose file or line is missing is skipped."""
    rewritten = dict(tree)
    for path in rewrites.keys() & tree.keys():
        lines = _lines(tree[path].data, rewrites[path])
        for number, on_line in groupby(sorted(rewrites[path]), lambda rewrite: rewrite.line):
            if number < len(lines):
                lines[number] = "".join(_rewritten_parts(lines[number], on_line))
        rewritten[path] = File(encode("\n".join(lines)), tree[path].mode)
    return rewritten


def without_rewrites(fork: Tree, base: Tree, rewrites: Rewrites) -> Tree:
    """Return an edited fork with its rewritten paths spelled as in its source again."""
    rewritten, replaced = apply_rewrites(base, rewrites), list(replaced_texts(base, rewrites))
    # A path from the library's root means the same in every file.
    rooted = {new: old for _, old, new in replaced if not new.startswith("../")}
    restored = dict(fork)
    for path, (data, mode) in fork.items():
        spellings = rooted | {new: old for file, old, new in replaced if file == path}
        if spellings and mode != LINK and is_text(data):
            base_lines: Iterable[tuple[str, str]] = []
            if path in base:
                base_lines = zip(_lines(rewritten[path].data), _lines(base[path].data), strict=True)
            text = "\n".join(_restored_lines(_lines(data), base_lines, spellings))
            restored[path] = File(encode(text), mode)
    return restored


def replaced_texts(tree: Tree, rewrites: Rewrites) -> Iterator[tuple[str, str, str]]:
    """Yield each rewrite of a pristine tree as its file, the old text and the new."""
    for path in sorted(rewrites.keys() & tree.keys()):
        lines = _lines(tree[path].data, rewrites[path])
        for line, column, length, text in rewrites[path]:
            if line < len(lines):
                yield path, lines[line][column : column + length], text


def _lines(data: bytes, as_far_as: Iterable[Rewrite] = ()) -> list[str]:
    """Split data into lines. Given rewrites, leave what follows the last of them in one piece."""
    return decode(data).split("\n", max((rewrite.line + 1 for rewrite in as_far_as), default=-1))


def _rewritten_parts(line: str, rewrites: Iterable[Rewrite]) -> Iterator[str]:
    """Yield the pieces that join into a line with its rewrites made."""
    done = 0
    for _, column, length, text in rewrites:
        yield line[done:column] + text
        done = column + length
    yield line[done:]


def _restored_lines(
    lines: list[str], rewritten: Iterable[tuple[str, str]], spellings: dict[str, str]
) -> Iterator[str]:
    """Yield each line with its rewritten paths put back.

    `rewritten` pairs each line of the base after rewriting with the same line before. A line found
    there gets its old text back. In an edited line, `spellings` maps new paths to old.
    """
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
