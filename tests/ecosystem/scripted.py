"""Runs a real agent against a scripted model, inside a network namespace that has only loopback.

python scripted.py CLIENT PROGRAM [ARGUMENT]... < calls.json > requests.json

The model makes the given tool calls, one in each turn, and then stops. It proves plumbing alone.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18080
URL = f"http://127.0.0.1:{PORT}"


def claude(number, call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"call_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"reply_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def codex(number, call):
    said = [{"type": "output_text", "text": "Done."}]
    item = {"type": "message", "role": "assistant", "id": "message", "content": said}
    if call:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    return [
        {"type": "response.created", "response": {"id": f"reply_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"reply_{number}"}},
    ]


def gemini(number, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server, call = self.server, None
        if request.get("tools"):  # The others ask for a title, or the like.
            server.requests.append(request)
            call = next(server.calls, None)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in server.speak(len(server.requests), call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def main(client, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.speak = {"claude": claude, "codex": codex, "gemini": gemini}[client]
    server.calls, server.requests = iter(json.load(sys.stdin)), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    variables = {
        **dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], URL),
        **dict.fromkeys(["ANTHROPIC_API_KEY", "GEMINI_API_KEY"], "unused"),
    }
    streams = {"stdin": subprocess.DEVNULL, "stdout": sys.stderr}
    subprocess.run(command, env=os.environ | variables, check=True, timeout=150, **streams)
    json.dump(server.requests, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
