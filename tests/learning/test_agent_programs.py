"""`agent:` models, with stand-ins for the programs. test_real_agents.py runs the real ones."""

import json
import sys

import pytest

from skillman._errors import SkillmanError
from skillman._model.history import list_runs
from tests.learning.project import FACT, TURNS, actions, messages, verdicts

STAND_IN = """\
#!{python} -S
import json, os, sys
if sys.argv[1] not in ("-p", "exec"):
    sys.exit(print('{{"models": []}}' if "models" in sys.argv else "[]"))
seen = {{"arguments": sys.argv[1:], "prompt": sys.stdin.read(), "files": os.listdir()}}
seen["variables"] = list(os.environ)
seen["system"] = open("../system.md").read()
with open(sys.argv[0] + ".seen", "a") as log:
    print(json.dumps(seen), file=log)
print({output!r})
"""
KEY = "ghp_" + "a1B2c3D4e5F6" * 3
ANSWER = {"lessons": [FACT], **verdicts()}
USAGE = {"usage": {"input_tokens": 1000, "output_tokens": 100}}
OUTPUTS = {
    "claude": [{"type": "result", "structured_output": ANSWER, "total_cost_usd": 0.008, **USAGE}],
    "codex": [{"item": {"type": "agent_message", "text": json.dumps(ANSWER)}}, USAGE],
}


@pytest.fixture
def install(project, home, monkeypatch):
    def installed(agent, records, policy=""):
        file = home / "bin" / agent
        file.parent.mkdir()
        output = "\n".join(map(json.dumps, records))
        file.write_text(STAND_IN.format(python=sys.executable, output=output))
        file.chmod(0o755)
        monkeypatch.setenv("PATH", str(file.parent), prepend=":")
        project.configure(
            f"[model]\nname = 'agent:{agent}'\n[policy]\nlearn_skills = false\n{policy}"
        )
        return file.with_suffix(".seen")

    return installed


@pytest.mark.parametrize("agent", OUTPUTS)
def test_it_needs_no_client_library_and_is_redacted_billed_and_saved(
    project, install, monkeypatch, agent
):
    log = install(agent, OUTPUTS[agent])
    for name in ("skillman._model.wire", "genai_prices", "anthropic", "openai"):
        monkeypatch.setitem(sys.modules, name, None)

    report = project.learn([*TURNS, ("user", f"The key is {KEY}")])

    assert actions(report) == [("MEMORY.md", "remembered")]
    for seen in map(json.loads, log.read_text().splitlines()):
        assert "Postgres 16" in seen["system"] and "Postgres" not in str(seen["arguments"])
        assert KEY not in str(seen) and seen["files"] == []
    (run,) = list_runs(project.place).runs
    assert (run.model, run.cost) == (f"agent:{agent}", pytest.approx(2 * 0.008))


def test_past_the_spending_limit_the_program_is_not_started(project, install):
    log = install("claude", OUTPUTS["claude"], "spending_limit = 0.01")
    assert "spending limit" in messages(project.learn())
    assert not log.exists()


@pytest.mark.parametrize("said", ["Not logged in", "You've hit your weekly limit"])
def test_a_program_that_fails_is_run_once_and_the_turns_are_kept(project, install, said):
    log = install("claude", [{"type": "result", "is_error": True, "result": said}])
    report = project.learn()
    assert (report.outcome, len(log.read_text().splitlines())) == ("skipped", 1)
    assert said in messages(report)
    assert project.learn([], dry_run=True).turns == 4


def test_a_missing_program_has_no_fallback(project, monkeypatch, tmp_path):
    project.configure("[model]\nname = 'agent:codex'")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SkillmanError, match="not on the PATH"):
        project.learn()


@pytest.mark.parametrize(
    ("agent", "key"), [("claude", "ANTHROPIC_API_KEY"), ("codex", "CODEX_API_KEY")]
)
def test_the_login_is_used_and_not_a_metered_key(project, install, monkeypatch, agent, key):
    log = install(agent, OUTPUTS[agent])
    monkeypatch.setenv(key, "metered")

    assert project.learn().ok

    variables = json.loads(log.read_text().splitlines()[0])["variables"]
    assert "HOME" in variables and key not in variables


def test_a_reply_that_is_cut_off_is_booked_at_the_users_prices(project, install):
    stopped = {"type": "result", "is_error": True, "subtype": "error_max_budget_usd"}
    stopped |= {"stop_reason": "max_tokens", "total_cost_usd": 0.04}
    stopped |= {"modelUsage": {"any": {"inputTokens": 1000, "outputTokens": 4000}}}
    install("claude", [stopped])
    project.configure("[model]\nname = 'agent:claude'\ninput_price = 1\noutput_price = 2")

    assert "cut off" in messages(project.learn())

    (run,) = list_runs(project.place).runs
    assert run.cost == pytest.approx(0.009)
