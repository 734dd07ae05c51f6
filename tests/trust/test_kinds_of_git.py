"""Git as people have it."""

import os
import subprocess

import pytest

from tests.helpers import FORK, LOCAL, SKILLMAN, STUB, Project, git


def test_a_partial_clone_fetches_what_it_lacks(forked, pack, tmp_path):
    forked.append(FORK, "\nMine.\n")
    forked.commit()
    forked.write(FORK, STUB)
    forked.commit()
    forked.git("config", "uploadpack.allowFilter", "true")
    clone = forked.clone(tmp_path / "clone", "--filter=tree:0")
    pack.release("pdf", "point 1", "point one")

    for command in (["log", "pdf"], ["restore", "pdf"], ["merge-upstream"], ["undo"]):
        clone.run(*command)

    assert "Mine." in clone.served("pdf") and clone.git("status", "--porcelain") == ""


def test_a_sparse_checkout_works_or_names_what_it_lacks(installed, tmp_path):
    installed.write("far/away.txt", "1\n")
    installed.commit()
    clone = installed.clone(tmp_path / "clone", "--sparse")
    clone.git("sparse-checkout", "set", "--sparse-index", "other")

    error = clone.json("sync", status=2)["error"]
    assert "sparse checkout" in error["message"]
    clone.git(*error["hint"].split("`")[1].split()[1:])
    clone.run("fork", "pdf")

    assert clone.git("status", "--porcelain") == "" and not (clone / "far").exists()
    assert "far/away.txt" in clone.git("ls-tree", "-r", "--name-only", "HEAD")


@pytest.mark.parametrize("kind", ["--object-format=sha256", "--ref-format=reftable"])
def test_a_repository_that_libgit2_cannot_open(tmp_path, pack, kind):
    project = Project(tmp_path / "odd")
    project.git("init", "-q", kind, check=False)
    if not (project / ".git").exists():
        pytest.skip("this git is too old")

    assert "--no-commit" in project.run("add", pack.url, status=2).err
    project.run("add", pack.url, "--no-commit")
    project.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")
    project.run("sync", "--hook", "claude")
    project.commit()
    project.write(FORK, STUB)
    project.run("sync", status=1)
    project.run("restore", "pdf", "--no-commit")

    for command in (["list"], ["show", "pdf"], ["diff", "pdf"], ["log"], ["check"]):
        project.run(*command)
    assert "Mine." in project.served("pdf")


@pytest.mark.parametrize("by", ["gitdir", "onbranch", "variable"])
def test_identity_and_ignores_are_those_that_git_would_use(installed, home, monkeypatch, by):
    (home / "ignore").write_text("*.csv\n")
    (home / "work").write_text("[user]\nname = At Work\n[core]\nexcludesFile = ~/ignore\n")
    if by == "variable":
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "work"))
    else:
        condition = f"gitdir/i:{str(installed).upper()}/" if by == "gitdir" else "onbranch:ma*"
        git(home, "config", "--global", f"includeIf.{condition}.path", "work")
    installed.write(".agents/skills/pdf/key.csv", "private\n")

    installed.run("fork", "pdf")

    assert installed.git("log", "-1", "--format=%an") == "At Work"
    assert "key.csv" not in installed.git("ls-files")
    assert (installed / f"{LOCAL}/pdf/key.csv").exists()


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a folder away")
def test_anothers_repository_opens_when_git_trusts_it(installed, home, monkeypatch):
    subprocess.run(["chown", "-R", "12345", installed.root], check=True)
    assert "dubious ownership" in installed.run("fork", "pdf", status=2).err
    (home / "other").write_text("[safe]\ndirectory = *\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "other"))

    assert installed.json("fork", "pdf")["commit"]


def test_the_hook_exits_0_on_a_system_error(installed):
    (installed / "skillman.lock").unlink()
    (installed / "skillman.lock").mkdir()

    assert "skillman.lock" in installed.run("sync", "--hook", "claude").json["systemMessage"]


@pytest.mark.parametrize("command", ["list", "sync --hook claude", "fork pdf"])
def test_closed_streams_cause_no_traceback(installed, command):
    script = f'"$@" {command} >&- <&-'
    done = subprocess.run(
        ["sh", "-c", script, "-", *SKILLMAN], cwd=installed.root, capture_output=True, text=True
    )

    assert done.returncode == 0 and "Traceback" not in done.stderr
    assert installed.git("fsck", "--no-dangling") == ""


def test_a_nul_in_an_argument_is_refused(installed):
    assert "NUL" in installed.run("add", "a\0b", status=2).err


@pytest.mark.parametrize("order", ["##[error]x", "##vso[task.complete]", "::error::x"])
def test_a_runners_command_stays_text(forked, order):
    forked.replace(FORK, "Use for pdf work.", f"'{order}'")
    forked.append(FORK, f"\n{order}\n")

    for command in (["list"], ["show", "pdf"], ["diff", "pdf"], ["list", "--json"]):
        lines = forked.run(*command).out.splitlines()
        assert not [it for it in lines if "##[" in it or "##vso[" in it or it.strip()[:2] == "::"]
