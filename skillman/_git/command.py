"""Running `git`, for status, ignore rules, commits and fetching. A failure raises GitError."""

import os
import re
import subprocess
import sys
from collections.abc import Callable

from skillman._credentials import without_credentials
from skillman._errors import SkillmanError

Progress = Callable[[str], None]
"""Told each line of a fetch's progress, and an empty one at the end."""

# The first that has `fetch --no-write-fetch-head`, without which a URL's token would be stored.
LEAST_GIT = (2, 29)

# Set when we run inside a git hook, where they would turn every call on the user's repository.
_REPOSITORY_VARIABLES = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}


class GitError(SkillmanError):
    """`git` failed. The message is its own."""


def run_git(
    git_dir: str | None,
    *arguments: str,
    variables: dict[str, str] | None = None,
    progress: Progress | None = None,
) -> str:
    """Run git on a repository that is not the library's, and return what it prints.

    Lines of its stderr that show a percentage go to `progress`. A failure raises GitError.
    """
    import shutil
    import tempfile

    if shutil.which("git") is None:
        raise SkillmanError("`git` is not installed.", "Install it, and try again.")
    command = ["git"]
    if git_dir:
        command.append(f"--git-dir={git_dir}")
    command += ["-c", "protocol.ext.allow=never", *arguments]
    # A file, since a pipe would fill while stderr is read.
    with (
        tempfile.TemporaryFile() as printed,
        subprocess.Popen(
            command,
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
        _refuse_old_git()
        raise GitError(" ".join(complaints[:3]))
    return output


def ask_git(
    folder: str,
    *arguments: str,
    given: bytes = b"",
    variables: dict[str, str] | None = None,
    no_answer: int | None = None,
) -> bytes:
    """Run git in a folder and return what it prints. A failure raises GitError.

    `no_answer` is the exit status by which this command says that it found nothing.
    """
    git = start_git(folder, ["--literal-pathspecs", *arguments], variables=variables)
    return finish_git(git, folder, given=given, no_answer=no_answer)


def finish_git(
    git: "subprocess.Popen[bytes]", folder: str, *, given: bytes = b"", no_answer: int | None = None
) -> bytes:
    """Wait for a git that `start_git` began, and return what it printed."""
    with git:
        output, complaint = git.communicate(given)
    if git.returncode not in (0, no_answer):
        _refuse_old_git()
        reason = " ".join(complaint.decode(errors="replace").split())
        hint = f"See what `git status` says in {folder}. Nothing is lost."
        raise GitError(f"Git could not do its part: {reason.rstrip('.')}.", hint)
    return output


def start_git(
    folder: str, arguments: list[str], *, variables: dict[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    """Start git with pipes. It finds the repository itself, so that `safe.directory` holds."""
    try:
        return subprocess.Popen(
            ["git", "-C", folder, *arguments],
            env=_environment() | (variables or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError:
        raise SkillmanError("`git` is not installed.", "Install it, and try again.") from None


def _refuse_old_git() -> None:
    """Raise an error if git is too old. It is asked only after a failure, to save a process."""
    printed = subprocess.run(["git", "--version"], capture_output=True, check=False).stdout
    version = re.search(r"(\d+)\.(\d+)[.\d]*", printed.decode(errors="replace"))
    if version and (int(version[1]), int(version[2])) < LEAST_GIT:
        raise SkillmanError(
            f"skillman needs git {LEAST_GIT[0]}.{LEAST_GIT[1]} or newer, and this is {version[0]}.",
            "Upgrade git, and try again.",
        )


def _environment() -> dict[str, str]:
    """Return git's environment. With no terminal, whatever would ask for a password fails."""
    environment = {
        name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES
    }
    if sys.stdin is None or not sys.stdin.isatty():
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        environment |= {"SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
    return environment
