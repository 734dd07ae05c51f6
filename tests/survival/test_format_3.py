"""A library that was stored in format 3 opens whole."""

import json

import pytest

from tests.survival.stored import as_cloned, with_its_history


@pytest.mark.parametrize("opened", [as_cloned, with_its_history])
def test_what_was_decided_still_holds(opened, tmp_path):
    project = opened("format-3", tmp_path)
    before = project.snapshot()
    project.run("sync")
    assert project.snapshot() == before

    project.run("merge-upstream", "pdf")

    assert "Archive `work/` each year" in project.served("pdf")
    reasons = {edit["why"] for edit in project.json("edits", "pdf")["edits"]}
    assert reasons == {"Paper gets lost", "Our plans live in work/"}
    assert "A base is its start" in project.read(".agents/support/pack/glossary.md")
    assert "point one" not in project.served("notes")
    assert not (project / ".agents/skills/style").exists()


def test_what_waited_can_be_answered_and_what_was_done_undone(tmp_path):
    project = with_its_history("format-3", tmp_path)
    (question,) = project.json("resolve", "triage")["conflicts"]

    project.run("resolve", "triage", "--answers", "-", input=json.dumps({question["id"]: "theirs"}))
    assert "Read the report" in project.served("triage")

    for _ in range(3):
        project.run("undo")

    assert "Label the report" in project.served("triage")
    assert "name: style" in project.served("style")
