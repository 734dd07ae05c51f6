"""What is wrong with a merged skill though nothing in it conflicted, since it spans places."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from skillman._rules.merge.following.moves import prose
from skillman._rules.notice import Notice
from skillman._rules.text.markdown import headings
from skillman._rules.tree import Tree, decode


def seam_warnings(merged: Tree, fork: Tree, upstream: Tree) -> Iterator[Notice]:
    removed = sorted(fork.keys() - merged.keys())
    for path in prose({path: it for path, it in merged.items() if it != upstream.get(path)}):
        text, mine, other = (
            decode(it[path].data) if path in it else "" for it in (merged, fork, upstream)
        )
        for title, line in _doubled(text, mine, other):
            message = f"the merge has the heading {title!r} more often than either side"
            hint = "Each side has a section of that name. Join them, or drop one."
            yield Notice("warning", "doubled", message, path=path, line=line, hint=hint)
        for gone in removed:
            way = posixpath.relpath(f"/{gone}", f"/{posixpath.dirname(path)}")
            name = re.compile(rf"(?<![\w./-])(?:\./)?(?:{re.escape(gone)}|{re.escape(way)})\b")
            if (found := name.search(text)) and not name.search(other):
                message = f"the fork's text names {gone}, which upstream has removed or renamed"
                line = text.count("\n", 0, found.start()) + 1
                yield Notice("warning", "dangling", message, path=path, line=line)


def _doubled(text: str, *sides: str) -> Iterator[tuple[str, int]]:
    found = [] if text in sides else headings(text)
    counts = Counter(it.title for it in found)
    if len(counts) < len(found):
        mine, other = (Counter(it.title for it in headings(side)) for side in sides)
        lines = {it.title: it.line + 1 for it in found}
        # A title that already recurs, such as "Example", is meant to.
        yield from ((it, lines[it]) for it in counts if counts[it] > 1 >= (mine | other)[it])
