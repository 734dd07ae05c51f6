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
    """Cut text into sentences, never inside code, quotations or brackets.

    With `for_merging`, a line that was ended on purpose is a cut too, and a single letter such as
    "C." is none.
    """
    masked = _masked(text)
    cuts = set()
    for stop in _FULL_STOP.finditer(masked):
        last_word, next_character = stop.groups()
        # A Chinese or Japanese stop is matched without a word, and always ends a sentence.
        is_end = not last_word or not (
            next_character.islower() or _ABBREVIATION.fullmatch(last_word)
        )
        if is_end or (not for_merging and len(last_word) == 2 and last_word.isupper()):
            cuts.add(stop.end())
    if for_merging:
        finished = text.rstrip("*_\"') \n").endswith(tuple(".!?:。！？"))
        for line_end in _LINE_END.finditer(masked):
            line, next_start = line_end.groups()
            ended_early = len(line) < _NARROWEST_WRAP and (not finished or next_start[0].isupper())
            if ended_early or next_start == "**":
                cuts.add(line_end.end())
    return _split(text, cuts)


def labels(parts: list[str]) -> list[list[str]]:
    """Return the words of each lead-in in these sentences, as in "Without approval: deploy"."""
    colons = ((part, _COLON.search(_masked(part))) for part in parts)
    return [words(part[: colon.start()]) for part, colon in colons if colon]


def entries(text: str) -> list[str]:
    """Return the parts of a list such as "`-a` all files, `-q` quiet", if code opens the text."""
    cuts = (
        comma.end() for comma in re.finditer(", ", _masked(text)) if text[comma.end() :][:1] == "`"
    )
    return [part.removesuffix(", ") for part in _split(text, cuts)] if text[:1] == "`" else []


def cells(row: str) -> list[str]:
    """Cut a table row before each pipe. As on GitHub, a backslash hides one and code does not."""
    return _split(row, (mark.start() for mark in _PIPE.finditer(row) if mark[0] == "|"))


def _split(text: str, cuts: Iterable[int]) -> list[str]:
    return [text[start:stop] for start, stop in pairwise(sorted({0, len(text), *cuts}))]


def _masked(text: str) -> str:
    """Return the text with X for code, quotations and brackets, so that no cut falls in them."""
    text = _blank(_QUOTATION, _blank(_LITERAL, text))
    parts, done = [], 0
    for start, stop in _bracketed(text):
        parts += [text[done:start], "X" * (stop - start)]
        done = stop
    return "".join(parts) + text[done:]


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: "X" * len(match[0]), text)


def _bracketed(text: str) -> list[tuple[int, int]]:
    """Return the start and stop of what is inside each outermost pair of brackets."""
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
