"""`undo`, `log` and waiting merges, when git moves under them."""

import pytest

from tests.helpers import FORK, actions


def summaries(project):
    return [entry["summary"] for entry in project.json("log")["entries"] if entry["id"]]


@pytest.mark.parametrize(
    "move", [["switch", "-qc", "other", "HEAD~"], ["reset", "-q", "--hard", "HEAD~"]]
)
def test_undo_takes_only_what_this_branch_has(forked, move):
    forked.run("fork", "notes")
    forked.git(*move)

    assert summaries(forked) == ["fork pdf", "add pack"]
    assert "no operation 3" in forked.run("undo", "3", status=2).err
    assert actions(forked.json("undo")) == {"pdf": "reverted"}


def test_an_operation_is_still_known_after_a_rebase(installed):
    installed.git("switch", "-qc", "topic")
    installed.run("fork", "pdf")
    installed.git("switch", "-q", "main")
    installed.write("file.txt", "1\n")
    installed.commit()
    installed.git("rebase", "main", "topic")

    assert installed.json("log")["entries"][0]["commit"] == installed.git("rev-parse", "HEAD")
    installed.run("undo")

    assert installed.states()["pdf"] == "upstream"
    assert installed.git("status", "--porcelain") == ""


def test_a_merge_waits_on_its_own_branch(forked, pack):
    forked.git("branch", "other")
    forked.replace(FORK, "point 1", "my point")
    forked.commit()
    pack.release("pdf", "point 1", "their point")
    forked.run("merge-upstream", status=1)

    forked.git("switch", "-q", "other")
    assert actions(forked.json("merge-upstream"))["pdf"] == "merged"
    assert "main" in forked.run("merge-upstream", "--continue", status=2).err
    forked.git("switch", "-q", "main")

    assert actions(forked.json("merge-upstream", "--continue", "--ours")) == {"pdf": "merged"}


def test_the_first_add_can_be_redone(installed):
    before = installed.snapshot()
    installed.run("undo")

    assert summaries(installed) == ["undo add pack", "add pack"]
    assert "undo 2" in installed.run("undo", status=2).err
    installed.run("undo", "2")

    assert installed.snapshot() == before
