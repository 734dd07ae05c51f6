"""Edits to separate sentences of a paragraph, or to separate clauses of a long sentence.

Nothing smaller than a clause is ever merged, so each clause of the result is one that a side wrote.
"""

from collections.abc import Callable

from skillman._rules.textmerge import segments
from skillman._rules.textmerge.rewrap import merge_rewrapped, unwrapped
from skillman._rules.textmerge.rivals import are_rivals
from skillman._rules.textmerge.spans import Edit, contains, cut, spans
from skillman._rules.textmerge.values import Resolution, pick
from skillman._rules.textmerge.words import force, names, negative, refers_back, uses_dropped_name
from skillman._rules.tree import encode

# More than fits on a line. A shorter sentence is a single thought, whatever commas it has.
_LONG_BYTES = 100

_Merge = Callable[[str, str, str], Resolution | None]


def merge_prose(base: str, ours: str, theirs: str) -> Resolution | None:
    if (text := merge_rewrapped(base, ours, theirs)) is not None:
        return Resolution(text, "rewrap")
    if uses_dropped_name(base, ours, theirs) or uses_dropped_name(base, theirs, ours):
        return None
    # With a space in front, the first sentence looks like any other.
    parts = (segments.sentences(" " + text) for text in (base, ours, theirs))
    merged = _merge_parts(*parts, rule="sentences", finer=_merge_sentence)
    return merged and Resolution(merged.text.lstrip(), merged.rule)


def _merge_sentence(base: str, ours: str, theirs: str) -> Resolution | None:
    if len(encode(base)) < _LONG_BYTES:
        return None
    # A lead-in, as in "Never: a; b", governs every statement after it.
    if len({negative(text[: text.find(": ") + 1]) for text in (base, ours, theirs)}) > 1:
        return None
    # The full stop belongs to the sentence, not to whichever clause comes last.
    stop = "." if all(text.endswith(".") for text in (base, ours, theirs)) else ""
    parts = (segments.statements(text.removesuffix(stop)) for text in (base, ours, theirs))
    merged = _merge_parts(*parts, rule="clauses", finer=_merge_statement)
    return merged and Resolution(merged.text + stop, merged.rule)


def _merge_statement(base: str, ours: str, theirs: str) -> Resolution | None:
    # A new "never" or "unless" governs clauses that the other side wrote without it.
    was, mine, other = (force(segments.without_asides(text)) for text in (base, ours, theirs))
    if not was == mine == other:
        return None
    parts = map(segments.clauses, (base, ours, theirs))
    return _merge_parts(*parts, rule="clauses", finer=_merge_asides, joined=True)


def _merge_asides(base: str, ours: str, theirs: str) -> Resolution | None:
    """Both sides changed one clause, but only inside its brackets."""
    versions = [segments.asides(text) for text in (base, ours, theirs)]
    if len({(len(parts), *parts[::2]) for parts in versions}) > 1:
        return None
    merged = []
    for was, mine, other in zip(*versions, strict=True):
        text = pick(was, mine, other)
        if text is None and len(encode(was)) >= _LONG_BYTES and segments.asides(was) == [was]:
            inner = merge_prose(was, mine, other)
            text = inner and inner.text
        if text is None:
            return None
        merged.append(text)
    return Resolution("".join(merged), "clauses")


def _merge_parts(
    base: list[str],
    ours: list[str],
    theirs: list[str],
    *,
    rule: str,
    finer: _Merge,
    joined: bool = False,
) -> Resolution | None:
    """`joined` parts are those of one statement: none of them can be read by itself."""

    def leans(insertion: Edit, above: Edit) -> bool:
        one, other = (ours, theirs) if insertion.ours else (theirs, ours)
        was, now = "".join(cut(base, above.old)), "".join(cut(other, above.new))
        left_open = was.endswith(".") and not now.rstrip("*_").endswith((".", "!", "?"))
        if joined or left_open or not now or negative(was) != negative(now):
            return True
        same_subject = above.revision and not names(was) - names(now)
        return refers_back(one[insertion.new.start]) and not same_subject

    merged: list[str] = []
    added: dict[bool, list[str]] = {True: [], False: []}
    keys = ([unwrapped(part) for part in parts] for parts in (base, ours, theirs))
    found = list(spans(keys, leans))
    if _adds_to_rewrite([edit for span in found for edit in span.edits], len(base)):
        return None
    for span in found:
        was, mine, other = span.of(base, ours, theirs)
        sides = {edit.ours for edit in span.edits}
        if len(sides) == 1:
            for edit in span.edits:
                if not edit.revision:
                    added[edit.ours] += cut(ours if edit.ours else theirs, edit.new)
            merged += mine if True in sides else other
        elif not sides or [*map(unwrapped, mine)] == [*map(unwrapped, other)]:
            merged += pick(was, mine, other) or min(mine, other)
        elif not was and (both := _both_added(mine, other, joined)):
            merged += both
        elif len(was) == len(mine) == len(other) == 1 and (part := finer(*was, *mine, *other)):
            merged.append(part.text)
            rule = part.rule
        else:
            return None
    if are_rivals(added[True], added[False]):
        return None
    return Resolution("".join(merged), rule)


def _adds_to_rewrite(edits: list[Edit], size: int) -> bool:
    """Whether one side added to a text of which the other replaced most."""
    for ours in (True, False):
        replaced = sum(len(edit.old) for edit in edits if edit.ours == ours and not edit.revision)
        if replaced > max(size / 2, 1) and any(e.ours != ours and not e.old for e in edits):
            return True
    return False


def _both_added(ours: list[str], theirs: list[str], joined: bool) -> list[str] | None:
    for whole, part in (ours, theirs), (theirs, ours):
        if contains(whole, part):
            return whole
    if joined:
        # Clauses can follow in any order only as the items of an enumeration: , `a`, `b`
        separate = all(part.startswith(", `") for part in ours + theirs)
    else:
        # Within a line, each would follow on from the sentence before, and only one of them can.
        separate = all(part[0] == "\n" and not part.endswith(":") for part in ours + theirs)
        separate = separate and not refers_back(ours[0]) and not refers_back(theirs[0])
    return ours + theirs if separate and not are_rivals(ours, theirs) else None
