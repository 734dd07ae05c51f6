"""A library that was stored in format 1 opens whole, and a newer format is refused."""

import re

import pytest

from tests.helpers import LOCAL, UPSTREAM, actions
from tests.survival.stored import as_cloned, with_its_history

RUN = "20261225-232130-ef50"
STATES = {
    "backup": "quarantined",
    "invoice-export": "local",
    "notes": "upstream",
    "release": "fork",
    "review": "quarantined",
    "style": "local",
    "triage": "fork",
}


@pytest.fixture
def files_only(tmp_path):
    return as_cloned("format-1", tmp_path)


@pytest.fixture
def stored(tmp_path):
    return with_its_history("format-1", tmp_path)


@pytest.mark.parametrize("kind", ["files_only", "stored"])
def test_every_skill_has_its_state_and_the_fork_merges(request, kind):
    project = request.getfixturevalue(kind)
    before = project.snapshot()

    assert project.states() == STATES
    project.run("sync", status=1)
    assert project.snapshot() == before
    assert "Dump the database." in project.served("backup")

    assert actions(project.json("merge-upstream", "release", status=None))["release"] == "merged"
    assert "Announce it, with the changelog." in project.served("release")
    assert "Post in the release channel." in project.served("release")


def test_what_waited_can_be_finished(stored):
    stored.replace(".git/skillman/conflicts/triage/SKILL.md", "7 days", "6 days")
    marked = stored.read(".git/skillman/conflicts/triage/SKILL.md")
    resolved = re.sub(r"(?s)<{7} .*?\n(.*?)\|{7} .*>{7} .*?\n", r"\1", marked)
    stored.write(".git/skillman/conflicts/triage/SKILL.md", resolved)

    stored.run("restore", "backup", status=None)
    stored.run("restore", "review", status=None)
    stored.run("merge-upstream", "triage", "--continue")
    stored.run("proposals", "approve", "02e5c435")

    assert "Wait 6 days" in stored.served("triage")
    assert "Answer in one sentence." in stored.read("AGENTS.md")
    assert [it["code"] for it in stored.json("check")["notices"]] == [
        "orphan",
        "template",
        "template",
    ]


def test_its_history_can_be_read_and_undone(stored):
    assert "add pack" in stored.run("log").out
    assert "Postgres 16" in stored.run("runs", "show", RUN, "1").out

    stored.run("undo", "9", status=None)

    assert "invoice-export" not in stored.states()
    assert not (stored / "MEMORY.md").exists()

    stored.run("undo", "8", status=None)

    assert "3 days" in stored.read(f"{UPSTREAM}/pack/triage/SKILL.md")
    assert not (stored / ".git/skillman/conflicts/triage").exists()


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("skillman.toml", "sync"),
        ("skillman.lock", "sync"),
        (f"{LOCAL}/release.provenance.json", "merge-upstream release"),
        (".git/skillman/conflict-inputs/triage/next.json", "merge-upstream triage --continue"),
        (".git/skillman/operations/9.json", "undo 9"),
        (".git/skillman/proposals/02e5c435.json", "proposals approve 02e5c435"),
        (f".git/skillman/runs/{RUN}.json", f"runs show {RUN}"),
    ],
)
def test_a_newer_format_is_refused(stored, path, command):
    newer = re.sub(r'(format"? ?[:=] )1', r"\g<1>4", stored.read(path))
    stored.write(path, newer)
    before = stored.read(f"{LOCAL}/release/SKILL.md")

    refused = stored.run(*command.split(), status=None)

    assert refused.status and "upgrade" in refused.text.lower(), refused.text
    assert (stored.read(path), stored.read(f"{LOCAL}/release/SKILL.md")) == (newer, before)
