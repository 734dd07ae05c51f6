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
_MOST_LISTED = 3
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
    """Return the placeholders, such as "rest unchanged", that `after` has and `before` did not."""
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
    """Warn of each file of the base that the fork mostly replaced, cut off, or elided part of.

    `waived` holds what a person has already accepted, by path.
    """
    notices = []
    compare = "Compare with `skillman diff`"
    for path, elisions, percent_replaced in _losses_by_file(base, fork):
        waiver = waived.get(path, Waiver(0, []))
        unaccepted = [elision for elision in elisions if elision.phrase not in waiver.phrases]
        for line, phrase in unaccepted[:_MOST_LISTED]:
            code, message = "elision", f"{phrase!r} seems to stand in for text that was left out"
            if phrase == _CUT_OFF:
                code, message = "cut-off", f"{path} ends in the middle of a line of the original"
            hint = f"{compare}, and put the text back."
            notices.append(Notice("warning", code, message, path=path, line=line, hint=hint))
        if percent_replaced > waiver.replaced + _SLACK_PERCENT:
            message = f"{percent_replaced}% of the original text was replaced"
            hint = f"{compare}. If it was meant, run `skillman accept`."
            notices.append(Notice("warning", "replaced", message, path=path, hint=hint))
    return notices


def waivers(base: Tree, fork: Tree) -> dict[str, Waiver]:
    """Return, by path, the waivers that silence the fork's present `hollowing_warnings`.

    Each records how much of the base's text was replaced, and which placeholders such as "rest
    unchanged" were added, so that only further loss is warned of.
    """
    return {
        path: Waiver(percent_replaced, sorted({elision.phrase for elision in elisions}))
        for path, elisions, percent_replaced in _losses_by_file(base, fork)
        if elisions or percent_replaced
    }


def phrases_of(tree: Tree) -> set[tuple[str, ...]]:
    """Return every run of three words in any file, since text that only moved was not lost."""
    return set().union(*(shingles(words(text_of(file))) for file in tree.values()))


def _losses_by_file(base: Tree, fork: Tree) -> Iterator[tuple[str, list[Elision], int]]:
    """Yield each edited file's path, new elisions, and the percentage of its text replaced.

    The percentage is 0 unless more than half of the text is gone from the whole fork.
    """
    fork_phrases = cache(lambda: phrases_of(fork))
    for path, original in sorted(base.items()):
        edited = fork.get(path)
        if edited is None or edited.data == original.data:
            continue
        before, after = text_of(original), text_of(edited)
        elisions = new_elisions(before, after)
        # The gate itself reports a file that is under half its size.
        seen_by_gate = len(edited.data) * 2 < len(original.data)
        if not seen_by_gate and _is_cut_off(before, after):
            elisions.append(Elision(after.count("\n") + 1, _CUT_OFF))
        percent_replaced = 0
        is_large_enough = len(original.data) >= _SMALLEST_BYTES
        if is_large_enough and not seen_by_gate and not _keeps_most(before, after):
            phrases = shingles(words(before))
            gone = len(phrases - fork_phrases())
            if gone * 2 > len(phrases):
                percent_replaced = round(100 * gone / len(phrases))
        yield path, elisions, percent_replaced


def _is_cut_off(before: str, after: str) -> bool:
    """Return whether `after` is `before` cut short in mid-line, which nobody does on purpose."""
    if not after or after.endswith("\n") or not before.startswith(after):
        return False
    lost = before[len(after) :]
    rest_of_line = lost.partition("\n")[0]
    lost_several_lines = "\n" in lost.strip()
    return bool(rest_of_line.strip()) and lost_several_lines


def _keeps_most(before: str, after: str) -> bool:
    """Return whether unchanged lines make up three quarters of the text. This is a quick test."""
    gone = set(before.split("\n")).difference(after.split("\n"))
    return sum(map(len, gone)) * 4 <= len(before)


def _flat(text: str) -> str:
    return " ".join(text.lower().split())
