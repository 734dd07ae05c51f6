import json
import os
import subprocess
import sys

import pytest

from skillman._cli import hooks
from skillman._files.layout import place_at
from skillman._library.last_sync import read_last_sync
from tests.helpers import FORK, LOCAL, SKILLMAN, STUB, UPSTREAM, Folder, actions, skillman
from tests.operations.test_plugins import REVIEW, market  # noqa: F401

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
AFTER = {"claude": "PostToolUse", "codex": "PostToolUse", "gemini": "AfterTool"}


@pytest.fixture(autouse=True)
def no_wait_for_claude(monkeypatch):
    monkeypatch.setattr(hooks, "_CLAUDE_RELOAD_SECONDS", 0)


def commands(folder, agent):
    events = json.loads(folder.read(FILES[agent]))["hooks"]
    return {
        event: [hook["command"] for group in groups for hook in group["hooks"]]
        for event, groups in events.items()
    }


def after_tool(project, agent="claude", *, event=None, user=False):
    """The hook's answer, or None if it printed nothing."""
    given = json.dumps({"hook_event_name": event or AFTER[agent], "cwd": str(project)})
    where = ["-g"] if user else ["-C", project]
    result = skillman(*where, "sync", "--hook", agent, input=given)
    return result.json if result.text else None


def told(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_hook_comes_and_goes_and_other_settings_stay(installed, newline):
    theirs = {"hooks": [{"type": "command", "command": "echo é"}]}
    settings = {"model": "x", "hooks": {"SessionStart": [theirs], "Stop": []}}
    text = (json.dumps(settings, indent=4, ensure_ascii=False) + "\n").replace("\n", newline)
    installed.write(".claude/settings.json", text)

    installed.run("hook", "install")
    assert actions(installed.json("hook", "install")) == {"hook": "unchanged"}
    assert len(json.loads(installed.read(".claude/settings.json"))["hooks"]["SessionStart"]) == 2
    installed.run("hook", "uninstall")

    assert installed.read(".claude/settings.json") == text


def test_settings_that_do_not_parse_are_left_alone(installed):
    installed.write(".claude/settings.json", "{ // mine\n}")
    assert ".claude/settings.json cannot be read" in installed.run("hook", "install", status=2).err
    assert installed.read(".claude/settings.json") == "{ // mine\n}"


def test_the_hook_makes_the_gate_act_at_load(forked, pack):
    forked.run("hook", "install")
    command = commands(forked, "claude")["SessionStart"][0]
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    variables = os.environ | {"CLAUDE_PROJECT_DIR": str(forked), "PATH": path}
    forked.write(FORK, STUB)

    given = b'{"hook_event_name": "SessionStart"}'
    output = subprocess.check_output(command, shell=True, env=variables, cwd="/", input=given)
    answer = json.loads(output)

    assert forked.read(".claude/skills/pdf/SKILL.md") == pack.read("skills/pdf/SKILL.md")
    assert "pdf: quarantined" in answer["systemMessage"]
    assert answer["hookSpecificOutput"] == {"hookEventName": "SessionStart", "reloadSkills": True}
    assert list(forked.run("sync", "--hook", "codex").json) == ["systemMessage"]


def test_each_agent_gets_its_own_events_and_all_are_uninstalled(installed):
    installed.run("hook", "uninstall")
    installed.run("hook", "install", "--agent", "codex", "--agent", "gemini-cli")

    for agent in "codex", "gemini":
        command = [f"skillman sync --hook {agent}; exit 0"]
        assert commands(installed, agent) == {"SessionStart": command, AFTER[agent]: command}
    assert not (installed / FILES["claude"]).exists()
    assert installed.git("status", "--porcelain") == ""
    assert "no hook for cursor" in installed.run("hook", "install", "--agent=cursor", status=2).err

    installed.write(FILES["claude"], "{ // not JSON, and no hook of ours")
    installed.run("hook", "uninstall")
    assert not (installed / ".codex").exists() and not (installed / ".gemini").exists()


def test_an_older_install_is_upgraded_as_the_user_adapted_it(installed):
    old = '/opt/tools/skillman -C "$CLAUDE_PROJECT_DIR" sync --hook claude'
    theirs = "make skills && skillman sync --hook claude"
    group = {"hooks": [{"type": "command", "command": it} for it in (theirs, old)]}
    installed.write(FILES["claude"], json.dumps({"hooks": {"SessionStart": [group]}}))

    assert "older" in installed.run("hook", "install").out
    assert commands(installed, "claude") == {
        "SessionStart": [theirs, old],
        "PostToolUse": [old],
        "PostToolUseFailure": [old],
    }
    assert "End its command with `; exit 0`" in installed.run("status").out
    installed.run("hook", "uninstall")
    assert commands(installed, "claude") == {"SessionStart": [theirs]}


@pytest.mark.parametrize(("agent", "event"), [*AFTER.items(), ("claude", "PostToolUseFailure")])
def test_after_damage_the_original_serves_and_the_agent_is_told_once(forked, pack, agent, event):
    assert after_tool(forked, agent, event=event) is None
    forked.write(FORK, STUB)

    answer = after_tool(forked, agent, event=event)

    assert forked.served("pdf") == pack.read("skills/pdf/SKILL.md")
    assert forked.read(FORK) == STUB
    assert answer["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert answer["hookSpecificOutput"]["hookEventName"] == event
    for part in "`shrunk`", "under half its size", f"{forked}/{LOCAL}/pdf", "improve pdf --section":
        assert part in told(answer)
    assert "skillman accept" in answer["systemMessage"] and "skillman accept" not in told(answer)
    assert [after_tool(forked, agent, event=event) for _ in range(2)] == [None, None]
    assert "quarantined" in after_tool(forked, agent, event="SessionStart")["systemMessage"]


def test_what_was_wrong_before_the_call_is_not_news(forked):
    forked.write(FORK, STUB)
    forked.run("fork", "notes", status=None)
    assert after_tool(forked) is None

    forked.append(f"{LOCAL}/notes/SKILL.md", "\nA sound edit.\n")
    assert after_tool(forked) is None

    forked.write(f"{LOCAL}/notes/SKILL.md", "")
    assert "pdf" not in told(after_tool(forked)).replace(str(forked), "")


def test_an_edit_through_a_link_is_forked_and_gated(installed):
    installed.append(".claude/skills/notes/SKILL.md", "\nMine.\n")
    assert "notes: forked" in told(after_tool(installed))

    installed.write(".claude/skills/pdf/SKILL.md", STUB)
    assert "pdf is quarantined" in told(after_tool(installed))
    assert installed.served("pdf") == installed.read(f"{UPSTREAM}/pack/pdf/SKILL.md") != STUB


@pytest.mark.parametrize("is_forked", [False, True])
def test_a_plugins_skill_is_watched_in_its_rewritten_copy_too(empty, market, is_forked):  # noqa: F811
    empty.run("add", market.url, "--plugin", "sales")
    original = empty.read(REVIEW)
    assert ".rewritten-" in os.path.realpath(empty / REVIEW)
    empty.run(*["fork", "review"] if is_forked else ["sync"])
    assert after_tool(empty) is None and read_last_sync(place_at(str(empty))).stamps

    empty.write(REVIEW, STUB.replace("pdf", "review"))

    assert "review is quarantined" in told(after_tool(empty))
    assert empty.read(REVIEW) == original


def test_a_library_that_cannot_be_read_is_named_once(forked):
    forked.append("skillman.toml", "[[[")
    assert "skillman.toml is not valid TOML" in told(after_tool(forked))
    assert after_tool(forked) is None


def test_the_users_hook_guards_the_project_from_any_subfolder(forked, pack, home, monkeypatch):
    subfolder = Folder(forked / "src/deep")
    assert after_tool(home, user=True) is None
    assert after_tool(home, user=True, event="SessionStart") == {}
    skillman("-g", "hook", "install")
    command = "skillman -g sync --hook claude; exit 0"
    assert commands(Folder(home), "claude")["PostToolUse"] == [command]
    skillman("-g", "add", pack.url, "--skill", "notes")
    skillman("-g", "fork", "notes")
    Folder(home).write(".claude/skills/notes/SKILL.md", "")
    forked.write(FORK, STUB)

    answer = told(after_tool(subfolder, user=True))

    assert "`skillman -g restore notes`" in answer and f"-C {forked} restore pdf`" in answer

    forked.run("restore", "pdf")
    forked.write(FORK, STUB)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(subfolder))
    assert "pdf is quarantined" in told(after_tool(home, user=True))


@pytest.mark.parametrize(
    "given", [b"", b"[1]", b"\xff{", b'{"hook_event_name": 3, "cwd": "\\u0000"}']
)
def test_input_that_is_no_event_counts_as_a_start(installed, given):
    assert installed.run("sync", "--hook", "claude", input=given).json == {}


def test_a_call_that_touched_no_skill_loads_no_operation(forked):
    after_tool(forked)
    forked.write("src/main.py", "print()\n")
    command = [SKILLMAN[0], "-X", "importtime", *SKILLMAN[1:], "sync", "--hook", "codex"]
    given = '{"hook_event_name": "PostToolUse"}'

    done = subprocess.run(command, cwd=forked.root, input=given, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
    assert "_library.last_sync" in done.stderr and "_commands.frame" not in done.stderr
