"""A transcript written by the real Codex, learned from by a real local model.

TEST_CODEX is the codex program, TEST_LLAMA_SERVER is llama.cpp's server, and TEST_GGUF a small
instruction model. This proves the plumbing; a model that small says nothing of quality.
"""

import socket
import subprocess
import time
from urllib.request import urlopen

import pytest

from skillman._learning.learn import learn
from skillman._learning.model.history import replay, show_run
from skillman._learning.rules.fitting import TooLongError
from skillman._operations.change.change import Options
from skillman._operations.undo import undo
from tests.helpers import program
from tests.learning.codex_session import converse

pytestmark = pytest.mark.external

TURNS = [
    ("Our production database is Postgres 16.", None, "Noted."),
    ("Print the word staging.", "echo staging", "It printed staging."),
    ("The billing service belongs to the payments team.", None, "Understood."),
    ("That is all for today.", None, "Goodbye."),
]


@pytest.fixture
def llama_url(home):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [program("TEST_LLAMA_SERVER"), "-m", program("TEST_GGUF"), "--port", str(port)]
    command += ["--host", "127.0.0.1", "-c", "4096", "-np", "1", "-t", "1", "--temp", "0"]
    command += ["--jinja", "--offline", "--no-webui"]
    with (home / "llama.log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            for _ in range(120):
                try:
                    urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_learning_from_codex_with_a_local_model(project, home, llama_url):
    converse(program("TEST_CODEX"), home, project.root, TURNS)
    project.configure(
        f"[model]\nname = 'openai:local'\nbase_url = '{llama_url}'\ntools = false\nwindow = 4096"
    )
    before = project.files()

    report = learn(project.place, Options())

    print(report)
    assert (report.turns, report.ok) == (4, True)
    first, *_, last = show_run(project.place, report.run).requests
    prompt = first.messages[1].text
    assert all(prompt.count(f"[person] {typed}") == 1 for typed, _, _ in TURNS)
    assert '[call] exec_command {"cmd": "echo staging"}' in prompt
    assert "environment_context" not in prompt
    assert (first.purpose, first.tokens_received > 0, last.error) == ("distill", True, "")
    assert learn(project.place, Options()).turns == 0
    with pytest.raises(TooLongError):
        replay(project.place, report.run, 1, {2: "word " * 5000})
    if report.operation:
        undo(project.place, Options())
    assert project.files() == before
