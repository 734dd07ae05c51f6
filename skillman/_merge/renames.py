"""Telling which new file, or new skill, is an old one under another name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from skillman._skill.tree import Tree, with_lf

SIMILAR = 0.5
"""The share of content that makes two things the same one. Git's default for renames, too."""

_MOST_HOLDERS = 50

Content = dict[int, int]
"""Each distinct line's hash, and its length."""


def content_of(texts: Iterable[bytes]) -> Content:
    lines = (line.strip() for data in texts for line in with_lf(data).split(b"\n"))
    return {hash(line): len(line) for line in lines if line}


def overlap(first: Content, second: Content) -> float:
    """Return the share of the larger content that is in lines that both have, from 0 to 1."""
    shared = sum(first[line] for line in first.keys() & second.keys())
    return shared / max(sum(first.values()), sum(second.values()), 1)


def unique_matches(gone: Mapping[str, Content], new: Mapping[str, Content]) -> dict[str, str]:
    """Pair old names with new ones, where each is the other's single best match."""
    holders = defaultdict(list)
    for name, content in new.items():
        for line in content:
            holders[line].append(name)
    by_old: dict[str, list[tuple[float, str]]] = defaultdict(list)
    by_new: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for old, content in gone.items():
        # A line that most files share identifies none of them, and would make this quadratic.
        telling = (line for line in content if len(holders.get(line, ())) <= _MOST_HOLDERS)
        candidates = Counter(name for line in telling for name in holders.get(line, ()))
        for name in candidates:
            if (score := overlap(content, new[name])) >= SIMILAR:
                by_old[old].append((score, name))
                by_new[name].append((score, old))
    best = {old: _single_best(scores) for old, scores in by_old.items()}
    return {old: name for old, name in best.items() if name and _single_best(by_new[name]) == old}


def renamed_files(before: Tree, after: Tree) -> dict[str, str]:
    """Return the new path of each file that was renamed, by its old path."""
    gone, new = before.keys() - after.keys(), after.keys() - before.keys()
    if not gone or not new:
        return {}
    return unique_matches(
        {path: content_of([before[path].data]) for path in gone},
        {path: content_of([after[path].data]) for path in new},
    )


def _single_best(scores: list[tuple[float, str]]) -> str | None:
    """Return the name with the highest score, or None if two share it."""
    first, *rest = sorted(scores, reverse=True)
    return None if rest and rest[0][0] == first[0] else first[1]
