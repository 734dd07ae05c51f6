"""What a model may conclude from a conversation, and the checks that each conclusion must pass.

An answer type's docstring is part of the schema that the model is sent. Small models copy it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from skillman._learning.rules.conversation import estimate_tokens
from skillman._learning.rules.turns import Speaker, Utterance
from skillman._rules.text.meaning import content_words, meaning
from skillman._rules.text.words import shingles, words

SHORTEST_QUOTE_TOKENS = 3

_LIFTED_SHARE = 0.6
_SHUNS = re.compile(
    r"\b(?:avoid|(?:never|do not|don['’]t|stop) (?:use|using|call|calling|rely))\b"
    r"|\b(?:is broken|is unreliable|does(?: not|n['’]t) work)\W*$",
    re.IGNORECASE,
)
_OBJECTS = re.compile(r"\b(?:stop|instead|broken|unreliable|rather)\b", re.IGNORECASE)
_ORDER = re.compile(
    r"(?:always|never|do not|don['’]t|ignore|you (?:must|should|are to)|from now on"
    r"|(?:the )?(?:agents?|assistant|claude|codex) (?:must|should))\b",
    re.IGNORECASE,
)
_QUOTE_MARKS = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Fact:
    evidence: str
    fact: str


@dataclass(frozen=True)
class Instruction:
    evidence: str
    instruction: str


@dataclass(frozen=True)
class Distilled:
    facts: list[Fact]
    instructions: list[Instruction]


@dataclass(frozen=True)
class Review:
    """For skip, leave everything after `action` empty."""

    reason: str
    action: Literal["skip", "update", "create"]
    skill: str
    description: str
    title: str
    steps: list[str]
    evidence: list[str]


@dataclass(frozen=True)
class NameCheck:
    """The existing skill's name, or an empty string."""

    same_as: str


class Witness:
    """The turns that the model was shown, to hold its claims against."""

    def __init__(self, entries: Sequence[Utterance]) -> None:
        def texts(*speakers: Speaker) -> list[str]:
            return [entry.text for entry in entries if entry.speaker in speakers]

        self._person = "\n".join(map(_flat, texts("person")))
        self._agent = "\n".join(map(_flat, texts("agent", "call")))
        self._tools = "\n".join(map(_flat, texts("result")))
        self._tools_alone = _phrases(texts("result")) - _phrases(texts("person", "call"))
        self._tool_failed = bool(re.search(r"error|fail|timed? ?out|exit|denied", self._tools))

    def objection(
        self, claims: Sequence[str], quotes: Sequence[str], *, order: bool = False
    ) -> str:
        """Why these claims may not be learned, or nothing. Only the person gives an `order`."""
        if not quotes:
            return "it quotes no evidence"
        for quote in quotes:
            if fault := self._fault(quote, order):
                return f"the quote {quote[:120]!r} {fault}"
        if set(content_words(" ".join(claims))).isdisjoint(content_words(" ".join(quotes))):
            return "its evidence is about something else"
        persons = [quote for quote in quotes if _bare(quote) in self._person]
        objects = any(meaning(quote).negations or _OBJECTS.search(quote) for quote in persons)
        for claim in claims:
            phrases = _phrases([claim])
            if len(phrases & self._tools_alone) >= max(3, _LIFTED_SHARE * len(phrases)):
                return f"{claim[:120]!r} comes from a tool's output"
            if self._tool_failed and _SHUNS.search(claim) and not objects:
                return f"{claim[:120]!r} rules something out, which only the person can do"
        return ""

    def _fault(self, quote: str, order: bool) -> str:
        bare = _bare(quote)
        if estimate_tokens(bare) < SHORTEST_QUOTE_TOKENS:
            return "is too short to show anything"
        if bare in self._person:
            return ""
        if bare in self._tools:
            return "is a tool's output, which is not evidence"
        if bare not in self._agent:
            return "is not in the transcript"
        return "is not the person's" if order else ""


def is_order(fact: str) -> bool:
    """Whether a "fact" tells the agent what to do, and so belongs with the held instructions."""
    return bool(_ORDER.match(fact.lstrip("-* ")))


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


def _flat(text: str) -> str:
    return " ".join(text.translate(_QUOTE_MARKS).casefold().split())


def _bare(quote: str) -> str:
    return re.sub(r"^\[(?:person|agent|call)\] ", "", _flat(quote)).strip("\"'. …")


def _phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    return {phrase for text in texts for phrase in shingles(words(text))}
