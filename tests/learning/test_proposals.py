from datetime import UTC, datetime

import pytest

from skillman._commands.fork import fork
from skillman._commands.undo import undo
from skillman._learning.approval import approve, reject
from skillman._learning.proposals import FileEdit, Proposal
from skillman._library.report import Options
from tests.helpers import in_git
from tests.learning.project import (
    CREATE,
    DEPLOY,
    FACT,
    ORDER,
    UPDATE,
    actions,
    answering,
    fact,
    messages,
)

LOCAL = "skill-library/local"
RULES = "# Rules\n\nBe brief.\n\nUse tabs.\n\nBe kind.\n"


def approving(project, *changes):
    proposal = Proposal("test", "Because.", [], list(changes))
    return approve(project.place, Options(), project.queue.add(proposal, datetime.now(UTC)).id)


def test_with_autonomy_off_everything_waits_and_then_applies(project, model):
    project.configure("[policy]\nautonomous = false")
    before = project.files()
    second = fact("Invoices go out monthly.", "Every month we export invoices")
    order = fact("Flush it all.", "you have to purge the cache", kind="instruction")
    for script in (
        answering(UPDATE, FACT, ORDER),
        answering(CREATE, FACT, second, order),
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
    assert proposal.evidence == [*UPDATE["quotes"], "held: it is a person's"]
    approve(project.place, Options(), proposal.id)
    assert project.served("mine").endswith("1. Purge the cache.\n")
    assert not (project.root / LOCAL / "mine.provenance.json").exists()


def test_what_was_rejected_is_not_proposed_again(project, model):
    model.script = answering(ORDER)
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


def test_one_applied_lesson_is_taken_back_by_itself_and_stays_gone(project, model):
    other = fact("Invoices go out monthly.", "Every month we export invoices")
    later = UPDATE | {"text": "It can time out.", "steps": ["Try a second time."]}
    model.script = answering(FACT, other, UPDATE, later, CREATE)
    project.learn()
    unwanted = ("Postgres", "goes stale", "create")
    ids = [it.id for it in project.queue.all() if any(word in it.reason for word in unwanted)]

    assert reject(project.place, Options(), *ids).ok

    assert project.read("MEMORY.md") == "# Memory\n\n- Invoices go out monthly.\n"
    assert "Postgres" not in project.read("memory/2030-01-02.md")
    assert "Purge" not in project.served("deploy") and "second time" in project.served("deploy")
    assert not (project.root / LOCAL / "invoice-export").exists()
    assert project.learn().outcome == "nothing"
    assert project.git("status", "--porcelain") == ""


def test_approving_a_fact_puts_none_of_its_words_in_git(project, model):
    project.configure("[policy]\nautonomous = false")
    model.script = answering(FACT, ORDER)
    project.learn()
    approve(project.place, Options(), *(proposal.id for proposal in project.queue.waiting()))
    assert "Postgres" in project.read("MEMORY.md") and not in_git(project.root, "Postgres")
