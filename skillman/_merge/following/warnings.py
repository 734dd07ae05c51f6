"""What a person should hear about a merge that is finished, or about an answer that they wrote."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from skillman._merge.following.blocks import markdown_paths
from skillman._skill.notice import Notice
from skillman._skill.text.cues import word_set
from skillman._skill.text.markdown import headings
from skillman._skill.text.words import FILLER, NEGATIONS, words
from skillman._skill.tree import Tree, decode

_MOST_PHRASES = 5
_MOST_WORDS = 12


def merge_warnings(merged: Tree, fork: Tree, upstream: Tree) -> Iterator[Notice]:
    """Warn of a heading that the merge doubled, and of a mention of a file that it removed."""
    removed = sorted(fork.keys() - merged.keys())
    for path in markdown_paths(merged):
        if merged[path] == upstream.get(path):
            continue
        text = _text(merged, path)
        their_text = _text(upstream, path)
        for title, line in _doubled_headings(text, ours=_text(fork, path), theirs=their_text):
            message = f"the merge has the heading {title!r} more often than either side"
            hint = "Each side has a section of that name. Join them, or drop one."
            yield Notice("warning", "doubled", message, path=path, line=line, hint=hint)
        for gone in removed:
            relative = posixpath.relpath(f"/{gone}", f"/{posixpath.dirname(path)}")
            name = re.compile(rf"(?<![\w./-])(?:\./)?(?:{re.escape(gone)}|{re.escape(relative)})\b")
            mention = name.search(text)
            if mention and not name.search(their_text):
                message = f"the fork's text names {gone}, which upstream has removed or renamed"
                line = text.count("\n", 0, mention.start()) + 1
                yield Notice("warning", "dangling", message, path=path, line=line)


def _text(tree: Tree, path: str) -> str:
    return decode(tree[path].data) if path in tree else ""


def _doubled_headings(merged: str, ours: str, theirs: str) -> Iterator[tuple[str, int]]:
    """Yield each title that only the merge repeats, with the last line that has it."""
    if merged in (ours, theirs):
        return
    found = headings(merged)
    last_lines = {heading.title: heading.line + 1 for heading in found}
    for title, count in Counter(heading.title for heading in found).items():
        # A title that a side already repeats, such as "Example", is meant to recur.
        if count > 1 and _count_title(ours, title) <= 1 and _count_title(theirs, title) <= 1:
            yield title, last_lines[title]


def _count_title(text: str, title: str) -> int:
    return sum(heading.title == title for heading in headings(text))


def left_out(base: str, side: str, other: str, answer: str) -> str:
    """Quote the phrases of one side that an answer lacks, unless the other side deleted them."""
    excused = word_set(answer) | (word_set(base) - word_set(other))
    phrases = []
    for is_excused, group in groupby(side.split(), lambda token: word_set(token) <= excused):
        tokens = list(group)
        if is_excused or not _says_something(" ".join(tokens)):
            continue
        phrase = " ".join(tokens[:_MOST_WORDS])
        if len(tokens) > _MOST_WORDS:
            phrase += "…"
        phrases.append(f'"{phrase}"')
    quoted = ", ".join(phrases[:_MOST_PHRASES])
    if len(phrases) > _MOST_PHRASES:
        quoted += f" and {len(phrases) - _MOST_PHRASES} more"
    return quoted


def _says_something(text: str) -> bool:
    return any(word in NEGATIONS or word not in FILLER for word in words(text))
