"""A scripted model on loopback that speaks OpenAI's two protocols and Anthropic's.

It proves plumbing, never quality. Like the real servers, it refuses a request whose roles are out
of order, whose calls and results do not pair up, or that is over its window.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise

import pytest


@dataclass
class Call:
    """A reply that calls a tool. Return a list of them for several at once."""

    tool: str
    arguments: dict = field(default_factory=dict)
    extra: dict = field(default_factory=dict)


@dataclass
class Refusal:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


@dataclass
class CutShort:
    text: str
    declined: bool = False


@dataclass
class Seen:
    role: str
    text: str
    calls: list = field(default_factory=list)
    answers: str | None = None


@dataclass
class Request:
    """The same for both protocols. `fields` names what the answer is to hold."""

    messages: list[Seen]
    tools: list[str]
    fields: set[str]
    body: dict
    headers: dict

    @property
    def roles(self):
        return [message.role for message in self.messages]

    @property
    def text(self):
        return "\n".join(message.text for message in self.messages)

    @property
    def prompt(self):
        return self.messages[1].text

    @property
    def tokens(self):
        """A count unlike the product's estimate: a token for every four bytes of UTF-8."""
        return len(self.text.encode()) // 4 + 4 * len(self.messages)


class ModelServer:
    """`script` is a list of replies, or a function from a Request to a reply.

    A dict is the final answer, a str is prose, and the classes above are the rest.
    """

    def __init__(self, script=(), window=None):
        self.script, self.window, self.requests = script, window, []
        self._ids = count()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def environment(self, provider="openai"):
        return {"SKILLMAN_MODEL": f"{provider}:scripted", "SKILLMAN_BASE_URL": self.url}

    def reply_to(self, request):
        self.requests.append(request)
        if fault := _fault(request.messages):
            return Refusal(400, fault)
        if self.window and request.tokens > self.window:
            return Refusal(400, f"prompt is too long: {request.tokens} > {self.window} maximum")
        if callable(self.script):
            reply = self.script(request)
        else:
            reply = self.script.pop(0) if self.script else Refusal(400, "the script has ended")
        if isinstance(reply, dict):
            reply = Call("answer", reply) if request.tools else json.dumps(reply)
        calls = [reply] if isinstance(reply, Call) else reply
        if isinstance(calls, list):
            return [(f"call_{next(self._ids)}", call) for call in calls]
        return reply


@pytest.fixture
def model(monkeypatch):
    """A running server that the environment points skillman at. Set its `script`."""
    with ModelServer() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


def _fault(messages):
    if [message.role for message in messages[:2]] != ["system", "user"]:
        return "the conversation must open with system and user"
    if any(a.role == b.role != "tool" for a, b in pairwise(messages)):
        return "roles must alternate"
    unanswered = []
    for message in messages:
        if message.role == "tool":
            if message.answers not in unanswered:
                return "a result has no call"
            unanswered.remove(message.answers)
        elif unanswered:
            break
        else:
            unanswered = list(message.calls)
    return "a call has no result" if unanswered else None


def _text(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block["type"] == "text")
    return content or ""


def _read_openai(body):
    messages = [
        Seen(
            message["role"],
            _text(message.get("content")),
            [call["id"] for call in message.get("tool_calls", [])],
            message.get("tool_call_id"),
        )
        for message in body["messages"]
    ]
    tools = {it["function"]["name"]: it["function"]["parameters"] for it in body.get("tools", [])}
    return messages, tools, body.get("response_format", {}).get("json_schema", {}).get("schema")


def _read_anthropic(body):
    messages = [Seen("system", _text(body.get("system")))]
    for message in body["messages"]:
        blocks = message["content"]
        results = [block for block in blocks if block["type"] == "tool_result"]
        messages += [Seen("tool", _text(it["content"]), [], it["tool_use_id"]) for it in results]
        if len(results) < len(blocks):
            calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            messages.append(Seen(message["role"], _text(blocks), calls))
    tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])}
    return messages, tools, body.get("output_config", {}).get("format", {}).get("schema")


def _read_responses(body):
    messages = []
    for item in body["input"]:
        if item.get("type") == "function_call":
            messages.append(Seen("assistant", "", [item["call_id"]]))
        elif item.get("type") == "function_call_output":
            messages.append(Seen("tool", item["output"], [], item["call_id"]))
        else:
            messages.append(Seen(item["role"], item["content"]))
    return messages, {tool["name"]: tool["parameters"] for tool in body["tools"]}, None


def _write_responses(text, calls, cut, tokens):
    output = [
        {
            "type": "function_call",
            "call_id": id,
            "name": c.tool,
            "arguments": json.dumps(c.arguments),
        }
        for id, c in calls
    ]
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return {"created_at": 1, "status": "completed", "output": output, "usage": usage}


def _write_openai(text, calls, cut, tokens):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": id,
                "type": "function",
                "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
                **call.extra,
            }
            for id, call in calls
        ]
    finish = "tool_calls" if calls else "stop"
    if cut:
        finish = "content_filter" if cut.declined else "length"
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10},
    }


def _write_anthropic(text, calls, cut, tokens):
    uses = [{"type": "tool_use", "id": id, "name": c.tool, "input": c.arguments} for id, c in calls]
    stop = "tool_use" if calls else "end_turn"
    if cut:
        stop = "refusal" if cut.declined else "max_tokens"
    return {
        "type": "message",
        "role": "assistant",
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": stop,
        "usage": {"input_tokens": tokens, "output_tokens": 10},
    }


_PROTOCOLS = {
    "/v1/chat/completions": (_read_openai, _write_openai),
    "/v1/responses": (_read_responses, _write_responses),
    "/v1/messages": (_read_anthropic, _write_anthropic),
}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        read, write = _PROTOCOLS[self.path.partition("?")[0]]
        messages, tools, schema = read(body)
        fields = set((tools.get("answer") or schema or {}).get("properties", ()))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(messages, list(tools), fields, body, headers)
        reply = self.server.model.reply_to(request)
        if isinstance(reply, Refusal):
            error = {"type": "invalid_request_error", "message": reply.message}
            return self._send(reply.status, {"type": "error", "error": error}, reply.headers)
        cut = reply if isinstance(reply, CutShort) else None
        text, calls = (
            (None, reply) if isinstance(reply, list) else (reply.text if cut else reply, [])
        )
        content = write(text, calls, cut, request.tokens)
        return self._send(200, {"id": "reply", "model": body["model"], **content}, {})

    def _send(self, status, content, headers):
        data = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
