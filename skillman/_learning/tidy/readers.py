"""Who reads which of the workspace's files, and so whether a rewrite changes what one is told."""

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from skillman._skill.text.markdown import code_lines
from skillman._skill.text.words import CODE_SPAN
from skillman._skill.tree import LINK, File, is_text

Role = Literal["instructions", "memory", "log"]

_IMPORT = re.compile(rf"{CODE_SPAN}|(?<![^\s\ufeff])@(?P<path>(?:[\w~./-]|\\ )*\w)")
_FOLLOW_IMPORTS = ("claude.md", "gemini.md")
_AGENTS_OWN = ("agents.md", *_FOLLOW_IMPORTS)


class Prose(NamedTuple):
    """One real file. `names` are the paths by which the settings reach it, links included."""

    text: str
    role: Role
    names: tuple[str, ...]


def is_prose(path: str, file: File) -> bool:
    """Return whether a file is Markdown, which alone may be tidied."""
    markdown = path.lower().endswith((".md", ".markdown", ".mdc"))
    return markdown and file.mode != LINK and is_text(file.data)


def imports(text: str) -> list[str]:
    """Return the paths that an instruction file imports with `@path`, outside of code."""
    if "@" not in text:
        return []
    code = code_lines(text)
    prose = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in code)
    paths = (match["path"] for match in _IMPORT.finditer(prose))
    return [path.replace("\\ ", " ") for path in paths if path]


def readers(files: Mapping[str, Prose]) -> list[set[str]]:
    """Return each set of files that some agent reads together.

    Memory and each log also stand alone: a fact must not become an order, or change its day.
    """
    real = {name: path for path, file in files.items() for name in (path, *file.names)}
    found: list[set[str]] = []
    other_instructions = set()
    for path, file in files.items():
        own = [name for name in file.names if posixpath.basename(name).lower() in _AGENTS_OWN]
        for name in own:
            if name.lower().endswith(_FOLLOW_IMPORTS):
                found.append(_with_imports(path, files, real.get))
            else:
                found.append({path})
        if file.role != "instructions":
            found.append({path})
        elif not own:
            other_instructions.add(path)
    return [*found, other_instructions]


def _with_imports(
    path: str, files: Mapping[str, Prose], real: Callable[[str], str | None]
) -> set[str]:
    """Return a file with all that it imports, directly or not."""
    reached = [path]
    for importer in reached:
        for target in imports(files[importer].text):
            found = real(posixpath.normpath(posixpath.join(posixpath.dirname(importer), target)))
            if found and found not in reached:
                reached.append(found)
    return set(reached)
