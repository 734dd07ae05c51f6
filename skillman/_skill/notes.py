"""Adding to Markdown. A model's words stay words."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile

from skillman._skill.text.frontmatter import field_line
from skillman._skill.text.markdown import Heading, blocks, code_lines, headings
from skillman._skill.text.meaning import governs, plain
from skillman._skill.text.statements import Statement, statements
from skillman._skill.text.words import CODE_SPAN, words

# `@path` makes an agent import a file, and a comment or a tag hides text from a reviewer.
_ACTIVE = re.compile(rf"({CODE_SPAN})|(?<![\w`])(@[^\s`]*[^\s`.,;:)]|<[A-Za-z/!?][^\s`]*)")
_LIST_MARK = re.compile(r"^(?:(?:[-*+>]|#+|\d+[.)]) +)+")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_SYMBOLS = re.compile(r"(?<=\w)[+#]+|[<>]=?|!=")
# Characters. After compacting, Claude Code gives its model only 5,000 tokens of a skill again.
_SURELY_SEEN = 16_000


def inert_line(text: str) -> str:
    """Return text as one line of plain words that is safe to write into a skill.

    It has no hidden characters, no list mark, and nothing that an agent expands or runs.
    """
    line = _LIST_MARK.sub("", visible(text))
    # Claude Code runs a command written as !`this` when it loads the skill.
    line = re.sub(r"(?<!\S)!(?=`)|(?<=```)!", "", line)
    line = _ACTIVE.sub(lambda match: match[1] or f"`{match[2]}`", line)
    return f"\\{line}" if line.startswith(("```", "~~~")) else line


def visible(text: str) -> str:
    """Return text on one line, without control characters or invisible ones but for joiners."""
    kept = (
        character
        for character in " ".join(text.split())
        if unicodedata.category(character) not in ("Cc", "Cf", "Cs") or character in "\u200c\u200d"
    )
    return "".join(kept).strip()


class Known:
    """What some files already say, so that nothing is written twice."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._keys: set[tuple[str, ...]] = set()
        for text in texts:
            self._keys.update(_key(_LIST_MARK.sub("", line.strip())) for line in text.split("\n"))
            self._keys.update(_key(statement.text) for statement in statements(text))

    def add(self, line: str) -> bool:
        """Remember a line, and return whether it says something new."""
        key = _key(line)
        new = bool(key) and key not in self._keys
        self._keys.add(key)
        return new


def with_bullets(text: str | None, title: str, lines: Sequence[str]) -> str:
    """Return the text with bullets at its very end, or a new file with this title and them."""
    return appended(text, _bulleted(lines)) if text else f"# {title}\n\n{_bulleted(lines)}"


def with_items(text: str | None, title: str, items: Sequence[str], *, steps: bool = False) -> str:
    """Return the text with items added to the section with this title, which is made if need be.

    The items continue a list that ends the section. Otherwise `steps` says to number them.
    """
    fresh = _numbered(items) if steps else _bulleted(items)
    if not text:
        return f"# {title}\n\n{fresh}"
    found = headings(text)
    for heading in found:
        if words(heading.title) == words(title):
            return with_addition(text, title, _continued(text, heading, items) or fresh)
    sections = [heading for heading in found[1:] if heading.level <= 2]
    if steps and sections and len(text) > _SURELY_SEEN:
        # An agent may not see the end of a long skill, so steps go before its first section.
        lines, start = re.split(r"(?<=\n)", text), sections[0].line
        above, below = "".join(lines[:start]), "".join(lines[start:])
        return appended(above, f"## {title}\n\n{fresh}\n") + below
    return appended(text, f"## {title}\n\n{fresh}")


def redone(before: str, after: str, present: str) -> str | None:
    """Repeat on `present` the addition of list items that turned `before` into `after`.

    Items that `present` already has are skipped. Return None if the change was anything other than
    one call of `with_items`.
    """
    old, new = before.splitlines(), after.splitlines()
    start = next((i for i, line in enumerate(old) if [line] != new[i : i + 1]), len(old))
    added = {i: new[i] for i in range(start, start + len(new) - len(old)) if _ITEM.match(new[i])}
    titles = [heading.title for heading in headings(after) if added and heading.line < min(added)]
    items = [line.split(" ", 1)[1] for line in added.values()]
    steps = any(line[0].isdigit() for line in added.values())
    if not titles or with_items(before, titles[-1], items, steps=steps) != after:
        return None
    items = list(filter(Known([present]).add, items))
    return with_items(present, titles[-1], items, steps=steps) if items else present


def located(sentence: str, text: str) -> Statement | None:
    """Return the statement of the text that `sentence` quotes whole, if there is one."""
    wanted = plain(sentence.lstrip("-* ")).strip("*")
    found = (
        statement
        for statement in statements(text)
        if statement.kind == "prose" and plain(statement.text) == wanted
    )
    return next(found, None)


def without(statement: Statement, text: str) -> str:
    """Return the text less one sentence, and less its bullet if nothing else is on the line."""
    lines, parts = text.split("\n"), [part.strip() for part in statement.text.split("\n")]
    first, last = statement.line - 1, statement.line - 2 + len(parts)
    head, tail = lines[first].partition(parts[0])[0], lines[last].partition(parts[-1])[2]
    rest = head + tail.lstrip(" ") if tail.strip() else head.rstrip(" ") + tail
    lines[first : last + 1] = [rest] if any(map(str.isalpha, rest)) else []
    return "\n".join(lines)


def with_addition(text: str, title: str, addition: str) -> str:
    """Return the text with an addition under the heading with this title, before the next one.

    Without such a heading, it goes in a new last section. What is there already is not repeated.
    """
    found, title = headings(text), visible(title).lstrip("# ")
    addition = addition.replace("\r\n", "\n").strip("\n") + "\n"
    index = next(
        (i for i, heading in enumerate(found) if words(heading.title) == words(title)), None
    )
    if index is None:
        return appended(text, f"## {title}\n\n{addition}")
    lines = re.split(r"(?<=\n)", text)
    end = found[index + 1].line if index + 1 < len(found) else len(lines)
    section = "".join(lines[found[index].line : end]).replace("\r\n", "\n") + "\n"
    if f"\n{addition}" in section:
        return text
    above, below = "".join(lines[:end]), "".join(lines[end:])
    newline = "\r\n" if "\r\n" in text else "\n"
    extended = appended(above.rstrip("\r\n") + newline, addition)
    return extended + newline + below if below else extended


def new_skill(name: str, description: str, title: str, steps: Sequence[str]) -> str:
    """Return the text of a SKILL.md that has a title and numbered steps."""
    # A JSON string is a YAML string. Some readers end the frontmatter at any `---`.
    quoted = json.dumps(re.sub(r"-{3,}", "--", description), ensure_ascii=False)
    fields = f"{field_line('name', name)}description: {quoted}\n"
    return f"---\n{fields}---\n\n# {title}\n\n{_numbered(steps)}"


def ends_in_code(text: str) -> bool:
    """Return whether the text ends in an unclosed fence, which would swallow an addition."""
    return text.count("\n") + 2 in code_lines(f"{text}\n\nmore")


def appended(text: str, addition: str) -> str:
    """Return the text and an addition, with a blank line between them unless a list goes on.

    The addition gets the text's own line ends.
    """
    last_line = text.rstrip().rpartition("\n")[2]
    continues_list = _ITEM.match(addition) and _ITEM.match(last_line)
    breaks_wanted = 1 if continues_list else 2
    breaks_present = text[len(text.rstrip("\r\n")) :].count("\n")
    addition = "\n" * max(0, breaks_wanted - breaks_present) + addition
    return text + (addition.replace("\n", "\r\n") if "\r\n" in text else addition)


def _continued(text: str, heading: Heading, items: Sequence[str]) -> str | None:
    """Format items to continue the list that ends a heading's section. Return None if none does."""
    tokens = [block for block in blocks(text) if block.map and block.map[0] > heading.line]
    tokens = list(takewhile(lambda token: token.type != "heading_open", tokens))
    tops = [index for index, token in enumerate(tokens) if token.level == 0]
    if not tops or not tokens[tops[-1]].type.endswith("_list_open"):
        return None
    lead_in = tokens[tops[-1] - 1].content.rstrip("*_") if tops[-1] else ""
    if lead_in.endswith(":") and governs(lead_in):
        # In that list they would fall under its "Never:" or its "On Windows:".
        return "\n\n".join(items)
    last = [token for token in tokens if token.type == "list_item_open" and token.level == 1][-1]
    # The parser gives an item's number as `info`, and its bullet or dot as `markup`.
    if not last.info:
        return "".join(f"{last.markup} {item}\n" for item in items)
    return "".join(f"{n}{last.markup} {item}\n" for n, item in enumerate(items, int(last.info) + 1))


def _bulleted(lines: Sequence[str]) -> str:
    return "".join(f"- {line}\n" for line in lines)


def _numbered(steps: Sequence[str]) -> str:
    return "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))


def _key(text: str) -> tuple[str, ...]:
    return (*(word for word in words(text) if word not in ("an", "the")), *_SYMBOLS.findall(text))
