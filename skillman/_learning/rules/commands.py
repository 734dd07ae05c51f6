"""Whether a command, flag or path that a lesson teaches is one that the conversation bears out."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from skillman._learning.rules.agreement import Fault
from skillman._learning.rules.turns import Speaker, Utterance

_FAILED = re.compile(
    r"\A\W*(?:[\w.-]+:? )?(?:error|fatal|traceback)\b|command not found"
    r"|\bexit(?:ed with)?[ _](?:code|status)\W{1,3}[1-9]",
    re.IGNORECASE,
)
_SUCCEEDED = re.compile(r"\bexit(?:ed with)?[ _](?:code|status)\W{1,3}0", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"<[A-Za-z][\w .-]*>|\$?\{\w+\}|\$\w+|\.\.\.|…|(?<![\w])(?<!\s-)[A-Z][A-Z_]*(?![\w=])"
)
_NEXT_COMMAND = re.compile(r"&&|\|\||[;\n]")
_REHEARSAL = re.compile(r"--(?:dry-run|check|help)\b")
_HEAD = 300


class Commands:
    """What was run, with how it ended, and what was only written of. `given` counts as proven."""

    def __init__(self, entries: Sequence[Utterance], given: Iterable[str] = ()) -> None:
        def texts(*speakers: Speaker) -> list[str]:
            return [_bare(entry.text) for entry in entries if entry.speaker in speakers]

        runs = list(_runs(entries))
        self._worked = [command for command, worked in runs if worked]
        self._failed = [command for command, worked in runs if worked is False]
        self._given = [*texts("person"), *map(_bare, given)]
        self._mentions = texts("agent", "call")
        self._outputs = texts("result")

    def fault(self, code: str, *, warning: bool = False) -> Fault | None:
        """A `warning` may speak of a command that failed, and quote an error."""
        pattern, bare = _pattern(code), _bare(code)

        def among(texts: Iterable[str]) -> list[str]:
            return [text for text in texts if pattern.search(text)]

        worked, failed = among(self._worked), among(self._failed)
        if warning and (failed or among(self._outputs)):
            return None
        # That a longer command worked does not clear one that failed as it stands.
        if any(map(pattern.fullmatch, failed)) and not any(map(pattern.fullmatch, _parts(worked))):
            return Fault(f"`{code}` failed when it was run", wrong=" " in bare or not worked)
        if _REHEARSAL.search(code) or " " not in bare:
            proven = worked
        else:
            proven = [piece for piece in among(_parts(worked)) if not _REHEARSAL.search(piece)]
        if proven or among(self._given):
            return None
        if failed and not worked:
            return Fault(f"`{code}` was only in a command that failed", wrong=bare[:1] == "-")
        if among(self._mentions):
            is_a_name = " " not in bare and not bare.startswith(("-", "./"))
            return None if is_a_name else Fault(f"`{code}` was not seen to work")
        if among(self._outputs):
            return Fault(f"`{code}` is only in a tool's output")
        if any(_has_words(text, bare) for text in (*self._worked, *self._given)):
            return Fault(f"`{code}` was not run in just that form")
        return Fault(f"`{code}` is not in the conversation", wrong=True)

    def out_of_order(self, codes: Sequence[str]) -> Iterator[Fault]:
        """A command that is taught after another, and only ever worked before it."""
        runs = [part for command in self._worked for part in _NEXT_COMMAND.split(command)]
        places = [
            (code, found)
            for code in codes
            if " " in code
            and (found := [i for i, run_text in enumerate(runs) if _pattern(code).search(run_text)])
        ]
        for (first, earlier), (second, later) in pairwise(places):
            if max(later) < min(earlier):
                yield Fault(f"`{second}` was run before `{first}`")

    def within(self, text: str) -> list[str]:
        """The commands that were run and that a text has without backticks, longest first."""
        runs = {
            part for part in _parts([*self._worked, *self._failed]) if " " in part and part in text
        }
        return sorted(runs, key=lambda candidate: (-len(candidate), candidate))


def _runs(entries: Sequence[Utterance]) -> Iterator[tuple[str, bool | None]]:
    """Each shell command, and whether it worked. Without ids, results come in the calls' order."""
    waiting: list[Utterance] = []
    for entry in entries:
        if entry.speaker == "call":
            waiting.append(entry)
        elif entry.speaker == "person":
            waiting.clear()
        elif entry.speaker == "result" and (
            calls := [call for call in waiting if call.id == entry.id]
        ):
            waiting.remove(calls[0])
            if command := _command(calls[0].text):
                yield command, _worked(entry.text[:_HEAD])


def _worked(result: str) -> bool | None:
    if "Process running with session" in result:
        return None
    return bool(_SUCCEEDED.search(result)) or not _FAILED.search(result)


def _command(call: str) -> str:
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        given = json.loads(call.partition(" ")[2])
        command = given.get("command") or given.get("cmd") or ""
        if isinstance(command, list):
            command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(command)
        return _bare(command.replace("\\\n", " ").replace("\n", " ; "))
    return ""


def _parts(commands: Iterable[str]) -> list[str]:
    """The commands, and each of those that they chain."""
    return [
        part.strip() for command in commands for part in (command, *_NEXT_COMMAND.split(command))
    ]


def _bare(text: str) -> str:
    return " ".join(re.sub(r"\\?[\"'`]", "", text).split())


def _pattern(code: str) -> re.Pattern[str]:
    """Matches the code as whole words, with any value for a placeholder such as NAME or <file>."""
    bare = _bare(code)
    fixed = _PLACEHOLDER.split(bare)
    if len(fixed) > 8 or not re.search(r"\w", fixed[0]):
        fixed = [bare]
    body = r"\S{1,200}".join(map(re.escape, fixed))
    return re.compile(rf"(?<![\w-]){body}(?![\w-]|\.\w)")


def _has_words(text: str, code: str) -> bool:
    return set(_PLACEHOLDER.sub(" ", code).split()) <= {word.strip(".,") for word in text.split()}
