import json
import sys

import pytest

from skillman._errors import BusyError
from skillman._learning.approval import approve
from skillman._library.report import Options
from skillman._model.records import memory_lock
from tests.learning.project import actions, messages
from tests.learning.tidy.workspace import step, stepping

TWICE, ONCE = "- Be brief.\n- Cite.\n- Be brief.\n", "- Be brief.\n- Cite.\n"
MESSY = """\
@docs/style.md

- Run the tests before committing.
- Never push to main.
- Cite. Run the tests before committing.

```sh
make test
```
"""
TIDY = MESSY.replace("- Cite. Run the tests before committing.", "- Cite.")
DROP = step("drop", "committing.", "committing.", text="Run the tests before committing.")


def test_exact_repeats_go_with_no_model_in_one_operation(project):
    tidied = ["AGENTS.md", "MEMORY.md", "memory/2030-01-07.md", "memory/2030-01-20.md"]
    for path in (*tidied, "memory/2030-01-06.md", "README.md"):
        project.write(path, TWICE)
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    before = project.files()
    assert len(project.consolidate(dry_run=True).skills) == 4
    assert project.files() == before

    report = project.consolidate()

    assert actions(report) == [(path, "tidied") for path in tidied]
    assert report.skills[0].detail == "removed the repeat of 'Be brief.'"
    assert "left undone. No model" in messages(report)
    assert project.files() == before | {project.root / path: ONCE.encode() for path in tidied}
    project.undo()
    assert project.files() == before


def test_without_the_extra_it_says_what_to_install(project, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "skillman._model.wire", None)
    project.write("AGENTS.md", TWICE)
    report = project.consolidate()
    assert project.read("AGENTS.md") == ONCE
    assert ".[model]" in report.notices[-1].hint


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_drop_that_loses_nothing_applies_at_once(project, model, saved):
    project.write("AGENTS.md", saved(MESSY))
    model.script = stepping(DROP)
    assert project.consolidate().operation
    assert project.read("AGENTS.md") == saved(TIDY)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (stepping(step("drop", "to main.", "committing."), judge={1: "reject"}), "I say reject"),
        (stepping(step("drop", "to main.")), "names no line that stays"),
        (stepping(step("drop", "to main.", "to main.")), "changes or needs lines"),
        (stepping(step("drop", "to main.", "committing.", text="Never")), "no whole sentence"),
        (stepping(step("drop", "make test", "committing.")), "would cut"),
        (stepping(step("drop", "style.md", "committing.")), "changes what a file imports"),
        (stepping(step("move", "to main.", "```sh")), "no place to move to"),
        (lambda _: {"steps": [{"action": "drop", "first": 1, "last": 99}]}, "not there"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_step_that_loses_or_strays_changes_nothing(project, model, script, reason):
    project.write("AGENTS.md", MESSY)
    before, model.script = project.files(), script
    assert reason in messages(project.consolidate())
    assert (project.files(), project.queue.all()) == (before, [])


def test_two_lines_cannot_each_be_dropped_for_the_other(project, model):
    project.write("AGENTS.md", "- Be brief.\n- Keep it short.\n")
    model.script = stepping(step("drop", "brief.", "short."), step("drop", "short.", "brief."))
    project.consolidate()
    assert project.read("AGENTS.md") == "- Keep it short.\n"


def test_a_doubtful_step_holds_up_no_other(project, model):
    kept = "- Python 3.12+ with uv\n- Always give sources for claims.\n"
    project.write("AGENTS.md", f"- Python 3.12+\n{kept}- Cite your sources.\n")
    steps = [step("drop", "3.12+", "with uv"), step("drop", "your sources.", "for claims.")]
    model.script = stepping(*steps, judge={2: "hold"})

    assert actions(project.consolidate()) == [("AGENTS.md", "tidied"), ("AGENTS.md", "proposed")]

    assert project.read("AGENTS.md") == f"{kept}- Cite your sources.\n"
    (proposal,) = project.queue.waiting()
    assert "covered by AGENTS.md: - Always give sources for claims." in proposal.evidence
    approve(project.place, Options(), proposal.id)
    assert project.read("AGENTS.md") == kept


@pytest.mark.parametrize("source", ["CLAUDE.md", "MEMORY.md"])
def test_a_move_between_readers_waits(project, model, source):
    project.write("AGENTS.md", "- Be brief.\n")
    project.write(source, "- Cite.\n- Use metric units.\n")
    model.script = stepping(step("move", "- Cite.", "- Be brief."))
    assert project.consolidate().operation is None
    (proposal,) = project.queue.waiting()
    assert proposal.evidence == [
        f"move in {source}: - Cite.",
        "to follow AGENTS.md: - Be brief.",
        "held: not every agent reads both files",
    ]
    approve(project.place, Options(), proposal.id)
    assert project.read("AGENTS.md") == ONCE


def test_what_the_same_agents_still_read_needs_no_approval(project, model):
    files = ["AGENTS.md", "CLAUDE.md", "SOUL.md", "USER.md"]
    project.configure(f"[policy]\ninstruction_files = {json.dumps(files)}\n")
    texts = [ONCE, "@AGENTS.md\n\n- Cite.\n", "- Be warm.\n- Ana likes tea.\n", "- Ana sails.\n"]
    for path, text in zip(files, texts, strict=True):
        project.write(path, text)
    after = {"CLAUDE.md": "@AGENTS.md\n", "SOUL.md": "- Be warm.\n"}
    after["USER.md"] = "- Ana sails.\n- Ana likes tea.\n"
    model.script = stepping(step("drop", "Cite.", "Cite."), step("move", "tea.", "sails."))
    assert actions(project.consolidate()) == [(path, "tidied") for path in after]
    assert {path: project.read(path) for path in after} == after


def test_nothing_leaves_its_day_in_the_logs(project, model):
    project.write("memory/2030-01-19.md", "- Shipped the fix.\n")
    project.write("memory/2030-01-20.md", "- Shipped the fix.\n- Met Ana.\n")
    model.script = stepping(step("drop", "the fix.", "the fix."))
    report = project.consolidate()
    assert "it leaves its day" in messages(report)
    assert actions(report) == []


@pytest.mark.parametrize("lifted", [False, True])
def test_a_contradiction_shows_both_sides_and_waits(project, model, lifted):
    if lifted:
        project.configure(f"[libraries.'{project.root}'.policy]\nhold_instructions = false\n")
    project.write("AGENTS.md", "- Be brief. Indent with tabs.\n- Indent with spaces.\n")
    model.script = stepping(step("settle", "with tabs.", "with spaces.", text="Indent with tabs."))
    project.consolidate()
    if not lifted:
        assert actions(project.consolidate()) == []
        (proposal,) = project.queue.waiting()
        assert proposal.evidence[:2] == [
            "drop in AGENTS.md: Indent with tabs.",
            "contradicted by AGENTS.md: - Indent with spaces.",
        ]
        assert "tabs" in project.read("AGENTS.md")
        approve(project.place, Options(), proposal.id)
    assert project.read("AGENTS.md") == "- Be brief.\n- Indent with spaces.\n"


def test_a_file_that_changes_meanwhile_is_not_written_and_learn_backs_off(project, model):
    project.write("MEMORY.md", TWICE)
    project.write("memory/2030-01-20.md", TWICE)
    outcomes = []

    def meanwhile(_):
        outcomes.append(project.learn().outcome)
        project.write("MEMORY.md", TWICE + "- New.\n")
        return {"steps": []}

    model.script = meanwhile
    report = project.consolidate()
    assert set(outcomes) == {"skipped"}
    assert not report.ok and "MEMORY.md changed meanwhile" in messages(report)
    assert project.read("MEMORY.md") == TWICE + "- New.\n"
    assert project.read("memory/2030-01-20.md") == ONCE


def test_it_waits_its_turn_for_the_memory(project):
    with memory_lock(project.state), pytest.raises(BusyError):
        project.consolidate()


@pytest.mark.parametrize(
    ("off", "tidied"), [("consolidate_memory", "AGENTS.md"), ("consolidate_workspace", "MEMORY.md")]
)
def test_each_switch(project, off, tidied):
    project.configure(f"[policy]\n{off} = false\n")
    project.write("AGENTS.md", TWICE)
    project.write("MEMORY.md", TWICE)
    assert actions(project.consolidate()) == [(tidied, "tidied")]


def test_files_that_must_not_reach_a_model(project, model, tmp_path):
    (tmp_path / "outside.md").write_text(TWICE)
    (project.root / "CLAUDE.md").symlink_to(tmp_path / "outside.md")
    (project.root / "GEMINI.md").write_bytes(TWICE.encode("utf-16"))
    project.write("AGENTS.md", "- The password is hunter2-9x8y7z\n")
    model.script = stepping(step("reword", "[REDACTED]", text="- There is a password."))
    said = messages(project.consolidate())
    assert "CLAUDE.md leads out" in said and "GEMINI.md cannot be read" in said
    assert "those lines seem to hold a secret" in said
    assert not any("hunter2" in request.text for request in model.requests)


def test_a_note_of_many_days_is_kept_once_with_its_dates(project):
    days = [f"2030-01-{day:02}" for day in range(9, 20)]
    for day in days:
        project.write(f"memory/{day}.md", f"# {day}\r\n\r\n- Backup ran.\r\n- Item {day}.\r\n")
    project.write("memory/2030-01-08.md", "If the disk is free:\n\n- Backup ran.\n")
    project.consolidate()
    project.write("memory/2030-01-20.md", "- Backup ran.\n")

    project.consolidate()

    assert project.read("memory/2030-01-20.md") == f"- Backup ran. (also on {', '.join(days)})\n"
    for day in days:
        assert project.read(f"memory/{day}.md") == f"# {day}\r\n\r\n- Item {day}.\r\n"
    assert "Backup ran." in project.read("memory/2030-01-08.md")


def test_no_day_loses_a_note_while_the_day_that_keeps_it_is_not_written(project, model):
    for day in (18, 19, 20):
        project.write(f"memory/2030-01-{day}.md", "- Backup ran.\n")

    def meanwhile(_):
        project.write("memory/2030-01-20.md", "- Backup ran.\n- New.\n")
        return {"steps": []}

    model.script = meanwhile
    assert not project.consolidate().ok
    assert project.read("memory/2030-01-18.md") == "- Backup ran.\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [("security and legal", "security or legal"), ("from production", "to production")],
)
@pytest.mark.parametrize("path", ["AGENTS.md", "MEMORY.md"])
def test_a_rewording_waits_even_where_the_hold_is_lifted(project, model, path, old, new):
    project.configure(f"[libraries.'{project.root}'.policy]\nhold_instructions = false\n")
    text = "- Ask security and legal for a review.\n- Copy the data from production each night.\n"
    project.write(path, text)
    (line,) = (line for line in text.splitlines() if old in line)
    model.script = stepping(step("reword", line, text=line.replace(old, new)))

    assert actions(project.consolidate()) == [(path, "proposed")]
    assert project.read(path) == text
