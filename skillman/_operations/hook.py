"""`hook install` and `hook uninstall`: having an agent run `sync` at its start and after tools."""

import json
import re
import shutil
from collections.abc import Sequence
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._rules.merge.replay import json_like
from skillman._rules.tree import decode, saved_like
from skillman._storage.agents import agent_name, user_folder
from skillman._storage.layout import Place
from skillman._storage.records import list_of, typed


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


def set_hook(
    place: Place, options: Options, *, installed: bool, agents: Sequence[str] = ()
) -> Report:
    """With no `agents`, it is installed for Claude Code, and uninstalled for all."""
    names = [agent_name(entry) or entry for entry in agents]
    if other := next((name for name in names if name not in HOOKS), None):
        hint = f"There are hooks for {', '.join(HOOKS)}. Run `skillman sync` before it starts."
        raise SkillmanError(f"skillman has no hook for {other}.", hint)
    summary = f"hook {'install' if installed else 'uninstall'}"
    # The user's hook guards their projects too, so it needs no skill of their own.
    with changing(place, options, summary, create=installed and place.is_user) as change:
        found = [] if installed else _hooked(change)
        for name in dict.fromkeys(names or found or ["claude"]):
            _edit_settings(change, name, installed)
        if installed and shutil.which("skillman") is None:
            message = "`skillman` is not on PATH, where the hook will look for it"
            change.tell("warning", "path", message, hint="Install it with pipx or `uv tool`.")
    return change.report


def remove_hooks(change: Change) -> None:
    for agent in _hooked(change):
        _edit_settings(change, agent, False)


def _settings_path(place: Place, agent: str) -> str:
    return user_folder(HOOKS[agent].settings) if place.is_user else HOOKS[agent].settings


def _hooked(change: Change) -> list[str]:
    texts = {agent: change.draft.read_file(_settings_path(change.place, agent)) for agent in HOOKS}
    return [agent for agent, text in texts.items() if b"sync --hook" in (text or b"")]


def _edit_settings(change: Change, agent: str, installed: bool) -> None:
    path = _settings_path(change.place, agent)
    old = change.draft.read_file(path) or b""
    try:
        settings = typed(json.loads(old.decode("utf-8-sig").strip() or "{}"), dict)
        was_there = bool(_ours(settings, agent))
        has_changed = _add(settings, agent, change.place) if installed else _drop(settings, agent)
    except (ValueError, TypeError, RecursionError) as error:
        hint = "Mend it first. It must be plain JSON in UTF-8, with no comments."
        raise SkillmanError(f"{path} cannot be read: {error}.", hint) from None
    if not has_changed:
        change.did("hook", "unchanged", f"{'already' if installed else 'not'} in {path}")
        return
    if settings or change.draft.kind(path) == "link":
        change.draft.write_file(path, saved_like(old, json_like(decode(old), settings)))
    else:
        change.draft.remove(path)
    detail = f"{path}, which had an older one" if installed and was_there else path
    change.did("hook", "installed" if installed else "uninstalled", detail)
    if installed and HOOKS[agent].next_step:
        change.tell("note", "hook-trust", HOOKS[agent].next_step)


def _add(settings: dict[str, Any], agent: str, place: Place) -> bool:
    """Adds the events that lack it. A command that the user has adapted is used for those too."""
    ours = _ours(settings, agent)
    # Bare words, which sh, PowerShell and cmd all read alike.
    usual = f"skillman {'-g ' if place.is_user else ''}sync --hook {agent}"
    command = ours[0].hook["command"] if ours else usual
    missing = [event for event in HOOKS[agent].events if all(it.event != event for it in ours)]
    for event in missing:
        matcher, hooks = HOOKS[agent].events[event], [{"type": "command", "command": command}]
        group = {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
    return bool(missing)


def _drop(settings: dict[str, Any], agent: str) -> bool:
    """Takes out the hooks, and whatever held nothing else."""
    ours = _ours(settings, agent)
    for event, group, hook in ours:
        group["hooks"].remove(hook)
        if not group["hooks"]:
            settings["hooks"][event].remove(group)
        if not settings["hooks"][event]:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
    return bool(ours)


class _Entry(NamedTuple):
    event: str
    group: dict[str, Any]
    hook: dict[str, Any]


def _ours(settings: dict[str, Any], agent: str) -> list[_Entry]:
    """A line that runs other commands as well is the user's own."""
    events = typed(settings.get("hooks", {}), dict)
    return [
        _Entry(event, group, hook)
        for event in HOOKS[agent].events
        for group in list_of(events.get(event, []), dict)
        for hook in list_of(group.get("hooks", []), dict)
        if "skillman" in (command := str(hook.get("command")))
        and re.fullmatch(rf"[^;&|\n]* sync --hook {agent}", command)
    ]
