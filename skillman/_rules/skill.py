"""Reading a SKILL.md as agents do: forgiving of how it was saved, and never rewriting it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._rules import limits
from skillman._rules.names import UnsafeNameError, key_of
from skillman._rules.tree import LINK, Tree, is_text

SKILL_FILE = "SKILL.md"

_OPENING = re.compile(r"\ufeff?\s*---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_TOP_LEVEL_KEY = re.compile(r"^(?=[\w-]+[ \t]*:)", re.MULTILINE)
_CLOSERS = {"[": "]", "{": "}", '"': '"', "'": "'"}


class UnloadableError(SkillmanError):
    """A skill that no agent could use. The message is a clause that follows the skill's name."""

    def __init__(self, message: str, hint: str = "Mend the file and try again.") -> None:
        super().__init__(message, hint)


class Document(NamedTuple):
    """A Markdown file in four parts that join back into it. Only `body` is always there."""

    opening: str
    frontmatter: str
    closing: str
    body: str

    @property
    def head(self) -> str:
        return self.opening + self.frontmatter + self.closing


class Header(NamedTuple):
    """What a skill says of itself. Every scalar in `fields` is a string."""

    file: str
    name: str
    description: str
    fields: dict[str, Any]
    oddities: list[str]


def split(text: str) -> Document:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return Document("", "", "", text)
    return Document(
        opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :]
    )


def skill_file(paths: Iterable[str]) -> str | None:
    """SKILL.md among these paths, in whatever letter case it was saved."""
    return min((path for path in paths if path.lower() == "skill.md"), default=None)


def read_header(tree: Tree, folder: str) -> Header:
    """Load a skill. `folder` is its name when the frontmatter gives none."""
    file = skill_file(tree)
    if file is None:
        raise UnloadableError("it has no SKILL.md", "Add the file, or move the folder away.")
    if tree[file].mode == LINK:
        raise UnloadableError(f"{file} is a link", "Put the file itself there.")
    oddities = []
    if file != SKILL_FILE:
        oddities.append(f"the file is named {file}, so agents on Linux will miss it")
    fields = _read_fields(file, _read_text(file, tree[file].data), oddities)
    name, description = fields.get("name") or folder, fields.get("description", "")
    if not isinstance(name, str):
        raise UnloadableError(f"the name in {file} is not text")
    try:
        key_of(name.strip())
    except UnsafeNameError as error:
        raise UnloadableError(error.message, error.hint) from None
    summary = description.strip() if isinstance(description, str) else ""
    return Header(file, name.strip(), summary, fields, oddities)


def load_yaml(text: str) -> Any:
    """Parse YAML within the limits, scalars as strings. Raises ValueError when it is invalid."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    # The base loader keeps `name: 010` and `name: no` as they were typed.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        if "&" in text or sum(map(text.count, "[{-?:")) > limits.YAML_DEPTH:
            _refuse_excess(yaml.parse(text, Loader=loader))
        return YAMLHandler().load(text, Loader=loader)
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or str(error)) from None


def _read_text(file: str, data: bytes) -> str:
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
    document = split(text)
    if not document.opening:
        if _OPENING.match(text):
            raise UnloadableError(f"the frontmatter of {file} has no closing `---`")
        oddities.append(f"{file} has no frontmatter, so the folder gives its name")
        return {}
    if len(document.frontmatter) > limits.FRONTMATTER_CHARACTERS:
        most = limits.FRONTMATTER_CHARACTERS
        raise UnloadableError(f"the frontmatter is over the limit of {most:,} characters")
    try:
        fields = load_yaml(document.frontmatter) or {}
    except ValueError as error:
        fields = _salvage(document.frontmatter)
        problem = f"the frontmatter of {file} is not valid YAML ({error})"
        if not fields:
            raise UnloadableError(problem) from None
        oddities.append(f"{problem}; strict agents will skip it")
    if not isinstance(fields, dict):
        raise UnloadableError(f"the frontmatter of {file} is not a set of `key: value` lines")
    return fields


def _salvage(frontmatter: str) -> dict[str, Any]:
    """Read key by key, taking a value that is not YAML as the text that its author meant."""
    fields: dict[str, Any] = {}
    for block in _TOP_LEVEL_KEY.split(frontmatter)[1:]:
        key, _, value = (part.strip() for part in block.partition(":"))
        try:
            fields[key] = load_yaml(f"value: {block.partition(':')[2]}")["value"]
        except ValueError:
            unclosed = value[:1] in _CLOSERS and _CLOSERS[value[0]] not in value[1:]
            if unclosed or (key == "name" and "\n" in value):
                return {}
            fields[key] = " ".join(value.split())
    return fields if fields.keys() & {"name", "description"} else {}


def _refuse_excess(events: Iterable[Any]) -> None:
    """Count nodes as if aliases were expanded, before anything recursive sees them."""
    import yaml

    sizes: dict[str, int] = {}
    unclosed: list[tuple[str, int]] = []
    nodes = 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor or "", nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = nodes - start
        nodes += sizes.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
        if nodes > limits.YAML_NODES or len(unclosed) > limits.YAML_DEPTH:
            raise UnloadableError(
                f"its YAML is over the limit of {limits.YAML_NODES:,} nodes, aliases expanded, "
                f"or {limits.YAML_DEPTH} levels"
            )
