"""The two ways in which both sides may change one sentence, and it still says what they meant."""

import re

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
    """Merge a sentence that both sides changed, or return None for a conflict.

    It merges if one side's edits include all of the other's, or both only added to a list in it.
    """
    if max(map(len, (base, ours, theirs))) > _LONGEST:
        return None
    mine, other = _word_edits(base, ours), _word_edits(base, theirs)
    if mine and other and (mine < other or other < mine):
        # One side has made the other's very edit, so its sentence already is the sum.
        return theirs if mine < other else ours
    return _merge_enumeration(base, ours, theirs)


def _word_edits(base: str, side: str) -> set[tuple[int, int, tuple[str, ...]]]:
    """Return a side's edits, each as the start and stop of the base's tokens and the new ones."""
    old, new = _TOKEN.findall(unwrapped(base)), _TOKEN.findall(unwrapped(side))
    edits = set()
    old_done = new_done = 0
    for old_start, new_start, size in matches(old, new):
        if (old_done, new_done) != (old_start, new_start):
            edits.add((old_done, old_start, tuple(new[new_done:new_start])))
        old_done, new_done = old_start + size, new_start + size
    return edits


def _merge_enumeration(base: str, ours: str, theirs: str) -> str | None:
    """Merge a sentence in which each side only added names to one list, as in "A, B and C".

    Return None if a side changed anything else, or a longer list might not mean more of the same.
    """
    # With "not" or "only", one side's addition changes what the other side's sentence allows.
    if any(negative(text) or _LIMITS & word_set(text) for text in (ours, theirs)):
        return None
    for pattern, divider in (_WITH_COMMAS, ", "), (_WITH_SLASHES, "/"):
        for base_list in pattern.finditer(base):
            before, after = base[: base_list.start()], base[base_list.end() :]
            our_list = _list_between(pattern, before, after, ours)
            their_list = _list_between(pattern, before, after, theirs)
            if our_list is None or their_list is None:
                continue
            # A number before a list is likely to be its length.
            if re.search(r"\b\d+ ", before):
                continue
            is_in_code_span = before.count("`") % 2 == 1
            if is_in_code_span:
                continue
            # "See docs/api" names a path, and no list.
            if divider == "/" and base_list[0].islower() and _BEFORE_A_PATH.search(before):
                continue
            if merged := _merge_lists([base_list, our_list, their_list], divider):
                return before + merged + after
    return None


def _list_between(
    pattern: re.Pattern[str], before: str, after: str, text: str
) -> re.Match[str] | None:
    """Return the list in a text that is exactly `before`, one list, and `after`, else None."""
    if not text.startswith(before) or not text.endswith(after):
        return None
    return pattern.fullmatch(text, len(before), len(text) - len(after))


def _merge_lists(lists: list[re.Match[str]], divider: str) -> str | None:
    """Return one list with both sides' additions, given the base's, ours and theirs.

    Return None if a side removed an item, or changed "and" to "or" or the like.
    """
    # The last two items may have an "and" or an "or" between them, which is the pattern's group.
    last_dividers = [found[1] if found.re.groups and found[1] else divider for found in lists]
    was, mine, other = (
        re.findall(_ITEM, found[0].replace(last, divider))
        for found, last in zip(lists, last_dividers, strict=True)
    )
    is_same_kind = len({last.strip(", ") for last in last_dividers}) == 1
    if len(was) < 2 or not (is_same_kind and contains(mine, was) and contains(other, was)):
        return None
    merged: list[str] = []
    for span in spans((was, mine, other), leans=lambda *_: False):
        _, own, others = span.of(was, mine, other)
        merged += [*own, *(item for item in others if item not in own)]
    if len(set(merged)) < len(merged):
        return None
    # Two numbers or versions are more likely two values of one thing.
    if any(item[0].isdigit() for item in set(merged) - set(was)):
        return None
    return divider.join(merged[:-1]) + max(last_dividers, key=len) + merged[-1]
