"""Departures from the Agent Skills specification, as its reference validator reads it."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

from skillman._skill.header import Header
from skillman._skill.notice import Notice
from skillman._skill.text.frontmatter import Document, load_yaml, split

NAME_CHARACTERS = 64
DESCRIPTION_CHARACTERS = 1024
COMPATIBILITY_CHARACTERS = 500
FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
CLAUDE_FIELDS = (
    "agent",
    "argument-hint",
    "arguments",
    "background",
    "context",
    "disable-model-invocation",
    "disallowed-tools",
    "effort",
    "hooks",
    "model",
    "paths",
    "shell",
    "user-invocable",
    "when_to_use",
)

_INVALID = "not valid YAML"
_LINE = re.compile(r"""([ -]*)(?:("[^"]*"|'[^']*'|[^\s#"'\[{][^:]*):(?!\S))?[ \t]*(.?)""")
_BEYOND_PLAIN_YAML = {
    "[": "a `[...]` list",
    "{": "a `{...}` mapping",
    "&": "an anchor",
    "!": "a tag",
}


def spec_warnings(header: Header, text: str, folder: str) -> list[Notice]:
    """Return a notice for each departure from the specification, `header.oddities` among them.

    `text` is the decoded SKILL.md.

    One that lies wholly in Claude Code's own fields is only a note.
    """
    document = split(text)
    claude_lines = _lines_of(CLAUDE_FIELDS, document)
    found = [(1, oddity) for oddity in header.oddities if _INVALID not in oddity]
    if document.opening:
        if not text.startswith("---"):
            cause = "a byte-order mark" if text.startswith("\ufeff") else "blank space"
            found.append((1, f"{cause} comes before the frontmatter, so strict agents skip it"))
        if invalid := next((oddity for oddity in header.oddities if _INVALID in oddity), None):
            is_in_claude_fields = claude_lines and _is_valid_without(claude_lines, document)
            found.append((min(claude_lines) if is_in_claude_fields else 1, invalid))
        else:
            found += _yaml_problems(document)
        found += [
            (_line_of(key, document), problem)
            for key, problem in _field_problems(header.fields, folder)
        ]
    return [
        Notice(
            "note" if line in claude_lines else "warning", "spec", problem, None, header.file, line
        )
        for line, problem in found
    ]


def _field_problems(fields: dict[str, Any], folder: str) -> Iterator[tuple[str, str]]:
    """Yield the key and a message for each field that is unknown, missing, not text or too long."""
    extra = [key for key in fields if key not in FIELDS]
    if unknown := [key for key in extra if key not in CLAUDE_FIELDS]:
        listed = ", ".join(map(repr, unknown))
        yield unknown[0], f"the specification has no field {listed}; other agents may ignore it"
    elif extra:
        listed = ", ".join(map(repr, extra))
        yield extra[0], f"only Claude Code defines {listed}; other agents may ignore it"
    for key in ("name", "description"):
        if key not in fields:
            yield key, f"the frontmatter has no {key}"
        elif not isinstance(fields[key], str) or not fields[key].strip():
            yield key, f"the {key} is empty, or is not text"
        elif key == "name":
            yield from ((key, problem) for problem in _name_problems(fields[key], folder))
    if not isinstance(fields.get("compatibility", ""), str):
        yield "compatibility", "the compatibility is not text"
    for key, most in (
        ("description", DESCRIPTION_CHARACTERS),
        ("compatibility", COMPATIBILITY_CHARACTERS),
    ):
        if isinstance(value := fields.get(key), str) and len(value) > most:
            yield key, f"the {key} has {len(value):,} characters, over the limit of {most:,}"


def _name_problems(typed: str, folder: str) -> Iterator[str]:
    """Yield a message for each of the specification's rules that a name breaks."""
    name = unicodedata.normalize("NFKC", typed.strip())
    if len(name) > NAME_CHARACTERS:
        yield f"the name has {len(name)} characters, over the limit of {NAME_CHARACTERS}"
    if name != name.lower():
        yield f"the name {name!r} is not in lower case"
    if name.startswith("-") or name.endswith("-"):
        yield f"the name {name!r} starts or ends with a hyphen"
    if "--" in name:
        yield f"the name {name!r} has two hyphens in a row"
    if not name.replace("-", "a").isalnum():
        yield f"the name {name!r} has characters other than letters, digits and hyphens"
    if name != unicodedata.normalize("NFKC", folder):
        yield f"the name {name!r} is not its folder's name, {folder!r}"


def _yaml_problems(document: Document) -> Iterator[tuple[int, str]]:
    """Yield the line and a message for valid YAML that the reference validator refuses.

    That is a key set twice, a flow collection, an anchor or a tag.
    """
    keys_by_depth: dict[int, set[str]] = {}
    scalar_depth = None
    for number, line in _numbered(document):
        parts = _LINE.match(line)
        assert parts
        lead, key, value_start = parts.groups()
        indent = len(line) - len(line.lstrip(" "))
        is_blank_or_comment = line.strip()[:1] in ("", "#")
        continues_scalar = scalar_depth is not None and indent > scalar_depth
        if is_blank_or_comment or continues_scalar:
            continue
        depth = len(lead) if key else indent
        scalar_depth = depth if value_start not in ("", "#") and (key or "-" in lead) else None
        keys_by_depth = {level: keys for level, keys in keys_by_depth.items() if level <= indent}
        if key:
            keys = keys_by_depth.setdefault(depth, set())
            if (name := key.strip("\"' ")) in keys:
                yield number, f"the frontmatter sets {name!r} twice"
            keys.add(name)
        if feature := _BEYOND_PLAIN_YAML.get(value_start):
            yield number, f"the frontmatter uses {feature}, which the reference validator refuses"


def _line_of(key: str, document: Document) -> int:
    return min(_lines_of([key], document), default=1)


def _lines_of(keys: Collection[str], document: Document) -> set[int]:
    """Return the numbers of the lines that these top-level fields and their values take up."""
    found, key = set(), ""
    for number, line in _numbered(document):
        if line[:1] not in " \t#-":
            key = line.partition(":")[0].rstrip().strip("\"'")
        if key in keys:
            found.add(number)
    return found


def _is_valid_without(lines: set[int], document: Document) -> bool:
    """Return whether the frontmatter is valid YAML once these lines are left out."""
    try:
        load_yaml("\n".join(line for number, line in _numbered(document) if number not in lines))
    except ValueError:
        return False
    return True


def _numbered(document: Document) -> Iterator[tuple[int, str]]:
    lines = document.frontmatter.replace("\r", "").split("\n")
    return enumerate(lines, document.opening.count("\n") + 1)
