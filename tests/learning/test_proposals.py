from datetime import UTC, datetime

import pytest

from skillman._commands.fork import fork
from skillman._commands.undo import undo
from skillman._learning.approval import approve, reject
from skillman._learning.proposals import FileEdit, Proposal
from skillman._library.report import Options
from tests.learning.project import CREATE, DEPLOY, FACT, ORDER, UPDATE, actions, answering, messages

LOCAL = "skill-library/local"
RULES = "# Rules\n\nBe brief.\n\nUse tabs.\n\nBe kind.\n"


def approving(project, *changes):
    proposal = Proposal("test", "Because.", [], list(changes))
    return approve(project.place, Options(), project.queue.add(proposal, datetime.now(UTC)).id)


def test_with_autonomy_off_everything_waits_and_then_applies(project, model):
    project.configure("[policy]\nautonomous = false")
    before = project.files()
    second = {"fact": "Invoices go out monthly.", "evidence": "Every month we export invoices"}
    order = {"instruction": "Purge the cache.", "evidence": "you have to purge the cache"}
    for script in (
        answering(UPDATE, facts=[FACT], instructions=[ORDER]),
        answering(CREATE, facts=[FACT, second], instructions=[order]),
    ):
        model.script = script
        assert {action for _, action in actions(project.learn())} == {"proposed"}
    assert project.files() == before

    reports = [approve(project.place, Options(), it.id[:6]) for it in project.queue.waiting()]

    assert all(report.ok for report in reports)
    assert project.queue.waiting() == []
    assert sorted(project.read("MEMORY.md").splitlines()) == [
        "",
        "# Memory",
        "- Invoices go out monthly.",
        "- The database is Postgres 16.",
    ]
    assert "- Answer in one sentence.\n" in project.read("AGENTS.md")
    assert f"{LOCAL}/deploy/go.sh to ship.\n\n## Afterwards" in project.served("deploy")
    assert (project.root / LOCAL / "invoice-export.provenance.json").exists()
    for _ in reports:
        undo(project.place, Options())
    assert project.files() == before


def test_a_persons_skill_is_only_proposed(project, model):
    project.write(f"{LOCAL}/My Notes/SKILL.md", DEPLOY.replace("name: deploy", "name: mine"))
    before, model.script = project.files(), answering(UPDATE | {"skill": "mine"})

    assert actions(project.learn()) == [("mine", "proposed")]

    assert project.files() == before
    (proposal,) = project.queue.waiting()
    assert proposal.evidence == [*UPDATE["evidence"], "held: it is a person's"]
    approve(project.place, Options(), proposal.id)
    assert project.served("mine").endswith("1. Purge the cache.\n")
    assert not (project.root / LOCAL / "mine.provenance.json").exists()


def test_what_was_rejected_is_not_proposed_again(project, model):
    model.script = answering(instructions=[ORDER])
    project.learn()
    reject(project.place, Options(), project.queue.waiting()[0].id)
    project.write("AGENTS.md", RULES)

    assert actions(project.learn()) == []


def test_a_stale_proposal_is_merged(project):
    project.write("AGENTS.md", RULES.replace("brief", "short").replace("\n", "\r\n"))
    assert approving(project, FileEdit("AGENTS.md", RULES, RULES.replace("kind", "warm"))).ok
    assert (
        project.read("AGENTS.md") == "# Rules\r\n\r\nBe short.\r\n\r\nUse tabs.\r\n\r\nBe warm.\r\n"
    )


@pytest.mark.parametrize("after", [RULES.replace("tabs", "two spaces"), None])
def test_a_stale_proposal_that_does_not_merge_is_refused_whole(project, after):
    project.write("AGENTS.md", RULES.replace("tabs", "four spaces"))
    before = project.files()

    report = approving(
        project, FileEdit("new.md", None, "New.\n"), FileEdit("AGENTS.md", RULES, after)
    )

    assert not report.ok
    assert "stale: AGENTS.md" in messages(report)
    assert (project.files(), len(project.queue.waiting())) == (before, 1)


def test_approval_neither_passes_the_gate_by_nor_deletes_a_fork(project):
    fork(project.place, Options(), ["deploy"])
    before = project.files()
    script, main = (
        FileEdit(path, project.read(path), None)
        for path in (f"{LOCAL}/deploy/go.sh", f"{LOCAL}/deploy/SKILL.md")
    )

    assert "would fail the gate" in messages(approving(project, script))
    assert "only `unfork`" in messages(approving(project, script, main))
    assert project.files() == before


def test_a_proposal_can_create_and_delete_skills(project):
    before, text = project.files(), DEPLOY.replace("name: deploy", "name: ship")
    assert approving(project, FileEdit(f"{LOCAL}/ship/SKILL.md", None, text)).ok
    assert project.served("ship") == text
    assert approving(project, FileEdit(f"{LOCAL}/ship/SKILL.md", text, None)).ok
    assert project.files() == before
