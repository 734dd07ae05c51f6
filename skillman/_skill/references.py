"""The references to files that a skill's prose makes."""

import re
from typing import NamedTuple

# Any other path may be meant from the project's root, and be right as it is.
_LINK = re.compile(r"\]\(([\w.][\w./-]*\.\w+)[)#]")
_SPAN = re.compile(r"`((?:scripts|references|assets)/[\w./-]+\.\w+)`")
# Each starts with a literal, which is found many times faster than a look behind.
_REWRITTEN = (
    re.compile(r"skill-library/local/(?<![\w./-].{20})[\w./-]*\w"),
    re.compile(r"\.\./(?<![\w./-].{3})(?:\.\./)*\.agents/(?:skills|support)/[\w./-]*\w"),
)
# The rest of a name that has spaces, or is percent-encoded.
_GOES_ON = re.compile(r"""/?(?:%| [^<>"'`\n]{1,300}\.\w+[>"'`#])""")
_FENCE = re.compile(r"\n *(?:```|~~~)")


class Reference(NamedTuple):
    """`start` is its offset in the text. A link is meant from its own file."""

    path: str
    start: int
    is_link: bool


def references(text: str) -> list[Reference]:
    """Return the paths that a text names in links, code spans or rewritten form, in order."""
    found = {
        match.start(1): Reference(match[1], match.start(1), False) for match in _SPAN.finditer(text)
    }
    for pattern in _REWRITTEN:
        for match in pattern.finditer(text):
            if not _GOES_ON.match(text, match.end()):
                found[match.start()] = Reference(match[0], match.start(), False)
    for match in _LINK.finditer(text):
        found[match.start(1)] = Reference(match[1], match.start(1), True)
    return [found[start] for start in sorted(found)]


def is_example(text: str, reference: Reference) -> bool:
    """Return whether a path is in a code fence, and was not put there by a fork's rewriting."""
    in_fence = len(_FENCE.findall(text, 0, reference.start)) % 2 == 1
    return in_fence and not any(pattern.match(reference.path) for pattern in _REWRITTEN)
