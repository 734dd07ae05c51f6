"""A library that was stored in format 2 opens whole."""

import json

import pytest

from tests.helpers import codes
from tests.survival.stored import as_cloned, with_its_history


@pytest.mark.parametrize("opened", [as_cloned, with_its_history])
def test_what_was_decided_still_holds(opened, tmp_path):
    project = opened("format-2", tmp_path)
    before = project.snapshot()
    project.run("sync")
    assert project.snapshot() == before

    # The stored override decides nothing: upstream's change to that passage is a question.
    kept = project.served("pdf")
    project.run("merge-upstream", "pdf", status=1)
    assert project.served("pdf") == kept
    (question,) = project.json("resolve", "pdf")["conflicts"]
    project.run("resolve", "pdf", "--answers", "-", input=json.dumps({question["id"]: "ours"}))

    assert "overrides" not in project.read("skill-library/local/pdf.provenance.json")
    assert "Scan the form first" in project.served("pdf")
    assert "Count the pages" in project.served("pdf")
    assert "point one" not in project.served("notes")
    assert "name: code-review" in project.served("code-review")
    assert not (project / ".agents/skills/style").exists()
    assert project.read(".agents/support/pack/docs/glossary.md") == "A fork is a copy.\n"
    assert project.read(".claude/skills/sales/agents/closer.md") == "Close the deal.\n"


def test_what_waited_can_be_answered_and_what_was_done_undone(tmp_path):
    project = with_its_history("format-2", tmp_path)
    (question,) = project.json("resolve", "triage")["conflicts"]

    project.run("resolve", "triage", "--answers", "-", input=json.dumps({question["id"]: "theirs"}))
    assert "Read the report" in project.served("triage")

    for number in "11", "10", "9", "8", "7":
        project.run("undo", number)

    assert "Label the report" in project.served("triage")
    assert "name: style" in project.served("style") and "name: review" in project.served("review")
    assert codes(project.json("check")) == []
