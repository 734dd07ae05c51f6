"""Has the real Codex write a transcript, against a scripted Responses server on loopback."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

CONFIG = """\
model = "scripted"
model_provider = "loopback"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[model_providers.loopback]
name = "loopback"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"
"""


def converse(codex, home, project, turns):
    """Each turn is (what the person types, a shell command or None, the agent's reply)."""
    server = HTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(CONFIG.format(port=server.server_port))
    try:
        for number, (typed, command, reply) in enumerate(turns):
            call = {"type": "function_call", "call_id": f"call_{number}", "name": "exec_command"}
            said = {"type": "message", "role": "assistant", "id": f"message_{number}"}
            server.items = [{**call, "arguments": json.dumps({"cmd": command})}] * bool(command)
            server.items.append({**said, "content": [{"type": "output_text", "text": reply}]})
            resume = ["resume", "--last"] * bool(number)
            subprocess.run(
                [codex, "exec", "--skip-git-repo-check", *resume, typed],
                cwd=project,
                env={"HOME": str(home), "PATH": os.environ["PATH"]},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=120,
            )
    finally:
        server.shutdown()
        server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "response.created", "response": {"id": "response"}},
            {"type": "response.output_item.done", "item": self.server.items.pop(0)},
            {"type": "response.completed", "response": {"id": "response"}},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
