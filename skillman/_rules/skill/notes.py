"""Adding to Markdown. It only ever adds, and a model's words stay words."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from skillman._rules.text.frontmatter import field_line
from skillman._rules.text.markdown import code_lines, headings
from skillman._rules.text.statements import statements
from skillman._rules.text.words import CODE_SPAN, words

# `@path` makes an agent import a file, and a comment or a tag hides text from a reviewer.
_ACTIVE = re.compile(rf"({CODE_SPAN})|(?<![\w`])(@[^\s`]*[^\s`.,;:)]|<[A-Za-z/!?][^\s`]*)")
_LIST_MARK = re.compile(r"^(?:(?:[-*+>]|#+|\d+[.)]) +)+")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_SYMBOLS = re.compile(r"(?<=\w)[+#]+|[<>]=?|!=")


def inert_line(text: str) -> str:
    """Without line breaks, hidden characters, a list mark, or anything that an agent expands."""
    line = _LIST_MARK.sub("", visible(text))
    # Claude Code runs a command written as !`this` when it loads the skill.
    line = re.sub(r"(?<!\S)!(?=`)|(?<=```)!", "", line)
    line = _ACTIVE.sub(lambda match: match[1] or f"`{match[2]}`", line)
    return f"\\{line}" if line.startswith(("```", "~~~")) else line


def visible(text: str) -> str:
    kept = (
        it
        for it in " ".join(text.split())
        if unicodedata.category(it) not in ("Cc", "Cf", "Cs") or it in "\u200c\u200d"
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


def with_bullets(
    text: str | None, title: str, lines: Sequence[str], *, section: bool = False
) -> str:
    """As a `section`, they get a heading, lest they fall under one such as "Never do this"."""
    bullets = "".join(f"- {line}\n" for line in lines)
    if not text:
        return f"# {title}\n\n{bullets}"
    if section and [heading.title for heading in headings(text)[-1:]] != [title]:
        return appended(text, f"## {title}\n\n{bullets}")
    return appended(text, bullets)


def with_section(text: str, title: str, steps: Sequence[str]) -> str:
    return appended(text, f"## {title}\n\n{_numbered(steps)}")


def with_addition(text: str, title: str, addition: str) -> str:
    """Before the heading that follows the one with this title, or else in a new last section."""
    found, title = headings(text), visible(title).lstrip("# ")
    addition = addition.replace("\r\n", "\n").strip("\n") + "\n"
    index = next((i for i, it in enumerate(found) if words(it.title) == words(title)), None)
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


def _numbered(steps: Sequence[str]) -> str:
    return "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))


def _key(text: str) -> tuple[str, ...]:
    return (*(word for word in words(text) if word not in ("an", "the")), *_SYMBOLS.findall(text))
