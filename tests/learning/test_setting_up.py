import json

import pytest

from skillman._files.layout import place_at
from skillman._learning.memory_readers import memory_edits, memory_notices
from tests.helpers import Folder, actions, in_git


@pytest.fixture
def agents(home, monkeypatch):
    """Programs that are found, and would fail if they were run."""
    (home / "bin").mkdir()
    for name in ("claude", "codex"):
        (home / "bin" / name).touch(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")


def unread(project):
    return [notice.code for notice in memory_notices(place_at(str(project.root)))]


def test_setup_starts_a_library_sets_the_model_and_hides_no_instructions(empty, agents):
    empty.write("AGENTS.md", "Be brief.\r\n")
    before = empty.snapshot()
    assert "learn --setup" in empty.run("learn", status=2).err
    assert empty.json("learn", "--setup", "--yes", "--dry-run")["model"] == "agent:claude"
    assert empty.snapshot() == before

    empty.run("learn", "--setup", "--yes")

    assert empty.run("config", "get", "model.name").out == "agent:claude\n"
    assert empty.read("CLAUDE.md").split() == ["@AGENTS.md", "@MEMORY.md"]
    assert empty.read("AGENTS.md") == "Be brief.\r\n\r\nRead MEMORY.md before you start.\r\n"
    assert empty.json("learn", "--setup", "--yes")["skills"] == []


def test_with_nobody_to_ask_the_instruction_files_are_only_proposed(installed, agents):
    report = installed.json("learn", "--setup", "--model", "agent:codex")
    assert list(actions(report).values()) == ["set", "proposed"]
    assert not (installed / "AGENTS.md").exists()
    installed.write("MEMORY.md", "- A fact.\n")
    assert "no agent reads MEMORY.md" in installed.run("doctor").text

    installed.run("proposals", "approve", installed.json("proposals")["proposals"][0]["id"])

    assert unread(installed) == []


def test_a_model_that_is_none_changes_nothing(empty):
    assert "agent:claude" in empty.run("learn", "--setup", "--model", "claude", status=2).err
    assert empty.snapshot() == {}


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        (
            {"CLAUDE.md": "Be brief.\n"},
            {
                "CLAUDE.md": "Be brief.\n\n@MEMORY.md\n",
                "AGENTS.md": "Read CLAUDE.md and MEMORY.md before you start.\n",
            },
        ),
        (
            {".claude/CLAUDE.md": "Be brief.\n", "AGENTS.md": "See MEMORY.md."},
            {".claude/CLAUDE.md": "Be brief.\n\n@../MEMORY.md\n"},
        ),
        ({"CLAUDE.md": "\ufeff@AGENTS.md\r\n", "AGENTS.md": "@MEMORY.md"}, {}),
        (
            {"CLAUDE.md": "@MEMORY.md\n", "AGENTS.md": "See MEMORY.md."},
            {"CLAUDE.md": "@MEMORY.md\n\n@AGENTS.md\n"},
        ),
    ],
)
def test_each_agent_is_led_to_the_memory_from_the_file_that_it_reads(empty, files, edited):
    for path, text in files.items():
        empty.write(path, text)
    edits, _ = memory_edits(place_at(str(empty.root)), ["claude", "codex"])
    assert {edit.path: edit.after for edit in edits} == edited


def test_a_file_that_only_imports_the_memory_is_known_to_hide_the_shared_one(empty):
    empty.write("AGENTS.md", "Be brief.\n")
    empty.write("CLAUDE.md", "@MEMORY.md\n")
    assert unread(empty) == ["instructions-hidden"]


def test_with_consent_a_personal_hook_starts_learning(installed, agents, home):
    user = Folder(home)
    user.write(".claude/settings.json", '{"model": "opus"}\n', 0o600)
    installed.run("learn", "--setup", "--yes", "--no-hook")
    assert installed.json("run", "--detach") == {"started": False}

    installed.run("learn", "--setup", "--yes")

    hook = {"type": "command", "command": "skillman run --detach; exit 0"}
    settings = {"model": "opus", "hooks": {"SessionEnd": [{"hooks": [hook]}]}}
    assert json.loads(user.read(".claude/settings.json")) == settings
    assert (user / ".claude/settings.json").stat().st_mode & 0o777 == 0o600
    assert "run --detach" in user.read(".codex/hooks.json")
    assert installed.json("config", "get", "scheduled")["origin"] == "here"
    assert not in_git(installed.root, "--detach")


def test_the_hook_is_silent_where_there_is_no_library(empty):
    assert (empty.run("run", "--detach").text, empty.snapshot()) == ("", {})


def test_a_memory_with_a_space_in_its_name_is_imported_once(installed, agents):
    installed.run("config", "set", "memory_file", "My Notes.md")
    for _ in range(2):
        installed.run("learn", "--setup", "--yes")

    assert installed.read("CLAUDE.md").count("Notes.md") == 1


def test_a_config_whose_libraries_are_no_table_is_named(installed, home):
    Folder(home).write(".config/skillman/config.toml", "libraries = 3\n")

    refusal = installed.run("config", "set", "curate", "false", "--scope", "here", status=2)

    assert "config.toml" in refusal.err
