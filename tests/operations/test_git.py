"""How commands treat the repository around them, and `undo` and `log`."""

import subprocess

import pytest

from tests.helpers import FORK, LOCAL, Pack, Project, actions, git, skill_text


def test_a_commit_holds_only_its_own_paths(installed):
    installed.write("staged.txt", "staged\n")
    installed.git("add", "staged.txt")
    installed.write("loose.txt", "loose\n")

    installed.run("fork", "notes")

    assert installed.git("status", "--porcelain") == "A  staged.txt\n?? loose.txt"


def test_a_gitignore_hides_links_but_no_skill_file(empty, pack):
    empty.git("init", "-q")
    empty.write(".gitignore", ".claude/\n*.png\n*.lock\n")

    empty.run("add", pack.url)
    empty.run("fork", "pdf")

    tracked = empty.git("ls-files").split()
    assert {f"{LOCAL}/pdf/logo.png", "skillman.lock", ".agents/skills/pdf"} <= {*tracked}
    assert not [path for path in tracked if path.startswith(".claude")]


@pytest.mark.parametrize("by_setting", [False, True])
def test_without_commits_undo_still_works(installed, by_setting):
    if by_setting:
        installed.replace("skillman.toml", "agents =", "commit = false\nagents =")
    head, before = installed.git("rev-parse", "HEAD"), installed.snapshot()

    installed.run("fork", "pdf", *[] if by_setting else ["--no-commit"])
    assert installed.git("diff", "--cached", "--name-only") == ""
    installed.run("undo")

    assert (installed.git("rev-parse", "HEAD"), installed.snapshot()) == (head, before)


def test_commits_have_the_users_name_and_signature(installed, home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    settings = {"user.name": "Tester", "user.email": "t@example.invalid", "gpg.format": "ssh"}
    for name, value in (
        settings | {"commit.gpgsign": "true", "user.signingkey": home / "no"}
    ).items():
        git(home, "config", "--global", name, value)
    before = installed.snapshot()
    assert "could not be signed" in installed.run("fork", "pdf", status=2).err
    assert installed.snapshot() == before
    git(home, "config", "--global", "user.signingkey", home / "key")

    installed.run("fork", "pdf")

    commit = installed.git("cat-file", "commit", "HEAD")
    assert "author Tester <t@example.invalid>" in commit and "BEGIN SSH SIGNATURE" in commit


def test_in_a_rebase_sync_works_and_a_commit_is_refused(installed):
    for branch in ("topic", "other"):
        installed.git("checkout", "-q", "-b", branch, "main")
        installed.write("file.txt", branch)
        installed.commit()
    installed.git("rebase", "topic", check=False)
    (installed / ".claude/skills/pdf").unlink()

    assert "git rebase --abort" in installed.run("fork", "pdf", status=2).err
    installed.run("sync")

    assert (installed / ".claude/skills/pdf/SKILL.md").exists()
    assert installed.states()["pdf"] == "upstream"


def test_undo_walks_back_to_the_very_start(tmp_path, pack):
    project = Project(Pack(tmp_path / "project").root)
    states = []
    for command in (["add", pack.url], ["fork", "pdf"], ["merge-upstream"], ["remove", "notes"]):
        states.append(project.snapshot())
        pack.release("pdf", "do it", "go")
        project.run(*command)

    for state in reversed(states):
        project.run("undo")
        assert project.snapshot() == state
        assert project.git("status", "--porcelain") == ""

    assert project.git("for-each-ref", "refs/skillman/base") == ""


def test_undo_gives_back_an_uncommitted_edit_as_it_was(forked, pack):
    forked.append(FORK, "\nUncommitted.\n")
    pack.release("pdf", "point 1", "point one")
    before = forked.snapshot(), forked.git("status", "--porcelain")
    forked.run("merge-upstream")
    forked.git("gc", "-q", "--prune=now")

    forked.run("undo")

    assert (forked.snapshot(), forked.git("status", "--porcelain")) == before


def test_undo_keeps_a_later_edit_or_refuses(forked, pack):
    pack.release("pdf", "point 1", "point one")
    forked.run("merge-upstream")
    forked.append(FORK, "\nLater.\n")

    forked.run("undo")
    assert "point one" not in forked.served("pdf") and "Later." in forked.served("pdf")

    assert "that would be lost" in forked.run("undo", status=2).err
    assert "Later." in forked.served("pdf")


def test_undo_by_id_and_the_log(forked):
    forked.run("fork", "notes")
    forked.write(f"{LOCAL}/mine/SKILL.md", skill_text("mine"))
    forked.commit("Write my own")

    assert actions(forked.json("undo", "2")) == {"pdf": "reverted"}

    assert forked.states() == {"mine": "local", "notes": "fork", "pdf": "upstream"}
    entries = {(it["id"], it["summary"], it["undone"]) for it in forked.json("log")["entries"]}
    assert entries == {
        ("4", "undo fork pdf", False),
        (None, "Write my own", False),
        ("3", "fork notes", False),
        ("2", "fork pdf", True),
        ("1", "add pack", False),
    }
    assert [it["id"] for it in forked.json("log", "notes")["entries"]] == ["3", "1"]
    assert "already undone" in forked.run("undo", "2", status=2).err
    forked.run("undo", "4")
    assert forked.states()["pdf"] == "fork"
