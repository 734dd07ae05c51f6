"""Conflict markers in git's diff3 style: writing them, and reading them back."""

import re
from collections.abc import Iterable

from skillman._merge.values import CONFLICT, Conflict, Hunk, Piece, Resolution, Resolver, ask
from skillman._skill.tree import decode, encode, lines_of

_MARKER = re.compile(r"(<{7,}|\|{7,}|>{7,})(?: .*)?\r?\n|(={7,})[ \t]*\r?\n")


def render(
    pieces: Iterable[Piece], labels: tuple[str, str, str], size: int
) -> tuple[str, tuple[Hunk, ...]]:
    """Return merged text with its conflicts marked, and the line and rule of each hunk."""
    ours, base, theirs = (" ".join(["", *label.split()]) for label in labels)
    parts, hunks, line = [], [], 1
    for piece in pieces:
        if isinstance(piece, Conflict):
            piece = Resolution(
                f"{'<' * size}{ours}\n{piece.ours}"
                f"{'|' * size}{base}\n{piece.base}"
                f"{'=' * size}\n{piece.theirs}"
                f"{'>' * size}{theirs}\n",
                CONFLICT,
            )
        if piece.rule:
            hunks.append(Hunk(line, piece.rule))
        parts.append(piece.text)
        line += piece.text.count("\n")
    return "".join(parts), tuple(hunks)


def marked_conflicts(data: bytes) -> list[tuple[int, Conflict]]:
    """Those that `resolve_markers` would ask about, each with its first line, from 1."""
    lines = lines_of(decode(data).removeprefix("\ufeff") + "\n")
    return [(start + 1, conflict) for start, _, conflict in _blocks(lines)]


def marked_lines(data: bytes) -> set[int]:
    """Return the lines, from 0, that lie in a marked block."""
    lines = lines_of(decode(data).removeprefix("\ufeff") + "\n")
    return {line for start, end, _ in _blocks(lines) for line in range(start, end)}


def resolve_markers(data: bytes, resolver: Resolver) -> bytes:
    """Settle the marked blocks left in a file. Blocks that the resolver leaves stay."""
    text = decode(data)
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    unended = not text.endswith("\n")
    lines = lines_of(text.removeprefix(bom) + ("\n" if unended else ""))
    parts, done = [bom], 0
    for start, end, conflict in _blocks(lines):
        answer = ask(resolver, conflict)
        if isinstance(answer, Resolution):
            newline = "\r\n" if lines[start].endswith("\r\n") else "\n"
            settled = answer.text.replace("\n", newline)
            parts += [*lines[done:start], settled]
            done = end
    result = "".join(parts + lines[done:])
    if unended:
        result = re.sub(r"\r?\n\Z", "", result) if done == len(lines) else result[:-1]
    return encode(result)


def _blocks(lines: list[str]) -> Iterable[tuple[int, int, Conflict]]:
    """Yield each marked conflict with the range of its lines.

    One whose parts cannot be told apart is passed over, and so is left for a person.
    """
    found: dict[str, list[int]] = {}
    size = 0
    for index, line in enumerate(lines):
        match = _MARKER.fullmatch(line)
        marker = (match[1] or match[2]) if match else ""
        if marker.startswith("<") and (not found or len(marker) >= size):
            found, size = {"<": [index], "|": [], "=": []}, len(marker)
        elif not found or len(marker) != size:
            continue
        elif marker[0] != ">":
            found[marker[0]].append(index)
        else:
            start, bases = found["<"][0], found["|"]
            # A heading's underline can look like the divider, but not above the base.
            dividers = [at for at in found["="] if not bases or at > bases[0]]
            if len(dividers) == 1 and len(bases) <= 1:
                divider = dividers[0]
                base = bases[0] if bases else divider
                spans = (base + 1, divider), (start + 1, base), (divider + 1, index)
                texts = ("".join(lines[a:b]).replace("\r\n", "\n") for a, b in spans)
                yield start, index + 1, Conflict(*texts)
            found = {}
