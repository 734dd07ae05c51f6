"""Erosion that keeps a fork's size and headings, so that the gate cannot see it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from skillman._skill.gate import Waiver
from skillman._skill.notice import Notice
from skillman._skill.text.words import shingles, words
from skillman._skill.tree import Tree, text_of

_SMALLEST_BYTES = 512
_MOST_PHRASES = 50
_SLACK_PERCENT = 3
_CUT_OFF = "(cut off)"

_PART = (
    r"(?:files?|documents?|skill|sections?|steps?|content|text|code|instructions|rules|lines"
    r"|examples|items|body|list|functions?|methods|implementation|details)"
)
_LEFT_OUT = (
    r"(?:unchanged|unmodified|untouched|the same|same as (?:before|above|the original)|as before"
    r"|as is|as (?:in )?the original|omitted|elided|truncated)"
)
_LINKING = r"(?:(?:is|are|remains?|stays?|left|kept) ){0,2}"
# A placeholder ends its clause. "The other steps are unchanged by this flag" is a statement.
_ENDS = r"(?= ?(?:[^\w\s]|$|for brevity|from (?:the )?(?:original|before|previous)))"
_ELISION = re.compile(
    "|".join(
        [
            rf"\b(?:rest|remainder)(?: of (?:\S{{1,40}} ){{1,3}}?| ){_LINKING}{_LEFT_OUT}{_ENDS}",
            rf"\b(?:remaining|other|previous|existing|original|earlier) (?:\w{{1,20}} )?{_PART} "
            rf"{_LINKING}(?:{_LEFT_OUT}|(?:go(?:es)?|continues?) here){_ENDS}",
            rf"\beverything else {_LINKING}{_LEFT_OUT}{_ENDS}",
            rf"\b(?:steps|sections|lines) \d+ ?(?:-|–|to) ?\d+:? {_LINKING}{_LEFT_OUT}{_ENDS}",
            r"\b(?:omitted|truncated|elided|removed|shortened) for (?:brevity|length|space)\b",
            rf"(?:\.\.\.|…|\[|\(|<!--) ?(?:the )?(?:rest of (?:the )?{_PART}|(?:existing|remaining)"
            rf" {_PART}|(?:{_PART} )?(?:unchanged|omitted|truncated|snip|same as before|as before"
            r"|no changes))(?: here)? ?(?:\.\.\.|…|\](?![(\[])|\)|-->)",
            r"^ ?(?:\[ ?(?:\.\.\.|…) ?\]|\( ?(?:\.\.\.|…) ?\)) ?$",
            r"остальное без изменений|其[余餘](?:内容|部分)?(?:保持)?不[变變]|以下省略",
        ]
    )
)
# Ordinary lines have none of these, which spares them the large pattern.
_CUES = re.compile(
    r"unchanged|unmodified|untouched|same|as\s(?:before|is)|original|omitted|elided|truncated|here"
    r"|brevity|for\s(?:length|space)|rest\sof|existing|remaining|snip|no\schanges|\.\.\.|[…省其]|без"
)


class Elision(NamedTuple):
    """Words that stand in for text that was left out. `line` counts from 1."""

    line: int
    phrase: str


def new_elisions(before: str, after: str) -> list[Elision]:
    """Placeholders such as "rest unchanged" that `after` has and `before` did not."""
    old_lines = set(before.split("\n"))
    added = [
        Elision(number, match[0].strip())
        for number, line in enumerate(after.split("\n"), 1)
        if line not in old_lines and _CUES.search(line.lower())
        for match in _ELISION.finditer(_flat(line))
    ]
    if not added:
        return []
    # Counted without line breaks, since re-wrapping an old phrase does not make it new.
    old_text, new_text = _flat(before), _flat(after)
    phrases = list(dict.fromkeys(phrase for _, phrase in added))[:_MOST_PHRASES]
    grown = {phrase for phrase in phrases if new_text.count(phrase) > old_text.count(phrase)}
    return [elision for elision in added if elision.phrase in grown]


def hollowing_warnings(base: Tree, fork: Tree, waived: Mapping[str, Waiver] = {}) -> list[Notice]:
    """For each text file of the base that was mostly replaced, cut off, or gained an elision."""
    notices = []
    compare = "Compare with `skillman diff`"
    for path, elisions, replaced in _hollows(base, fork):
        waiver = waived.get(path, Waiver(0, []))
        for line, phrase in [
            elision for elision in elisions if elision.phrase not in waiver.phrases
        ][:3]:
            code, message = "elision", f"{phrase!r} seems to stand in for text that was left out"
            if phrase == _CUT_OFF:
                code, message = "cut-off", f"{path} ends in the middle of a line of the original"
            hint = f"{compare}, and put the text back."
            notices.append(Notice("warning", code, message, path=path, line=line, hint=hint))
        if replaced > waiver.replaced + _SLACK_PERCENT:
            message = f"{replaced}% of the original text was replaced"
            hint = f"{compare}. If it was meant, run `skillman accept`."
            notices.append(Notice("warning", "replaced", message, path=path, hint=hint))
    return notices


def waivers(base: Tree, fork: Tree) -> dict[str, Waiver]:
    """What makes the fork's present state pass."""
    return {
        path: Waiver(replaced, sorted({elision.phrase for elision in elisions}))
        for path, elisions, replaced in _hollows(base, fork)
        if elisions or replaced
    }


def phrases_of(tree: Tree) -> set[tuple[str, ...]]:
    """Of all files together, since text that moved to another was not lost."""
    return set().union(*(shingles(words(text_of(file))) for file in tree.values()))


def _hollows(base: Tree, fork: Tree) -> Iterator[tuple[str, list[Elision], int]]:
    """Each edited file, its elisions, and the percentage replaced if that is most of it."""
    everything = cache(lambda: phrases_of(fork))
    for path, original in sorted(base.items()):
        edited = fork.get(path)
        if edited is None or edited.data == original.data:
            continue
        before, after = text_of(original), text_of(edited)
        elisions, replaced = new_elisions(before, after), 0
        seen_by_gate = len(edited.data) * 2 < len(original.data)
        if not seen_by_gate and _is_cut_off(before, after):
            elisions.append(Elision(after.count("\n") + 1, _CUT_OFF))
        if not (len(original.data) < _SMALLEST_BYTES or seen_by_gate or _keeps_most(before, after)):
            wanted = shingles(words(before))
            gone = len(wanted - everything())
            replaced = round(100 * gone / len(wanted)) if gone * 2 > len(wanted) else 0
        yield path, elisions, replaced


def _is_cut_off(before: str, after: str) -> bool:
    """Nobody deletes the end of a file from the middle of a line on."""
    rest = before[len(after) :] if after and before.startswith(after) else ""
    return (
        not after.endswith("\n") and bool(rest.partition("\n")[0].strip()) and "\n" in rest.strip()
    )


def _keeps_most(before: str, after: str) -> bool:
    """The quick answer: whole lines that make up most of the text are still there."""
    gone = set(before.split("\n")).difference(after.split("\n"))
    return sum(map(len, gone)) * 4 <= len(before)


def _flat(text: str) -> str:
    return " ".join(text.lower().split())
