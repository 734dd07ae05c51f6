"""Two clones, merged by git. The ways out are those of docs/teams.md."""

import pytest

from tests.helpers import BASE, FORK, LOCAL, UPSTREAM, codes


@pytest.fixture
def other(installed, tmp_path):
    return installed.clone(tmp_path / "other")


def pull(project, other, *, clean):
    project.git("pull", "--no-rebase", "--no-edit", other.root, check=clean)
    return project.git("diff", "--name-only", "--diff-filter=U").split()


def test_forks_of_different_skills_merge_with_no_conflict(installed, other, pack):
    for clone, name in ((installed, "pdf"), (other, "notes")):
        clone.run("improve", name, "--section", "Ours", "--add", f"We changed {name}.")
    pack.replace("skills/notes/SKILL.md", "point 1", "point one")
    pack.release("pdf", "point 1", "point one")
    for clone in (installed, other):
        clone.run("merge-upstream")

    pull(installed, other, clean=True)

    for name in ("notes", "pdf"):
        assert "point one" in installed.served(name) and "We changed" in installed.served(name)
    assert codes(installed.json("check")) == []


def test_clones_that_pinned_different_commits(installed, other, pack):
    for clone, name in ((installed, "pdf"), (other, "notes")):
        clone.run("improve", name, "--section", "Ours", "--add", f"We changed {name}.")
        pack.replace("skills/notes/SKILL.md", "do it", f"{name} day")
        pack.release("pdf", "do it", f"{name} day")
        clone.run("merge-upstream")
    assert "skillman.lock" in pull(installed, other, clean=False)
    assert "docs/teams.md" in installed.run("check", status=2).err

    installed.git(
        "restore",
        "--source=HEAD",
        "--staged",
        "--worktree",
        "skillman.lock",
        "skill-library/upstream",
    )
    installed.git("commit", "--no-edit")
    installed.run("merge-upstream")

    for name in ("notes", "pdf"):
        assert all(it in installed.served(name) for it in ("pdf day", "notes day", "We changed"))
    assert codes(installed.json("check")) == []


@pytest.mark.parametrize("moved", ["neither", "one", "both"])
def test_clones_that_forked_the_same_skill(installed, other, pack, moved):
    installed.run("improve", "pdf", "--section", "Setup", "--add", "Left's advice.")
    if moved == "both":
        pack.release("pdf", "Checks of pdf, point 1", "An earlier release")
        installed.run("merge-upstream")
    if moved != "neither":
        pack.release("pdf", "Steps of pdf, point 1", "Upstream's advice")
        other.run("update")
    other.run("improve", "pdf", "--section", "Checks", "--add", "Right's advice.")
    other.write(f"{LOCAL}/pdf/right.md", "Right's file.\n")
    other.commit()
    assert FORK in pull(installed, other, clean=False)
    assert moved == "both" or installed.states()["pdf"] == "quarantined"

    installed.git(
        "restore", "--source=HEAD", "--staged", "--worktree", f"{LOCAL}/pdf*", f"{BASE}/pdf"
    )
    if moved == "both":
        installed.git("restore", "--source=HEAD", "-SW", "skillman.lock", UPSTREAM)
    installed.git("commit", "--no-edit")
    installed.run("improve", "pdf", "--from", "HEAD^2")
    installed.run("merge-upstream")

    assert all(
        f"{it}'s advice" in installed.served("pdf")
        for it in ["Left", "Right", *["Upstream"] * (moved != "neither")]
    )
    assert installed.served("pdf", "right.md") == "Right's file.\n"
    assert codes(installed.json("check")) == []
