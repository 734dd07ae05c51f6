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
    """Without line breaks, hidden characters, a list mark, or anything that an agent expands."""
    line = _LIST_MARK.sub("", visible(text))
    # Claude Code runs a command written as !`this` when it loads the skill.
    line = re.sub(r"(?<!\S)!(?=`)|(?<=```)!", "", line)
    line = _ACTIVE.sub(lambda match: match[1] or f"`{match[2]}`", line)
    return f"\\{line}" if line.startswith(("```", "~~~")) else line


def visible(text: str) -> str:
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
        """Whether the line is new."""
        key = _key(line)
        new = bool(key) and key not in self._keys
        self._keys.add(key)
        return new


def with_bullets(text: str | None, title: str, lines: Sequence[str]) -> str:
    """At the very end, or in a new file with this title."""
    return appended(text, _bulleted(lines)) if text else f"# {title}\n\n{_bulleted(lines)}"


def with_items(text: str | None, title: str, items: Sequence[str], *, steps: bool = False) -> str:
    """At the end of the section with this title, going on with its list, or in a new section."""
    fresh = _numbered(items) if steps else _bulleted(items)
    if not text:
        return f"# {title}\n\n{fresh}"
    found = headings(text)
    if heading := next(
        (heading for heading in found if words(heading.title) == words(title)), None
    ):
        return with_addition(text, title, _continued(text, heading, items) or fresh)
    sections = [heading for heading in found[1:] if heading.level <= 2]
    if not (steps and sections and len(text) > _SURELY_SEEN):
        return appended(text, f"## {title}\n\n{fresh}")
    lines, line = re.split(r"(?<=\n)", text), sections[0].line
    return appended("".join(lines[:line]), f"## {title}\n\n{fresh}\n") + "".join(lines[line:])


def redone(before: str, after: str, present: str) -> str | None:
    """If `after` is `before` `with_items`, then `present` with those of them that it lacks."""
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
    """The statement of the text that someone has quoted whole."""
    wanted = plain(sentence.lstrip("-* ")).strip("*")
    found = (
        statement
        for statement in statements(text)
        if statement.kind == "prose" and plain(statement.text) == wanted
    )
    return next(found, None)


def without(statement: Statement, text: str) -> str:
    """The text less one sentence, and less its bullet if nothing else is on the line."""
    lines, parts = text.split("\n"), [part.strip() for part in statement.text.split("\n")]
    first, last = statement.line - 1, statement.line - 2 + len(parts)
    head, tail = lines[first].partition(parts[0])[0], lines[last].partition(parts[-1])[2]
    rest = head + tail.lstrip(" ") if tail.strip() else head.rstrip(" ") + tail
    lines[first : last + 1] = [rest] if any(map(str.isalpha, rest)) else []
    return "\n".join(lines)


def with_addition(text: str, title: str, addition: str) -> str:
    """Before the heading that follows the one with this title, or else in a new last section."""
    found, title = headings(text), visible(title).lstrip("# ")
    addition = addition.replace("\r\n", "\n").strip("\n") + "\n"
    index = next(
        (i for i, heading in enumerate(found) if words(heading.title) == words(title)), None
    )
    if index is None:
        return appended(text, f"## {title}\n\n{addition}")
    lines = re.split(r"(?<=\n)", text)
    end = found[index + 1].line if found[index + 1 :] else len(lines)
    if f"\n{addition}" in "".join(lines[found[index].line : end]).replace("\r\n", "\n") + "\n":
        return text
    above, below = "".join(lines[:end]), "".join(lines[end:])
    newline = "\r\n" if "\r\n" in text else "\n"
    return appended(above.rstrip("\r\n") + newline, addition) + (below and newline + below)


def new_skill(name: str, description: str, title: str, steps: Sequence[str]) -> str:
    # A JSON string is a YAML string. Some readers end the frontmatter at any `---`.
    quoted = json.dumps(re.sub(r"-{3,}", "--", description), ensure_ascii=False)
    fields = f"{field_line('name', name)}description: {quoted}\n"
    return f"---\n{fields}---\n\n# {title}\n\n{_numbered(steps)}"


def ends_in_code(text: str) -> bool:
    """Whether an unclosed fence would swallow whatever is added."""
    return text.count("\n") + 2 in code_lines(f"{text}\n\nmore")


def appended(text: str, addition: str) -> str:
    """With the text's own line ends, and a blank line between unless a list goes on."""
    blank_line = not (_ITEM.match(addition) and _ITEM.match(text.rstrip().rpartition("\n")[2]))
    ending = text[len(text.rstrip("\r\n")) :].count("\n")
    addition = "\n" * max(0, 1 + blank_line - ending) + addition
    return text + (addition.replace("\n", "\r\n") if "\r\n" in text else addition)


def _continued(text: str, heading: Heading, items: Sequence[str]) -> str | None:
    """The items as more of the list that ends a section, if one does."""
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
    if not last.info:
        return "".join(f"{last.markup} {item}\n" for item in items)
    return "".join(f"{n}{last.markup} {item}\n" for n, item in enumerate(items, int(last.info) + 1))


def _bulleted(lines: Sequence[str]) -> str:
    return "".join(f"- {line}\n" for line in lines)


def _numbered(steps: Sequence[str]) -> str:
    return "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))


def _key(text: str) -> tuple[str, ...]:
    return (*(word for word in words(text) if word not in ("an", "the")), *_SYMBOLS.findall(text))
