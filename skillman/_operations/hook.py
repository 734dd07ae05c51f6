"""`hook install` and `hook uninstall`: running `sync` when a Claude Code conversation starts."""

import json
import shutil
from typing import Any

from skillman._errors import SkillmanError
from skillman._operations.change.change import Options
from skillman._operations.change.frame import changing
from skillman._operations.change.report import Report
from skillman._rules.merge.replay import json_like
from skillman._rules.tree import decode, saved_like
from skillman._storage.agents import user_folder
from skillman._storage.layout import Place
from skillman._storage.records import list_of, typed

SETTINGS = ".claude/settings.json"


def set_hook(place: Place, options: Options, *, installed: bool) -> Report:
    path = user_folder(SETTINGS) if place.is_user else SETTINGS
    where = "-g" if place.is_user else '-C "$CLAUDE_PROJECT_DIR"'
    command = f"skillman {where} sync --hook claude"
    with changing(place, options, f"hook {'install' if installed else 'uninstall'}") as change:
        old = change.draft.read_file(path) or b""
        try:
            settings = typed(json.loads(old.decode("utf-8-sig").strip() or "{}"), dict)
            has_changed = (_add if installed else _drop)(settings, command)
        except (ValueError, TypeError, RecursionError) as error:
            raise SkillmanError(f"{path} cannot be read: {error}.", "Mend it first.") from None
        if not has_changed:
            change.did("hook", "unchanged", f"{'already' if installed else 'not'} in {path}")
        else:
            change.draft.write_file(path, saved_like(old, json_like(decode(old), settings)))
            change.did("hook", "installed" if installed else "uninstalled", path)
        if installed and shutil.which("skillman") is None:
            message = "`skillman` is not on PATH, where the hook will look for it"
            change.tell("warning", "path", message, hint="Install it with pipx or `uv tool`.")
    return change.report


def _add(settings: dict[str, Any], command: str) -> bool:
    groups = list_of(
        typed(settings.setdefault("hooks", {}), dict).setdefault("SessionStart", []), dict
    )
    if any(hook.get("command") == command for group in groups for hook in _hooks(group)):
        return False
    groups.append({"hooks": [{"type": "command", "command": command}]})
    return True


def _drop(settings: dict[str, Any], command: str) -> bool:
    """Takes out the hook, and whatever held nothing else."""
    events = typed(settings.get("hooks", {}), dict)
    groups = list_of(events.get("SessionStart", []), dict)
    holders = [it for it in groups if any(hook.get("command") == command for hook in _hooks(it))]
    for group in holders:
        group["hooks"] = [hook for hook in _hooks(group) if hook.get("command") != command]
        if not group["hooks"]:
            groups.remove(group)
    if holders and not groups:
        del events["SessionStart"]
    if holders and not events:
        del settings["hooks"]
    return bool(holders)


def _hooks(group: dict[str, Any]) -> list[dict[str, Any]]:
    return list_of(group.get("hooks", []), dict)
