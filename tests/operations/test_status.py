from datetime import UTC, datetime

import pytest

from skillman._learning.proposals import Proposal, Queue
from tests.helpers import FORK, STUB, codes, skill_text


def test_a_library_in_order(forked):
    result = forked.run("status")
    assert result.out.splitlines()[0] == "2 skills from 1 source, 1 fork. Nothing needs you."
    assert forked.json("status")["budgets"] == {"claude": 2000, "codex": 4000}


def test_what_needs_a_person_comes_with_its_command(forked, pack):
    forked.run("fork", "notes")
    pack.release("notes", "point 1", "first point")
    forked.run("update")
    forked.write(FORK, STUB)
    Queue(forked / ".git/skillman").add(Proposal("curate", "why", []), datetime.now(UTC))
    before = forked.snapshot()

    screen = forked.run("status", status=1).out

    assert "quarantined" in screen and "`skillman restore pdf`" in screen
    assert "notes  skillman merge-upstream --no-fetch" in screen
    assert "1 proposal  skillman proposals" in screen
    assert forked.snapshot() == before


def test_a_waiting_merge(forked, pack):
    forked.replace(FORK, "Setup of pdf, point 1", "Mine")
    pack.release("pdf", "Setup of pdf, point 1", "Theirs")
    forked.run("merge-upstream", status=1)

    status = forked.json("status", status=1)

    assert (status["waiting"], status["drifted"], codes(status)) == (["pdf"], [], ["conflict"])


def test_a_missing_link(installed):
    (installed / ".claude/skills/pdf").unlink()
    assert codes(installed.json("status")) == ["unsynced"]
    assert not (installed / ".claude/skills/pdf").exists()


def test_a_skill_that_is_off_costs_nothing(installed):
    whole = installed.json("status")["tokens"]
    installed.replace("skillman.toml", "format = 3", 'format = 3\ndisabled = ["pdf"]')
    installed.run("sync")

    status = installed.json("status")

    assert status["disabled"] == ["pdf"]
    assert 0 < status["tokens"] == len("- notes: Use for notes work.\n") // 4 < whole


@pytest.fixture
def behind(forked, pack):
    forked.run("fork", "notes")
    forked.replace(FORK, "Setup of pdf, point 1", "Mine")
    for name, old, new, subject in [
        ("pdf", "Setup of pdf, point 1", "Theirs", "Reword the set-up"),
        ("notes", "Steps of notes, point 1", "Begin", "Shorten a step"),
        ("notes", "Steps of notes, point 3", "End", "Shorten another"),
    ]:
        pack.replace(f"skills/{name}/SKILL.md", old, new)
        pack.commit(subject)
    pack.write("skills/fresh/SKILL.md", skill_text("fresh"))
    pack.commit("Add a skill")
    pack.write("README.md", "Hello.")
    pack.commit("Write a README")
    return forked


def subjects(source):
    return {it["name"]: [commit["subject"] for commit in it["commits"]] for it in source["skills"]}


def test_remote_has_the_commits_by_skill_and_foretells_the_merges(behind):
    before, head = behind.snapshot(), behind.git("rev-parse", "HEAD")

    news = behind.json("status", "--remote")["remote"]

    assert news["sources"][0]["commits"] == 5
    assert subjects(news["sources"][0]) == {
        "fresh": ["Add a skill"],
        "notes": ["Shorten another", "Shorten a step"],
        "pdf": ["Reword the set-up"],
    }
    assert (news["clean"], news["conflicting"]) == (["notes"], ["pdf"])
    assert "Shorten another (+1)" in behind.run("status", "--remote").out
    assert (behind.snapshot(), behind.git("rev-parse", "HEAD")) == (before, head)
    merged = behind.json("merge-upstream", status=1)["skills"]
    assert {"notes": "merged", "pdf": "conflict"}.items() <= {
        (it["name"], it["action"]) for it in merged
    }


def test_remote_shows_what_a_held_skill_is_missing(behind):
    behind.replace("skillman.toml", "format = 3", 'format = 3\nheld = ["notes"]')
    behind.run("update")

    status = behind.json("status", "--remote")

    (source,) = status["remote"]["sources"]
    assert subjects(source) == {"notes": ["Shorten another", "Shorten a step"]}
    assert source["skills"][0]["held"] and status["held"] == ["notes"]
    assert status["remote"]["clean"] == []


def test_a_source_out_of_reach_does_not_hide_the_rest(installed, pack):
    pack.root.rename(pack.root.with_name("moved"))
    assert installed.json("status")["ok"]
    screen = installed.run("status", "--remote", status=1).out
    assert "2 skills from 1 source" in screen and "cannot be fetched" in screen
    assert "fatal" not in screen and "access rights" not in screen
