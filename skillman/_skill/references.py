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
    """In the order of the text."""
    found = {
        match.start(1): Reference(match[1], match.start(1), False) for match in _SPAN.finditer(text)
    }
    for pattern in _REWRITTEN:
        whole = (m for m in pattern.finditer(text) if not _GOES_ON.match(text, m.end()))
        found |= {m.start(): Reference(m[0], m.start(), False) for m in whole}
    found |= {m.start(1): Reference(m[1], m.start(1), True) for m in _LINK.finditer(text)}
    return [found[start] for start in sorted(found)]


def is_example(text: str, reference: Reference) -> bool:
    """A path in a code fence is an example, unless a fork's rewriting put it there."""
    in_fence = len(_FENCE.findall(text, 0, reference.start)) % 2 == 1
    return in_fence and not any(pattern.match(reference.path) for pattern in _REWRITTEN)
