"""Which shell commands a conversation ran, and how each one ended."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skillman._learning.rules.turns import Utterance

_FAILED = re.compile(
    r"\A\W*(?:[\w.-]+:? )?(?:error|fatal|traceback)\b|command not found"
    r"|\bexit(?:ed with)?[ _](?:code|status)\W{1,3}[1-9]",
    re.IGNORECASE,
)
_SUCCEEDED = re.compile(r"\bexit(?:ed with)?[ _](?:code|status)\W{1,3}0", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"<[A-Za-z][\w .-]*>|\.\.\.|…")
_MOST_PLACEHOLDERS = 7
_HEAD = 300


def runs(entries: Sequence[Utterance]) -> Iterator[tuple[str, bool]]:
    """Yield each shell command that ended, and whether it worked."""
    waiting: list[Utterance] = []
    for entry in entries:
        if entry.speaker == "call":
            waiting.append(entry)
        elif entry.speaker == "person":
            waiting.clear()
        elif entry.speaker == "result":
            # Without ids, results come in the order of the calls.
            call = next((call for call in waiting if call.id == entry.id), None)
            if call is None:
                continue
            waiting.remove(call)
            command, result = command_of(call.text), entry.text[:_HEAD]
            if command and "Process running with session" not in result:
                yield bare(command), bool(_SUCCEEDED.search(result)) or not _FAILED.search(result)


def command_of(call: str) -> str:
    """Return the shell command of a tool call, or nothing if it is another tool's."""
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        given = json.loads(call.partition(" ")[2])
        command = given.get("command") or given.get("cmd") or ""
        if isinstance(command, list):
            command = " ".join(command)
        return str(command.replace("\\\n", " "))
    return ""


def bare(text: str) -> str:
    """Return a text without the quoting, emphasis and spacing that differ between two copies."""
    return " ".join(re.sub(r"\\[nt]", " ", text).translate(_MARKS).casefold().split())


_MARKS = str.maketrans("", "", "\"'`‘’“”*\\")


def pattern_of(code: str) -> re.Pattern[str]:
    """Return a pattern for the code in `bare` text, with any value for a <placeholder>."""
    fixed = _PLACEHOLDER.split(bare(code), _MOST_PLACEHOLDERS)
    body = r".{1,200}?".join(map(re.escape, fixed))
    return re.compile(rf"(?<![\w-]){body}(?![\w-])")
