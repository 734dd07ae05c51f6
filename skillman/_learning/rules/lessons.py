"""What a model may conclude from a conversation, and how a second request judges that.

An answer type's docstring is part of the schema that the model is sent.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

_ORDER = re.compile(
    r"(?:always|never|do not|don['’]t|ignore|you (?:must|should|are to)|from now on"
    r"|(?:the )?(?:agents?|assistant|claude|codex) (?:must|should))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Lesson:
    """One thing to keep. The fields that its kind does not use are empty."""

    kind: Literal["fact", "instruction", "update", "create"]
    quotes: list[str]
    text: str
    replaces: str = ""
    skill: str = ""
    title: str = ""
    at: str = ""
    steps: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Ruling:
    """The verdict on the item with this number."""

    number: int
    reason: str
    verdict: Literal["apply", "hold", "reject"]


# Both requests have this one schema, because a provider's cache starts with it.
@dataclass(frozen=True)
class Findings:
    """Fill the list that the task asks for, and leave the other empty."""

    lessons: list[Lesson] = field(default_factory=list)
    verdicts: list[Ruling] = field(default_factory=list)


def ruling_on(number: int, rulings: Iterable[Ruling]) -> Ruling:
    """Return the judge's verdict on an item. With none, or with several, the item is held."""
    found = [ruling for ruling in rulings if ruling.number == number]
    if len(found) == 1:
        return found[0]
    return Ruling(number, "the judge gave no clear verdict", "hold")


def is_order(fact: str) -> bool:
    """Return whether a "fact" opens like an order, and so belongs with the held instructions."""
    return bool(_ORDER.match(fact))
