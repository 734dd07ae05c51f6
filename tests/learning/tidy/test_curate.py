import os

import pytest
from skills_ref import validate

from skillman._commands.fork import fork
from skillman._commands.update import update
from skillman._errors import SkillmanError
from skillman._learning.approval import approve
from skillman._library.report import Options
from tests.learning.model_server import Refusal
from tests.learning.project import DEPLOY, actions, messages
from tests.learning.tidy.workspace import (
    EXPORT,
    LOCAL,
    MAILING,
    MERGER,
    UNION,
    skill_text,
    step,
    stepping,
)

SHIP = "Deploy the app. Use when asked to ship."


def test_twins_become_one_and_one_undo_restores_every_byte(project, model):
    project.teach_twins()
    before = project.files()
    model.script = MERGER

    report = project.curate()

    assert actions(report) == [("invoice-export", "merged"), ("export-invoices", "removed")]
    assert project.states() == {"deploy": "upstream", "invoice-export": "local"}
    assert project.served("invoice-export") == skill_text("invoice-export", UNION)
    merged = project.root / LOCAL / "invoice-export"
    assert os.access(merged / "scripts/sum.sh", os.X_OK) and (merged / "notes.md").exists()
    assert validate(merged) == []
    assert project.git("status", "--short") == ""
    assert project.curate().operation is None
    project.undo()
    assert project.files() == before


def test_twins_that_the_judge_keeps_apart_stay_as_they_are(project, model):
    project.teach_twins()
    before, model.script = project.files(), stepping(judge={0: "reject"})
    report = project.curate()
    assert "keeps them apart: I say reject." in messages(report)
    assert (project.files(), report.operation, project.queue.all()) == (before, None, [])


def test_a_rejected_drop_leaves_its_line_in_the_merged_skill(project, model):
    project.teach_twins()
    model.script = stepping(step("drop", "3 days.", "as CSV."), judge={1: "reject"})
    project.curate()
    assert project.served("invoice-export").endswith(f"{EXPORT}\n{MAILING}")


def test_a_page_that_both_twins_have_keeps_both_texts(project, model):
    project.teach("export-invoices", EXPORT, files={"notes.md": "Totals are in euros.\n"})
    project.teach("invoice-export", MAILING, files={"notes.md": "Finance reads these.\n"})
    model.script = stepping()
    project.curate()
    notes = "Finance reads these.\n\nTotals are in euros.\n"
    assert project.read(f"{LOCAL}/invoice-export/notes.md") == notes


def test_the_name_that_other_skills_use_is_kept(project, model):
    project.teach_twins()
    project.teach("close-books", "Use the export-invoices skill.\n", "Close.")
    model.script = MERGER
    assert actions(project.curate()) == [
        ("export-invoices", "merged"),
        ("invoice-export", "removed"),
    ]


def test_two_scripts_of_one_name_are_never_merged(project, model):
    project.teach("export-invoices", EXPORT, files={"go.sh": "echo 1\n"})
    project.teach("invoice-export", MAILING, files={"go.sh": "echo 2\n"})
    assert "Each has its own go.sh" in messages(project.curate())
    assert model.requests == []


def test_without_a_model_copies_merge_and_the_rest_is_named(project):
    project.teach_twins()
    for name in ("water-plants", "water-plants-copy"):
        project.teach(name, "# Plants\n\nGive each pot a cup.\n", "Water the plants.")
    report = project.curate()
    assert actions(report) == [("water-plants", "merged"), ("water-plants-copy", "removed")]
    assert "merge export-invoices, invoice-export: left undone. No model" in messages(report)


def test_a_dry_run_names_the_twins_and_asks_and_writes_nothing(project, model):
    project.teach_twins()
    before = project.files()
    assert "export-invoices, invoice-export are alike" in messages(project.curate(dry_run=True))
    assert (project.files(), model.requests) == (before, [])


def test_references_to_the_merged_skill_are_mended_proposed_or_reported(project, model):
    mention = "Use the export-invoices skill.\n"
    project.publish(DEPLOY + mention)
    update(project.place, Options())
    project.teach_twins()
    project.teach("close-books", f"{mention}Run ../export-invoices/scripts/sum.sh\n", "Close.")
    project.write("AGENTS.md", mention)
    for name in ("pay", "audit", "remind", "file"):
        project.teach(name, f"To {name}, use the invoice-export skill.\n", f"{name.title()}.")
    model.script = MERGER

    report = project.curate()

    assert "the invoice-export skill.\nRun ../invoice-export/scr" in project.served("close-books")
    assert "pack/deploy/SKILL.md may name a skill that was merged" in messages(report)
    assert project.read("AGENTS.md") == mention
    approve(project.place, Options(), project.queue.waiting()[0].id)
    assert project.read("AGENTS.md") == "Use the invoice-export skill.\n"


@pytest.mark.parametrize("held_by", ["a person's skill", "autonomous mode"])
def test_a_merge_that_needs_a_person_is_proposed_once(project, model, held_by):
    project.teach("export-invoices", MAILING, files={"scripts/sum.sh": "echo 1\n"})
    if held_by == "autonomous mode":
        project.configure("[policy]\nautonomous = false\n")
        project.teach("invoice-export", EXPORT)
    else:
        project.write(f"{LOCAL}/invoice-export/SKILL.md", skill_text("invoice-export", EXPORT))
    before = project.files()
    model.script = MERGER
    assert actions(project.curate()) == [("invoice-export", "proposed")]
    assert "proposed already" in messages(project.curate())
    assert (project.files(), len(model.requests)) == (before, 2)

    approve(project.place, Options(), project.queue.waiting()[0].id)
    assert project.states() == {"deploy": "upstream", "invoice-export": "local"}
    assert UNION in project.served("invoice-export")


def test_an_upstream_twin_is_read_only_and_a_fork_only_gains(project, model):
    project.teach("deploy-app", "1. Run the tests before a push.\n2. Purge the cache.\n", SHIP)
    assert "deploy, deploy-app are alike" in messages(project.curate())
    assert model.requests == []

    fork(project.place, Options(), ["deploy"])
    forked = project.served("deploy")
    model.script = stepping(
        step("reword", "# Deploy", text="# Ship"),
        step("drop", "before a push.", "before a push."),
        step("move", "Purge the cache.", "go.sh to ship."),
    )
    assert "may only be added to" in messages(project.curate())
    assert project.states() == {"deploy": "fork"}
    assert project.served("deploy") == forked + "3. Purge the cache.\n"


@pytest.mark.parametrize("kind", ["machine's", "person's", "quarantined"])
def test_only_a_sound_fork_of_the_machines_is_merged_again(project, kind):
    fork(project.place, Options(), ["deploy"], human=kind == "person's")
    if kind == "quarantined":
        (project.root / LOCAL / "deploy/go.sh").unlink()
    project.publish(DEPLOY + "3. Tell the team.\n")
    update(project.place, Options())
    project.curate()
    assert ("Tell the team" in project.read(f"{LOCAL}/deploy/SKILL.md")) == (kind == "machine's")


def test_repairs(project):
    project.teach("totals", "Run `scripts/sum.sh`. See [it](gone.md).\n", files={"sum.sh": "1\n"})
    project.teach("plants", "Give each pot a cup.\n", "Water the plants.")
    sound = project.served("plants")
    project.write(f"{LOCAL}/plants/SKILL.md", "Give each pot a cup.\n")
    project.write(f"{LOCAL}/mine/SKILL.md", skill_text("mine", "Hush.\n", "Rule: be brief"))
    assert project.states()["plants"] == "quarantined"

    report = project.curate()

    assert actions(report) == [("plants", "repaired"), ("totals", "repaired"), ("mine", "proposed")]
    assert (project.served("plants"), project.states()["plants"]) == (sound, "local")
    assert "Run `sum.sh`." in project.served("totals")
    assert "gone.md" in messages(report)
    assert "description: Rule: be brief" in project.served("mine")


def test_a_writer_that_works_while_the_model_thinks_loses_nothing(project, model):
    project.teach_twins()

    def meanwhile(request):
        # This takes the library's lock, so it would hang if curate held it.
        project.teach("export-invoices", MAILING + "3. Archive them.\n")
        return MERGER(request)

    model.script = meanwhile
    report = project.curate()
    assert not report.ok and "changed while curate worked" in messages(report)
    assert "Archive them" in project.served("export-invoices")
    assert "Check the total" in project.served("invoice-export")


def test_a_failing_model_does_not_stop_the_rest(project, model):
    project.teach_twins()
    project.teach("totals", "Run `scripts/sum.sh`.\n", "Add up.", {"sum.sh": "1\n"})
    model.script = lambda _: Refusal(500)
    report = project.curate()
    assert actions(report) == [("totals", "repaired")]
    assert "interrupted" in [notice.code for notice in report.notices]


def test_the_switch(project):
    project.configure("[policy]\ncurate = false\n")
    with pytest.raises(SkillmanError, match="curate is off in"):
        project.curate()


def test_the_model_names_twins_in_other_words_and_is_asked_once(project, model):
    bills = "# Bills\n\nDownload the invoices.\n"
    project.teach("invoice-export", EXPORT)
    project.teach("bills", bills, "Fetch bills.")
    named = [("bills", "invoice-export"), ("bills", "bills"), ("bills", "made-up")]
    model.script = stepping(pairs=named, judge={0: "hold"})

    report = project.curate()

    assert "- bills: Fetch bills." in model.requests[0].prompt
    assert actions(report) == [("bills", "proposed")]
    assert project.queue.all()[0].evidence[-1] == "I say hold."
    assert "bills, invoice-export are alike: the model" in messages(project.curate())
    assert len(model.requests) == 3


def test_a_rewording_waits_and_the_merge_goes_ahead_without_it(project, model):
    project.teach_twins()
    model.script = stepping(step("reword", "3 days.", text="2. Mail them after 3 days."))

    project.curate()

    assert "within 3 days" in project.served("invoice-export")
    approve(project.place, Options(), project.queue.waiting()[0].id)
    assert "after 3 days" in project.served("invoice-export")
