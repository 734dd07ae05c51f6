"""The two ways in which both sides may change one sentence, and it still says what they meant."""

import re
from collections.abc import Iterator

from skillman._merge.lines import matches
from skillman._merge.markdown.rewrap import unwrapped
from skillman._merge.spans import contains, spans
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import negative, words

# A token has the spaces before it, since `rm -r /tmp` is not `rm -r / tmp`.
_TOKEN = re.compile(r"\s*(?:\w+|[^\w\s])")
_NAME = r"[\w+#-]++(?:\.\w++)*+"
_ITEM = rf"`[^`\n]++`|\*\*[^*\n]++\*\*|[A-Z]{_NAME}(?: [A-Z]{_NAME})*+|{_NAME}"
_WITH_COMMAS = re.compile(
    rf"(?<![\w`*/.-])(?:{_ITEM})(?:, (?!(?:and|or) )(?:{_ITEM}))*+(?:(,? (?:and|or) )(?:{_ITEM}))?"
)
_WITH_SLASHES = re.compile(
    r"(?<![^\s(])(?:`[^`\n/]++`|[\w+#-]++)(?:/(?:`[^`\n/]++`|[\w+#-]++))++(?!/|\.\w)"
)
# With one of these, a longer list is no longer only more of the same.
_LIMITS = frozenset(
    words(
        "only just except unless if when until either both exactly most least then order"
        " one two three four five six seven eight nine ten nur seulement solo sólo 只 仅"
    )
)
_BEFORE_A_PATH = re.compile(r"\b(?:in|into|to|under|at|from|see|read|run|edit|open):? \(?\Z", re.I)
_LONGEST = 2000


def merge_wording(base: str, ours: str, theirs: str) -> str | None:
    if max(map(len, (base, ours, theirs))) > _LONGEST:
        return None
    mine, other = _word_edits(base, ours), _word_edits(base, theirs)
    if mine and other and (mine < other or other < mine):
        # One side has made the other's very edit, so its sentence already is the sum.
        return theirs if mine < other else ours
    return _merge_enumeration(base, ours, theirs)


def _word_edits(base: str, side: str) -> set[tuple[int, int, tuple[str, ...]]]:
    old, new = _TOKEN.findall(unwrapped(base)), _TOKEN.findall(unwrapped(side))
    edits, at, to = set(), 0, 0
    for a, b, size in matches(old, new):
        if (at, to) != (a, b):
            edits.add((at, a, tuple(new[to:b])))
        at, to = a + size, b + size
    return edits


def _merge_enumeration(base: str, ours: str, theirs: str) -> str | None:
    """Each side added names to one list of them, and changed nothing else."""
    if any(negative(text) or _LIMITS & word_set(text) for text in (ours, theirs)):
        return None
    for pattern, divider in (_WITH_COMMAS, ", "), (_WITH_SLASHES, "/"):
        for found in pattern.finditer(base):
            before, after = base[: found.start()], base[found.end() :]
            lists = [found, *_between(pattern, before, after, ours, theirs)]
            # A number beside a list is likely to be its length.
            if len(lists) < 3 or re.search(r"\b\d+ ", before) or before.count("`") % 2:
                continue
            if divider == "/" and found[0].islower() and _BEFORE_A_PATH.search(before):
                continue
            if merged := _merge_lists(lists, divider):
                return before + merged + after
    return None


def _between(
    pattern: re.Pattern[str], before: str, after: str, *texts: str
) -> Iterator[re.Match[str]]:
    for text in texts:
        is_alike = text.startswith(before) and text.endswith(after)
        if is_alike and (found := pattern.fullmatch(text, len(before), len(text) - len(after))):
            yield found


def _merge_lists(lists: list[re.Match[str]], divider: str) -> str | None:
    lasts = [found[1] if found.re.groups and found[1] else divider for found in lists]
    was, mine, other = (
        re.findall(_ITEM, found[0].replace(last, divider))
        for found, last in zip(lists, lasts, strict=True)
    )
    is_same_kind = len({last.strip(", ") for last in lasts}) == 1
    if len(was) < 2 or not (is_same_kind and contains(mine, was) and contains(other, was)):
        return None
    merged: list[str] = []
    for span in spans((was, mine, other), leans=lambda *_: False):
        _, own, others = span.of(was, mine, other)
        merged += [*own, *(item for item in others if item not in own)]
    # Two numbers or versions are more likely two values of one thing.
    if len({*merged}) < len(merged) or any(token[0].isdigit() for token in {*merged} - {*was}):
        return None
    return divider.join(merged[:-1]) + max(lasts, key=len) + merged[-1]
