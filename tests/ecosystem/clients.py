"""Other people's programs, run with no network, and with telemetry and update checks off."""

import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from tests.ecosystem import scripted
from tests.helpers import Folder, program

SWITCHES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
SETTINGS = {
    ".codex/config.toml": f"""
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{scripted.URL}/v1"
        wire_api = "responses"
    """,
    ".gemini/settings.json": json.dumps(
        {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
    ),
}
LISTINGS = {
    "codex": ["-c", "features.omit_skill_descriptions=false", "debug", "prompt-input", "hi"],
    "opencode": ["debug", "skill"],
    "gemini": ["skills", "list"],
}
CONVERSATIONS = {
    "claude": ["-p", "Go on.", "--allowedTools", "Bash,Edit,Read,Skill,Write"],
    "codex": [
        *("exec", "Go on.", "-m", "scripted", "-c", "model_provider=scripted"),
        "--dangerously-bypass-hook-trust",  # A person would trust them with /hooks.
    ],
    "gemini": ["-p", "Go on.", "-m", "scripted", "--yolo"],
}
OFFLINE = ["unshare", "--map-root-user", "--net"]


def run_offline(name, folder, *arguments):
    for path, text in SETTINGS.items():
        Folder(Path.home()).write(path, text)
    command = [*OFFLINE, program(f"TEST_{name.upper()}"), *arguments]
    # A file, because some of them exit before a pipe is drained.
    output = Path.home() / "output.txt"
    with output.open("w") as file:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | SWITCHES,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stderr
    return output.read_text()


def listing(client, folder):
    """The text in which a client names and describes the skills that it loads."""
    seen = run_offline(client, folder, *LISTINGS[client])
    if client == "opencode":  # It prints each body too.
        return "\n".join(skill["description"] for skill in json.loads(seen))
    return seen


def converse(client, folder, *calls, options=()):
    """What a client sends its model at the start, and what is new after each tool call, as JSON.

    A call is a tool's name and its arguments. The folder, and those above it, are trusted.
    """
    home, trusted = Folder(Path.home()), [str(it) for it in (folder, *folder.parents)]
    for path, text in SETTINGS.items():
        if not (home / path).exists():
            home.write(path, text)
    projects = {it: {"hasTrustDialogAccepted": True} for it in trusted}
    home.write(".claude.json", json.dumps({"projects": projects}))
    arguments = [program(f"TEST_{client.upper()}"), *CONVERSATIONS[client], *options]
    if client == "codex":
        table = ",".join(f'"{it}"={{trust_level="trusted"}}' for it in trusted)
        arguments += ["-c", f"projects={{{table}}}"]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"], "/usr/sbin"])
    done = subprocess.run(
        [*OFFLINE, sys.executable, scripted.__file__, client, *arguments],
        cwd=folder,
        env=os.environ | SWITCHES | {"PATH": path},
        input=json.dumps(calls),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    requests = json.loads(done.stdout)
    assert len(requests) == len(calls) + 1, done.stderr
    histories = [it.get("messages") or it.get("input") or it["contents"] for it in requests]
    news = [after[len(before) :] for before, after in pairwise(histories)]
    return [json.dumps(it, ensure_ascii=False) for it in (requests[0], *news)]
