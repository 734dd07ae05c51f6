"""Cut prose into sentences and cells. The parts always join back into the text.

Each part starts with what separates it from the one before. When in doubt there is no cut:
a part that is too large can only cause a conflict.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from skillman._skill.text.words import words

_LITERAL = re.compile(r"\\.|(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
_QUOTATION = re.compile(r'(?<!\w)"[^"]{1,300}"|“[^“”]+”|「[^「」]+」')
_BRACKET = re.compile(r"[(\[（]|([)\]）])")
_FULL_STOP = re.compile(r"(?<![\w.])([\w.]*[.!?])[*_]{0,3}(?=\s+(\S))|[。！？]+[*_]{0,3}")
_ABBREVIATION = re.compile(
    r"(?:[^\W\d]\.)+|.*\.\.|(?:approx|cf|dr|eg|esp|etc|ex|excl|fig|ie|inc|incl|max|min|mrs?|ms|no"
    r"|resp|sec|st|ver|viz|vs)\.",
    re.IGNORECASE,
)
_LINE_END = re.compile(r"^(.*)(?=\n[ \t>]*+(.{1,2}))", re.MULTILINE)
_COLON = re.compile(r":(?=[\s*_]|$)|：")
_PIPE = re.compile(r"\\.|\|")

# Nobody wraps text this narrowly, so a shorter line was ended on purpose.
_NARROWEST_WRAP = 40


def sentences(text: str, *, for_merging: bool = True) -> list[str]:
    """For merging, a line ended on purpose is a cut, and a letter such as "C." is none."""
    masked = _masked(text)
    cuts = {
        stop.end()
        for stop in _FULL_STOP.finditer(masked)
        if not stop[1]
        or not (stop[2].islower() or _ABBREVIATION.fullmatch(stop[1]))
        or (not for_merging and len(stop[1]) == 2 and stop[1].isupper())
    }
    finished = text.rstrip("*_\"') \n").endswith(tuple(".!?:。！？"))
    for line in _LINE_END.finditer(masked) if for_merging else ():
        short = len(line[1]) < _NARROWEST_WRAP and (not finished or line[2][0].isupper())
        if short or line[2] == "**":
            cuts.add(line.end())
    return _split(text, cuts)


def labels(parts: list[str]) -> list[list[str]]:
    """The words of each lead-in within these sentences, as in "Without approval: deploy"."""
    colons = ((part, _COLON.search(_masked(part))) for part in parts)
    return [words(part[: colon.start()]) for part, colon in colons if colon]


def entries(text: str) -> list[str]:
    """The parts of a list such as "`-a` all files, `-q` quiet". None unless code opens each."""
    cuts = (
        comma.end() for comma in re.finditer(", ", _masked(text)) if text[comma.end() :][:1] == "`"
    )
    return [part.removesuffix(", ") for part in _split(text, cuts)] if text[:1] == "`" else []


def cells(row: str) -> list[str]:
    """As in GitHub's tables, only a backslash hides a pipe: inline code does not."""
    return _split(row, (mark.start() for mark in _PIPE.finditer(row) if mark[0] == "|"))


def _split(text: str, cuts: Iterable[int]) -> list[str]:
    return [text[a:b] for a, b in pairwise(sorted({0, len(text), *cuts}))]


def _masked(text: str) -> str:
    """The text with code, quotations and brackets blanked, so that no cut falls inside them."""
    text = _blank(_QUOTATION, _blank(_LITERAL, text))
    parts, done = [], 0
    for start, stop in _bracketed(text):
        parts += [text[done:start], "X" * (stop - start)]
        done = stop
    return "".join(parts) + text[done:]


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: "X" * len(match[0]), text)


def _bracketed(text: str) -> list[tuple[int, int]]:
    """The insides of the outermost brackets."""
    found: list[tuple[int, int]] = []
    unclosed = []
    for bracket in _BRACKET.finditer(text):
        if not bracket[1]:
            unclosed.append(bracket.end())
        elif unclosed:
            start = unclosed.pop()
            while found and found[-1][0] > start:
                found.pop()
            found.append((start, bracket.start()))
    return [(start, stop) for start, stop in found if start < stop]
