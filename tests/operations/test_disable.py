import skillman
from tests.helpers import FORK, assert_clone_passes


def served(project):
    return sorted(path.name for path in (project / ".claude/skills").glob("*"))


def test_a_disabled_skill_keeps_its_edits_and_its_updates(forked, pack):
    forked.append(FORK, "\nMine.\n")
    forked.run("disable", "pdf")
    pack.release("pdf", "point 1", "point one")

    forked.run("merge-upstream")

    assert served(forked) == [it.name for it in skillman.Library(forked.root).load()] == ["notes"]
    assert forked.json("which", "pdf")["disabled"] and "format = 2" in forked.read("skillman.toml")
    assert forked.git("status", "--porcelain") == ""
    assert_clone_passes(forked)
    forked.run("enable", "pdf")
    assert "Mine." in forked.served("pdf") and "point one" in forked.served("pdf")


def test_one_skill_of_a_disabled_source_comes_back_alone(installed):
    before = installed.snapshot()
    installed.run("disable", "pack")
    assert served(installed) == []

    installed.run("enable", "notes")

    assert served(installed) == ["notes"]
    installed.run("undo")
    installed.run("undo")
    assert installed.snapshot() == before
