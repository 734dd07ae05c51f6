"""The one reader and editor of frontmatter. An edit keeps the comments and the order."""

import json
import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from skillman._skill import limits

if TYPE_CHECKING:
    from frontmatter.default_handlers import YAMLHandler

# python-frontmatter's own boundary swallows the blank lines after it, and takes `----` for one.
_BOUNDARY = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_UNFIT = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_TOP_LEVEL_KEY = re.compile(r"^(?=[\w-]+[ \t]*:)", re.MULTILINE)
_TRUTHS = ("true", "false", "null", "yes", "no", "on", "off")
_CLOSERS = {"[": "]", "{": "}", '"': '"', "'": "'"}


class Document(NamedTuple):
    """A Markdown file in four parts that join back into it. Only `body` is always there."""

    opening: str
    frontmatter: str
    closing: str
    body: str

    @property
    def head(self) -> str:
        return self.opening + self.frontmatter + self.closing


def split(text: str) -> Document:
    """Cut a Markdown file into its frontmatter, the `---` lines round that, and its body.

    This loads no parser, since a merge of plain lines comes here and must not wait for one.
    """
    unpadded = _unpadded(text)
    parts = _BOUNDARY.split(unpadded, 2)
    if parts[0] or len(parts) < 3:
        # The text does not start with `---`, or has no second one.
        return Document("", "", "", text)
    _, frontmatter, body = parts
    padding = len(text) - len(unpadded)
    opening = text[: padding + unpadded.index("\n") + 1]
    closing = text[len(opening + frontmatter) : len(text) - len(body)]
    return Document(opening, frontmatter, closing, body)


def find_frontmatter(text: str) -> str | None:
    """Return a text's frontmatter, or None. Raise ValueError if it is not closed."""
    start = _unpadded(text)
    return _handler().split(start)[0] if _handler().detect(start) else None


def field_blocks(frontmatter: str) -> list[str]:
    """Return the comments at the top, then each top-level key with all that stands under it."""
    return _TOP_LEVEL_KEY.split(frontmatter)


def field_line(key: str, value: str) -> str:
    """Return a `key: value` line of YAML, with the value quoted unless it is safe bare."""
    bare = re.fullmatch(r"[A-Za-z](?:[\w ,.'/()-]*[\w.)])?", value) and value.lower() not in _TRUTHS
    # A JSON string is a YAML string, but for the characters that YAML refuses or folds.
    quoted = _UNFIT.sub(
        lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False)
    )
    return f"{key}: {value if bare else quoted}\n"


def with_fields(frontmatter: str, values: dict[str, str]) -> str:
    """Return the frontmatter with these top-level fields replaced, or added at its end."""
    comments, *blocks = field_blocks(frontmatter)
    keys = [block.partition(":")[0].strip() for block in blocks]
    kept = [
        field_line(key, values[key]) if key in values else block
        for key, block in zip(keys, blocks, strict=True)
    ]
    added = [field_line(key, value) for key, value in values.items() if key not in keys]
    return "".join([comments, *kept, *added])


def load_yaml(text: str) -> Any:
    """Parse YAML within the limits, scalars as strings. Raises ValueError when it is invalid."""
    import yaml

    # The base loader keeps `name: 010` and `name: no` as they were typed.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        if "&" in text or sum(map(text.count, "[{-?:")) > limits.YAML_DEPTH:
            _refuse_excess(yaml.parse(text, Loader=loader))
        return _handler().load(text, Loader=loader)
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or str(error)) from None


def salvage(frontmatter: str) -> dict[str, Any]:
    """Read key by key, taking a value that is not YAML as the text that its author meant."""
    fields: dict[str, Any] = {}
    for block in field_blocks(frontmatter)[1:]:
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
    """Raise LimitError if a stream of YAML events has too many nodes or is nested too deeply.

    Nodes are counted as if aliases were expanded, before anything recursive sees them.
    """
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
            raise limits.LimitError(
                f"its YAML is over the limit of {limits.YAML_NODES:,} nodes, aliases expanded, "
                f"or {limits.YAML_DEPTH} levels",
                "Mend the file and try again.",
            )


def _unpadded(text: str) -> str:
    return text.removeprefix("\ufeff").lstrip()


@cache
def _handler() -> "YAMLHandler":
    from frontmatter.default_handlers import YAMLHandler

    return YAMLHandler(fm_boundary=_BOUNDARY)
