"""The preservation gate: whether a guarded skill still holds what it held."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from skillman._skill.header import SKILL_FILE, UnloadableError, read_header, skill_file
from skillman._skill.names import key_of
from skillman._skill.tree import Tree, decode, is_text, with_lf

SMALL_FILE_BYTES = 512

_STEP_NUMBER = (
    r"^\W*(?:(?:step|phase|stage|part)\s*)?\d+(?:\.\d+)*[a-z]?(?:[\s.):\u2013\u2014-]+|$)"
)

_MARKER = re.compile(r"^(<{7}|>{7})(?: .*)?\r?$", re.MULTILINE)


class Outline(NamedTuple):
    """What the gate reads from a SKILL.md. `problem` says why it does not load."""

    name: str
    description: str
    headings: list[str]
    problem: str = ""


class Measure(NamedTuple):
    """One state of a skill. A binary file has size 0 here: only its presence is guarded."""

    sizes: dict[str, int]
    headings: list[str]
    described: bool
    marked: list[str]

    def without(self, paths: Collection[str]) -> "Measure":
        """Return the measure with some files no longer counted."""
        sizes = {path: size for path, size in self.sizes.items() if path not in paths}
        return self._replace(sizes=sizes)


class Losses(NamedTuple):
    files: list[str]
    headings: list[str]


class Waiver(NamedTuple):
    """What a person has accepted in a file: the percentage replaced, and seeming elisions."""

    replaced: int
    phrases: list[str]


class Guard(NamedTuple):
    """The last accepted state, and the rewritten base with what a person let go of it."""

    baseline: Measure
    base: Measure
    accepted: Losses


class Failure(NamedTuple):
    rule: str
    path: str
    message: str
    line: int | None = None


def outline_of(tree: Tree, folder: str) -> Outline:
    """Return a skill's name, description and headings, or the reason why it does not load."""
    from skillman._skill.text.markdown import headings

    try:
        header = read_header(tree, folder)
    except UnloadableError as error:
        return Outline(folder, "", [], error.message)
    titles = [heading.title for heading in headings(decode(tree[header.file].data))]
    return Outline(header.name, header.description, titles)


def measure(tree: Tree, outline: Outline) -> Measure:
    """Return the file sizes, headings and marked files that later states are judged against."""
    sizes = {
        path: len(with_lf(file.data)) if is_text(file.data) else 0 for path, file in tree.items()
    }
    return Measure(sizes, outline.headings, bool(outline.description), sorted(marked_files(tree)))


def losses(base: Measure, tree: Tree, outline: Outline) -> Losses:
    """Return the files and headings lost since the base, for `accept` to record."""
    files = [failure.path for failure in _file_failures(base, tree, [], "")]
    return Losses(files, _without(base.headings, outline.headings))


def judge(key: str, tree: Tree, outline: Outline, guard: Guard) -> list[Failure]:
    """Return every way in which a skill fails the gate, once for each rule and file.

    An empty list means that the skill may be served.
    """
    baseline, base, accepted = guard
    path = skill_file(tree) or SKILL_FILE
    found = [
        *_file_failures(baseline, tree, [], "the baseline"),
        # A merge refreshes the baseline, so only the base can show erosion across merges.
        *_file_failures(base, tree, accepted.files, "the base"),
        *_marker_failures(tree, baseline.marked + base.marked),
    ]
    if outline.problem:
        # A missing SKILL.md has usually been reported above.
        if path in tree or not found:
            found.append(Failure("unloadable", path, outline.problem))
    else:
        kept = _without(base.headings, accepted.headings)
        found += _heading_failures(path, baseline.headings, outline, "the baseline")
        found += _heading_failures(path, kept, outline, "the base")
        found += _identity_failures(key, path, outline, baseline.described)
    first_of_each = {(failure.rule, failure.path): failure for failure in reversed(found)}
    return sorted(first_of_each.values(), key=found.index)


def _file_failures(then: Measure, tree: Tree, waived: list[str], label: str) -> Iterator[Failure]:
    """Yield a failure for each measured file that is now missing or under half its size.

    `label` names the earlier state in the message.
    """
    for path, size in sorted(then.sizes.items()):
        if path in waived:
            continue
        # Mending `skill.md` to `SKILL.md` loses nothing.
        file = tree.get((skill_file(tree) or path) if path.lower() == "skill.md" else path)
        if file is None:
            yield Failure("missing", path, f"{path} is missing")
        elif size >= SMALL_FILE_BYTES and (now := len(with_lf(file.data))) * 2 < size:
            message = f"{path} is under half its size: {now} bytes, against {size} in {label}"
            yield Failure("shrunk", path, message)


def _heading_failures(path: str, then: list[str], now: Outline, label: str) -> Iterator[Failure]:
    """Yield a failure if more than a third of the earlier headings are gone."""
    lost = _without(then, now.headings)
    if len(lost) * 3 > len(then):
        named = ", ".join(repr(title) for title in lost[:3]) + (", ..." if lost[3:] else "")
        count = f"{len(lost)} of {len(then)} in {label}"
        message = f"{path} has lost more than a third of its headings: {count} ({named})"
        yield Failure("headings", path, message)


def _identity_failures(key: str, path: str, now: Outline, described: bool) -> Iterator[Failure]:
    """Yield a failure if the skill has changed its name or lost its description."""
    if key not in (now.name, key_of(now.name)):
        yield Failure("renamed", path, f"{path} now has the name '{now.name}', not '{key}'")
    elif described and not now.description:
        message = f"{path} has lost its description, without which agents do not load it"
        yield Failure("unloadable", path, message)


def _marker_failures(tree: Tree, expected: list[str]) -> Iterator[Failure]:
    for path, line in marked_files(tree).items():
        if path not in expected:
            yield Failure("markers", path, f"{path} has conflict markers at line {line}", line)


def _without(titles: list[str], others: list[str]) -> list[str]:
    """Return the titles that have no counterpart in `others`, each of which matches only one."""
    if not others:
        return titles
    # The usual case, and the quick one: all are still there, in order.
    remaining = iter(others)
    if all(title in remaining for title in titles):
        return []
    spare = Counter(map(_bare_title, others))
    unmatched = []
    for title in titles:
        spare[_bare_title(title)] -= 1
        if spare[_bare_title(title)] < 0:
            unmatched.append(title)
    return unmatched


def _bare_title(title: str) -> str:
    """Return a title without its emphasis, letter case, step number and closing punctuation."""
    plain = " ".join(re.sub(r"[*_`]", "", title).casefold().split())
    return re.sub(_STEP_NUMBER, "", plain).rstrip(".:")


def marker_lines(data: bytes) -> list[int]:
    """Return the numbers, from 1, of the lines that open or close a merge conflict."""
    if not (_has_seven(data, b"<") or _has_seven(data, b">")) or not is_text(data):
        return []
    text = decode(data)
    lines, line, position = [], 1, 0
    for match in _MARKER.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        # Seven closing brackets with no label are also a deep quotation.
        opens = match[1].startswith("<")
        has_label = match[0].rstrip() != match[1]
        if opens or has_label:
            lines.append(line)
    return lines


def marked_files(tree: Tree) -> dict[str, int]:
    """Return each file that has conflict markers, with the line of its first."""
    return {path: lines[0] for path, file in tree.items() if (lines := marker_lines(file.data))}


def unquoted_markers(tree: Tree) -> dict[str, int]:
    """Return each file's first line with a conflict marker, outside Markdown's code blocks."""
    found = {}
    for path in marked_files(tree):
        from skillman._skill.text.markdown import code_lines

        data = tree[path].data
        quoted = code_lines(decode(data)) if path.lower().endswith(".md") else set()
        if lines := [line for line in marker_lines(data) if line - 1 not in quoted]:
            found[path] = lines[0]
    return found


def _has_seven(data: bytes, bracket: bytes) -> bool:
    # One byte is found many times faster than seven, and most prose has none.
    return bracket in data and bracket * 7 in data
