import pytest

from tests.helpers import FORK, Pack, assert_clone_passes
from tests.operations.test_support import reached


@pytest.mark.parametrize("is_forked", [False, True])
def test_a_renamed_skill_goes_on_following_upstream(installed, pack, is_forked):
    installed.write(".git/info/exclude", ".env\n")
    installed.write(".agents/skills/pdf/.env", "private\n")
    if is_forked:
        installed.run("fork", "pdf")
        installed.append(FORK, "\nMine.\n")
    installed.run("rename", "pdf", "forms")
    installed.run("rename", "notes", "jottings")
    pack.git("mv", "skills", "all")
    pack.replace("all/pdf/SKILL.md", "point 1", "point one")
    pack.commit()

    installed.run("update")
    installed.run("merge-upstream")

    text = installed.served("forms")
    assert list(installed.states()) == ["forms", "jottings"]
    assert "name: forms" in text and "point one" in text and ("Mine." in text) == is_forked
    assert "name: forms" not in installed.run("diff", "forms").out
    assert reached(installed / ".claude/skills/forms/SKILL.md") == {"SKILL.md"}
    assert installed.served("forms", ".env") == "private\n"
    assert_clone_passes(installed)


def test_two_packs_skills_of_one_name_can_both_be_had(installed, tmp_path):
    installed.run("add", Pack(tmp_path / "second", "pdf", "x").url)
    before = installed.snapshot()
    assert "already has" in installed.run("rename", "second/pdf", "notes", status=2).err

    installed.run("rename", "second/pdf", "pdf-2")

    assert "## Tools" in installed.served("pdf") and "name: pdf-2" in installed.served("pdf-2")
    installed.run("undo")
    assert installed.snapshot() == before


def test_back_to_its_own_name_it_needs_no_copy(installed):
    installed.run("rename", "notes", "jottings")
    installed.run("rename", "jottings", "notes")

    assert not list(installed.root.glob("skill-library/.rewritten*"))
    assert "names" not in installed.read("skillman.toml")


def test_a_hand_written_skill(empty):
    empty.run("new", "mine")

    empty.run("rename", "mine", "ours")

    assert empty.states() == {"ours": "local"} and "name: ours" in empty.served("ours")
