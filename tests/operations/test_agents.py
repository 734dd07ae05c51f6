import os

import pytest

from skillman._library.agents import AGENTS
from tests.helpers import FORK, LOCAL, STUB, Folder, codes, skill_text, skillman
from tests.operations.packs import SKIPPED_BY_CODEX, TAKEN_BY_CODEX


def view(diagnosis, agent):
    skills = next(it["skills"] for it in diagnosis["agents"] if it["name"] == agent)
    return {skill["name"]: skill["ours"] for skill in skills}


@pytest.mark.parametrize("agent", AGENTS)
def test_each_agent_sees_each_skill_once(empty, pack, agent):
    empty.run("init", "--agent", agent)
    empty.run("add", pack.url)

    diagnosis = empty.json("doctor")

    assert (view(diagnosis, agent), diagnosis["notices"]) == ({"notes": True, "pdf": True}, [])
    assert (empty / ".claude").exists() == (agent == "claude")
    assert (empty / ".agents/skills/pdf").is_symlink() == (agent not in ("kiro", "openclaw"))


def test_any_folder_is_served_until_it_leaves_the_config(installed):
    installed.run("init", "--agent", "tools/agent/skills")
    assert installed.read("tools/agent/skills/pdf/SKILL.md") == installed.served("pdf")
    installed.write("tools/agent/skills/theirs/SKILL.md", skill_text("theirs"))

    installed.replace("skillman.toml", ', "tools/agent/skills"', "")
    installed.run("sync")

    assert os.listdir(installed / "tools/agent/skills") == ["theirs"]


def test_a_strangers_config_cannot_serve_outside_the_library(installed, tmp_path):
    installed.replace("skillman.toml", '"claude"', '"claude", "../outside"')

    assert codes(installed.json("sync")) == ["outside"]
    assert not (tmp_path / "outside").exists()

    installed.run("init", "--agent", "../outside")
    assert (tmp_path / "outside/pdf/SKILL.md").exists()


def test_an_entry_that_is_not_ours_is_never_removed(empty, pack):
    empty.write(".claude/skills/pdf/SKILL.md", STUB)

    assert "occupied" in codes(empty.json("add", pack.url))
    assert "occupied" in codes(empty.json("doctor", status=1))
    empty.run("remove", "pack")

    assert empty.read(".claude/skills/pdf/SKILL.md") == STUB


def test_the_users_own_library(pack, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skillman("-g", "init", "--agent", "claude", "--agent", "hermes")
    skillman("-g", "add", "pack")
    skillman("-g", "fork", "pdf")

    for folder in (".agents", ".claude", ".hermes"):
        served = home / folder / "skills/pdf"
        text = (served / "SKILL.md").read_text()
        assert "`~/.agents/skills/pdf/scripts/fill.py`" in text
        sibling = served / "../../../.agents/skills/notes/SKILL.md"
        assert str(sibling).endswith(text.rpartition("](")[2].rstrip(").\n"))
        assert sibling.exists() and os.path.exists(os.path.normpath(sibling))
    assert view(skillman("-g", "doctor", "--json").json, "hermes") == {"notes": True, "pdf": True}
    skillman("-g", "check", "--strict")
    for _ in range(2):
        skillman("-g", "undo")
    assert os.listdir(home / ".hermes/skills") == []


def test_an_agents_own_variable_moves_its_folder(pack, tmp_path, home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "hermes"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    Folder(tmp_path).write("codex/skills/mine/SKILL.md", skill_text("mine"))

    skillman("-g", "init", "--agent", "hermes")
    skillman("-g", "adopt")
    skillman("-g", "hook", "install", "--agent", "codex")

    assert (tmp_path / "hermes/skills/mine/SKILL.md").exists()
    assert (tmp_path / "codex/hooks.json").exists()
    assert not (home / ".hermes").exists() and not (home / ".codex").exists()


def test_sarif_describes_its_rules(forked):
    forked.write(FORK, STUB)
    (run,) = forked.run("check", "--format", "sarif", status=1).json["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}

    assert rules.keys() == {it["ruleId"] for it in run["results"]} == {"quarantined", "stale-link"}
    for field in "shortDescription", "fullDescription", "help":
        assert len({rule[field]["text"] for rule in rules.values()}) == 2


def test_copies_are_generated_and_ignored_by_git(forked, tmp_path):
    forked.run("init", "--copies")

    assert not (forked / ".claude/skills/pdf").is_symlink()
    assert forked.served("pdf") == forked.read(FORK)
    assert (forked.git("ls-files", ".agents", ".claude"), forked.git("status", "--porcelain")) == (
        ".claude/settings.json",
        "",
    )
    clone = forked.clone(tmp_path / "clone")
    clone.run("check", "--strict")
    clone.run("sync")
    assert (clone.served("pdf"), clone.git("status", "--porcelain")) == (forked.read(FORK), "")

    forked.run("init", "--links")
    assert (forked / ".claude/skills/pdf").is_symlink()
    assert ".claude/skills/pdf" in forked.git("ls-files")


def test_a_copy_is_never_put_on_a_tracked_path(forked):
    forked.replace("skillman.toml", "copies = false", "copies = true")

    assert set(codes(forked.json("sync"))) == {"tracked"}

    assert (forked / ".agents/skills/pdf").is_symlink()


def test_an_edit_to_a_copy_takes_the_road_into_the_fork(forked, pack):
    forked.run("init", "--copies")
    forked.append(".claude/skills/notes/SKILL.md", "\nBy Claude.\n")
    forked.replace(".agents/skills/notes/SKILL.md", "point 1", "by Codex")
    forked.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")
    forked.replace(FORK, "point 1", "in the fork")
    assert set(codes(forked.json("check"))) == {"edited-copy"}

    forked.run("sync")

    assert forked.states() == {"notes": "fork", "pdf": "fork"}
    for folder in (LOCAL, ".agents/skills", ".claude/skills"):
        notes, pdf = (forked.read(f"{folder}/{name}/SKILL.md") for name in ("notes", "pdf"))
        assert "By Claude." in notes and "by Codex" in notes
        assert "Mine." in pdf and "in the fork" in pdf

    forked.write(".claude/skills/pdf/SKILL.md", STUB)
    forked.run("sync", status=1)
    assert forked.read(".claude/skills/pdf/SKILL.md") == pack.read("skills/pdf/SKILL.md")


def test_doctor_names_the_skill_that_beats_ours(forked, home):
    """Claude Code goes by a skill's folder, and the others by its name."""
    Folder(home).write(".claude/skills/any-folder/SKILL.md", STUB)
    Folder(home).write(".claude/skills/notes/SKILL.md", skill_text("any-name"))
    Folder(home).write(".gemini/skills/pdf/SKILL.md", STUB)

    diagnosis = forked.json("doctor", status=1)

    assert view(diagnosis, "claude") == {"any-folder": False, "notes": False, "pdf": True}
    assert view(diagnosis, "gemini")["pdf"]
    rival = home / ".claude/skills/any-folder"
    assert [it["message"] for it in diagnosis["notices"]] == [
        f"in claude, {home}/.claude/skills/notes beats the library's copy",
        f"in amp, crush, cursor, opencode, {rival} may be loaded beside, or instead of, the "
        "library's copy",
    ]


def test_doctor_misses_no_disabled_skill_and_names_a_memory_that_nobody_reads(installed):
    installed.run("disable", "notes")
    installed.write("MEMORY.md", "- The build needs Node 22.\n")

    assert codes(installed.json("doctor")) == ["memory-unread"]


def test_init_names_the_agents_on_this_machine_with_a_command_that_serves_them(empty, pack, home):
    for folder in (".junie", ".codeium/windsurf", ".claude"):
        (home / folder).mkdir(parents=True)

    notices = {notice["code"]: notice for notice in empty.json("init")["notices"]}

    assert notices["agents-served"]["message"].endswith("already: windsurf")
    assert not (empty / ".junie").exists()
    empty.run(*notices["agents-found"]["hint"].split("`")[1].split()[1:])
    empty.run("add", pack.url)
    assert empty.read(".junie/skills/pdf/SKILL.md") == empty.read(".claude/skills/pdf/SKILL.md")
    assert "agents-found" not in codes(empty.json("init"))


def test_hermes_is_served_in_a_project(installed):
    assert "hermes skills trust" in installed.run("init", "--agent", "hermes").text
    assert view(installed.json("doctor"), "hermes") == {"notes": True, "pdf": True}


def test_only_an_agent_in_use_makes_doctor_fail(installed, home):
    Folder(home).write(".agents/skills/pdf/SKILL.md", STUB)
    assert "Also served, but not found on this machine: amp" in installed.run("doctor").out

    (home / ".cline").mkdir()

    assert "in cline, " in installed.run("doctor", status=1).text


def test_adopt_takes_no_skill_from_an_agent_that_would_not_follow_the_link(empty):
    empty.write(".kiro/skills/mine/SKILL.md", skill_text("mine"))
    empty.write(".windsurf/skills/other/SKILL.md", skill_text("other"))

    empty.run("adopt")

    assert list(empty.states()) == ["other"]
    assert not (empty / ".kiro/skills/mine").is_symlink()


def test_doctor_names_each_skill_that_codex_does_not_load(empty):
    for name, text in (SKIPPED_BY_CODEX | TAKEN_BY_CODEX).items():
        empty.write(f".codex/skills/{name}/SKILL.md", text)
    empty.run("init", "--agent", "codex")

    diagnosis = empty.json("doctor")

    assert view(diagnosis, "codex").keys() == TAKEN_BY_CODEX.keys()
    assert codes(diagnosis) == ["not-loaded"] * len(SKIPPED_BY_CODEX)


def test_a_served_skill_that_codex_skips_is_still_loaded_by_claude(empty, pack):
    pack.write("skills/notes/SKILL.md", "\ufeff" + skill_text("notes"))
    pack.commit()
    empty.run("add", pack.url)

    diagnosis = empty.json("doctor")

    assert "notes" in view(diagnosis, "claude") and "notes" not in view(diagnosis, "codex")
    assert "byte-order mark" in diagnosis["notices"][0]["message"]
