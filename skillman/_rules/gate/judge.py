"""The preservation gate: whether a guarded skill still holds what it held."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skillman._rules.gate.markers import marked_files
from skillman._rules.skill.header import SKILL_FILE, UnloadableError, read_header, skill_file
from skillman._rules.skill.names import key_of
from skillman._rules.tree import Tree, decode, is_text, with_lf

SMALL_FILE_BYTES = 512

_STEP_NUMBER = (
    r"^\W*(?:(?:step|phase|stage|part)\s*)?\d+(?:\.\d+)*[a-z]?(?:[\s.):\u2013\u2014-]+|$)"
)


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
    from skillman._rules.text.markdown import headings

    try:
        header = read_header(tree, folder)
    except UnloadableError as error:
        return Outline(folder, "", [], error.message)
    titles = [heading.title for heading in headings(decode(tree[header.file].data))]
    return Outline(header.name, header.description, titles)


def measure(tree: Tree, outline: Outline) -> Measure:
    sizes = {
        path: len(with_lf(file.data)) if is_text(file.data) else 0 for path, file in tree.items()
    }
    return Measure(sizes, outline.headings, bool(outline.description), sorted(marked_files(tree)))


def losses(base: Measure, tree: Tree, outline: Outline) -> Losses:
    """What `accept` records, so that the base stops counting against it."""
    files = [failure.path for failure in _file_failures(base, tree, [], "")]
    return Losses(files, _without(base.headings, outline.headings))


def judge(key: str, tree: Tree, outline: Outline, guard: Guard) -> list[Failure]:
    """Every way in which a skill fails. None means that it may serve."""
    baseline, base, accepted = guard
    path = skill_file(tree) or SKILL_FILE
    found = [
        *_file_failures(baseline, tree, [], "the baseline"),
        # A merge refreshes the baseline, so only the base can show erosion across merges.
        *_file_failures(base, tree, accepted.files, "the base"),
        *_marker_failures(tree, baseline.marked + base.marked),
    ]
    if outline.problem:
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
    lost = _without(then, now.headings)
    if len(lost) * 3 > len(then):
        named = ", ".join(repr(title) for title in lost[:3]) + (", ..." if lost[3:] else "")
        count = f"{len(lost)} of {len(then)} in {label}"
        message = f"{path} has lost more than a third of its headings: {count} ({named})"
        yield Failure("headings", path, message)


def _identity_failures(key: str, path: str, now: Outline, described: bool) -> Iterator[Failure]:
    if key_of(now.name) != key:
        yield Failure("renamed", path, f"{path} now has the name '{now.name}', not '{key}'")
    elif described and not now.description:
        message = f"{path} has lost its description, without which agents do not load it"
        yield Failure("unloadable", path, message)


def _marker_failures(tree: Tree, expected: list[str]) -> Iterator[Failure]:
    for path, line in marked_files(tree).items():
        if path not in expected:
            yield Failure("markers", path, f"{path} has conflict markers at line {line}", line)


def _without(titles: list[str], others: list[str]) -> list[str]:
    """The titles with no counterpart, each of `others` standing for one."""
    if not others:
        return titles
    # The usual case, and the quick one: all are still there, in order.
    remaining = iter(others)
    if all(title in remaining for title in titles):
        return []
    spare = Counter(map(_gist, others))
    unmatched = []
    for title in titles:
        spare[_gist(title)] -= 1
        if spare[_gist(title)] < 0:
            unmatched.append(title)
    return unmatched


def _gist(title: str) -> str:
    plain = " ".join(re.sub(r"[*_`]", "", title).casefold().split())
    return re.sub(_STEP_NUMBER, "", plain).rstrip(".:")
