"""The learning commands, from the command line. tests/learning goes deeper."""

import json

import pytest

from tests.helpers import LOCAL, actions, skill_text, skillman
from tests.learning.project import FACT, ORDER, TURNS, answering


@pytest.fixture
def transcript(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps({"role": r, "content": text}) + "\n" for r, text in TURNS))
    return path


def test_learn_then_look_into_the_run_and_approve(installed, model, transcript):
    model.script = answering(facts=[FACT], instructions=[ORDER])
    assert "Postgres 16" in installed.run("learn", "--transcript", transcript, "--dry-run").out
    assert model.requests == []

    report = installed.json("learn", "--transcript", transcript)

    assert actions(report) == {"MEMORY.md": "remembered", "AGENTS.md": "proposed"}
    assert report["run"] in installed.run("runs").out
    assert "distill" in installed.run("runs", "show", "last").out
    assert "== 2, user" in installed.run("runs", "show", "last", "1").out
    installed.run("runs", "replay", report["run"], "1", "--edit", "2", "-", input="Edited.")
    assert model.requests[-1].prompt == "Edited."
    assert len(installed.json("runs")["runs"]) == 2
    (proposal,) = installed.json("proposals")["proposals"]
    assert "+- Answer in one sentence." in installed.run("proposals", "show", proposal["id"]).out
    installed.run("proposals", "approve", proposal["id"][:4])
    assert "Answer in one sentence." in installed.read("AGENTS.md")
    assert "approved" in installed.run("proposals", "list", "--all").out


def test_with_no_model_it_says_how_to_set_one(forked, transcript):
    for command in (["learn", "--transcript", transcript], ["merge-upstream", "--model"]):
        assert "SKILLMAN_MODEL" in forked.run(*command, status=2).err


def test_config_says_where_each_value_comes_from(installed, tmp_path):
    skillman("-C", tmp_path, "config", "set", "curate", "false")
    assert "switched off" in installed.run("curate", status=2).err

    installed.run("config", "set", "curate", "true", "--scope", "library")

    value = installed.json("config", "get", "curate")
    assert (value["value"], value["origin"]) == (True, "library")
    assert "library (skillman.toml)" in installed.run("config").out
    installed.run("config", "unset", "curate", "--scope", "library")
    assert installed.run("config", "get", "curate").out == "false\n"
    assert "Did you mean 'curate'?" in installed.run("config", "get", "curat", status=2).err


def test_tidying_on_demand_and_on_schedule(installed):
    installed.write(
        f"{LOCAL}/twin/SKILL.md", skill_text("notes").replace("name: notes", "name: twin")
    )
    installed.write("AGENTS.md", "- Test first.\n- Test first.\n")
    assert "notes, twin are alike" in installed.run("curate", "--dry-run").err
    assert actions(installed.json("consolidate", "--dry-run")) == {"AGENTS.md": "tidied"}
    assert "Nothing runs" in installed.run("run").out
    assert installed.json("schedule")["cron"] in installed.run("schedule").out
    installed.run("config", "set", "scheduled", "true")

    assert [it["job"] for it in installed.json("run")["ran"]] == ["consolidate", "curate"]

    assert installed.read("AGENTS.md") == "- Test first.\n"
    assert "next due" in installed.run("run").out
