"""Where features meet: parts, identities, records in git, and paths."""

import json
import os
import subprocess

import pytest

from tests.helpers import (
    FORK,
    LOCAL,
    Pack,
    Project,
    actions,
    assert_clone_passes,
    codes,
    skill_text,
    skillman,
)

GUIDE = "".join(f"Rule {number} of the guide holds.\n\n" for number in range(30))
SHARED_FILES = {
    "kit+plugin": (".claude/skills/kit/agents/closer.md", "agents/closer.md"),
    "kit+support": (".agents/support/kit/shared/guide.md", "shared/guide.md"),
}


@pytest.fixture
def kit(tmp_path):
    """A plugin with an agent, and two skills that share a file."""
    kit = Pack(tmp_path / "kit")
    kit.write(".claude-plugin/plugin.json", '{"name": "kit"}')
    kit.write("agents/closer.md", GUIDE)
    kit.write("README.md", "A kit.\n")
    kit.write("shared/guide.md", GUIDE)
    for name in ("alpha", "beta"):
        kit.write(
            f"skills/{name}/SKILL.md", skill_text(name, extra="[It](../../shared/guide.md)\n")
        )
    kit.commit()
    return kit


def linked_file(project, skill):
    """The text of the file that a skill's one link leads to, as an agent would follow it."""
    target = project.served(skill).rpartition("](")[2].partition(")")[0]
    return project.read(os.path.normpath(f".agents/skills/{skill}/{target}"))


@pytest.mark.parametrize("part", SHARED_FILES)
def test_an_edit_to_what_a_pack_shares_is_a_fork_like_any_other(empty, kit, part):
    served, shipped = SHARED_FILES[part]
    empty.run("add", kit.url, "--plugin", "kit")
    empty.replace(served, "Rule 1", "My rule 1")
    assert "edited-in-place" in codes(empty.json("status", status=1))

    kit.append("README.md", "More.\n")
    kit.replace(shipped, "Rule 7", "Their rule 7")
    kit.commit()
    empty.run("update")
    assert "My rule 1" in empty.read(served) and empty.states()[part] == "fork"
    assert "+My rule 1" in empty.run("diff", part).out

    assert actions(empty.json("merge-upstream"))[part] == "merged"
    assert "My rule 1" in empty.read(served) and "Their rule 7" in empty.read(served)
    assert_clone_passes(empty)

    empty.write(served, "Be brief.\n")
    assert "quarantined" in codes(empty.json("sync", status=1))
    assert "Their rule 7" in empty.read(served)
    empty.run("restore", part)
    assert "My rule 1" in empty.read(served)


@pytest.mark.parametrize("part", SHARED_FILES)
def test_a_conflict_in_a_part_waits_for_an_answer(empty, kit, part):
    served, shipped = SHARED_FILES[part]
    empty.run("add", kit.url, "--plugin", "kit")
    empty.replace(served, "Rule 1", "My rule 1")
    empty.run("sync")
    kit.replace(shipped, "Rule 1", "Their rule 1")
    kit.commit()

    empty.run("merge-upstream", status=1)
    (question,) = empty.json("resolve", part)["conflicts"]
    empty.run("resolve", part, "--answers", "-", input=json.dumps({question["id"]: "both"}))

    assert "My rule 1" in empty.read(served) and "Their rule 1" in empty.read(served)


@pytest.mark.parametrize("moves", [True, False])
@pytest.mark.parametrize("is_forked", [True, False])
def test_a_held_skill_keeps_its_support_files(empty, kit, moves, is_forked):
    empty.run("add", kit.url)
    if is_forked:
        empty.run("fork", "alpha")
    empty.run("hold", "alpha")
    kit.replace("shared/guide.md", "Rule 1", "New rule 1")
    if moves:
        kit.git("mv", "shared", "common")
        for name in ("alpha", "beta"):
            kit.replace(f"skills/{name}/SKILL.md", "shared/", "common/")
    kit.commit()

    for _ in range(2):
        empty.run("update")
        assert linked_file(empty, "alpha") == GUIDE
        assert "New rule 1" in linked_file(empty, "beta")
    assert_clone_passes(empty)

    empty.run("hold", "--off", "alpha")
    empty.run("merge-upstream" if is_forked else "update")
    empty.run("update")
    assert "New rule 1" in linked_file(empty, "alpha")
    assert os.listdir(empty / ".agents/support") == ["kit"]


def test_a_fork_that_is_held_after_an_update_is_not_merged(forked, pack):
    pack.release("pdf", "point 1", "point one")
    forked.run("update")
    forked.run("hold", "pdf")

    assert actions(forked.json("merge-upstream")) == {"pdf": "held"}

    assert "point one" not in forked.served("pdf")


def test_disabling_one_copy_of_a_name_leaves_the_other(empty, tmp_path):
    for source in ("first", "other"):
        pack = Pack(tmp_path / source)
        pack.write("skills/review/SKILL.md", skill_text("review", extra=f"By {source}.\n"))
        pack.commit()
        empty.run("add", pack.url)

    empty.run("disable", "other/review")
    assert "By first." in empty.served("review")

    empty.run("enable", "other/review")
    empty.run("disable", "first/review")
    assert "By other." in empty.served("review")

    empty.run("rename", "first/review", "audit")
    assert not (empty / ".agents/skills/audit").exists() and "By other." in empty.served("review")


def improve_on_two_branches(project, sections, text="the {} rule"):
    project.git("branch", "other")
    for branch, section in zip(("other", "main"), sections, strict=True):
        project.git("switch", "-q", branch)
        project.run("improve", "pdf", "--section", section, "--add", text.format(branch))
    project.git("merge", "--no-edit", "other", check=False)


@pytest.mark.parametrize("text", ["Keep the {} rule.", "Keep the {} rule. " * 30])
def test_git_merges_two_branches_that_improve_different_sections(forked, text):
    improve_on_two_branches(forked, ["Setup", "Checks"], text.replace("{}", "{0}"))

    assert forked.git("status", "--porcelain") == ""
    assert "the main rule" in forked.served("pdf") and "the other rule" in forked.served("pdf")
    assert codes(forked.json("check")) == []


def test_the_recipe_for_one_section_keeps_both_rules_or_asks(forked):
    improve_on_two_branches(forked, ["Setup", "Setup"])
    paths = [f"{LOCAL}/pdf*", "skill-library/.base/pdf"]
    forked.git("restore", "--source=HEAD", "--staged", "--worktree", *paths)
    forked.git("commit", "--no-edit")

    forked.run("improve", "pdf", "--from", "HEAD^2", status=None)
    for question in forked.json("resolve", "pdf")["conflicts"]:
        assert "conflict" in codes(forked.json("status", status=1))
        forked.run("resolve", "pdf", "--answers", "-", input=json.dumps({question["id"]: "both"}))

    assert "the main rule" in forked.served("pdf") and "the other rule" in forked.served("pdf")


def test_nothing_is_captured_in_the_middle_of_a_rebase(installed, pack):
    installed.git("branch", "other")
    for branch, point in (("other", "point 1"), ("main", "point 2")):
        installed.git("switch", "-q", branch)
        pack.release("pdf", point, point.upper())
        installed.run("update")
    before = installed.snapshot()
    installed.git("rebase", "other", check=False)
    installed.git("checkout", "--ours", "skillman.lock")

    installed.run("sync", "--hook", "claude", input="{}")
    installed.git("rebase", "--abort")

    assert installed.snapshot() == before


def test_a_stash_of_a_new_fork_pops_after_the_hook_has_run(installed):
    installed.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")
    installed.run("sync")
    installed.git("stash")
    installed.run("sync")

    installed.git("stash", "pop")

    assert "Mine." in installed.served("pdf")


def test_check_fails_a_clone_whose_links_are_dead(installed, tmp_path):
    installed.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")
    installed.run("sync")
    installed.git("commit", "-qam", "only what was tracked")

    assert "dead-link" in codes(installed.clone(tmp_path / "clone").json("check", status=1))


def test_the_hook_guards_the_worktree_that_the_agent_has_entered(forked, tmp_path, monkeypatch):
    forked.git("worktree", "add", "-q", tmp_path / "tree")
    worktree = Project(tmp_path / "tree")
    worktree.write(FORK, skill_text("pdf", sections=[]))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(forked))
    event = {"hook_event_name": "PostToolUse", "cwd": str(worktree)}

    skillman("sync", "--hook", "claude", input=json.dumps(event))

    assert "## Steps" in worktree.served("pdf")


@pytest.mark.parametrize("is_forked", [True, False])
def test_paths_from_the_sources_root_work(empty, tmp_path, is_forked):
    pack = Pack(tmp_path / "pack")
    steps = "Run:\n\n```sh\nbash skills/alpha/run.sh\n```\n\nThen follow `plays/audit.md`.\n"
    pack.write("skills/alpha/SKILL.md", skill_text("alpha", extra=steps))
    pack.write("skills/alpha/run.sh", "echo ran\n")
    pack.write("plays/audit.md", "Audit.\n")
    pack.commit()
    empty.run("add", pack.url)
    if is_forked:
        empty.run("fork", "alpha")

    text = empty.served("alpha")
    command = next(line for line in text.splitlines() if line.startswith("bash "))
    assert subprocess.check_output(command.split(), cwd=empty.root) == b"ran\n"
    assert empty.read(text.partition("follow `")[2].partition("`")[0]) == "Audit.\n"


def test_a_string_in_a_program_is_left_as_it_is(empty, tmp_path):
    pack = Pack(tmp_path / "pack", "lint")
    script = 'print("skills/lint/scripts/hook.py" in command)\n'
    pack.write("skills/lint/scripts/hook.py", script)
    pack.commit()

    assert "script-path" in codes(empty.json("add", pack.url))
    empty.run("fork", "lint")

    assert empty.served("lint", "scripts/hook.py") == script


def test_a_support_file_is_reached_from_a_folder_at_another_depth(empty, kit):
    empty.run("init", "--agent", "./skills")
    empty.run("add", kit.url)

    target = empty.read("skills/alpha/SKILL.md").rpartition("](")[2].partition(")")[0]
    assert empty.read(os.path.normpath(f"skills/alpha/{target}")) == GUIDE
    assert empty.read(f"skills/alpha/{target}") == GUIDE

    empty.append("skills/alpha/SKILL.md", "\nMine.\n")
    empty.run("sync")
    assert "Mine." in empty.served("alpha") and linked_file(empty, "alpha") == GUIDE


def test_an_address_that_git_accepts_is_accepted(empty, pack):
    empty.git("init", "-q")
    empty.git("config", "user.email", "<ann@example.invalid>")

    empty.run("add", pack.url)

    assert empty.git("log", "--format=%ae") == "ann@example.invalid"


def test_two_libraries_in_one_repository_have_their_own_base_refs(empty, pack):
    empty.git("init", "-q")
    bases = set()
    for name in ("one", "two"):
        library = Project(empty / name)
        pack.release("pdf", "point 1", f"point of {name}")
        library.run("init")
        library.run("add", pack.url)
        library.run("fork", "pdf")
        bases.add(library.json("show", "pdf")["base_commit"])

    refs = empty.git("for-each-ref", "--format=%(objectname)", "refs/skillman/base*/pdf")
    assert set(refs.split()) == bases and len(bases) == 2


def test_the_log_of_a_skill_goes_back_past_its_renames(forked, pack, tmp_path):
    forked.run("improve", "pdf", "--section", "Setup", "--add", "Mine.")
    pack.git("mv", "skills/pdf", "skills/documents")
    pack.release("documents", "name: pdf", "name: documents")
    forked.run("merge-upstream")
    forked.run("rename", "documents", "forms")

    for project in (forked, forked.clone(tmp_path / "clone")):
        summaries = " ".join(entry["summary"] for entry in project.json("log", "forms")["entries"])
        assert all(done in summaries for done in ("add pack", "fork pdf", "improve pdf", "rename"))


def test_a_path_that_a_shell_script_compares_is_left_and_one_that_it_runs_is_not(empty, pack):
    path = "skills/pdf/scripts/fill.py"
    compared = f'[ "$1" = "{path}" ]\ncase "$1" in *{path}*) ;; esac\ngrep -q "{path}" log\n'
    pack.write("skills/pdf/run.sh", f"{compared}file={path}\ngrep -c print {path}\n")
    pack.commit()

    assert "script-path" in codes(empty.json("add", pack.url))
    empty.run("fork", "pdf")

    moved = "skill-library/local/pdf/scripts/fill.py"
    assert empty.served("pdf", "run.sh") == f"{compared}file={moved}\ngrep -c print {moved}\n"
