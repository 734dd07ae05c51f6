"""A commit is a whole library, and holds nothing that the user did not hand over."""

import json

import pytest

from tests.helpers import FORK, LOCAL, assert_clone_passes, codes, in_git, skill_text

SETTINGS = ".claude/settings.json"


@pytest.mark.parametrize("staged", [False, True])
def test_other_changes_in_a_file_that_is_edited_in_part_stay_uncommitted(installed, staged):
    installed.write(SETTINGS, '{\n  "model": "a"\n}\n')
    installed.commit()
    installed.write(SETTINGS, '{\n  "model": "a",\n  "env": {"KEY": "mine"}\n}\n')
    if staged:
        installed.git("add", SETTINGS)

    installed.run("hook", "install")

    def keys(version):
        return set(json.loads(installed.git("show", f"{version}:{SETTINGS}")))

    assert keys("HEAD") == {"model", "hooks"}
    assert keys("") == {"model", "hooks"} | ({"env"} if staged else set())
    assert set(json.loads(installed.read(SETTINGS))) == {"model", "hooks", "env"}


def test_an_uncommitted_setting_stays_so(installed):
    installed.replace("skillman.toml", "agents =", 'ignore = ["*.log"]\nagents =')

    installed.run("fork", "pdf", "--human")

    committed = installed.git("show", "HEAD:skillman.toml")
    assert '"pdf"' in committed and "*.log" not in committed
    assert "*.log" in installed.read("skillman.toml")


def test_an_update_after_an_uncommitted_add(empty, pack):
    empty.run("add", pack.url, "--no-commit")
    pack.release("pdf", "point 1", "point one")

    report = empty.json("update")

    assert report["commit"] or "not-committed" in codes(report)
    assert_clone_passes(empty)
    assert "point one" in empty.served("pdf")


def test_an_untracked_skill_and_its_links_stay_out_of_anothers_commit(installed):
    installed.write(f"{LOCAL}/mine/SKILL.md", skill_text("mine"))

    assert installed.json("fork", "pdf")["commit"]

    assert_clone_passes(installed)
    assert "mine" not in installed.git("ls-files")


def test_a_new_agent_gets_links_that_work_in_a_clone(installed):
    installed.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")
    installed.run("sync")

    assert installed.json("init", "--agent", "tools/skills")["commit"]

    assert_clone_passes(installed)
    assert "/upstream/" in installed.git("show", "HEAD:tools/skills/pdf")
    assert "Mine." in installed.read("tools/skills/pdf/SKILL.md")


def test_a_staged_version_survives_a_merge(forked, pack):
    forked.append(FORK, "\nStaged.\n")
    forked.git("add", FORK)
    forked.replace(FORK, "Staged.", "Further.")
    pack.release("pdf", "point 1", "point one")

    report = forked.json("merge-upstream")

    assert "not-committed" in codes(report) and "Staged." in forked.git("show", f":{FORK}")
    assert "Further." in forked.served("pdf") and "point one" in forked.served("pdf")


def test_a_pre_commit_hook_is_mentioned_once(installed):
    installed.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", 0o755)

    [notice] = installed.json("fork", "pdf")["notices"]

    assert "commit = false" in notice["hint"]
    assert installed.json("fork", "notes")["notices"] == []


def test_an_ignored_file_that_is_edited_in_part_enters_no_object(installed):
    installed.write(".gitignore", f"{SETTINGS}\n")
    installed.write(SETTINGS, '{"env": {"KEY": "not-for-git"}}\n')
    before = installed.read(SETTINGS)

    installed.run("hook", "install")
    assert "hooks" in installed.read(SETTINGS)
    installed.run("undo")

    assert installed.read(SETTINGS) == before and not in_git(installed, "not-for-git")
