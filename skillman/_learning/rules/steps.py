"""Tidying as single steps on numbered lines. Whatever no step names stays word for word."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skillman._learning.rules.lessons import Ruling
from skillman._model.redaction import MARK, redact
from skillman._skill.notes import inert_line
from skillman._skill.text.markdown import blocks, headings
from skillman._skill.text.statements import statements
from skillman._skill.tree import decode, encode, saved_like

_ITEM = re.compile(r"(?:[-*+]|(?P<number>\d+)[.)]) ")


@dataclass(frozen=True)
class Step:
    """One change to the lines from `first` to `last`. Unused numbers are 0, and texts empty."""

    action: Literal["drop", "move", "reword", "settle"]
    first: int
    last: int
    others: list[int] = field(default_factory=list)
    text: str = ""
    reason: str = ""


# Both requests have this one schema, because a provider's cache starts with it.
@dataclass(frozen=True)
class Steps:
    """Fill the list that the task asks for, and leave the other empty."""

    steps: list[Step] = field(default_factory=list)
    verdicts: list[Ruling] = field(default_factory=list)


class _Line(NamedTuple):
    path: str
    text: str


class Document:
    """Markdown files whose lines are numbered in one series, from 1."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self._lines: dict[int, _Line] = {}
        self._levels: dict[int, int] = {}
        self._blocks: list[range] = []
        # The lines before which a text can be cut without breaking a block.
        self._cuts: set[int] = set()
        for path, text in texts.items():
            top, plain = len(self._lines) + 1, text.removeprefix("\ufeff").replace("\r\n", "\n")
            for number, line in enumerate(plain.removesuffix("\n").split("\n"), top):
                self._lines[number] = _Line(path, line)
            self._levels |= {top + heading.line: heading.level for heading in headings(plain)}
            for token in blocks(plain):
                if not token.map:
                    continue
                span = range(top + token.map[0], top + token.map[1])
                self._cuts |= {span.start, span.stop}
                if token.type == "list_item_open":
                    self._blocks.append(span)
                elif token.type in ("inline", "table_open"):
                    rows = [n for n in span if self._lines[n].text.lstrip().startswith("|")]
                    self._cuts.update(rows[2:])

    def numbered(self) -> str:
        """Write the files out for a model."""
        parts: dict[str, list[str]] = defaultdict(list)
        for number, line in self._lines.items():
            parts[line.path].append(f"{number}|{line.text}")
        return "\n\n".join(f"# {path}\n\n" + "\n".join(lines) for path, lines in parts.items())

    def path_of(self, number: int) -> str:
        """Return the file that has a line."""
        return self._lines[number].path

    def text_of(self, step: Step) -> str:
        """Return the text that a step is about."""
        if step.action in ("drop", "settle") and step.text:
            return step.text
        return self._joined(range(step.first, step.last + 1))

    def describe(self, step: Step) -> list[str]:
        """Say what a step does, in the files' own words, for the judge and for a person."""
        verb = "drop" if step.action == "settle" else step.action
        lines = [f"{verb} in {self.path_of(step.first)}: {self.text_of(step).strip()}"]
        labels = {"drop": "covered by", "settle": "contradicted by", "move": "to follow"}
        for number in step.others:
            line = self._lines[number]
            lines.append(f"{labels.get(step.action, 'see')} {line.path}: {line.text.strip()}")
        if step.action == "reword":
            lines.append(f"new text: {step.text}")
        elif step.action == "move" and not step.others:
            lines.append(f"to a new last section: {step.text}")
        return lines

    def fault(self, step: Step, earlier: Sequence[Step], fixed: Collection[int] = ()) -> str:
        """Return why a step cannot be taken after the `earlier` ones, or nothing."""
        if (
            step.first > step.last
            or not {step.first, step.last, *step.others} <= self._lines.keys()
        ):
            return "it names lines that are not there"
        span = set(range(step.first, step.last + 1))
        whole = self._joined(sorted(span))
        if self.path_of(step.first) != self.path_of(step.last) or not whole.strip():
            return "it names no passage of one file"
        if not span.isdisjoint(fixed):
            return "those lines may only be added to"
        if redact(whole) != whole or MARK in step.text:
            return "those lines seem to hold a secret"
        if step.action in ("drop", "settle") and step.text:
            sentences = [found.text for found in statements(self.texts[self.path_of(step.first)])]
            if whole.count(step.text) != 1 or step.text not in sentences:
                return "it quotes no whole sentence of those lines"
        elif not self._is_whole(step):
            return "it would cut a paragraph, a list item or a section in two"
        if step.action in ("drop", "settle") and not self._joined(step.others).strip():
            return "it names no line that stays in its place"
        if step.action == "move" and not self._has_destination(step):
            return "it names no place to move to"
        if step.action == "reword" and not step.text.strip():
            return "it has no new text"
        changed = {n for other in earlier for n in range(other.first, other.last + 1)}
        needed = {number for other in earlier for number in other.others}
        if span & (changed | needed) or not (span | changed).isdisjoint(step.others):
            return "it changes or needs lines that another step does"
        return ""

    def after(self, steps: Sequence[Step]) -> dict[str, str]:
        """Return the text of each file that the steps change."""
        lines = {number: [line.text] for number, line in self._lines.items()}
        arrivals: dict[int, list[list[str]]] = defaultdict(list)
        sections: dict[str, dict[str, list[list[str]]]] = defaultdict(lambda: defaultdict(list))
        for step in steps:
            span = range(step.first, step.last + 1)
            whole = self._joined(span)
            lines.update((number, []) for number in span)
            if step.action == "reword":
                lines[step.first] = step.text.strip("\r\n").splitlines()
            elif step.action == "move" and step.others:
                arrivals[self._anchor(step.others[0])].append(whole.strip("\n").split("\n"))
            elif step.action == "move":
                passages = sections[self.path_of(step.first)][inert_line(step.text)]
                passages.append(whole.strip("\n").split("\n"))
            elif step.text:
                head, _, tail = whole.partition(step.text)
                rest = (head + tail.lstrip(" ")).rstrip(" ")
                lines[step.first] = rest.split("\n") if re.search(r"[^\W\d]", rest) else []
        self._drop_emptied_headings(lines, arrivals)
        results: dict[str, list[str]] = {path: [] for path in self.texts}
        is_after_gap = False
        for number, line in self._lines.items():
            result = results[line.path]
            if lines[number] and not line.text.strip() and is_after_gap:
                # The blank lines on both sides of a removed passage become one.
                if result and result[-1].strip():
                    result.append(line.text)
            else:
                result += lines[number]
            is_after_gap = not lines[number] or (is_after_gap and not line.text.strip())
            for passage in arrivals.get(number, ()):
                _append(result, passage)
        for path, titled in sections.items():
            for title, passages in titled.items():
                for passage in ([f"## {title}"], *passages):
                    _append(results[path], passage)
        touched = {self.path_of(number) for step in steps for number in (step.first, *arrivals)}
        return {path: self._saved(path, results[path]) for path in self.texts if path in touched}

    def _joined(self, numbers: Sequence[int]) -> str:
        """Return the text of some lines."""
        return "\n".join(self._lines[number].text for number in numbers)

    def _filled(self, numbers: range) -> list[int]:
        """Return those of the lines that are not blank."""
        return [n for n in numbers if n in self._lines and self._lines[n].text.strip()]

    def _section(self, heading: int, *, nested: bool) -> range:
        """Return the lines under a heading, with its subsections if `nested`."""
        end = heading + 1
        while end in self._lines and self.path_of(end) == self.path_of(heading):
            if end in self._levels and (not nested or self._levels[end] <= self._levels[heading]):
                break
            end += 1
        return range(heading + 1, end)

    def _is_whole(self, step: Step) -> bool:
        """Return whether a step takes whole blocks, and each heading or item with all under it."""
        filled = self._filled(range(step.first, step.last + 1))
        first, last = filled[0], filled[-1]
        if first not in self._cuts or not self._ends_block(last):
            return False
        owned = [block for block in self._blocks if first <= block.start <= last]
        if step.action != "reword":
            owned += [self._section(n, nested=True) for n in filled if n in self._levels]
        return all(number <= last for block in owned for number in self._filled(block))

    def _ends_block(self, number: int) -> bool:
        """Return whether a line is the last of a block."""
        return number + 1 in self._cuts

    def _has_destination(self, step: Step) -> bool:
        """Return whether a move names a new heading, a heading, or the last line of a block."""
        if not step.others:
            return bool(inert_line(step.text))
        return self._ends_block(self._anchor(step.others[0]))

    def _anchor(self, number: int) -> int:
        """Return the line that a moved passage follows: for a heading, the last one under it."""
        if number in self._levels:
            return max([number, *self._filled(self._section(number, nested=False))])
        return number

    def _drop_emptied_headings(self, lines: dict[int, list[str]], filled: Collection[int]) -> None:
        """Remove each heading whose whole content the steps took away."""
        for heading in sorted(self._levels, reverse=True):
            under = self._filled(self._section(heading, nested=True))
            is_empty = not any(lines[number] or number in filled for number in under)
            if under and is_empty and heading + 1 in self._cuts and heading not in filled:
                lines[heading] = []

    def _saved(self, path: str, lines: list[str]) -> str:
        """Join lines as the file was saved: with its byte-order mark and its line ends."""
        text = "\n".join(lines).rstrip("\n") + "\n"
        return decode(saved_like(encode(self.texts[path]), text))


def _append(lines: list[str], passage: list[str]) -> None:
    """Add a passage: as more of the list that the lines end in, or else after a blank line."""
    while lines and not lines[-1].strip():
        lines.pop()
    opening = next((line for line in reversed(lines) if not line.startswith((" ", "\t"))), "")
    above, item = _ITEM.match(opening), _ITEM.match(passage[0])
    if above and item and above["number"] and item["number"]:
        passage = [f"{int(above['number']) + 1}{passage[0][item.end('number') :]}", *passage[1:]]
    if lines and not (above and _ITEM.match(passage[0].lstrip())):
        lines.append("")
    lines += passage
