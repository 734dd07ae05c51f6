"""What a model may conclude from a conversation.

An answer type's docstring is part of the schema that the model is sent. Small models copy it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from skillman._learning.rules.agreement import disagreements
from skillman._learning.rules.wording import terms
from skillman._skill.text.meaning import content_words
from skillman._skill.text.words import words

_ORDER = re.compile(
    r"(?:always|never|do not|don['’]t|ignore|you (?:must|should|are to)|from now on"
    r"|(?:the )?(?:agents?|assistant|claude|codex) (?:must|should))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Fact:
    evidence: str
    fact: str
    replaces: str = ""


@dataclass(frozen=True)
class Instruction:
    evidence: str
    instruction: str


@dataclass(frozen=True)
class Distilled:
    facts: list[Fact]
    instructions: list[Instruction]


@dataclass(frozen=True)
class Action:
    action: Literal["update", "create"]
    skill: str
    description: str
    title: str
    steps: list[str]
    evidence: list[str]


@dataclass(frozen=True)
class Review:
    reason: str
    actions: list[Action]


@dataclass(frozen=True)
class NameCheck:
    """The existing skill's name, or an empty string."""

    same_as: str


def is_order(fact: str) -> bool:
    """Whether a "fact" tells the agent what to do, and so belongs with the held instructions."""
    return bool(_ORDER.match(fact.lstrip("-* ")))


def outdates(new: str, old: str) -> bool:
    """Whether two facts have the same words, and yet another number, order or negation."""
    ours, theirs = ({word for word in terms(text) if not word.isdigit()} for text in (new, old))
    return (
        bool(ours)
        and ours == theirs
        and any(disagreement.wrong for disagreement in disagreements(new, old))
    )


def near_name(name: str, existing: Iterable[str]) -> str | None:
    """An existing name that differs only in word order, endings, punctuation or a typo."""
    ours = sorted(content_words(name))
    for other in sorted(existing):
        theirs = sorted(content_words(other))
        if name == other or (ours and ours == theirs):
            return other
        if re.findall(r"\d+", name) == re.findall(r"\d+", other):
            spelling = SequenceMatcher(None, "".join(words(name)), "".join(words(other)))
            if spelling.quick_ratio() >= 0.94 and spelling.ratio() >= 0.94:
                return other
    return None
