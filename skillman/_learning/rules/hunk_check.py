"""Whether a proposed text for a conflict is both sides' edits, and nothing else."""

import re
from collections import Counter
from collections.abc import Iterator
from textwrap import dedent

from skillman._learning.rules.loss import text_losses
from skillman._rules.merge.values import Conflict
from skillman._rules.text.statements import statements
from skillman._rules.text.words import words

_STEP_NUMBER = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)
_SYMBOL = re.compile(r"[^\w\s,.;、，。；]")
_JOINING = ("and",)


def hunk_faults(conflict: Conflict, answer: str) -> list[str]:
    """Every reason to refuse `answer`, each as a clause."""
    base = {found.text for found in statements(dedent(conflict.base))}
    faults: list[str] = []
    for side in (conflict.ours, conflict.theirs):
        if all(line in answer.split("\n") for line in side.splitlines()):
            continue
        added = [found for found in statements(dedent(side)) if found.text not in base]
        for found in added:
            faults += map(str, text_losses(found.text, answer, prose=found.kind != "code"))
    return list(
        dict.fromkeys([*faults, *_miscounted(conflict, answer), *_shifted(conflict, answer)])
    )


def _miscounted(conflict: Conflict, answer: str) -> Iterator[str]:
    """Each word must be there as often as the two edits, made together, would leave it.

    That refuses invented text, a deletion undone, and two versions of one line side by side.
    """
    base, ours, theirs, got = map(_count, (conflict.base, conflict.ours, conflict.theirs, answer))
    for word in base | ours | theirs | got:
        one, other = ours[word] - base[word], theirs[word] - base[word]
        separate = base[word] + one + other
        shared = base[word] + max(one, other, key=abs) if one * other > 0 else separate
        if got[word] < min(separate, shared):
            yield f"{word!r} would be lost"
        elif got[word] > max(separate, shared, 0) + (word in _JOINING):
            yield f"{word!r} is there more often than the two edits leave it"


def _shifted(conflict: Conflict, answer: str) -> Iterator[str]:
    """In a script or a nested list, indentation is meaning."""
    lines = [line.rstrip() for line in f"{conflict.ours}\n{conflict.theirs}".split("\n")]
    indents = {_indent(line) for line in lines if line}
    bare = {line.lstrip() for line in lines}
    for line in filter(None, map(str.rstrip, answer.split("\n"))):
        if line not in lines and (line.lstrip() in bare or _indent(line) not in indents):
            yield f"the indentation of {line.strip()!r} has changed"


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _count(text: str) -> Counter[str]:
    unnumbered = _STEP_NUMBER.sub("", text)
    return Counter([*words(unnumbered), *_SYMBOL.findall(unnumbered)])
