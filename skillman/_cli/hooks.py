"""`sync --hook`: answering an agent's hook. Most calls touched no skill, and end before imports."""

import json
import os
import sys
import time
from contextlib import suppress
from typing import Any

from skillman._cli.invocation import Invocation
from skillman._cli.output import one_line, print_json
from skillman._errors import SkillmanError, explained
from skillman._files.layout import Place, find_place
from skillman._library.last_sync import read_last_sync

_START = "SessionStart"
# Claude Code keeps skills in memory. After its start no hook can make it read them again: it looks
# every 2 seconds, and waits 1.3 more for a change to settle.
_CLAUDE_RELOAD_SECONDS = 4


def answer_hook(call: Invocation, agent: str) -> None:
    """Sync the libraries that an agent's hook event may have touched, and print the answer."""
    event = _read_event()
    name = event.get("hook_event_name") or _START
    for_person: list[str] = []
    for_agent: list[str] = []
    is_stale = False
    try:
        places = _libraries(call, agent, event)
    except (SkillmanError, OSError) as failure:
        error = explained(failure) if isinstance(failure, OSError) else failure
        places = []
        if name == _START:
            for_person.append(f"{error.message} {error.hint}")
    for place in places:
        last = read_last_sync(place)
        if name == _START or not (last and last.still_holds(place)):
            from skillman._commands.briefing import after_tool, at_start

            options = call.options._replace(progress=None)
            said = at_start(place, options) if name == _START else after_tool(place, options, last)
            for_person += said.for_person
            for_agent += said.for_agent
            is_stale |= said.is_stale

    answer: dict[str, object] = {}
    specific: dict[str, object] = {}
    if for_person:
        answer["systemMessage"] = _text(for_person)
    if for_agent:
        specific["additionalContext"] = _text(for_agent)
    if is_stale and agent == "claude" and name == _START:
        specific["reloadSkills"] = True
    elif is_stale and agent == "claude":
        time.sleep(_CLAUDE_RELOAD_SECONDS)
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": name, **specific}
    with suppress(OSError):  # Nobody is listening.
        if answer or name == _START:
            print_json(answer)


def _read_event() -> dict[str, Any]:
    """Read the hook's event from standard input, and return its fields that are text.

    With no event there are none, which is taken for the start of a conversation.
    """
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        if not sys.stdin.isatty():
            event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
            return {key: value for key, value in event.items() if isinstance(value, str)}
    return {}


def _libraries(call: Invocation, agent: str, event: dict[str, Any]) -> list[Place]:
    """Return the libraries to guard: the hook's own, and the one where the agent is at work."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") if agent == "claude" else None
    if call.is_user:
        places, folders = [], [call.start, project, event.get("cwd", ".")]
    else:
        places = [find_place(project) if project and not call.folder else call.place()]
        # The agent may have entered a worktree since the conversation began.
        folders = [event.get("cwd")]
    for folder in filter(None, folders):
        with suppress(SkillmanError, OSError, ValueError):
            places.append(find_place(folder))
    return [place for place in dict.fromkeys(places) if place.git_dir or not call.is_user]


def _text(lines: list[str]) -> str:
    return "\n".join(one_line(f"skillman: {line}".strip()) for line in lines)
