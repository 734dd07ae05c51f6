"""A Markdown text as its blocks: what each one stands under, and how it renders."""

import re
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from skillman._merge import saving
from skillman._merge.files import is_markdown
from skillman._merge.markdown.lead_ins import lead_in_of, reach, wording
from skillman._merge.markdown.units import TOP_RANK, Unit, units_of
from skillman._skill.text.frontmatter import split
from skillman._skill.text.sentences import cells
from skillman._skill.text.words import words
from skillman._skill.tree import LINK, File, Tree, is_text, lines_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LOWEST_LEVEL = 6

# The 3 of "Step 3: Deploy". In a bare "Python 3" the number is all that tells the title apart.
_STEP_NUMBER = re.compile(r"^((?:[^\W\d]+ )?)\d+(?:\.\d+)*(?=(?:[.:)]| [-–—]) \S)")
_CODE_SPAN = re.compile(r"<code>.*?</code>", re.DOTALL)


class Blocks:
    """The headings, paragraphs, list items, table rows and code of a text, without blank lines.

    `gaps` has the blank lines above each block, and last those that end the text.
    """

    def __init__(self, text: str) -> None:
        self.units: list[Unit] = []
        self.gaps = [""]
        self._open_headings: list[list[int]] = [[]]
        for unit in units_of(text):
            if unit.kind == "blank":
                self.gaps[-1] += unit.text
                continue
            index = len(self.units)
            open_headings = self.headings_over(index, rank=unit.rank)
            if unit.kind == "heading":
                open_headings.append(index)
            self._open_headings.append(open_headings)
            self.units.append(unit)
            self.gaps.append("")
        self.keys = [unit.key for unit in self.units]

    def __len__(self) -> int:
        return len(self.units)

    def text(self, part: range) -> str:
        """Return the text of some blocks, without the gap above the first."""
        if not part:
            return ""
        rest = (self.gaps[index] + self.units[index].text for index in part[1:])
        return self.units[part.start].text + "".join(rest)

    def start_lines(self) -> list[int]:
        """Return the line, from 0, at which each block's gap starts, and last the final gap's."""
        texts = (self.gaps[index] + unit.text for index, unit in enumerate(self.units))
        return [0, *accumulate(text.count("\n") for text in texts)]

    def is_heading(self, index: int) -> bool:
        return self.units[index].kind == "heading"

    def headings(self, part: range) -> list[int]:
        """Return the headings among some blocks."""
        return [index for index in part if self.is_heading(index)]

    def headings_over(self, index: int, rank: int = TOP_RANK) -> list[int]:
        """Return the headings that a block of this rank has at this position, outermost first."""
        open_headings = self._open_headings[min(index, len(self))]
        return [heading for heading in open_headings if self.units[heading].depth < rank]

    def titles_over(self, index: int, rank: int = TOP_RANK) -> list[str]:
        """Return the titles of the headings that a block of this rank has at this position."""
        headings = (self.units[heading] for heading in self.headings_over(index, rank=rank))
        return [title_of(heading) for heading in headings]

    def titles_of(self, index: int) -> list[str]:
        """Return the titles of the headings that one of the text's own blocks stands under."""
        return self.titles_over(index, rank=self.units[index].rank)

    def title_above(self, index: int) -> str:
        """Return the title of the nearest heading above a position, or an empty string."""
        titles = self.titles_over(index)
        return titles[-1] if titles else ""

    def title(self) -> str | None:
        """Return the title of the whole text, if it has exactly one first-level heading."""
        main = [unit for unit in self.units if unit.kind == "heading" and unit.depth == 1]
        return title_of(main[0]) if len(main) == 1 else None

    def section_end(self, start: int, level: int = LOWEST_LEVEL) -> int:
        """Return the position of the next heading of this level or a higher one."""
        for index in range(start, len(self)):
            if self.is_heading(index) and self.units[index].depth <= level:
                return index
        return len(self)


def markdown_paths(tree: Tree) -> list[str]:
    """Return the paths of a skill's Markdown files."""
    return [
        path
        for path, file in tree.items()
        if is_markdown(path) and file.mode != LINK and is_text(file.data)
    ]


def blocks_of(file: File) -> Blocks:
    """Read the body of a Markdown file."""
    return Blocks(split(saving.read(file.data).text).body)


def title_of(heading: Unit) -> str:
    """Return a heading's text, without its marks."""
    return heading.text.partition("\n")[0].strip("# \t")


def same_titles(one: list[str], other: list[str]) -> bool:
    """Tell whether two chains of headings are equal, but for letter case and step numbers."""
    return list(map(title_key, one)) == list(map(title_key, other))


def title_key(title: str) -> str:
    """Return a title as it is compared: in lower case, and without its step number."""
    return _STEP_NUMBER.sub(r"\1", " ".join(title.casefold().split()))


def changed_section(now: list[str], before: list[str]) -> str:
    """Name a section for a question, together with the headings that the text had before."""
    shared = 0
    while shared + 1 < min(len(now), len(before)) and now[shared] == before[shared]:
        shared += 1
    new_chain = " > ".join(now[shared:]) or "no heading"
    old_chain = " > ".join(before[shared:]) or "no heading"
    return f"{new_chain} (written under {old_chain})"


def last_title(text: str) -> str:
    """Return the title of the section in which a document ends."""
    blocks = Blocks(split(text).body)
    return blocks.title_above(len(blocks))


def section_at(data: bytes, line: int) -> str:
    """Return the title of the section that holds a line of a file. Lines count from 1."""
    text = saving.read(data).text
    if line <= split(text).head.count("\n"):
        return "frontmatter"
    return last_title("".join(lines_of(text)[:line]))


def gap_between(above: str, below: str) -> str:
    """Return the blank line that keeps two texts from running together, if they need one."""
    if not above or not below:
        return ""
    last, first = units_of(above)[-1], units_of(below)[0]
    if "blank" in (last.kind, first.kind) or last.kind == first.kind == "item":
        return ""
    are_rows = last.text.lstrip().startswith("|") and first.text.lstrip().startswith("|")
    return "" if are_rows else "\n"


def end_of(units: list[Unit], index: int) -> int:
    """Return where a block ends, counting the list, rows or nested blocks that depend on it."""
    unit = units[index]
    end = index + 1
    if unit.kind == "header":
        while end < len(units) and units[end].kind == "row":
            end += 1
    elif unit.kind == "item" or _leads_in(units, index):
        end = reach(units, end, unit)
    return end


def lead_ins_over(units: list[Unit], index: int) -> list[int]:
    """Return the lead-ins and the table header that a block stands under, outermost first."""
    if index >= len(units):
        return []
    found = []
    for above in reversed(range(index)):
        unit = units[above]
        if unit.kind == "heading":
            break
        if _leads_in(units, above) and end_of(units, above) > index:
            found.append(above)
        if unit.kind == "paragraph" and unit.depth == 0:
            break
    return found[::-1]


def conditions(units: list[Unit], index: int) -> list[list[str]]:
    """Return the words of each lead-in and table header that a block stands under."""
    lead_ins = (units[above] for above in lead_ins_over(units, index))
    return [words(unit.text) if unit.kind == "header" else wording(unit) for unit in lead_ins]


def _leads_in(units: list[Unit], index: int) -> bool:
    kind = units[index].kind
    if kind in ("header", "heading"):
        return kind == "header"
    return lead_in_of(units, range(index, index + 1)) is not None


def rendering(unit: Unit) -> tuple[str, int, str]:
    """Return a value that is equal for two blocks only if they render the same.

    Code must be equal to the byte, in a block of its own or inline.
    """
    if unit.kind in ("code", "other"):
        return unit.kind, unit.depth, unit.text
    if unit.kind in ("header", "row"):
        html = "\n".join(_render_row(line) for line in lines_of(unit.text))
    elif unit.number is not None:
        html = _renderer().render(unit.numbered(1).text.lstrip())
    else:
        html = _renderer().render(unit.text.lstrip())
    return unit.kind, unit.depth, " ".join(html.split() + _CODE_SPAN.findall(html))


def _render_row(line: str) -> str:
    if not line.strip("-|: \t\n"):
        line = re.sub("-+", "-", line)
    contents = (cell.removeprefix("|").strip() for cell in cells(line.strip()))
    return "|".join(_renderer().renderInline(content) for content in contents)


@cache
def _renderer() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")
