import json
import re
import subprocess
from datetime import timedelta

import pytest

from skillman._commands.log import log
from skillman._commands.update import update
from skillman._errors import SkillmanError
from skillman._learning.schedule import cron_line
from skillman._learning.schedule_run import run_due
from skillman._library.report import Options
from tests.learning.model_server import Refusal
from tests.learning.project import CREATE, DEPLOY, FACT, ORDER, TURNS, UPDATE, answering
from tests.learning.tidy.workspace import MERGER, NOON, PURPOSE, step, stepping

ON = "[policy]\nscheduled = true\n"


def run_at(project, hours, **options):
    now = NOON + timedelta(hours=hours)
    return run_due(project.place, Options(**options), clock=lambda: now)


def jobs_at(project, hours, **options):
    return [ran.job for ran in run_at(project, hours, **options).ran]


@pytest.mark.parametrize("config", ["", ON + "enabled = false\n"])
def test_nothing_runs_until_the_user_turns_it_on(project, config):
    project.configure(config)
    project.write("skillman.toml", project.read("skillman.toml") + ON)
    report = run_at(project, 0)
    assert report.off and report.ran == []


@pytest.mark.parametrize(
    ("preset", "hours"),
    [("slow", (4, 168, 336)), ("balanced", (2, 72, 168)), ("aggressive", (1, 24, 72))],
)
def test_each_job_comes_round_at_its_presets_pace(project, model, preset, hours):
    project.configure(f"{ON}preset = '{preset}'\n")
    jobs = ["learn", "consolidate", "curate"]
    assert jobs_at(project, 0, dry_run=True) == jobs_at(project, 0) == jobs
    for job, interval in zip(jobs, hours, strict=True):
        assert job not in jobs_at(project, interval - 0.5, dry_run=True)
        assert job in jobs_at(project, interval - 0.01, dry_run=True)
    assert jobs_at(project, -1000) == jobs


def test_without_a_model_learning_is_off_and_tidying_goes_on(project):
    project.configure(ON)
    report = run_at(project, 0)
    assert report.ok and [ran.job for ran in report.ran] == ["consolidate", "curate"]
    assert report.schedule[0].off == "no model is set"


def test_an_interrupted_job_stays_due(project, model):
    project.configure(ON)
    project.teach_twins()
    model.script = lambda _: Refusal(503)
    run_at(project, 0)
    model.script = MERGER
    assert (jobs_at(project, 1), jobs_at(project, 1.5)) == (["curate"], [])
    assert "export-invoices" not in project.states()


@pytest.mark.parametrize("record", ['{"format": 4}', '{"format": 1, "started": {"learn": "?"}}'])
def test_a_schedule_that_cannot_be_read_is_named(project, record):
    project.configure(ON)
    (project.state / "schedule.json").write_text(record)
    with pytest.raises(SkillmanError, match=r"schedule\.json"):
        run_at(project, 0)


def test_the_cron_line_runs_from_an_awkward_folder(project):
    root = project.root.rename(project.root.with_name("it's 100% $odd"))
    line = cron_line(root, root / ".git")
    minute, command = line.split(" * * * * ")
    assert 0 <= int(minute) < 60 and not re.search(r"(?<!\\)%", command)
    subprocess.run(["sh", "-c", command.replace("\\%", "%")], check=True)
    assert "scheduled is off" in (root / ".git/run.log").read_text()


def test_four_weeks(project, model, home):
    project.configure(ON)
    instructions = "# Rules\n\n- Be kind.\n- Cite sources.\n- Be kind.\n"
    project.write("AGENTS.md", instructions)
    start, operations = project.files(), len(log(project.place))
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(project.root))
    transcript = home / ".claude/projects" / slug / "one.jsonl"
    transcript.parent.mkdir(parents=True)

    task = CREATE | {"text": PURPOSE}
    twin = task | {"skill": "monthly-invoice-mailing", "steps": [*task["steps"], "Mail them."]}
    union = "# Invoices\n\n1. Export the invoices.\n2. Check the total.\n3. Mail them.\n"
    days = {
        1: answering(task, FACT),
        3: answering(task, FACT),
        8: answering(UPDATE),
        16: answering(twin),
        23: answering(ORDER),
    }

    merger = stepping(
        step("drop", "1. Export the invoices.", "1. Export the invoices."),
        step("drop", "2. Check the total.", "2. Check the total."),
        step("move", "3. Mail them.", "2. Check the total."),
    )

    def script(request):
        return merger(request) if request.fields & {"pairs", "steps"} else days[day](request)

    model.script = script
    skills = {}
    for day in range(29):
        if day in days:
            with transcript.open("a") as file:
                for text in [*(text for role, text in TURNS if role == "user"), "Mail them."]:
                    record = {"type": "user", "cwd": str(project.root), "uuid": f"{day} {text}"}
                    print(json.dumps(record | {"message": {"content": text}}), file=file)
        if day == 12:
            project.publish(DEPLOY.replace("# Deploy\n", "# Deploy\n\nNever on a Friday.\n"))
            update(project.place, Options())
        assert run_at(project, day * 24).ok
        skills[day] = project.states()

    assert skills[3] == {"deploy": "upstream", "invoice-export": "local"}
    assert "monthly-invoice-mailing" in skills[20]
    assert skills[21] == skills[28] == {"deploy": "fork", "invoice-export": "local"}
    assert project.served("invoice-export").endswith(union)
    assert "Never on a Friday." in project.served("deploy")
    assert "Purge the cache." in project.served("deploy")
    assert project.read("MEMORY.md").count("Postgres 16") == 1
    assert project.read("AGENTS.md") == instructions.removesuffix("- Be kind.\n")
    (waiting,) = project.queue.waiting()
    assert "Answer in one sentence." in waiting.changes[0].after

    for _ in range(len(log(project.place)) - operations):
        project.undo()
    assert project.files() == start
