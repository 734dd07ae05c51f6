"""An edit is carried into upstream's new version by the real Claude Code.

It talks to a scripted server, so this proves the plumbing and nothing of quality. TEST_CLAUDE is
the program. The tests run only where loopback is the whole network:

unshare -rn sh -c 'ip link set lo up && pytest -m external tests/ecosystem/test_following.py'
"""

import json
import re
import socket

import pytest

from tests.helpers import FORK, actions, assert_clone_passes
from tests.learning.agent_server import AgentServer
from tests.operations.test_answers import CARRIED, CARRY, MINE, OLD, PASSED, THEIRS

pytestmark = pytest.mark.external


@pytest.fixture
def claude(home, monkeypatch):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("there is a network besides loopback")
    with AgentServer("claude") as server:
        server.install(home, monkeypatch)
        yield server


@pytest.fixture
def behind(claude, installed, pack):
    """A fork with one edit and its reason, whose line upstream has reworded."""
    installed.run("fork", "pdf")
    installed.replace(FORK, OLD, MINE)
    installed.commit("The ink stains")
    pack.replace("skills/pdf/SKILL.md", OLD, THEIRS)
    pack.commit("Reword the second step")
    return installed


def answer_or_review(request):
    if "objections" in request.fields:
        return PASSED
    ids = re.findall(r'<question id=\\"(\w+)', request.text)
    verdicts = [{"id": id, "verdict": "carried", "reason": "It still applies."} for id in ids]
    return {"verdicts": verdicts, "replacements": [CARRY], "delete": []}


def test_as_the_model_it_answers_and_reviews(claude, behind):
    behind.run("config", "set", "model.name", "agent:claude")
    claude.script = answer_or_review

    report = behind.json("merge-upstream", "--model")

    assert actions(report) == {"pdf": "merged"} and CARRIED in behind.served("pdf")
    asked, review = claude.requests
    assert "The ink stains" in asked.text and "Carry their edits" not in review.text
    assert asked.tools == review.tools == ["StructuredOutput"]
    assert_clone_passes(behind)


def test_in_a_conversation_it_hears_of_the_merge_and_answers(claude, behind):
    behind.run("merge-upstream", status=1)
    assert MINE in behind.served("pdf")
    (question,) = behind.json("resolve", "pdf")["conflicts"]
    verdicts = {question["id"]: {"verdict": "carried", "reason": "It still applies."}}
    behind.write("answer.json", json.dumps({"verdicts": verdicts, "replacements": [CARRY]}))

    turns = [
        ("What waits?", "skillman resolve pdf --json", "One question."),
        ("Answer it.", "skillman resolve pdf --answers answer.json", "It is carried."),
        ("/pdf", None, "Loaded."),
    ]
    claude.converse(behind.root, turns, allowed="skillman")

    assert "wait to be merged" in claude.requests[0].text
    assert "The ink stains" in claude.requests[1].text
    assert CARRIED in claude.requests[-1].text
