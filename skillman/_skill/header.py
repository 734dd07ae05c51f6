"""Reading a SKILL.md as agents do: forgiving of how it was saved, and never rewriting it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._skill import limits
from skillman._skill.names import UnsafeNameError, key_of
from skillman._skill.text.frontmatter import (
    find_frontmatter,
    load_yaml,
    salvage,
    split,
    with_fields,
)
from skillman._skill.tree import LINK, File, Tree, decode, is_text, saved_like, with_lf

SKILL_FILE = "SKILL.md"


class UnloadableError(SkillmanError):
    """A skill that no agent could use. The message is a clause that follows the skill's name."""

    def __init__(self, message: str, hint: str = "Mend the file and try again.") -> None:
        super().__init__(message, hint)


class Header(NamedTuple):
    """What a skill says of itself. Every scalar in `fields` is a string."""

    file: str
    name: str
    description: str
    fields: dict[str, Any]
    oddities: list[str]


def skill_file(paths: Iterable[str]) -> str | None:
    """Return the SKILL.md among these paths, in whatever letter case it was saved."""
    return min((path for path in paths if path.lower() == "skill.md"), default=None)


def read_header(tree: Tree, folder: str) -> Header:
    """Load a skill. `folder` is its name when the frontmatter gives none."""
    file = skill_file(tree)
    if file is None:
        raise UnloadableError("it has no SKILL.md", "Add the file, or move the folder away.")
    return _read_header(file, tree[file], folder)


def with_name(tree: Tree, name: str) -> Tree:
    """Return a skill with this name in its frontmatter, if it has frontmatter."""
    header = read_header(tree, name)
    file = tree[header.file]
    document = split(decode(with_lf(file.data)).removeprefix("\ufeff"))
    if not document.opening or header.name == name:
        return tree
    renamed = document._replace(frontmatter=with_fields(document.frontmatter, {"name": name}))
    return {**tree, header.file: file._replace(data=saved_like(file.data, "".join(renamed)))}


# Several steps in a row ask about the same skill.
@lru_cache(4)
def _read_header(file: str, content: File, folder: str) -> Header:
    """Parse a SKILL.md. Raise UnloadableError if no agent could use it."""
    if content.mode == LINK:
        raise UnloadableError(f"{file} is a link", "Put the file itself there.")
    oddities = []
    if file != SKILL_FILE:
        oddities.append(f"the file is named {file}, so agents on Linux will miss it")
    try:
        fields = _read_fields(file, _read_text(file, content.data), oddities)
    except limits.LimitError as error:
        raise UnloadableError(error.message) from None
    name, description = fields.get("name") or folder, fields.get("description", "")
    if not isinstance(name, str):
        raise UnloadableError(f"the name in {file} is not text")
    try:
        key_of(name.strip())
    except UnsafeNameError as error:
        raise UnloadableError(error.message, error.hint) from None
    summary = description.strip() if isinstance(description, str) else ""
    return Header(file, name.strip(), summary, fields, oddities)


def _read_text(file: str, data: bytes) -> str:
    """Decode a SKILL.md to text with LF line ends, or raise UnloadableError with the cause."""
    hint = "Save it as UTF-8."
    if not is_text(data):
        raise UnloadableError(f"{file} is not UTF-8 text: it is UTF-16 or binary", hint)
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnloadableError(f"{file} is not UTF-8 text, at line {line}", hint) from None
    if not text.strip():
        raise UnloadableError(f"{file} is empty")
    if text.startswith("---\r"):
        raise UnloadableError(f"{file} ends its lines with CR alone", "Save it with LF or CRLF.")
    return text


def _read_fields(file: str, text: str, oddities: list[str]) -> dict[str, Any]:
    """Return the frontmatter's fields, and append to `oddities` what had to be forgiven."""
    try:
        frontmatter = find_frontmatter(text)
    except ValueError:
        raise UnloadableError(f"the frontmatter of {file} has no closing `---`") from None
    if frontmatter is None:
        oddities.append(f"{file} has no frontmatter, so the folder gives its name")
        return {}
    if len(frontmatter) > limits.FRONTMATTER_CHARACTERS:
        most = limits.FRONTMATTER_CHARACTERS
        raise UnloadableError(f"the frontmatter is over the limit of {most:,} characters")
    try:
        fields = load_yaml(frontmatter) or {}
    except ValueError as error:
        fields = salvage(frontmatter)
        problem = f"the frontmatter of {file} is not valid YAML ({error})"
        if not fields:
            raise UnloadableError(problem) from None
        oddities.append(f"{problem}; strict agents will skip it")
    if not isinstance(fields, dict):
        raise UnloadableError(f"the frontmatter of {file} is not a set of `key: value` lines")
    return fields
