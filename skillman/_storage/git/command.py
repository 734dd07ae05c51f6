"""Running `git`, for what only it knows: the user's SSH config, credentials and signing keys."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress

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
    git_dir: str | None,
    *arguments: str,
    variables: dict[str, str] | None = None,
    progress: Progress | None = None,
) -> str:
    if shutil.which("git") is None:
        raise SkillmanError("`git` is not installed.", "Install it, and try again.")
    # A file, since a pipe would fill while stderr is read.
    with (
        tempfile.TemporaryFile() as printed,
        subprocess.Popen(
            [
                "git",
                *([f"--git-dir={git_dir}"] if git_dir else []),
                "-c",
                "protocol.ext.allow=never",
                *arguments,
            ],
            env=_environment() | (variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as git,
    ):
        assert git.stderr
        complaints = []
        for line in map(without_credentials, map(str.strip, git.stderr)):
            if progress and "%" in line:
                progress(line)
            elif line:
                complaints.append(line)
        git.wait()
        printed.seek(0)
        output = printed.read().decode(errors="replace")
    if progress:
        progress("")
    if git.returncode:
        raise GitError(" ".join(complaints[:3]))
    return output


def feed_git(git_dir: str, arguments: list[str], chunks: Iterable[bytes]) -> None:
    """Git works on each chunk while the next is being made."""
    with subprocess.Popen(
        ["git", f"--git-dir={git_dir}", *arguments],
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as git:
        assert git.stdin
        with suppress(BrokenPipeError):  # It has stopped, and says why.
            git.stdin.writelines(chunks)
        complaint = git.communicate()[1].decode(errors="replace").strip()
    if git.returncode:
        hint = "Check the disk's free space, and try again. Nothing is lost."
        raise GitError(f"Git could not do its part: {complaint}.", hint)


def ask_git(
    folder: str, *arguments: str, given: bytes = b"", variables: dict[str, str] | None = None
) -> bytes:
    """What git prints when it is run in a folder. Nothing, if it is not installed or refuses.

    It finds the repository itself, so that `safe.directory` holds as it does for the user.
    """
    try:
        done = subprocess.run(
            ["git", "-C", folder, "--literal-pathspecs", *arguments],
            env=_environment() | (variables or {}),
            input=given,
            capture_output=True,
        )
    except FileNotFoundError:
        return b""
    return b"" if done.returncode else done.stdout


def _environment() -> dict[str, str]:
    """With no terminal, whatever would ask for a password fails at once."""
    environment = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    if sys.stdin is None or not sys.stdin.isatty():
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        environment |= {"SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
    return environment


def without_credentials(text: str) -> str:
    """Text whose URLs have no token. Over SSH the user's name is no secret, and is needed."""
    text = re.sub(r"(?i)\b((?:https?|ftps?)://)[^/\s]*@", r"\1", text)
    text = re.sub(r"(?i)\b(https?://[^\s?']*)\?[^\s']*", r"\1", text)
    return re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", text)
