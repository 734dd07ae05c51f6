"""Fitting a conversation to a budget of tokens. The history itself is never changed."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skillman._errors import SkillmanError
from skillman._model.conversation import Message

MOST_TOKENS = 400_000
BATCH = 4

CLEARED = "[This result was cleared to make room. Run the tool again if you need it.]"
DROPPED = Message("user", "[Earlier messages were left out here to make room.]")
PROMISE = (
    "When this conversation grows long, old tool results and messages are cleared for you, and "
    "you can run a tool again. You will not run out of room, so do not stop early to save it."
)
TOO_LONG = re.compile(r"too long|too large|context[ _](size|length|window)|exceed_context", re.I)
"""How servers say that a request did not fit."""

_WORTH_CLEARING = 2 * Message("tool", CLEARED).tokens


class TooLongError(SkillmanError):
    """A request is more than the model can take. Sending it again would not help."""


def default_budget(window: int) -> int:
    return min(MOST_TOKENS, window * 4 // 5)


def size(messages: Sequence[Message]) -> int:
    return sum(message.tokens for message in messages)


def fit(history: Sequence[Message], budget: int) -> list[Message]:
    """Clear old results, then drop old turns, then old rounds: each only if still needed."""
    messages = _clear_results(list(history), budget)
    if size(messages) <= budget:
        return messages
    turns = [index for index, message in enumerate(messages) if message.role == "user"]
    first, last = turns[0], turns[-1]
    opening = [*messages[: first + 1], DROPPED]
    if fitted := _keep_newest(opening, messages, turns[1:], budget):
        return fitted
    if last != first:
        opening.append(messages[last])
    rounds = [index for index in range(last, len(messages)) if messages[index].role == "assistant"]
    if fitted := _keep_newest(opening, messages, rounds, budget):
        return fitted
    least = size(opening) + (size(messages[rounds[-1] :]) if rounds else 0)
    raise TooLongError(
        f"The request is too long: about {least:,} tokens at its shortest, with room for "
        f"{budget:,}.",
        "Use a model with a larger window, or correct model.window with `skillman config`.",
    )


def _clear_results(messages: list[Message], budget: int) -> list[Message]:
    """Replace old tool results with a short note, oldest first, until the messages fit."""
    excess = size(messages) - budget
    if excess <= 0:
        return messages
    old = [i for i in _old_results(messages, budget) if messages[i].tokens > _WORTH_CLEARING]
    asked = max((i for i, message in enumerate(messages) if message.role != "tool"), default=0)
    read = [index for index in old if index < asked]
    # Whole batches, so that several requests in a row share a prefix that the server can cache.
    batches = [read[start : start + BATCH] for start in range(0, len(read), BATCH)]
    # A result that the model has yet to read does not go merely to fill a batch.
    for batch in batches + [[index] for index in old if index > asked]:
        for index in batch:
            note = replace(messages[index], text=CLEARED)
            excess -= messages[index].tokens - note.tokens
            messages[index] = note
        if excess <= 0:
            break
    return messages


def _old_results(messages: list[Message], budget: int) -> list[int]:
    """Return the indexes of the tool results that may be cleared.

    The last result is always kept, and so are those before it that fit in a quarter of the budget.
    """
    results = [index for index, message in enumerate(messages) if message.role == "tool"]
    kept = messages[results.pop()].tokens if results else 0
    while results and kept + messages[results[-1]].tokens <= budget // 4:
        kept += messages[results.pop()].tokens
    return results


def _keep_newest(
    opening: list[Message], messages: list[Message], starts: list[int], budget: int
) -> list[Message] | None:
    """Return the opening, and the messages from the earliest of `starts` that fits beside it.

    Return None if not even the last of them fits.
    """
    room, end = budget - size(opening), len(messages)
    for start in reversed(starts):
        room -= size(messages[start:end])
        if room < 0:
            break
        end = start
    return opening + messages[end:] if end < len(messages) else None
