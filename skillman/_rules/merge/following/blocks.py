"""A Markdown text as its blocks, and what each one stands under."""

import re
from collections.abc import Iterator, Sequence

from skillman._rules.merge import saving
from skillman._rules.merge.lines import lines_of
from skillman._rules.merge.markdown.lead_ins import lead_in_of, reach, wording
from skillman._rules.merge.markdown.units import Unit, units_of
from skillman._rules.merge.spans import cut
from skillman._rules.text.frontmatter import split
from skillman._rules.text.words import words

_LIST_MARKER = re.compile(r"^[ \t]*(?:[-*+]|\d+([.)]))[ \t]+")
_PADDING = re.compile(r"[ \t]*:?-*:?[ \t]*\|[ \t]*|^\|")
_EMPHASIS = re.compile(r"(?<!\w)_+|_+(?!\w)")
_QUOTES = str.maketrans("“”‘’'", '"""""')


class Blocks:
    """`gaps` has the blank lines above each unit, and last those that end the text."""

    def __init__(self, text: str) -> None:
        self.units: list[Unit] = []
        self.gaps = [""]
        for unit in units_of(text):
            if unit.kind == "blank":
                self.gaps[-1] += unit.text
            else:
                self.units.append(unit)
                self.gaps.append("")
        self.keys = [unit.key for unit in self.units]

    def __len__(self) -> int:
        return len(self.units)

    def text(self, part: range) -> str:
        """Without the gap above the first."""
        return "".join(self.gaps[at] * (at > part.start) + self.units[at].text for at in part)

    def headings(self, part: range) -> list[int]:
        return [at for at in part if self.units[at].kind == "heading"]

    def heading_above(self, at: int) -> int | None:
        return next((it for it in range(at - 1, -1, -1) if self.units[it].kind == "heading"), None)

    def title_above(self, at: int) -> str:
        heading = self.heading_above(at)
        return "" if heading is None else title(self.units[heading])

    def section_end(self, start: int, level: int = 6) -> int:
        """The next heading of this level or a higher one."""
        rest = enumerate(self.units[start:], start)
        return next(
            (at for at, it in rest if it.kind == "heading" and it.depth <= level), len(self)
        )


def title(heading: Unit) -> str:
    return heading.text.partition("\n")[0].strip("# \t")


def last_title(text: str) -> str:
    """That of the section in which a document ends."""
    blocks = Blocks(split(text).body)
    return blocks.title_above(len(blocks))


def section_at(data: bytes, line: int) -> str:
    """The title of the section that a file's line is in. It counts from 1."""
    text = saving.read(data).text
    if line <= split(text).head.count("\n"):
        return "frontmatter"
    return last_title("".join(lines_of(text)[:line]))


def gap_between(above: str, below: str) -> str:
    """Items of a list and rows of a table may touch. Other blocks would run together."""
    first, second = units_of(above)[-1:], units_of(below)[:1]
    if not first or not second or "blank" in (first[0].kind, second[0].kind):
        return ""
    are_rows = all(it[0].text.lstrip().startswith("|") for it in (first, second))
    return "" if are_rows or first[0].kind == second[0].kind == "item" else "\n"


def end_of(units: list[Unit], at: int) -> int:
    """Where a block ends, with the list, rows or nested blocks that make no sense without it."""
    unit = units[at]
    if unit.kind == "header":
        return next((it for it in range(at + 1, len(units)) if units[it].kind != "row"), len(units))
    return reach(units, at + 1, unit) if unit.kind == "item" or _leads_in(units, at) else at + 1


def governors(units: list[Unit], at: int) -> list[int]:
    """The lead-ins and the table's header that a block stands under, the outermost first."""

    def above() -> Iterator[int]:
        for it in range(at - 1, -1, -1):
            if units[it].kind == "heading":
                return
            yield it
            if units[it].kind == "paragraph" and not units[it].depth:
                return

    if at >= len(units):
        return []
    return [it for it in above() if _leads_in(units, it) and end_of(units, it) > at][::-1]


def conditions(units: list[Unit], at: int) -> list[list[str]]:
    """The words of those."""
    found = (units[it] for it in governors(units, at))
    return [words(unit.text) if unit.kind == "header" else wording(unit) for unit in found]


def same_but_for_format(one: Blocks, here: range, other: Blocks, there: range) -> bool:
    """Wrapping, list markers, table padding, and the marks for emphasis and quotation."""
    return _unformatted(cut(one.units, here)) == _unformatted(cut(other.units, there))


def _leads_in(units: list[Unit], at: int) -> bool:
    kind = units[at].kind
    return kind == "header" or (kind != "heading" and bool(lead_in_of(units, range(at, at + 1))))


def _unformatted(units: Sequence[Unit]) -> list[tuple[str, int, str]]:
    return [(it.kind, it.depth, it.text if it.kind == "code" else _bare(it)) for it in units]


def _bare(unit: Unit) -> str:
    text = _LIST_MARKER.sub(lambda marker: "1. " if marker[1] else "- ", unit.text)
    parts = " ".join(text.split()).split("`")
    parts[::2] = [_EMPHASIS.sub(lambda it: "*" * len(it[0]), part) for part in parts[::2]]
    parts[::2] = [part.translate(_QUOTES) for part in parts[::2]]
    text = "`".join(parts)
    return _PADDING.sub("|", text) if unit.kind in ("header", "row") else text
