"""The real Claude Code and Codex, talking to a scripted server on loopback.

The server streams both of their protocols. As a conversation partner it plays what `converse`
gives it. Asked for structured output, as skillman's `agent:` models do, it answers from `script`.
"""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tests.ecosystem.clients import SWITCHES
from tests.helpers import program

CODEX_CONFIG = """\
model_provider = "loopback"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
wire_api = "responses"
"""


class Request(NamedTuple):
    """`fields` names what a structured answer is to hold."""

    text: str
    tools: list[str]
    fields: set[str]
    body: dict


class AgentServer:
    def __init__(self, agent):
        self.agent, self.requests, self.script, self._moves = agent, [], None, []
        self.cuts_off = self.is_down = False
        self._ids = count()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def install(self, home, monkeypatch):
        """Put the agent on the PATH, pointed at this server and at nothing else."""
        url = f"http://127.0.0.1:{self._http.server_port}"
        (home / "bin").mkdir()
        (home / "bin" / self.agent).symlink_to(program(f"TEST_{self.agent.upper()}"))
        monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
        for name, value in SWITCHES.items():
            monkeypatch.setenv(name, value)
        if self.agent == "codex":
            (home / ".codex").mkdir()
            (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url))
            return
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "none")

    def converse(self, folder, turns, allowed="echo"):
        """A new conversation. A turn is (what is typed, a shell command or None, the reply)."""
        for number, (typed, command, reply) in enumerate(turns):
            self._moves = [self._shell(command)] * bool(command) + [reply]
            if self.agent == "codex":
                options = ["exec", "--skip-git-repo-check", *["resume", "--last"] * bool(number)]
            else:
                tools = ["--allowedTools", f"Bash({allowed}:*)"]
                options = [*tools, *["--continue"] * bool(number), "-p"]
            done = subprocess.run(
                [self.agent, *options, typed],
                cwd=Path(folder),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=120,
            )
            assert done.returncode == 0, (done.stdout, done.stderr)

    def reply_to(self, request):
        """Text, or a tool's name with its arguments, and an id for it."""
        self.requests.append(request)
        id = f"reply_{next(self._ids)}"
        if not request.fields:
            return self._moves.pop(0) if self._moves else "Nothing more.", id
        answer = self.script(request)
        return json.dumps(answer) if self.agent == "codex" else ("StructuredOutput", answer), id

    def _shell(self, command):
        if self.agent == "codex":
            return "exec_command", {"cmd": command}
        return "Bash", {"command": command}


def _messages(reply, id, stop_reason="end_turn"):
    is_text = isinstance(reply, str)
    if is_text:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    else:
        block = {"type": "tool_use", "id": id, "name": reply[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    message = {"id": id, "type": "message", "role": "assistant", "content": []}
    message |= {"model": "claude-sonnet-4-5", "usage": {"input_tokens": 1000, "output_tokens": 0}}
    stop = {"stop_reason": stop_reason if is_text else "tool_use"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


def _responses(reply, id):
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "role": "assistant", "id": id, "content": content}
    else:
        item = {"type": "function_call", "call_id": id, "name": reply[0]}
        item["arguments"] = json.dumps(reply[1])
    usage = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        # For its newer models, Codex sends the tools among the input.
        offered = [
            tool for part in (body, *body.get("input", ())) for tool in part.get("tools", ())
        ]
        tools = {tool.get("name", tool.get("type")): tool for tool in offered}
        schema = tools.get("StructuredOutput", {}).get("input_schema")
        schema = schema or body.get("text", {}).get("format", {}).get("schema") or {}
        text = json.dumps(body, ensure_ascii=False)
        request = Request(text, list(tools), set(schema.get("properties", ())), body)
        write = _responses if self.path.endswith("/responses") else _messages
        if self.server.owner.is_down:
            self.server.owner.requests.append(request)
            self.send_error(500)
            return
        if self.server.owner.cuts_off:
            self.server.owner.requests.append(request)
            events = _messages("It was about to say", "cut", stop_reason="max_tokens")
        else:
            events = write(*self.server.owner.reply_to(request))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
