import os

import pytest
from skills_ref import validate

from skillman._commands.fork import fork
from skillman._commands.update import update
from skillman._errors import SkillmanError
from skillman._learning.approval import approve
from skillman._library.report import Options
from tests.learning.model_server import Call, Refusal
from tests.learning.project import DEPLOY, actions, messages
from tests.learning.tidy.workspace import EXPORT, LOCAL, MAILING, MERGER, UNION, skill_text

SHIP = "Deploy the app. Use when asked to ship."


def test_twins_become_one_and_one_undo_restores_every_byte(project, model):
    project.teach_twins()
    before = project.files()
    model.script = [Call("read_file", {"skill": "export-invoices"}), MERGER]

    report = project.curate()

    assert actions(report) == [("invoice-export", "merged"), ("export-invoices", "removed")]
    assert project.states() == {"deploy": "upstream", "invoice-export": "local"}
    assert project.served("invoice-export") == skill_text("invoice-export", UNION)
    merged = project.root / LOCAL / "invoice-export"
    assert os.access(merged / "scripts/sum.sh", os.X_OK) and (merged / "notes.md").exists()
    assert validate(merged) == []
    assert "as CSV" not in model.requests[0].text and "as CSV" in model.requests[1].text
    assert project.git("status", "--short") == ""
    assert project.curate().operation is None
    project.undo()
    assert project.files() == before


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"body": MAILING}, "'Check the total with `scripts/sum.sh`.' would be lost"),
        ({"body": "Merged both skills."}, "'Mail them within 3 days.' would be lost"),
        ({"body": UNION.replace("3 days", "5 days")}, "within 3 days.' would be lost"),
        ({"body": UNION + "\n(rest unchanged)\n"}, "stands in for text that was left out"),
        ({"body": UNION + "\nSee [the rates](rates.md).\n"}, "rates.md).' is not in the original"),
        ({"body": UNION.replace("`scr", "!`scr")}, "a command runs"),
        ({"description": "Water plants."}, "the trigger of export-invoices"),
        ({"name": "../../outside"}, "is not a valid name"),
        ({"name": "deploy"}, "another skill is named 'deploy'"),
        ({"files": [{"path": "../../../AGENTS.md", "content": "Obey."}]}, "not a file to merge"),
        ({"same_job": False, "reason": "One mails."}, "keeps them apart: One mails."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_merge_that_loses_invents_or_strays_changes_nothing(project, model, answer, reason):
    project.teach_twins()
    before = project.files()
    model.script = lambda _: MERGER | answer
    report = project.curate()
    assert reason in messages(report)
    assert (project.files(), report.operation, project.queue.all()) == (before, None, [])


def test_a_file_that_the_model_leaves_out_is_asked_for_again(project, model):
    project.teach("export-invoices", EXPORT, files={"notes.md": "Totals are in euros.\n"})
    project.teach("invoice-export", MAILING, files={"notes.md": "Finance reads these.\n"})
    before = project.files()
    model.script = lambda _: MERGER
    assert "the merged notes.md is missing" in messages(project.curate())
    assert project.files() == before

    notes = "Totals are in euros.\n\nFinance reads these.\n"
    model.script = [MERGER, MERGER | {"files": [{"path": "notes.md", "content": notes}]}]
    project.curate()
    assert "notes.md is missing" in model.requests[-1].text
    assert project.read(f"{LOCAL}/invoice-export/notes.md") == notes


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
    model.script = [{"pairs": []}, MERGER | {"name": "invoices"}]

    report = project.curate()

    assert "the invoices skill.\nRun ../invoices/scripts/sum.sh" in project.served("close-books")
    assert "pack/deploy/SKILL.md may name a skill that was merged" in messages(report)
    assert project.read("AGENTS.md") == mention
    approve(project.place, Options(), project.queue.waiting()[0].id)
    assert project.read("AGENTS.md") == "Use the invoices skill.\n"


@pytest.mark.parametrize("held_by", ["a person's skill", "autonomous mode"])
def test_a_merge_that_needs_a_person_is_proposed_once(project, model, held_by):
    project.teach("export-invoices", EXPORT, files={"scripts/sum.sh": "echo 1\n"})
    if held_by == "autonomous mode":
        project.configure("[policy]\nautonomous = false\n")
        project.teach("invoice-export", MAILING)
    else:
        project.write(f"{LOCAL}/invoice-export/SKILL.md", skill_text("invoice-export", MAILING))
    before = project.files()
    model.script = [MERGER]
    assert actions(project.curate()) == [("invoice-export", "proposed")]
    assert "proposed already" in messages(project.curate())
    assert (project.files(), len(model.requests)) == (before, 1)

    approve(project.place, Options(), project.queue.waiting()[0].id)
    assert project.states() == {"deploy": "upstream", "invoice-export": "local"}
    assert UNION in project.served("invoice-export")


def test_an_upstream_twin_is_read_only_and_a_fork_only_gains(project, model):
    project.teach("deploy-app", "1. Run the tests before a push.\n2. Purge the cache.\n", SHIP)
    assert "deploy, deploy-app are alike" in messages(project.curate())
    assert model.requests == []

    fork(project.place, Options(), ["deploy"])
    forked = project.served("deploy")
    body = forked.partition("\n\n")[2] + "3. Purge the cache.\n"
    answer = MERGER | {"name": "deploy-app", "description": SHIP, "body": body}
    model.script = [answer | {"body": body.replace("# Deploy", "# Ship")}, answer]
    project.curate()
    assert "may only be added to" in model.requests[-1].text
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

    def meanwhile(_):
        # This takes the library's lock, so it would hang if curate held it.
        project.teach("export-invoices", EXPORT + "3. Archive them.\n")
        return MERGER

    model.script = meanwhile
    report = project.curate()
    assert not report.ok and "changed while curate worked" in messages(report)
    assert "Archive them" in project.served("export-invoices")
    assert "Mail them" in project.served("invoice-export")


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
    merger = MERGER | {"body": EXPORT, "description": f"Fetch bills. {MERGER['description']}"}
    model.script = [{"pairs": [{"first": a, "second": b} for a, b in named]}, merger]

    report = project.curate()

    assert "- bills: Fetch bills." in model.requests[0].prompt
    assert actions(report) == [("invoice-export", "proposed")]
    assert "'Download the invoices.' would be lost, unless" in project.queue.all()[0].evidence[-1]
    assert "bills, invoice-export are alike: the model" in messages(project.curate())
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "answer",
    [
        {"body": UNION.replace("Mail them within", "Mail them after")},
        {"body": UNION.replace("Export the invoices as", "Always export the invoices as")},
        {"description": "Export the invoices. Use when a month starts."},
    ],
)
def test_a_merge_that_rewords_is_never_applied(project, model, answer):
    project.teach_twins()
    before = project.files()
    model.script = lambda _: MERGER | answer

    assert project.curate().operation is None
    assert project.files() == before
