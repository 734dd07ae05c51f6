"""What a model is sent and what it answers, as plain values, and how large they are."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Role = Literal["system", "user", "assistant", "tool"]

MESSAGE_OVERHEAD = 4
MODEL_FOLDER = "skillman-model-"
"""Begins the name of the folder where an agent runs as skillman's model."""

# Hangul, kana, Han with its extensions, and their punctuation and full-width forms.
_NOT_CJK = re.compile(
    "[^\u1100-\u11ff\u2e80-\u9fff\ua960-\ua97f\uac00-\ud7ff\uf900-\ufaff\ufe30-\ufe4f"
    "\uff00-\uffef\U00020000-\U000323af]+"
)


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: str


@dataclass(frozen=True)
class Thought:
    """Reasoning that a provider wants back, signature and all, with the call that it led to."""

    text: str
    id: str | None = None
    signature: str | None = None
    provider: str | None = None


@dataclass(frozen=True)
class Message:
    """A `tool` message is the result of the call whose id is `answers`."""

    role: Role
    text: str
    calls: tuple[Call, ...] = ()
    answers: str | None = None
    thoughts: tuple[Thought, ...] = ()

    @property
    def whole_text(self) -> str:
        calls = (call.tool + call.arguments for call in self.calls)
        return "".join([self.text, *calls, *(thought.text for thought in self.thoughts)])

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.whole_text) + MESSAGE_OVERHEAD * (1 + len(self.calls))


def estimate_tokens(text: str) -> int:
    """ASCII at 4 characters a token; Chinese, Japanese and Korean at 1; all else at 2."""
    plain = len(text.encode("ascii", "ignore"))
    cjk = 0 if plain == len(text) else len(_NOT_CJK.sub("", text))
    other = len(text) - plain - cjk
    return -(-(plain + 4 * cjk + 2 * other) // 4)


def head_within(text: str, tokens: int) -> str:
    """A start of `text`, nearly the longest, that is estimated at no more than `tokens`."""
    text = text[: max(tokens, 0) * 4]
    while text and (size := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // size]
    return text


def shorten(text: str, tokens: int) -> str:
    """The text's start and end within about `tokens`, with a mark where the middle was."""
    if estimate_tokens(text) <= tokens:
        return text
    head = head_within(text, tokens * 2 // 3)
    tail = head_within(text[: -tokens * 2 - 1 : -1], tokens // 3)[::-1]
    return f"{head}\n[... left out ...]\n{tail}"
