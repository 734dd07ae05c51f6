"""One teammate's machine makes no links, and keeps no modes. The others never notice."""

import errno
import os

import pytest

from tests.helpers import FORK, LOCAL, STUB, Pack, Project, assert_clone_passes, codes, skillman
from tests.operations.test_plugins import market  # noqa: F401
from tests.operations.test_support import kit  # noqa: F401
from tests.systems.teammates import LOSSY, a_days_work, assert_alike

LINK = ".claude/skills/pdf"


class Lossy(Project):
    """Its disk forgets the executable bit."""

    def run(self, *arguments, **options):
        for path in self.root.rglob("*"):
            if path.is_file():
                path.chmod(path.stat().st_mode & ~0o111)
        return super().run(*arguments, **options)


def lossy_clone(project):
    clone = Lossy(project.clone(project.root.with_name("lossy"), *LOSSY).root)
    clone.git("config", "core.filemode", "false")
    return clone


@pytest.fixture
def there(installed):
    clone = lossy_clone(installed)
    clone.run("sync")
    return clone


@pytest.fixture
def refusal(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse)


def mode_in_git(project, path):
    return project.git("ls-tree", "HEAD", path)[:6]


def test_a_days_work_makes_the_same_commits(installed, pack, tmp_path):
    there, other = lossy_clone(installed), Pack(tmp_path / "other", "tables")

    for step in a_days_work(pack, other, installed, there):
        assert_alike(installed, there, step)

    assert not (there / LINK).is_symlink()
    assert_clone_passes(there)


def test_a_clone_is_told_to_sync_and_then_that_it_has_copies(installed):
    there = lossy_clone(installed)
    assert codes(there.json("check")) == ["plain-files"]
    assert "skillman sync" in there.run("doctor", status=1).out
    before = there.snapshot()
    there.run("sync", "--dry-run")
    assert (there.snapshot(), there.git("config", "core.sparseCheckout", check=False)) == (
        before,
        "",
    )

    assert "since core.symlinks is false, so agents are served copies" in there.run("sync").text

    assert there.served("pdf") == installed.served("pdf")
    assert there.git("status", "--porcelain") == ""
    assert [codes(there.json(it)) for it in ("sync", "check", "doctor", "status")] == [[]] * 4


def test_where_the_system_refuses_links_add_serves_copies(refusal, empty, pack):
    assert "copies" in codes(empty.json("add", pack.url))

    assert empty.served("pdf") == pack.read("skills/pdf/SKILL.md")
    assert "copies = false" in empty.read("skillman.toml")
    assert (mode_in_git(empty, LINK), empty.git("status", "--porcelain")) == ("120000", "")
    empty.run("undo")
    assert empty.snapshot() == {} and not (empty / ".git/info/sparse-checkout").exists()


def test_the_users_own_library_serves_copies(refusal, pack, home):
    skillman("-g", "add", pack.url)
    with (home / LINK / "SKILL.md").open("ab") as file:
        file.write(b"\nMine.\n")

    skillman("-g", "sync")

    assert b"Mine." in (home / ".agents/skills/pdf/SKILL.md").read_bytes()


def test_the_demo_serves_copies(home):
    (home / ".gitconfig").write_text("[core]\nsymlinks = false\n")

    output = skillman("demo").out

    assert "agents are served copies" in output and "Nothing was lost." in output


@pytest.mark.parametrize("how", ["--ff-only", "--rebase", "--no-rebase"])
def test_a_pull_that_changes_links_goes_through_and_keeps_an_edit(installed, there, how, tmp_path):
    installed.run("fork", "pdf")
    installed.replace(FORK, "Setup of pdf, point 1", "Theirs")
    installed.commit()
    installed.run("disable", "notes")
    installed.run("add", Pack(tmp_path / "other", "tables").url)
    if how != "--ff-only":
        there.run("new", "mine")
    there.append(f"{LINK}/SKILL.md", "\nMine.\n")

    there.git("pull", "-q", how)
    assert there.git("status", "--porcelain") == ""
    there.run("sync")

    assert "Theirs" in there.served("pdf") and "Mine." in there.served("pdf")
    assert "# tables" in there.served("tables") and not (there / ".agents/skills/notes").exists()
    assert there.git("status", "--porcelain") == f"M {FORK}"


def test_branches_stashes_and_resets_leave_the_copies_alone(there):
    there.git("switch", "-qc", "work")
    there.run("fork", "pdf")
    there.append(FORK, "\nMine.\n")
    for command in "stash", "switch -q main", "reset -q --hard work", "stash pop", "commit -qam it":
        there.git(*command.split())
    there.run("sync")

    assert "Mine." in there.served("pdf") and there.git("status", "--porcelain") == ""
    assert mode_in_git(there, LINK) == "120000"


def test_links_and_modes_follow_what_the_user_adds_with_git(there):
    there.append(f"{LINK}/SKILL.md", "\nMine.\n")
    assert "not-staged" in codes(there.json("sync"))
    assert there.git("diff", "--cached", "--name-only") == ""

    there.git("add", "-A")
    assert "staged" in codes(there.json("sync"))
    there.git("commit", "-qm", "edit")

    assert there.git("show", f"HEAD:{LINK}") == f"../../{LOCAL}/pdf"
    assert mode_in_git(there, f"{LOCAL}/pdf/scripts/fill.py") == "100755"
    assert there.git("status", "--porcelain") == ""


def test_a_quarantine_here_stages_nothing(there):
    there.run("fork", "pdf")
    there.write(f"{LINK}/SKILL.md", STUB)

    there.run("sync", status=1)

    assert "## Steps" in there.read(f"{LINK}/SKILL.md")
    assert there.git("diff", "--cached", "--name-only") == ""


def test_a_forks_own_script_and_link_stay_what_they_are(forked, pack):
    forked.write(f"{LOCAL}/pdf/own.sh", "echo\n", 0o755)
    (forked / LOCAL / "pdf/alias.md").symlink_to("forms.md")
    forked.commit()
    there = lossy_clone(forked)
    there.run("sync")
    there.append(f"{LINK}/SKILL.md", "\nMine.\n")
    pack.release("pdf", "point 1", "point one")

    there.run("merge-upstream")

    modes = [mode_in_git(there, f"{LOCAL}/pdf/{name}") for name in ("own.sh", "alias.md")]
    assert (modes, there.git("status", "--porcelain")) == (["100755", "120000"], "")


def test_a_folder_as_the_source_takes_no_mode_away(empty, pack):
    empty.run("add", pack.root)
    there = lossy_clone(empty)
    (pack / "skills/pdf/scripts/fill.py").chmod(0o644)
    pack.write("skills/pdf/new.sh", "#!/bin/sh\n")
    before = mode_in_git(there, "skill-library/upstream/pack/pdf/scripts/fill.py")

    there.run("update")

    assert mode_in_git(there, "skill-library/upstream/pack/pdf/scripts/fill.py") == before
    assert mode_in_git(there, "skill-library/upstream/pack/pdf/new.sh") == "100755"


def test_support_files_and_plugins_are_committed_as_the_others_need_them(installed, market, kit):  # noqa: F811
    there = lossy_clone(installed)
    commands = [("add", market.url, "--plugin", "sales"), ("add", kit.url), ("fork", "review")]
    commands += [("update",), ("rename", "review", "look"), ("disable", "market"), ("undo",)]

    for command in [*commands, ("remove", "kit")]:
        market.append("sales/agents/closer.md", "More.\n")
        market.commit()
        for clone in installed, there:
            clone.run(*command)
        assert there.git("ls-tree", "-r", "HEAD") == installed.git("ls-tree", "-r", "HEAD"), command
        assert there.git("status", "--porcelain") == "", command

    assert "For sales" in there.read(".claude/skills/look/SKILL.md")
    assert there.read(".agents/support/market/sales/NOTES.md") == "Notes.\n"
    assert codes(there.json("check")) == codes(installed.json("check"))


def test_an_agents_whole_folder_may_be_a_link(empty, pack):
    (empty / ".claude").mkdir()
    (empty / ".claude/skills").symlink_to("../.agents/skills", target_is_directory=True)
    empty.run("add", pack.url)
    empty.commit()
    there = lossy_clone(empty)

    for step in ("sync",), ("fork", "pdf"), ("disable", "notes"):
        for clone in empty, there:
            clone.run(*step)
        assert_alike(empty, there, step)


def test_links_come_back_once_they_can_be_made(there):
    there.git("config", "core.symlinks", "true")

    there.run("sync")

    assert (there / LINK).is_symlink() and there.git("status", "--porcelain") == ""
    assert "sparse" not in there.git("config", "--list") and "S " not in there.git("ls-files", "-t")


def test_the_users_own_sparse_checkout_stays(installed):
    installed.write("far/away.txt", "Far.\n")
    installed.commit()
    there = lossy_clone(installed)
    there.git("sparse-checkout", "set", "--cone", "skill-library", ".agents", ".claude")

    there.git(*there.run("sync", status=2).err.split("`")[1].split()[1:])
    there.run("fork", "pdf")
    there.git("sparse-checkout", "reapply")

    assert not (there / "far").exists() and there.git("status", "--porcelain") == ""
    assert "# pdf" in there.served("pdf")


def test_a_sparse_checkout_that_was_switched_off_stays_off(installed):
    installed.write("far/away.txt", "Far.\n")
    installed.commit()
    there = lossy_clone(installed)
    there.git("sparse-checkout", "set", "--cone", "nothing")
    there.git("sparse-checkout", "disable")

    there.run("sync")
    there.git("reset", "-q", "--hard")

    assert (there / "far/away.txt").exists() and there.git("status", "--porcelain") == ""
    assert "# pdf" in there.served("pdf")
