"""The gate is on from the start, and the hook does no harm where skillman is missing."""

import json
import os
import shutil
import subprocess

import pytest

from skillman import Library
from tests.helpers import Folder, actions, codes, in_git, program, skill_text, skillman
from tests.operations.test_hook import FILES, commands

SETTINGS = FILES["claude"]


def settings_with(command):
    return json.dumps(
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    )


@pytest.fixture(params=["add", "init", "adopt", "new", "learn"])
def start(request, pack, empty):
    """The arguments of each command that starts a library."""
    if request.param == "adopt":
        empty.write(".claude/skills/mine/SKILL.md", skill_text("mine"))
    rest = {"add": [pack.url], "new": ["mine"], "learn": ["--setup", "--model", "agent:claude"]}
    return [request.param, *rest.get(request.param, [])]


def test_a_new_library_has_the_hook_in_its_first_commit(empty, start):
    report = empty.json(*start)

    assert "hook" in codes(report) and "hook" not in actions(report)
    assert empty.git("rev-list", "--count", "HEAD") == "1"
    assert "sync --hook claude" in empty.git("show", f"HEAD:{SETTINGS}")
    empty.run("undo")
    assert not (empty / SETTINGS).exists()


def test_it_can_be_left_out_and_does_not_come_later(empty, start):
    assert "hook" not in codes(empty.json(*start, "--no-hook"))
    empty.run("new", "other")
    assert not (empty / SETTINGS).exists()


def test_the_users_library_gets_the_users_hook_and_keeps_their_settings_out_of_git(home, start):
    Folder(home).write(SETTINGS, '{"env": {"KEY": "hunter2"}}')

    skillman("-g", *start)

    assert commands(Folder(home), "claude")["SessionStart"][0].startswith("skillman -g sync")
    assert not in_git(Library.user().root, "hunter2")


def test_untracked_settings_get_the_hook_and_enter_no_git_object(empty):
    empty.write(SETTINGS, '{"env": {"KEY": "hunter2"}}')
    empty.run("init")
    assert "PostToolUse" in commands(empty, "claude") and not in_git(empty, "hunter2")


def test_the_hook_is_for_the_agents_that_the_library_names(tmp_path):
    library = Library.create(tmp_path / "a", agents=["gemini-cli", "cursor", "codex", "./skills"])
    assert [it for it in FILES if (library.root / FILES[it]).exists()] == ["codex", "gemini"]
    assert not (Library.create(tmp_path / "b", hook=False).root / SETTINGS).exists()


@pytest.mark.parametrize("text", ["{ // mine\n}", "[]", '{"hooks": 3}', b"\xff\xfe{\0}\0", None])
def test_settings_that_cannot_be_read_do_not_stop_the_start(empty, text):
    if text is None:
        (empty / SETTINGS).mkdir(parents=True)
    else:
        empty.write(SETTINGS, text)
    before = empty.snapshot()

    report = empty.json("init", "--agent", "claude", "--agent", "gemini")

    assert report["commit"] and "gate-off" in codes(report)
    assert before.items() <= empty.snapshot().items()
    assert "AfterTool" in commands(empty, "gemini")


def test_settings_behind_a_link_out_of_the_project_do_not_stop_the_start(empty, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (empty / ".gemini").symlink_to(tmp_path / "elsewhere")
    assert "gate-off" in codes(empty.json("init", "--agent", "gemini"))
    assert os.listdir(tmp_path / "elsewhere") == []


@pytest.mark.parametrize("where", ["project", "local", "user"])
def test_status_says_that_the_gate_is_off_until_any_hook_is_there(empty, pack, home, where):
    empty.run("add", pack.url, "--no-hook")
    assert codes(empty.json("status")) == []
    empty.run("fork", "pdf")
    (notice,) = empty.json("status")["notices"]
    assert (notice["code"], notice["hint"]) == ("gate-off", "Run `skillman hook install`.")

    if where == "project":
        empty.run("hook", "install")
    elif where == "local":
        command = "skillman sync --hook claude; exit 0"
        empty.write(".claude/settings.local.json", settings_with(command))
    else:
        skillman("-g", "hook", "install")

    assert codes(empty.json("status")) == []


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize(
    "shell", ["sh", "bash", pytest.param("powershell", marks=pytest.mark.external)]
)
def test_the_hook_succeeds_with_and_without_skillman(empty, tmp_path, agent, shell):
    empty.run("init", "--agent", agent)
    if shell == "powershell":
        arguments = [program("TEST_PWSH"), "-NoProfile", "-NonInteractive", "-Command"]
    else:
        arguments = [shutil.which(shell), "-c"]
    arguments += commands(empty, agent)["SessionStart"]

    def run(path):
        variables = os.environ | {"PATH": path, "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        done = subprocess.run(
            arguments, cwd=empty.root, env=variables, input="{}", capture_output=True, text=True
        )
        return done.returncode, done.stdout.strip()

    assert run(str(tmp_path)) == (0, "")
    assert run(os.environ["PATH"]) == (0, "{}")


@pytest.mark.parametrize(
    ("agent", "old"),
    [
        *((agent, f"skillman sync --hook {agent}") for agent in FILES),
        ("claude", 'skillman -C "$CLAUDE_PROJECT_DIR" sync --hook claude'),
    ],
)
def test_an_earlier_releases_hook_is_named_and_upgraded(installed, agent, old):
    installed.write(FILES[agent], settings_with(old))
    (notice,) = installed.json("status")["notices"]
    assert (notice["code"], notice["path"]) == ("old-hook", FILES[agent])
    assert "skillman hook install" in notice["hint"]

    installed.run("hook", "install")

    for found in commands(installed, agent).values():
        assert found == [f"skillman sync --hook {agent}; exit 0"]
    assert codes(installed.json("status")) == []


@pytest.mark.parametrize("command", [["hook", "uninstall"], ["eject"]])
def test_both_forms_are_removed(installed, command):
    installed.write(FILES["gemini"], settings_with("skillman sync --hook gemini"))
    installed.run(*command)
    assert not (installed / SETTINGS).exists() and not (installed / FILES["gemini"]).exists()
