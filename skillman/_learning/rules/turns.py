"""Who said what in a transcript: Claude Code's, Codex's, or plain `{"role", "content"}` lines.

The first two formats are internal and change, so an unknown record is passed over. Each record
is read by its own shape, which lets reading resume at any line.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Speaker = Literal["person", "agent", "call", "result"]

_INJECTED_TAGS = (
    "command-name|command-message|command-args|local-command-stdout|local-command-stderr|"
    "local-command-caveat|task-notification|system-reminder|bash-stdout|bash-stderr|"
    "ide_opened_file|ide_selection|user-prompt-submit-hook|teammate-message"
)
_INJECTED = re.compile(
    rf"<({_INJECTED_TAGS})\b.*?(?:</\1>|\Z)|\[Request interrupted by user[^\]]{{0,40}}\]", re.DOTALL
)
_COMMAND = re.compile(r"<command-name>/?([^<\s]{1,200})</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
# These take arguments that are for Claude Code itself.
_OWN_COMMANDS = re.compile(
    "add-dir|agents|clear|compact|config|effort|export|feedback|mcp|model|permissions|plugin"
    "|rename|resume|theme"
)
_SKILL_MESSAGE = re.compile(r"\s*<skill>\s*<name>([^<]{1,200})</name>")
_SKILL_READ = re.compile(
    r"\b(?:cat|sed(?! -i)|head|nl|less|bat|Get-Content)\b[^|;&>]{0,400}?"
    r"([^/\\\s\"']+)[/\\]+SKILL\.md"
)
_REFUSAL = re.compile(
    r"Error: The user doesn't want to (?:proceed with this tool use|take this action)"
    r".{0,400}?the user (?:said|provided the following reason for the rejection):(.*)",
    re.DOTALL,
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_ROLES: dict[str, Speaker] = {
    "user": "person",
    "human": "person",
    "assistant": "agent",
    "tool": "result",
    "function": "result",
}


@dataclass(frozen=True)
class Utterance:
    """`id` is the agent's: a forked session repeats a message's, and a result has its call's."""

    speaker: Speaker
    text: str
    id: str = ""
    day: str = field(default="", compare=False)


Turn = Sequence[Utterance]
"""A person's message and what follows it. One that was partly read before lacks the message."""


class Transcript(NamedTuple):
    """What was read of one file. A `remark` tells the model why it is shown.

    `fetched` has the URLs, hosts and packages that first appeared in content from the network.
    """

    key: str
    turns: Sequence[Turn]
    skills: Sequence[str] = ()
    remark: str = ""
    fetched: frozenset[str] = frozenset()

    @property
    def entries(self) -> list[Utterance]:
        """Every entry, in order."""
        return [entry for turn in self.turns for entry in turn]

    def entries_by(self, speaker: Speaker) -> list[Utterance]:
        """Return one speaker's entries."""
        return [entry for entry in self.entries if entry.speaker == speaker]


def entries_of(record: dict[str, Any]) -> list[Utterance]:
    """Return what was said or done in one record of any format."""
    if "role" in record:
        found = _plain(record)
    elif "payload" in record:
        found = _codex(record.get("type"), _table(record["payload"]))
    else:
        found = _claude(record)
    # That a command ended with nothing to say is how it is known to have worked.
    entries = (
        replace(entry, text="(no output)")
        if entry.speaker == "result" and not entry.text.strip()
        else entry
        for entry in found
    )
    day = _DAY.match(str(record.get("timestamp")))
    return [replace(entry, day=day[0] if day else "") for entry in entries if entry.text.strip()]


def skills_used(record: dict[str, Any]) -> list[str]:
    """Return the names of the skills that a record loads.

    A slash command is among them, though its name may turn out to be no skill's.
    """
    payload, content = _table(record.get("payload")), _table(record.get("message")).get("content")
    if record.get("type") == "response_item":
        if payload.get("role") == "user":
            message = _SKILL_MESSAGE.match(_text(payload.get("content")))
            return [message[1]] if message else []
        calls = (entry for entry in entries_of(record) if entry.speaker == "call")
        shell = (call.text for call in calls if not call.text.startswith("apply_patch"))
        return list(dict.fromkeys(name for text in shell for name in _SKILL_READ.findall(text)))
    if record.get("type") == "user":
        words = _typed_command(_text(content)).removeprefix("/").split()
        return words[:1]
    uses = (
        _table(table.get("input")) for table in _tables(content) if table.get("name") == "Skill"
    )
    return [name.lstrip("/") for use in uses if isinstance(name := use.get("skill"), str)]


def working_folder(record: dict[str, Any]) -> str | None:
    """Return the folder in which a record says that the agent worked."""
    folder = record.get("cwd") or _table(record.get("payload")).get("cwd")
    return folder if isinstance(folder, str) else None


def opens_subagent(record: dict[str, Any]) -> bool:
    """Return whether a record begins the transcript of a Codex subagent.

    Such a file repeats its parent's turns, and its "user" is another agent.
    """
    payload = _table(record.get("payload"))
    return record.get("type") == "session_meta" and (
        "subagent" in _table(payload.get("source")) or payload.get("thread_source") == "subagent"
    )


def render(turn: Turn) -> str:
    """Write out a turn. Later lines are indented, so that none can pass for another speaker's."""
    return "\n".join(
        f"[{entry.speaker}] " + "\n  ".join(entry.text.strip().splitlines()) for entry in turn
    )


def _plain(record: dict[str, Any]) -> Iterator[Utterance]:
    """Read a record with a `role` and a `content`."""
    if speaker := _PLAIN_ROLES.get(str(record["role"]).strip().lower()):
        id = record.get("tool_call_id") if speaker == "result" else ""
        yield from _content(speaker, record.get("content"), str(id or ""))
    for call in _tables(record.get("tool_calls")):
        function = _table(call.get("function"))
        yield _call(function.get("name"), function.get("arguments"), call.get("id"))


def _claude(record: dict[str, Any]) -> Iterator[Utterance]:
    """Read one of Claude Code's records."""
    if any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"))):
        return
    kind, id = record.get("type"), str(record.get("uuid") or "")
    content = _table(record.get("message")).get("content")
    attachment = _table(record.get("attachment"))
    if kind == "assistant":
        yield from _content("agent", content)
    elif kind == "user" and _is_persons(record):
        for entry in _content("person", content, id):
            yield from _with_persons_words(entry, record)
    elif attachment.get("type") == "queued_command" and _is_persons(attachment):
        yield from _content("person", attachment.get("prompt"), id)


def _with_persons_words(entry: Utterance, record: dict[str, Any]) -> Iterator[Utterance]:
    """Yield an entry, and apart from it any words of the person that a tool's result holds."""
    id, outcome = str(record.get("uuid") or ""), _table(record.get("toolUseResult"))
    if entry.speaker != "result":
        yield entry
    elif refusal := _REFUSAL.match(entry.text):
        yield replace(entry, text="Error: the person refused this call.")
        yield Utterance("person", refusal[1].strip(), id)
    elif "questions" in outcome and (answers := _table(outcome.get("answers"))):
        yield Utterance("agent", "\n".join(answers))
        yield Utterance("person", "\n".join(map(str, answers.values())), id)
    else:
        yield entry


def _is_persons(message: dict[str, Any]) -> bool:
    """Return whether a person typed one of Claude Code's user messages."""
    return (
        _table(message.get("origin")).get("kind", "human") == "human"
        and message.get("commandMode", "prompt") == "prompt"
        and not message.get("isMeta")
    )


def _codex(kind: object, payload: dict[str, Any]) -> Iterator[Utterance]:
    """Read one of Codex's records. Only events are the person's: other user text is injected."""
    inner, item = str(payload.get("type")), _table(payload.get("item"))
    if kind == "event_msg" and inner == "user_message":
        yield Utterance("person", _text(payload.get("message")))
    elif kind == "event_msg" and inner == "item_completed" and item.get("type") == "UserMessage":
        yield Utterance("person", _text(item.get("content")), str(item.get("id") or ""))
    elif kind != "response_item":
        return
    elif inner == "message" and payload.get("role") == "assistant":
        yield Utterance("agent", _text(payload.get("content")))
    elif inner.endswith("_call"):
        given = payload.get("arguments") or payload.get("input") or payload.get("action")
        yield _call(payload.get("name") or inner, given, payload.get("call_id"))
    elif inner.endswith("_call_output"):
        yield Utterance("result", _text(payload.get("output")), str(payload.get("call_id") or ""))


def _content(speaker: Speaker, content: object, id: str = "") -> Iterator[Utterance]:
    """Read a message's content, which is text or a list of blocks."""
    blocks = _tables(content)
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        text = _text(block.get("content"))
        if block.get("is_error"):
            text = f"Error: {text}"
        yield Utterance("result", text, str(block.get("tool_use_id") or ""))
    if not results:
        text = _text(content)
        if speaker == "person":
            text = _typed_command(text) + _INJECTED.sub("", text)
        yield Utterance(speaker, text, id)
    for block in blocks:
        if block.get("type") == "tool_use":
            yield _call(block.get("name"), block.get("input"), block.get("id"))


def _typed_command(text: str) -> str:
    """Return a slash command as the person typed it, or "" if it asks nothing of the agent."""
    text = text.lstrip()
    if not text.startswith("<command-") or not (name := _COMMAND.search(text)):
        return ""
    arguments = found[1].strip() if (found := _ARGUMENTS.search(text)) else ""
    # Only a command that becomes a prompt has its message first.
    is_prompt = text.startswith("<command-message>")
    asks = is_prompt or (arguments and not _OWN_COMMANDS.fullmatch(name[1]))
    return f"/{name[1]} {arguments}".strip() if asks else ""


def _call(name: object, given: object, id: object) -> Utterance:
    """Write a tool call as its name and its arguments."""
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return Utterance("call", f"{name} {text}", str(id or ""))


def _text(content: object) -> str:
    """Return the text of a string, or of a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(
        table["text"] for table in _tables(content) if isinstance(table.get("text"), str)
    )


def _table(value: object) -> dict[str, Any]:
    """Return a JSON object, or an empty one for any other value."""
    return value if isinstance(value, dict) else {}


def _tables(value: object) -> list[dict[str, Any]]:
    """Return the objects of a JSON list."""
    return [_table(item) for item in value] if isinstance(value, list) else []
