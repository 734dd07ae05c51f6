"""Finding the conflict markers that a merge left behind."""

import re

from skillman._rules.tree import Tree, decode, is_text

_MARKER = re.compile(r"^(<{7}|>{7})(?: .*)?\r?$", re.MULTILINE)


def marker_lines(data: bytes) -> list[int]:
    """The lines, from 1, that open or close a conflict."""
    if not (_has(data, b"<") or _has(data, b">")) or not is_text(data):
        return []
    text = decode(data)
    lines, line, position = [], 1, 0
    for match in _MARKER.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        # Seven closing brackets with no label are also a deep quotation.
        if match[1][0] == "<" or match[0].rstrip() != match[1]:
            lines.append(line)
    return lines


def marked_files(tree: Tree) -> dict[str, int]:
    """Each file with markers, and the line of its first."""
    return {path: lines[0] for path, file in tree.items() if (lines := marker_lines(file.data))}


def unquoted_markers(tree: Tree) -> dict[str, int]:
    """The same, less Markdown that shows markers as an example in a code block."""
    found = {}
    for path in marked_files(tree):
        from skillman._rules.text.markdown import code_lines

        data = tree[path].data
        quoted = code_lines(decode(data)) if path.lower().endswith(".md") else set()
        if lines := [line for line in marker_lines(data) if line - 1 not in quoted]:
            found[path] = lines[0]
    return found


def _has(data: bytes, bracket: bytes) -> bool:
    # One byte is found many times faster than seven, and most prose has none.
    return bracket in data and bracket * 7 in data
