"""An agent's own program as the model, so that its login is all that a user needs.

It runs in an empty folder, with no tools, and keeps no session. Both programs would also expand
mentions in a prompt into files, which no redaction has seen, so that is prevented too.
"""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skillman._model.conversation import MODEL_FOLDER, Message
from skillman._model.endpoint import Endpoint, Usage
from skillman._model.errors import ModelError, PassingError
from skillman._model.fitting import TOO_LONG, TooLongError
from skillman._model.redaction import redact
from skillman._model.runs import OfferedTool, Reply
from skillman._model.transport import TIMEOUT_SECONDS, Delivery

_CLAUDE = [
    "-p",
    "--safe-mode",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--output-format=stream-json",
    "--verbose",
    # After a reply that is cut off or malformed, Claude Code sends more requests by itself, which
    # no booking covers. Any reply uses up this budget, so it stops after one.
    "--max-budget-usd=0.000001",
]
_BUDGET_USED_UP = "error_max_budget_usd"
# A key in the environment would win over the login, and is billed by the token. Claude Code sets
# CLAUDECODE in its shell, and will not start where it finds it.
_WITHHELD_VARIABLES = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "CLAUDECODE")
_CODEX = [
    "exec",
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-rules",
    "--json",
    "--sandbox",
    "read-only",
    # The user's `notify` program would be run with the prompt and the answer.
    "-c",
    "notify=[]",
]
# After five failed tries Codex prints this, and starts over five more times. No setting changes
# that for its built-in providers. Its tries of a WebSocket, before it falls back to HTTPS, are
# reported only from the second on.
_CODEX_STARTS_OVER = b'{"type":"error","message":"Reconnecting... 1/'
_POLL_SECONDS = 0.1
_CODEX_FEATURES = (
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "unified_exec",
    "view_image",
)
# Whatever the features say, a model gets the tools that its entry in the catalog names.
_CODEX_MODEL_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "tool_mode": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_WORD_JOINER = "\u2060"
_OUT_OF_QUOTA = re.compile(r"(usage|rate|session|weekly) limit|hit your .{0,20}limit", re.I)


class _Program:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._agent, _, model = endpoint.model.partition(":")
        self._choice = [f"--model={model}"] if model else []
        self._scratch = TemporaryDirectory(prefix=MODEL_FOLDER, ignore_cleanup_errors=True)

    def close(self) -> None:
        self._scratch.cleanup()

    def _run(
        self, arguments: Sequence[str], prompt: str = "", **variables: str
    ) -> subprocess.CompletedProcess[str]:
        """Run the program in an empty folder, and return what it printed."""
        folder = Path(self._scratch.name, "empty")
        folder.mkdir(exist_ok=True)
        inherited = {
            name: value for name, value in os.environ.items() if name not in _WITHHELD_VARIABLES
        }
        given, output, errors = (folder.with_name(name) for name in ("in", "out", "err"))
        given.write_bytes(prompt.encode(errors="replace"))
        try:
            with given.open("rb") as stdin, output.open("wb") as out, errors.open("wb") as err:
                process = subprocess.Popen(
                    [self._endpoint.url, *arguments],
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    cwd=folder,
                    env=inherited | variables,
                )
        except OSError as error:
            raise ModelError(f"`{self._agent}` cannot be run: {error}.", "Reinstall it.") from None
        try:
            status = self._wait(process, output)
        finally:
            process.kill()
            process.wait()
        printed, complaints = (path.read_text("utf-8", "replace") for path in (output, errors))
        return subprocess.CompletedProcess(arguments, status, printed, complaints)

    def _wait(self, process: subprocess.Popen[bytes], output: Path) -> int:
        """Wait for the program and return its exit status. Stop it if it restarts its retries."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
            if _CODEX_STARTS_OVER in output.read_bytes():
                process.terminate()
        message = f"`{self._agent}` gave no answer in {TIMEOUT_SECONDS} seconds."
        raise ModelError(message, "Try again later.", billed=True)

    def _file(self, name: str, text: str) -> str:
        """Write a file into the scratch folder, and return its path."""
        path = Path(self._scratch.name, name)
        path.write_text(text, encoding="utf-8")
        return str(path)

    def _failure(self, said: object, *, billed: bool = False) -> ModelError | TooLongError:
        """Return the error that fits what the program said when it gave no answer."""
        words = redact(" ".join(str(said or "it said nothing").split()))[-400:].rstrip(".")
        message = f"`{self._agent}` gave no answer: {words}."
        if TOO_LONG.search(words) and not billed:
            return TooLongError(message, "Lower model.window.")
        if _OUT_OF_QUOTA.search(words):
            return PassingError(message, billed=billed, again=False)
        hint = f"Run `{self._agent}` yourself, to see that it is logged in and up to date."
        return ModelError(message, hint, billed=billed)


class ClaudeCode(_Program):
    def send(self, request: Sequence[Message], offer: OfferedTool) -> Delivery:
        """Run Claude Code once on a request, and return its reply and what that cost."""
        endpoint = self._endpoint
        system, prompt = _flattened(request)
        options = [*_CLAUDE, *self._choice, "--json-schema", _schema(offer)]
        options += ["--system-prompt-file", self._file("system.md", system)]
        if endpoint.effort:
            options += ["--effort", endpoint.effort]
        done = self._run(
            options,
            prompt,
            CLAUDE_CODE_DISABLE_ATTACHMENTS="1",
            CLAUDE_CODE_MAX_OUTPUT_TOKENS=str(endpoint.max_output),
        )
        events = list(_records(done.stdout))
        result = next((event for event in events if event.get("type") == "result"), {})
        usage, cost = _claude_usage(result), result.get("total_cost_usd")
        if not isinstance(cost, int | float):
            cost = None
        stop_reason = result.get("stop_reason")
        has_replied = not result.get("is_error") or result.get("subtype") == _BUDGET_USED_UP
        if not result or not (has_replied or stop_reason == "refusal"):
            said = result.get("result") or result.get("subtype") or done.stderr or done.stdout
            # A program that died after the model began to reply has no cost to report.
            has_died = not result and any(event.get("type") == "assistant" for event in events)
            raise self._failure(said, billed=bool(cost) or has_died)
        message = Message("assistant", _claude_answer(events, result))
        reply = Reply(message, usage, cut_short=stop_reason == "max_tokens")
        return Delivery(reply, cost, refused=stop_reason == "refusal")


def _claude_answer(events: list[dict[str, Any]], result: dict[str, Any]) -> str:
    """Return the answer as text. A run that its budget stopped has it only in the events."""
    answer, text = result.get("structured_output"), result.get("result")
    for event in events:
        if event.get("type") != "assistant":
            continue
        for block in event.get("message", {}).get("content", []):
            if block.get("type") == "tool_use":
                answer = block.get("input")
            elif block.get("type") == "text":
                text = block.get("text")
    if answer is None:
        return str(text or "")
    return json.dumps(answer, ensure_ascii=False)


def _claude_usage(result: dict[str, Any]) -> Usage:
    """Return a run's tokens. One that its budget stopped counts them only for each model."""
    if by_model := result.get("modelUsage"):
        names = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
        counts = [sum(model.get(name, 0) for model in by_model.values()) for name in names]
    else:
        names = (
            "input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
        )
        counts = _counts(result, *names)
    fresh, read, written, received = counts
    return Usage(fresh + read + written, received, cache_read=read, cache_written=written)


class Codex(_Program):
    def send(self, request: Sequence[Message], offer: OfferedTool) -> Delivery:
        """Run Codex once on a request, and return its reply."""
        system, prompt = _flattened(request)
        settings = {
            "approval_policy": "never",
            "web_search": "disabled",
            "model_instructions_file": self._file("system.md", system),
            "model_reasoning_effort": self._endpoint.effort,
        }
        options = [*_CODEX, *self._choice, *self._without_tools]
        options += ["--output-schema", self._file("schema.json", _schema(offer))]
        for name, value in settings.items():
            if value:
                options += ["-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]
        # `$name` would bring in the skill of that name.
        done = self._run([*options, "-"], prompt.replace("$", f"${_WORD_JOINER}"))
        events = list(_records(done.stdout))
        items = [event["item"] for event in events if isinstance(event.get("item"), dict)]
        texts = [str(item.get("text")) for item in items if item.get("type") == "agent_message"]
        if done.returncode or not texts:
            errors = [event.get("message") for event in events if event.get("type") == "error"]
            raise self._failure(errors[-1] if errors else done.stderr, billed=bool(texts))
        sent, read, received = _counts(
            events[-1], "input_tokens", "cached_input_tokens", "output_tokens"
        )
        text = re.sub(rf"\$(?:{_WORD_JOINER}|\\u2060)", "$", texts[-1])
        return Delivery(Reply(Message("assistant", text), Usage(sent, received, read)))

    @cached_property
    def _without_tools(self) -> list[str]:
        """The options that take away Codex's tools, MCP servers and skills.

        It has no one switch for that, and refuses the name of a feature that its version lacks.
        """
        known = set(self._listing("features", "list").split())
        options = [
            option for name in _CODEX_FEATURES if name in known for option in ("--disable", name)
        ]
        servers = _records(self._listing(*options, "mcp", "list", "--json"))
        off = ", ".join(
            f"{json.dumps(server.get('name'))} = {{enabled = false}}" for server in servers
        )
        catalog = next(_records(self._listing(*options, "debug", "models")), {})
        models = [model | _CODEX_MODEL_TOOLS for model in catalog.get("models", ())]
        path = self._file("models.json", json.dumps({"models": models}))
        options += ["-c", f"model_catalog_json={json.dumps(path, ensure_ascii=False)}"]
        options += ["-c", "skills.include_instructions=false"]
        if off:
            options += ["-c", f"mcp_servers={{{off}}}"]
        return options

    def _listing(self, *arguments: str) -> str:
        """Run one of Codex's commands that list something, and return its output."""
        done = self._run(arguments)
        if done.returncode:
            raise self._failure(done.stderr)
        return done.stdout


PROGRAMS: dict[str, type[ClaudeCode | Codex]] = {"claude": ClaudeCode, "codex": Codex}


def _flattened(request: Sequence[Message]) -> tuple[str, str]:
    """Return a request's instructions, and all its other messages as one prompt.

    Each run of a program starts afresh, so it cannot be given a conversation.
    """
    system, *rest = request
    parts = [
        f"# Your earlier answer\n\n{message.whole_text}"
        if message.role == "assistant"
        else message.text
        for message in rest
    ]
    return system.text, "\n\n".join(parts)


def _schema(offer: OfferedTool) -> str:
    """Return the answer's schema in strict form: each object has all its fields and no others."""

    def closed(node: dict[str, Any]) -> dict[str, Any]:
        node.pop("default", None)
        if node.get("type") == "object":
            node |= {"required": list(node.get("properties", ())), "additionalProperties": False}
        return node

    # A request that is replayed may have had tools. The last of those takes the answer.
    return json.dumps(json.loads(offer.schema or offer.tools[-1].schema, object_hook=closed))


def _records(output: str) -> Iterator[dict[str, Any]]:
    """Yield the objects in a program's output, which is one JSON document or one on each line."""
    found = []
    try:
        found.append(json.loads(output))
    except ValueError:
        for line in output.split("\n"):
            with suppress(ValueError):
                found.append(json.loads(line))
    for value in found:
        items = value if isinstance(value, list) else [value]
        yield from (item for item in items if isinstance(item, dict))


def _counts(record: dict[str, Any], *names: str) -> list[int]:
    """Return the named token counts in a record's `usage`, with 0 for any that it lacks."""
    usage = record["usage"] if isinstance(record.get("usage"), dict) else {}
    return [usage[name] if isinstance(usage.get(name), int) else 0 for name in names]
