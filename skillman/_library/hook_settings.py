"""The hook in the agents' settings, which has them run `sync` at their start and after tools.

A second, personal hook starts learning in the background.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from skillman._errors import SkillmanError, explained
from skillman._files.layout import Place
from skillman._files.records import list_of, typed
from skillman._files.system import read_bytes, write_atomically
from skillman._library.agents import agent_name, user_folder
from skillman._library.change import Change
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._merge.replay import json_like
from skillman._skill.notice import Notice
from skillman._skill.tree import decode, saved_like


class _Hooks(NamedTuple):
    """`events` has each one's matcher: the tools that can write a file."""

    settings: str
    events: dict[str, str | None]
    next_step: str = ""


_CLAUDE_WRITERS = "Write|Edit|Bash|PowerShell|mcp__.*"
HOOKS = {
    "claude": _Hooks(
        ".claude/settings.json",
        # A command that exits with an error may have done its damage first.
        {
            "SessionStart": None,
            "PostToolUse": _CLAUDE_WRITERS,
            "PostToolUseFailure": _CLAUDE_WRITERS,
        },
    ),
    "codex": _Hooks(
        ".codex/hooks.json",
        {"SessionStart": None, "PostToolUse": None},
        next_step="Codex runs a hook only once you have trusted it, with /hooks",
    ),
    "gemini": _Hooks(
        ".gemini/settings.json",
        {"SessionStart": None, "AfterTool": "write_file|replace|run_shell_command|mcp_.*"},
    ),
}
# Codex learns from a conversation when the next one starts.
LEARNING_EVENTS = {"claude": "SessionEnd", "codex": "SessionStart"}
_CLAUDE_LOCAL_SETTINGS = ".claude/settings.local.json"

# Where skillman is missing a shell exits with 127, which Gemini CLI takes for "deny". The agents
# run hooks in a POSIX shell or in PowerShell, whose version 5 has no `||`.
_NEVER_FAIL = "; exit 0"
_COMMAND_IN_JSON = re.compile(r'"command"\s*:\s*"((?:[^"\\]|\\.)*)"')


def settings_path(place: Place, agent: str) -> str:
    """Return the file that holds an agent's hook for this library."""
    if place.is_user:
        return user_folder(HOOKS[agent].settings)
    return HOOKS[agent].settings


def hooked_agents(files: Snapshot) -> list[str]:
    """Return the agents whose settings for this library have the hook."""
    return [agent for agent in HOOKS if _commands_in(files, settings_path(files.place, agent))]


def install_at_start(change: Change) -> None:
    """Install the hook for a new library's agents. Settings that resist only get a warning."""
    installed = []
    for agent in _agents_with_hooks(change.library):
        try:
            if install_hook(change, agent):
                installed.append(settings_path(change.place, agent))
        except SkillmanError as error:
            message = f"the gate is off for {agent}: {error.message.rstrip('.')}"
            hint = f"{error.hint} Then run `{_install_command([agent], change.place.is_user)}`."
            change.tell("warning", "gate-off", message, hint=hint)
    if installed:
        message = f"the gate is on: installed the hook in {', '.join(installed)}"
        hint = f"`{_program(change.place.is_user)} hook uninstall` removes it."
        change.tell("note", "hook", message, hint=hint)
        warn_if_not_on_path(change)


def install_hook(change: Change, agent: str) -> bool:
    """Install or upgrade an agent's hook. Return whether that changed its settings."""
    has_changed = _edit_settings(change, agent, installed=True)
    if has_changed and HOOKS[agent].next_step:
        change.tell("note", "hook-trust", HOOKS[agent].next_step)
    return has_changed


def uninstall_hook(change: Change, agent: str) -> bool:
    """Remove an agent's hook. Return whether it was there."""
    return _edit_settings(change, agent, installed=False)


def install_learning_hook(agent: str, *, is_user: bool, dry_run: bool) -> str | None:
    """Have an agent start `run` by itself. Return the file, unless that had the hook already.

    It goes into the user's own settings, which no teammate gets and every subfolder reads.
    """
    path, event = user_folder(HOOKS[agent].settings), LEARNING_EVENTS[agent]
    command = f"{_program(is_user)} run --detach"
    hook = {"type": "command", "command": command + _NEVER_FAIL}
    if agent == "codex":
        hook["commandWindows"] = command
    with _explaining_faults(path):
        old = read_bytes(path) if os.path.exists(path) else b""
        settings = _parse(old)
        groups = typed(settings.setdefault("hooks", {}), dict).setdefault(event, [])
        if command in json.dumps(groups):
            return None
        typed(groups, list).append({"hooks": [hook]})
    _require_writable(path)
    if not dry_run:
        # These settings may hold keys, so they keep their permissions.
        mode = os.stat(path).st_mode if os.path.exists(path) else 0o600
        write_atomically(os.path.realpath(path), saved_like(old, json_like(decode(old), settings)))
        os.chmod(path, mode)
    return path


def warn_if_not_on_path(change: Change) -> None:
    """Warn if a hook would not find skillman."""
    if shutil.which("skillman") is None:
        message = "`skillman` is not on PATH, where the hook will look for it"
        change.tell("warning", "path", message, hint="Install it with pipx or `uv tool`.")


def hook_notices(library: LibraryView, *, has_forks: bool) -> Iterator[Notice]:
    """Warn of a hook that fails without skillman, and of forks that no hook guards."""
    is_user = library.place.is_user
    agents_by_path = {user_folder(hooks.settings): agent for agent, hooks in HOOKS.items()}
    if not is_user:
        agents_by_path |= {hooks.settings: agent for agent, hooks in HOOKS.items()}
        agents_by_path[_CLAUDE_LOCAL_SETTINGS] = "claude"
    has_hook = False
    for path, agent in agents_by_path.items():
        commands = _commands_in(library.files, path)
        if commands:
            has_hook = True
        failing = [command for command in commands if command.endswith(f"--hook {agent}")]
        if failing:
            yield _old_hook_notice(path, agent, failing[0])
    if has_forks and not has_hook:
        message = "the gate is off: with no hook, a damaged fork goes on serving"
        command = _install_command(_agents_with_hooks(library), is_user)
        yield Notice("warning", "gate-off", message, hint=f"Run `{command}`.")


def _old_hook_notice(path: str, agent: str, command: str) -> Notice:
    """Return the warning about a hook that fails where skillman is missing."""
    message = "this hook fails on a machine without skillman"
    if agent == "gemini":
        message += ", where Gemini CLI then blocks every tool result"
    is_user = os.path.isabs(path)
    older_commands = [json.dumps(older) for older in _older_commands(agent, is_user)]
    if f'"{command}"' in older_commands and path != _CLAUDE_LOCAL_SETTINGS:
        hint = f"Run `{_install_command([agent], is_user)}`."
    else:
        hint = f"End its command with `{_NEVER_FAIL}`."
    return Notice("warning", "old-hook", message, path=path, hint=hint)


def _agents_with_hooks(library: LibraryView) -> list[str]:
    """Return the library's agents for which there is a hook."""
    served = {agent_name(entry) for entry in library.config.agents}
    return [agent for agent in HOOKS if agent in served]


def _commands_in(files: Snapshot, path: str) -> list[str]:
    """Return the hook's commands as JSON spells them. The file need not parse."""
    try:
        text = decode(files.read_file(path) or b"")
    except (OSError, SkillmanError):
        return []
    return [command for command in _COMMAND_IN_JSON.findall(text) if "sync --hook" in command]


def _program(is_user: bool) -> str:
    """Return how a command for this kind of library begins."""
    return "skillman -g" if is_user else "skillman"


def _install_command(agents: list[str], is_user: bool) -> str:
    """Return the command that installs these agents' hooks."""
    command = f"{_program(is_user)} hook install"
    if agents != ["claude"]:
        command += "".join(f" --agent {agent}" for agent in agents)
    return command


def _sync_command(agent: str, is_user: bool) -> str:
    """Return the command that an agent's hook runs."""
    return f"{_program(is_user)} sync --hook {agent}"


def _older_commands(agent: str, is_user: bool) -> list[str]:
    """Return the commands that earlier releases installed."""
    commands = [_sync_command(agent, is_user)]
    if agent == "claude" and not is_user:
        commands.append('skillman -C "$CLAUDE_PROJECT_DIR" sync --hook claude')
    return commands


def _edit_settings(change: Change, agent: str, *, installed: bool) -> bool:
    """Draft an agent's settings with or without the hook. Return whether they change."""
    path = settings_path(change.place, agent)
    with _explaining_faults(path):
        old = change.draft.read_file(path) or b""
        settings = _parse(old)
        if installed:
            has_changed = _add(settings, agent, change.place.is_user)
        else:
            has_changed = _drop(settings, agent)
    if not has_changed:
        return False
    _require_writable(change.draft.locate(path))
    if settings or change.draft.kind(path) == "link":
        change.draft.write_file(path, saved_like(old, json_like(decode(old), settings)))
    else:
        change.draft.remove(path)
    return True


def _parse(data: bytes) -> dict[str, Any]:
    """Parse an agent's settings, which may be empty."""
    return typed(json.loads(data.decode("utf-8-sig").strip() or "{}"), dict)


@contextmanager
def _explaining_faults(path: str) -> Iterator[None]:
    """Turn a failure to read or understand some settings into an error that names them."""
    try:
        yield
    except OSError as error:
        raise SkillmanError(explained(error).message, "Mend that first.") from None
    except (ValueError, TypeError, RecursionError) as error:
        hint = "Mend it first. It must be plain JSON in UTF-8, with no comments."
        raise SkillmanError(f"{path} cannot be read: {error}.", hint) from None


def _require_writable(path: str) -> None:
    """Refuse settings that lie where nothing can be written, as a dotfile manager's may."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.exists(folder) and not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise SkillmanError(f"{path} cannot be written.", f"Make {folder} a writable folder.")


def _add(settings: dict[str, Any], agent: str, is_user: bool) -> bool:
    """Upgrade the older commands, and add the hook to the events that lack it."""
    usual = {"type": "command", "command": _sync_command(agent, is_user) + _NEVER_FAIL}
    if agent == "codex":
        # On Windows Codex may use cmd, which knows no `;`. A missing program blocks nothing there.
        usual["commandWindows"] = _sync_command(agent, is_user)
    entries = _our_entries(settings, agent)
    older = [entry for entry in entries if entry.hook["command"] in _older_commands(agent, is_user)]
    for entry in older:
        entry.hook.update(usual)
    hook = usual
    if entries and entries[0].hook["command"] != usual["command"]:
        # The user has adapted the command, so the other events get theirs.
        hook = {"type": "command", "command": entries[0].hook["command"]}
    present = {entry.event for entry in entries}
    missing = [event for event in HOOKS[agent].events if event not in present]
    for event in missing:
        group: dict[str, Any] = {"hooks": [hook]}
        if matcher := HOOKS[agent].events[event]:
            group = {"matcher": matcher, "hooks": [hook]}
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
    return bool(older or missing)


def _drop(settings: dict[str, Any], agent: str) -> bool:
    """Take out the hooks, and whatever held nothing else."""
    entries = _our_entries(settings, agent)
    for event, group, hook in entries:
        group["hooks"].remove(hook)
        if not group["hooks"]:
            settings["hooks"][event].remove(group)
        if not settings["hooks"][event]:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
    return bool(entries)


class _Entry(NamedTuple):
    event: str
    group: dict[str, Any]
    hook: dict[str, Any]


def _our_entries(settings: dict[str, Any], agent: str) -> list[_Entry]:
    """Find the hook's entries. A line that runs other commands as well is the user's own."""
    events = typed(settings.get("hooks", {}), dict)
    ours = re.compile(rf"[^;&|\n]* sync --hook {agent}(?:{_NEVER_FAIL})?")
    entries = []
    for event in HOOKS[agent].events:
        for group in list_of(events.get(event, []), dict):
            for hook in list_of(group.get("hooks", []), dict):
                command = str(hook.get("command"))
                if "skillman" in command and ours.fullmatch(command):
                    entries.append(_Entry(event, group, hook))
    return entries
