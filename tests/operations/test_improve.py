import difflib
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import skills_ref

import skillman
from tests.helpers import FORK, LOCAL, SKILLMAN, STUB, assert_clone_passes, codes
from tests.operations.test_support import assert_works, kit  # noqa: F401


def diff(old, new, path="a/SKILL.md"):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), path, path))


@pytest.mark.parametrize("description", [None, 'Rule: "brief" # --- \nname: other'])
@pytest.mark.parametrize("name", ["Data Tools", "123"])
def test_a_new_skill_is_valid(empty, name, description):
    empty.run("new", name, *["--description", description] if description else [])

    (skill,) = empty.json("list")["skills"]
    assert (skill["state"], skills_ref.validate(Path(skill["path"]))) == ("local", [])
    assert "already has" in empty.run("new", name, status=2).err


@pytest.mark.parametrize("name", ["../x", "a_b", "x" * 65, " "])
def test_a_name_that_cannot_be_valid(empty, name):
    assert "hint: " in empty.run("new", name, status=2).err


def test_an_addition_forks_first_and_is_guarded(installed):
    text = "Flatten the form first.\n" * 60

    installed.run("improve", "pdf", "--section", "steps", input=text)

    assert f"and in order.\n\n{text}\n## Checks" in installed.served("pdf")
    assert installed.git("status", "--porcelain") == ""
    assert "unchanged" in installed.run("improve", "pdf", "--section", "Steps", "--add", text).out
    installed.replace(FORK, text, "")
    assert installed.states()["pdf"] == "quarantined"


def test_a_new_section_and_a_list_that_goes_on_keep_the_line_ends(forked):
    forked.write(FORK, forked.read(FORK).replace("\n", "\r\n"))

    for step in ("1. First.", "2. Second."):
        forked.run("improve", "pdf", "--section", "## Afterwards", "--add", step)

    assert forked.served("pdf").endswith(
        ".\r\n\r\n## Afterwards\r\n\r\n1. First.\r\n2. Second.\r\n"
    )


@pytest.mark.parametrize("path", ["a/SKILL.md", "SKILL.md", "a/.claude/skills/pdf/SKILL.md"])
def test_a_patch_against_what_serves(installed, path):
    old = installed.served("pdf")

    installed.run(
        "improve", "pdf", "--patch", "-", input=diff(old, old.replace("Run `", "Try `"), path)
    )

    assert f"Try `{LOCAL}/pdf/scripts/fill.py`" in installed.served("pdf")


def test_what_fails_the_gate_or_does_not_apply_writes_nothing(installed):
    before, old = installed.snapshot(), installed.served("pdf")

    assert (
        "would fail the gate"
        in installed.run("improve", "pdf", "--patch", "-", input=diff(old, STUB), status=1).err
    )
    for wrong in (
        diff("Not there.\n", "New.\n"),
        "no patch",
        "--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n",
    ):
        assert (
            "does not apply"
            in installed.run("improve", "pdf", "--patch", "-", input=wrong, status=2).err
        )

    assert installed.snapshot() == before


def test_the_shipped_skill_installs_and_passes(empty):
    empty.run("add", Path(skillman.__file__).parent / "skills")

    assert (list(empty.states()), codes(empty.json("check"))) == (["improving-skills"], [])


@pytest.mark.parametrize("serving", ["--links", "--copies"])
def test_a_patch_is_made_against_the_rewritten_copy_that_serves(empty, kit, serving):  # noqa: F811
    empty.run("init", serving)
    empty.run("add", kit.url)
    served = empty.served("main")
    assert served != kit.read("p/skills/main/SKILL.md")

    empty.run("improve", "main", "--patch", "-", input=diff(served, served + "\nMine.\n"))

    assert empty.served("main").endswith("\nMine.\n")
    assert_works(empty.root)
    patch = empty.run("diff", "main").out.splitlines()
    assert [it for it in patch if it[:1] in "+-" and it[1:2] not in "+-"] == ["+Mine."]


def sandboxed(project, folders, *arguments):
    """With these folders mounted read-only, as Codex's sandbox has them."""
    if sys.platform != "linux":
        pytest.skip("only Linux has unshare")
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mounts = "".join(f"mount --bind -o ro {folder} {folder}; " for folder in folders)
    run = {"cwd": project.root, "capture_output": True}
    if subprocess.run(shlex.join([*isolated, mounts]), shell=True, **run).returncode:
        pytest.skip("folders cannot be mounted here")
    command = [*isolated, mounts + shlex.join([*SKILLMAN, "--json", *arguments])]
    return json.loads(subprocess.run(command, **run).stdout)


@pytest.mark.parametrize("folders", [[".git"], [".git", ".agents"]])
def test_in_a_sandbox_the_edit_is_made_and_committed_later(forked, folders):
    forked.write(f"{LOCAL}/pdf/.env~", "private")
    head = forked.git("rev-parse", "HEAD")

    for name in "pdf", "notes":
        report = sandboxed(forked, folders, "improve", name, "--section=New", "--add=Be brief.")
        assert (report["ok"], report["operation"]) == (True, None)
        assert "Be brief." in forked.read(f".claude/skills/{name}/SKILL.md")

    assert ("stale-link" in codes(report)) == (".agents" in folders)
    assert ".pending" not in forked.git("status", "--porcelain")
    forked.run("sync")
    assert "Be brief." in forked.served("notes") and forked.git("rev-parse", "HEAD") == head
    assert "committed" in codes(forked.json("update"))
    assert forked.git("log", "-1", "--format=%s") == "skillman: improve notes, pdf"
    assert forked.git("status", "--porcelain") == f"?? {LOCAL}/pdf/.env~"
    assert not (forked / "skill-library/.pending").exists()
    assert_clone_passes(forked)


def test_in_a_sandbox_other_commands_name_the_cause(forked):
    before = forked.snapshot()
    assert "read-only here" in sandboxed(forked, [".git"], "unfork", "pdf")["error"]["message"]
    assert forked.snapshot() == before


@pytest.mark.parametrize("ending", ["", "\n\n\n"])
def test_a_patch_may_end_as_an_editor_left_it(installed, ending):
    old = installed.served("pdf")
    saved = diff(old, f"{old}Mine.\n").removesuffix("\n") + ending

    installed.run("improve", "pdf", "--patch", "-", input=saved)

    assert installed.served("pdf").endswith("\nMine.\n")
