"""Other people's programs, run with no network, and with telemetry and update checks off."""

import json
import os
import subprocess
from pathlib import Path

from tests.helpers import Folder, program

SWITCHES = {
    "DISABLE_TELEMETRY": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
SETTINGS = {
    ".codex/config.toml": "check_for_update_on_startup = false\n[analytics]\nenabled = false\n",
    ".gemini/settings.json": json.dumps(
        {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
    ),
}
LISTINGS = {
    "codex": ["-c", "features.omit_skill_descriptions=false", "debug", "prompt-input", "hi"],
    "opencode": ["debug", "skill"],
    "gemini": ["skills", "list"],
}


def run_offline(name, folder, *arguments):
    for path, text in SETTINGS.items():
        Folder(Path.home()).write(path, text)
    command = ["unshare", "--map-root-user", "--net", program(f"TEST_{name.upper()}"), *arguments]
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
