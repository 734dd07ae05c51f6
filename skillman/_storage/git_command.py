"""Running `git`, for what only it knows: the user's SSH config, credentials and signing keys."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable

from skillman._errors import SkillmanError

Progress = Callable[[str], None]
"""Told each line of a fetch's progress, and an empty one at the end."""

# Set when we run inside a git hook, where they would turn every call on the user's repository.
_REPOSITORY_VARIABLES = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE"),
}


class GitError(SkillmanError):
    """`git` failed. The message is its own."""


def run_git(
    git_dir: str,
    *arguments: str,
    variables: dict[str, str] | None = None,
    progress: Progress | None = None,
) -> str:
    """With no terminal, whatever would ask for a password fails at once."""
    environment = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    if sys.stdin is None or not sys.stdin.isatty():
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        environment |= {"SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
    if shutil.which("git") is None:
        raise SkillmanError("`git` is not installed.", "Install it, and try again.")
    with subprocess.Popen(
        ["git", f"--git-dir={git_dir}", "-c", "protocol.ext.allow=never", *arguments],
        env=environment | (variables or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as git:
        assert git.stdout and git.stderr
        complaints = []
        # Our commands print a line at most, so draining stderr first cannot block.
        for line in map(without_credentials, map(str.strip, git.stderr)):
            if progress and "%" in line:
                progress(line)
            elif line:
                complaints.append(line)
        output = git.stdout.read()
    if progress:
        progress("")
    if git.returncode:
        raise GitError(" ".join(complaints[:3]))
    return output


def without_credentials(text: str) -> str:
    """Text whose URLs have no token. Over SSH the user's name is no secret, and is needed."""
    text = re.sub(r"(?i)\b((?:https?|ftps?)://)[^/\s]*@", r"\1", text)
    text = re.sub(r"(?i)\b(https?://[^\s?']*)\?[^\s']*", r"\1", text)
    return re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", text)
