"""The learning commands, from the command line. tests/learning goes deeper."""

import json

import pytest

from tests.helpers import FORK, LOCAL, actions, codes, skill_text, skillman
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


def test_a_models_answer_waits_even_if_it_has_only_both_sides_words(forked, pack, model):
    line = "Steps of pdf, point 2: do it with care, and in order."
    forked.replace(FORK, line, line.replace("with care", "with great care"))
    pack.release("pdf", line, line.replace("in order", "in strict order"))
    both = "Steps of pdf, point 2: do it with great care, and in strict order.\n"
    model.script = [{"compatible": True, "text": both}]

    assert "model-suggested" in codes(forked.json("merge-upstream", "--model", status=1))

    assert "strict" not in forked.served("pdf")
    assert [it["suggestion"] for it in forked.json("resolve", "pdf")["conflicts"]] == [both]


def test_a_models_rewording_waits_for_resolve(forked, pack, model):
    line = "Steps of pdf, point 2: do it with care, and in order."
    reworded = "Steps of pdf, point 2: be careful, and go one by one."
    forked.replace(FORK, line, line.replace("with care", "with great care"))
    pack.release("pdf", line, reworded)
    carried = reworded.replace("careful", "extremely careful") + "\n"
    model.script = [{"compatible": True, "text": carried}]

    assert "model-suggested" in codes(forked.json("merge-upstream", "--model", status=1))

    assert "extremely" not in forked.served("pdf")
    (question,) = forked.json("resolve", "pdf")["conflicts"]
    assert question["suggestion"] == carried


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
