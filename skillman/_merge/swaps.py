"""Names that a fork has done away with: making a standing swap, and noticing one that is back."""

import re
from collections.abc import Iterable

from skillman._merge.conflicts import marked_conflicts, marked_lines, render
from skillman._merge.edits import Swap, find_edits, hunks_between, lines_in
from skillman._merge.trees import LABELS, Strategy, TreeMerge
from skillman._merge.values import CONFLICT, Conflict, FileMerge, Hunk, Piece, ask, plain, settled
from skillman._skill.header import skill_file
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import likeness
from skillman._skill.tree import Tree, changed_paths, saved_like, text_of

_CODE_SPAN = re.compile(r"`([^`\n]{4,60})`")
_COMPOUND = re.compile(r"[\w.-]+(?:[/:][\w.-]+)+")
_NAME_FIELD = re.compile(r"name\s*:")
# The share of words in common at which a new line is taken for an old one, reworded.
_REWORDED = 1 / 2


def swapped(tree: Tree, swaps: Iterable[Swap]) -> Tree:
    """Return a skill with some swaps made in all of its text, except in its own name."""
    result, main = dict(tree), skill_file(tree)
    for swap in swaps:
        for path, file in result.items():
            if swap.old not in text_of(file):
                continue
            text = "".join(
                line if path == main and _NAME_FIELD.match(line) else swap.apply(line)
                for line in lines_in(file)
            )
            result[path] = file._replace(data=saved_like(file.data, text))
    return result


def with_standing_swaps(base: Tree, upstream: Tree, swaps: Iterable[Swap]) -> tuple[Tree, Tree]:
    """Return the base and upstream's side of a merge, as if they had the fork's swaps too.

    Where upstream has respelled the old text, the base goes without that swap. Both sides have
    then changed the same words, which is a question.
    """
    for swap in swaps:
        if not _is_respelled(swap.old, base, upstream):
            base = swapped(base, [swap])
        upstream = swapped(upstream, [swap])
    return base, upstream


def _is_respelled(old: str, base: Tree, upstream: Tree) -> bool:
    """Return whether upstream has kept a line that had some text, and left that text out of it."""
    hunks = hunks_between(base, upstream)
    added = [line for hunk in hunks for line in hunk.added]
    for line in (line for hunk in hunks for line in hunk.removed if old in line):
        around = word_set(line.replace(old, " "))
        nearest = max(added, key=lambda new: likeness(around, word_set(new)), default="")
        if (
            nearest.count(old) < line.count(old)
            and likeness(around, word_set(nearest)) >= _REWORDED
        ):
            return True
    return any(old in "".join(hunk.removed) and _replaces(hunk.added, old) for hunk in hunks)


def _replaces(added: tuple[str, ...], old: str) -> bool:
    text = "".join(added)
    return bool(text.strip()) and old not in text


def names_in(text: str) -> set[str]:
    """Return the paths, commands and names in a text: inline code, and pairs like `docs/plans`."""
    names = set(_CODE_SPAN.findall(text))
    for compound in _COMPOUND.findall(text):
        parts = re.split("([/:])", compound)
        for index in range(0, len(parts) - 2, 2):
            first, divider, second = parts[index : index + 3]
            second = second.partition(".")[0]
            if len(first) > 2 and len(second) > 2:
                names.add(first + divider + second)
    return names


def ask_about_returned(merge: TreeMerge, base: Tree, fork: Tree, strategy: Strategy) -> None:
    """Ask about each new line that brings back a name which the fork had removed everywhere."""
    changed = changed_paths(base, fork)
    fork_lines = {line for file in fork.values() for line in lines_in(file)}
    removed = [
        line for path in changed for line in lines_in(base.get(path)) if line not in fork_lines
    ]
    if not removed:
        return
    fork_text = "".join(map(text_of, fork.values()))
    gone = names_in("".join(removed)) - names_in(fork_text)
    swaps = [edit.swap for edit in find_edits(base, fork) if edit.swap]
    gone_words = [
        re.compile(rf"(?<!\w){re.escape(swap.old)}(?!\w)")
        for swap in swaps
        if swap.old not in fork_text
    ]

    def is_back(line: str) -> bool:
        return bool(gone & names_in(line)) or any(word.search(line) for word in gone_words)

    def as_the_fork_would(line: str) -> str:
        for swap in swaps:
            line = swap.apply(line)
        return "" if is_back(line) else line

    # A line of the base can only be there because a person has chosen it.
    known = fork_lines.union(removed)
    for index, report in enumerate(merge.files):
        file = merge.tree.get(report.path)
        if file is None or report.action in ("ours", "theirs"):
            continue
        lines, marked = lines_in(file), marked_lines(file.data)
        pieces: list[Piece] = []
        for number, line in enumerate(lines):
            if line in known or number in marked or not is_back(line):
                pieces.append(plain(line))
            else:
                line = line.removesuffix("\n") + "\n"
                pieces.append(Conflict(base="", ours=as_the_fork_would(line), theirs=line))
        if settled(pieces):
            continue
        answered = [ask(strategy.resolver(report.path), piece) for piece in pieces]
        data = saved_like(file.data, render(answered, labels=LABELS, size=7)[0])
        merge.tree[report.path] = file._replace(data=data)
        if not settled(answered):
            hunks = [hunk for hunk in report.hunks if hunk.rule != CONFLICT]
            hunks += [Hunk(line, CONFLICT) for line, _ in marked_conflicts(data)]
            merge.files[index] = FileMerge(report.path, CONFLICT, report.detail, tuple(hunks))
