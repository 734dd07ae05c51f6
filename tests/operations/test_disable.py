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
    assert forked.json("which", "pdf")["disabled"] and "format = 3" in forked.read("skillman.toml")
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


def test_a_mark_goes_where_its_skill_goes(installed, pack):
    installed.run("disable", "pdf", "notes")
    assert "human = []\n\n# Out of the agents' view" in installed.read("skillman.toml")
    pack.release("notes", "name: notes", "name: jottings")
    pack.git("rm", "-qr", "skills/pdf")
    pack.commit()

    installed.run("update")

    assert 'disabled = ["jottings"]' in installed.read("skillman.toml") and not served(installed)
    installed.run("hold", "pack")
    installed.run("remove", "pack")
    assert "disabled = []" in installed.read("skillman.toml")
    assert "held = []" in installed.read("skillman.toml")


def test_a_name_that_is_left_over_can_be_taken_off(installed):
    installed.replace("skillman.toml", "human =", 'disabled = ["gone", "old/*"]\nhuman =')
    installed.run("enable", "gone", "old/*")
    assert "disabled = []" in installed.read("skillman.toml")
