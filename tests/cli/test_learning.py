"""The learning commands, from the command line. tests/learning goes deeper."""

import json
import re
import subprocess

import pytest

from tests.cli.test_terminal import at_terminal
from tests.helpers import LOCAL, SKILLMAN, Folder, actions, skill_text, skillman
from tests.learning.project import CREATE, FACT, ORDER, TURNS, answering, wait_for_run


@pytest.fixture
def transcript(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps({"role": r, "content": text}) + "\n" for r, text in TURNS))
    return path


def test_learn_then_look_into_the_run_and_approve(installed, model, transcript):
    model.script = answering(FACT, ORDER)
    assert "Postgres 16" in installed.run("learn", "--transcript", transcript, "--dry-run").out
    assert model.requests == []

    report = installed.json("learn", "--transcript", transcript)

    assert actions(report) == {"MEMORY.md": "remembered", "AGENTS.md": "proposed"}
    assert report["run"] in installed.run("runs").out
    assert "judge lessons" in installed.run("runs", "show", "last").out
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


def at_start(project):
    return project.run("sync", "--hook", "claude", input="{}").json.get("systemMessage")


def test_a_background_run_commits_nothing_and_the_person_hears_of_it(installed, model, home):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(installed.root))
    lines = [json.dumps({"role": role, "content": text}) + "\n" for role, text in TURNS]
    Folder(home).write(f".claude/projects/{slug}/one.jsonl", "".join(lines))
    installed.run("config", "set", "scheduled", "true")
    installed.run("config", "set", "curate", "false")
    head, second_runs = installed.git("rev-parse", "HEAD"), []

    def script(request):
        if not second_runs:
            command = [*SKILLMAN, "-C", installed.root, "run"]
            second_runs.append(subprocess.run(command, capture_output=True, text=True).stderr)
        return answering(FACT, CREATE, ORDER)(request)

    model.script = script
    subprocess.run([*SKILLMAN, "run", "--detach"], cwd=installed.root, check=True)
    wait_for_run(installed)

    assert "Another `skillman run` is at work" in second_runs[0]
    assert "Check the total." in installed.served("invoice-export")
    assert installed.git("rev-parse", "HEAD") == head
    line = "Learned 2 things; 1 needs you"
    assert at_start(installed) == f"skillman: {line}. See `skillman proposals`."
    assert at_start(installed) is None
    assert line in installed.run("status").out and installed.json("status")["learning"] == line


def test_the_person_hears_once_that_a_run_failed(installed, model):
    installed.run("config", "set", "scheduled", "true")
    installed.write("MEMORY.md", "- A fact.\n")
    (installed / ".git/skillman/offsets.json").write_text("{")
    for is_first in (True, False):
        installed.run("run", status=1)
        assert ("The last run failed" in (at_start(installed) or "")) == is_first
    assert "offsets.json" in installed.json("status")["learning"]


@pytest.fixture
def three_waiting(installed, model, transcript):
    orders = [ORDER | {"text": f"Be {manner}."} for manner in ("brief", "kind", "exact")]
    model.script = answering(*orders)
    installed.run("learn", "--transcript", transcript)
    return installed.json("proposals")["proposals"]


def test_at_a_terminal_each_is_kept_edited_or_dropped_in_one_commit(installed, three_waiting):
    kept, edited, _ = (it["reason"].rpartition(": ")[2] for it in three_waiting)
    head = installed.git("rev-parse", "HEAD")

    status, screen = at_terminal(
        installed, "proposals", typed="k\ne\nd\n", EDITOR="sed -i s/Be/Stay/"
    )

    assert status == 0, screen
    orders = installed.read("AGENTS.md").partition("instructions\n\n")[2].splitlines()
    assert orders == [f"- {kept}", f"- {edited.replace('Be', 'Stay')}"]
    assert installed.git("rev-parse", "HEAD^") == head
    assert "settle 2 proposals for AGENTS.md" in installed.git("log", "-1", "--format=%s")
    assert installed.json("proposals")["proposals"] == []


def test_approve_and_reject_take_several_ids_or_all(installed, three_waiting):
    first, second, third = three_waiting
    installed.run("proposals", "approve", status=2)
    installed.run("proposals", "reject", first["id"], second["id"])

    installed.run("proposals", "approve", "--all")

    assert installed.read("AGENTS.md").count("- Be") == 1
    assert third["reason"] in installed.git("log", "-1", "--format=%s")
    assert installed.json("proposals", "reject", "--all")["skills"] == []
