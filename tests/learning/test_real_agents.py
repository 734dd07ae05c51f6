"""The real Claude Code and Codex: their transcripts, and they themselves as the model.

TEST_CLAUDE and TEST_CODEX are the programs, TEST_LLAMA_SERVER is llama.cpp's server, and TEST_GGUF
a small instruction model. This proves the plumbing, and nothing of quality. It runs only where
loopback is the whole network:

unshare -rn sh -c 'ip link set lo up && pytest -m external tests/learning/test_real_agents.py'
"""

import json
import socket
import subprocess
import time
from urllib.request import urlopen

import pytest

from skillman._commands.undo import undo
from skillman._learning.learn import learn
from skillman._library.report import Options
from skillman._model.fitting import TooLongError
from skillman._model.history import list_runs, replay, show_run
from tests.helpers import Folder, actions, program, skill_text
from tests.learning.agent_server import AgentServer
from tests.learning.project import FACT, answering, fact, wait_for_run

pytestmark = pytest.mark.external

TURNS = [
    ("Our production database is Postgres 16.", None, "Noted."),
    ("Print the word staging.", "echo staging", "It printed staging."),
    ("The billing service belongs to the payments team.", None, "Understood."),
    ("That is all for today.", None, "Goodbye."),
]
KEY = "ghp_" + "a1B2c3D4e5F6" * 3
REPORT = fact("Make the weekly sales report. Use when it is asked for.", "the weekly sales report")
REPORT |= {"kind": "create", "skill": "weekly-sales-report", "title": "Weekly sales report"}
REPORT |= {"steps": ["Run `echo sales --week <week>`."]}
EUROS = fact("Amounts are in euros.", "Amounts are in euros.")


@pytest.fixture(params=["claude", "codex"])
def agent(request, home, monkeypatch):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("there is a network besides loopback")
    with AgentServer(request.param) as server:
        server.install(home, monkeypatch)
        yield server


def test_from_nothing_to_a_learned_skill_in_two_commands(agent, empty, home):
    empty.git("init", "-q")
    empty.write("AGENTS.md", "Answer in Plain English.\n")
    for week in (14, 15, 16):
        asked = f"Make the weekly sales report for week {week}. Amounts are in euros."
        agent.converse(
            empty.root, [(asked, f"echo sales --week {week} {KEY * (week == 16)}", "Made.")]
        )
    agent.requests.clear()
    agent.script = answering(REPORT, EUROS, recurring=[1, 2, 3])
    transcripts = sorted(home.rglob("*.jsonl"))

    setup = empty.json("learn", "--setup", "--yes", "--no-hook")
    assert (setup["model"], agent.requests) == (f"agent:{agent.agent}", [])
    assert empty.json("learn")["run"] is None
    learned = empty.json("learn")

    assert actions(learned) == {"MEMORY.md": "remembered", "weekly-sales-report": "created"}
    for request in agent.requests:
        assert set(request.tools) <= {"StructuredOutput", "message_user"}
        assert '"effort": "high"' in request.text
        assert KEY not in request.text
    assert sorted(home.rglob("*.jsonl")) == transcripts
    assert empty.json("runs")["runs"][0]["cost"] > 0

    agent.requests.clear()
    if agent.agent == "claude":
        agent.converse(empty.root, [("/weekly-sales-report for week 17", None, "Made.")])
    else:
        # Codex imports no file. AGENTS.md tells it to read the memory, and here it obeys.
        agent.converse(empty.root, [("$weekly-sales-report for week 17", "cat MEMORY.md", "Made.")])
        assert "Read MEMORY.md" in agent.requests[0].text
    for text in (REPORT["text"], EUROS["text"], "Plain English"):
        assert text in agent.requests[-1].text
    assert [it["uses"] for it in empty.json("list", "--usage")["skills"]] == [1]
    assert empty.json("learn")["turns"] == 1


def test_a_mention_in_a_transcript_brings_in_no_file(agent, project, home):
    (home / "private.txt").write_text("Marmalade")
    skill = home / ".agents/skills/private/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(skill_text("private", extra="Marmalade"))
    project.configure(f"[model]\nname = 'agent:{agent.agent}'\n[policy]\nlearn_skills = false")
    agent.script = answering()

    report = project.learn([("user", f"See @{home}/private.txt and $private now.")] * 4)

    assert report.ok and "private.txt" in agent.requests[0].text
    assert not any("Marmalade" in request.text for request in agent.requests)


def test_the_users_hooks_and_mcp_servers_are_not_started(agent, project, home):
    user, mark = Folder(home), home / "started"
    server = {"command": "touch", "args": [str(mark)]}
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}
    if agent.agent == "claude":
        user.write(".claude.json", json.dumps({"mcpServers": {"mine": server}}))
        user.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    else:
        notify = f"notify = ['sh', '-c', 'touch {mark}']\n"
        user.write(".codex/config.toml", notify + user.read(".codex/config.toml"))
        user.append(
            ".codex/config.toml", f"[mcp_servers.mine]\ncommand = 'touch'\nargs = ['{mark}']"
        )
    project.configure(f"[model]\nname = 'agent:{agent.agent}'\n[policy]\nlearn_skills = false")
    agent.script = answering()
    assert project.learn().ok and not mark.exists()

    agent.converse(project.root, TURNS)

    assert mark.exists()
    (request,) = learn(project.place, Options(dry_run=True)).requests
    assert all(request.system.count(f"[person] {typed}") == 1 for typed, _, _ in TURNS)


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claude_code_sends_one_request_when_its_reply_is_cut_off(agent, project):
    project.configure("[model]\nname = 'agent:claude'\ninput_price = 1\noutput_price = 2")
    agent.cuts_off = True

    report = project.learn()

    assert (report.outcome, len(agent.requests)) == ("skipped", 1)
    assert list_runs(project.place).runs[0].cost == pytest.approx((1000 + 2 * 10) / 1e6)


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_codex_gives_up_after_five_tries(agent, project):
    project.configure("[model]\nname = 'agent:codex'")
    agent.is_down = True
    assert (project.learn().outcome, len(agent.requests)) == ("skipped", 5)


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claude_code_marks_the_transcript_for_the_cache(agent, project):
    project.configure("[model]\nname = 'agent:claude'")
    agent.script = answering(FACT)
    project.learn()

    find, judge = (request.body for request in agent.requests)
    assert (find["tools"], find["system"][-1]) == (judge["tools"], judge["system"][-1])
    assert "Postgres 16" in find["system"][-1]["text"] and "cache_control" in find["system"][-1]


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_the_agent_starts_learning_by_itself_and_tells_of_it(agent, empty, home):
    # A hook does not get the token in the environment, so this takes a stored login.
    login = {"accessToken": "none", "expiresAt": 4e12, "scopes": ["user:inference"]}
    Folder(home).write(".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    empty.git("init", "-q")
    agent.converse(empty.root, TURNS[:3])
    agent.script = answering(fact("The database is Postgres 16.", "database is Postgres 16"))
    empty.run("learn", "--setup", "--yes")
    head = empty.git("rev-parse", "HEAD")

    subprocess.run(["claude", "--continue", "-p", TURNS[3][0]], cwd=empty.root, check=True)

    wait_for_run(empty)
    assert "Postgres 16" in empty.read("MEMORY.md")
    assert empty.git("rev-parse", "HEAD") == head
    command = ["claude", "--output-format=stream-json", "--verbose", "-p", "Hello."]
    assert b"Learned 1 thing" in subprocess.check_output(command, cwd=empty.root)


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


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_learning_from_codex_with_a_local_model(agent, project, llama_url):
    agent.converse(project.root, TURNS)
    project.configure(
        f"[model]\nname = 'openai:local'\nbase_url = '{llama_url}'\ntools = false\nwindow = 4096"
    )
    before = project.files()

    report = learn(project.place, Options())

    print(report)
    assert (report.turns, report.ok) == (4, True)
    first, *_, last = show_run(project.place, report.run).requests
    prompt = first.messages[0].text
    assert all(prompt.count(f"[person] {typed}") == 1 for typed, _, _ in TURNS)
    assert '[call] exec_command {"cmd": "echo staging"}' in prompt
    assert "environment_context" not in prompt
    assert (first.purpose, first.tokens_received > 0, last.error) == ("find lessons", True, "")
    assert learn(project.place, Options()).turns == 0
    with pytest.raises(TooLongError):
        replay(project.place, report.run, 1, {2: "word " * 5000})
    if report.operation:
        undo(project.place, Options())
    assert project.files() == before
