"""What a model is sent and what it answers, as plain values, and how large they are."""

import math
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
    """Estimate the number of tokens in a text.

    A token is 4 characters of ASCII, 1 of Chinese, Japanese or Korean, or 2 of anything else.
    """
    plain = len(text.encode("ascii", "ignore"))
    cjk = 0 if plain == len(text) else len(_NOT_CJK.sub("", text))
    other = len(text) - plain - cjk
    return math.ceil(plain / 4 + other / 2 + cjk)


def head_within(text: str, tokens: int) -> str:
    """Return nearly the longest start of `text` that is estimated at no more than `tokens`."""
    text = text[: max(tokens, 0) * 4]
    while text and (size := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // size]
    return text


def shorten(text: str, tokens: int) -> str:
    """Cut a text to about `tokens`, by replacing its middle with a mark."""
    if estimate_tokens(text) <= tokens:
        return text
    head = head_within(text, tokens * 2 // 3)
    reversed_end = text[: -tokens * 2 - 1 : -1]
    tail = head_within(reversed_end, tokens // 3)[::-1]
    return f"{head}\n[... left out ...]\n{tail}"
