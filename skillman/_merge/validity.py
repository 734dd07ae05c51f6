"""A merge must not break what parsed on both sides, nor repeat a key."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from skillman._errors import SkillmanError
from skillman._skill.text.frontmatter import load_yaml

Reader = Callable[[str], set[str]]
"""Returns the keys that a text repeats, and raises where it does not parse."""

_UNPARSED = (ValueError, SyntaxError, RecursionError, MemoryError, SkillmanError)
_DOCUMENT_START = re.compile(r"^---[ \t]*\n", re.MULTILINE)
_KEY = re.compile(r"^[ \t]*([\w-]+)[ \t]*:", re.MULTILINE)


def reader_for(suffix: str) -> Reader | None:
    readers = {"json": _json, "toml": _toml, "yaml": _yaml, "yml": _yaml, "py": _python}
    return readers.get(suffix)


def is_sound(read: Reader, merged: str, ours: str, theirs: str) -> bool:
    """Return whether the merge parses and repeats no key, but for faults that a side had."""
    repeated = _try(read, merged)
    if repeated == set():
        return True
    mine, other = _try(read, ours), _try(read, theirs)
    if mine is None or other is None:
        # A side did not parse, so the merge cannot be blamed.
        return True
    return repeated is not None and repeated <= mine | other


def is_sound_frontmatter(merged: str, ours: str, theirs: str) -> bool:
    """Return whether merged frontmatter parses and repeats no key, as far as the sides did.

    Agents also load frontmatter that is not quite YAML, so its keys count in any case.
    """
    if None not in (_try(_yaml, ours), _try(_yaml, theirs)):
        return is_sound(_yaml, merged, ours, theirs)
    # Where the indentation cannot be trusted, neither can a key's depth.
    found, mine, other = (Counter(_KEY.findall(text)) for text in (merged, ours, theirs))
    return not found - (mine | other)


def _try(read: Reader, text: str) -> set[str] | None:
    try:
        return read(text)
    except _UNPARSED:
        return None


def _repeated(keys: list[str]) -> set[str]:
    return {key for key, count in Counter(keys).items() if count > 1}


def _json(text: str) -> set[str]:
    """Return the keys that some object in a JSON text repeats."""
    repeated: set[str] = set()
    json.loads(
        text, object_pairs_hook=lambda pairs: repeated.update(_repeated([key for key, _ in pairs]))
    )
    return repeated


def _toml(text: str) -> set[str]:
    import tomllib

    tomllib.loads(text)
    return set()


def _python(text: str) -> set[str]:
    # Compiling runs nothing, and finds more than parsing does, such as a repeated argument.
    with warnings.catch_warnings(action="ignore"):
        compile(text, "<merge>", "exec", dont_inherit=True)
    return set()


def _yaml(text: str) -> set[str]:
    """Return the keys that some mapping in a YAML text repeats."""
    import yaml

    repeated: set[str] = set()
    for document in _DOCUMENT_START.split(text):
        load_yaml(document)  # Enforces the limits, so that composing is safe.
        root = yaml.compose(document, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        repeated.update(_repeated_in(root))
    return repeated


def _repeated_in(node: Any) -> Iterator[str]:
    """Yield the keys that are repeated in a YAML node or in any node under it."""
    kind = getattr(node, "id", None)
    if kind == "mapping":
        yield from _repeated([str(key.value) for key, _ in node.value])
        for _, value in node.value:
            yield from _repeated_in(value)
    elif kind == "sequence":
        for item in node.value:
            yield from _repeated_in(item)
