"""What differs most between systems, in real processes. They need no `git`, so Wine runs them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillman._files.system import reachable
from tests.helpers import FORK, LOCAL, SKILLMAN, STUB, Folder, Project, codes, skill_text

SERVED = ".claude/skills/pdf"


def run(project, *arguments, status=0, given=b""):
    command = [*SKILLMAN, "-C", str(project), *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True)
    assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout.decode()


@pytest.fixture
def source(tmp_path):
    source = Folder(tmp_path / "pack")
    source.write("skills/pdf/SKILL.md", skill_text("pdf"))
    source.write("skills/pdf/scripts/fill.py", "print('fill')\n")
    return source


@pytest.fixture
def project(tmp_path, source):
    project = Project(tmp_path / "my prøject")
    project.write(".gitignore", ".env\n")
    run(project, "add", source)
    return project


def test_what_serves_is_replaced_by_a_fork_a_merge_and_a_quarantine(project, source):
    project.write(f"{SERVED}/.env", "KEY=private\n")
    project.append(f"{SERVED}/SKILL.md", "\nMine.\n")
    run(project, "sync")
    source.replace("skills/pdf/SKILL.md", "point 1", "point one")

    run(project, "merge-upstream")
    merged = project.served("pdf")
    assert "Mine." in merged and "point one" in merged

    project.write(FORK, STUB)
    run(project, "sync", status=1)
    assert project.served("pdf") == source.read("skills/pdf/SKILL.md")

    run(project, "restore", "pdf")
    assert project.served("pdf") == merged
    assert project.read(f"{SERVED}/.env") == "KEY=private\n"
    assert codes(json.loads(run(project, "check", "--json"))) == []


def test_a_path_longer_than_windows_likes(project, source):
    deep = "/".join(["a-folder-with-a-long-name" * 2] * 5)
    os.makedirs(reachable(f"{source}/skills/pdf/{deep}"))
    with open(reachable(f"{source}/skills/pdf/{deep}/form.md"), "wb") as file:
        file.write(b"Sign it.\n")

    assert "file-name" in codes(json.loads(run(project, "update", "--json")))
    run(project, "fork", "pdf")

    with open(reachable(f"{project}/{LOCAL}/pdf/{deep}/form.md"), "rb") as file:
        assert file.read() == b"Sign it.\n"
    run(project, "undo")
    assert project.states() == {"pdf": "upstream"}


def test_processes_take_turns(project):
    names = ["one", "two", "three", "four"]

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: run(project, "new", name), names))

    assert project.states().keys() == {"pdf", *names}


def test_pipes_carry_utf_8_and_bare_line_feeds(project):
    rule = "請求書は金曜日に → ✓"

    run(project, "improve", "pdf", "--section", "Steps", given=rule.encode())

    patch = run(project, "diff", "pdf")
    assert f"+{rule}\n" in patch and "\r" not in patch


def test_a_read_only_file_is_replaced(project, source):
    run(project, "fork", "pdf")
    (project / LOCAL / "pdf/scripts/fill.py").chmod(0o444)
    source.write("skills/pdf/scripts/fill.py", "print('filled')\n")

    run(project, "merge-upstream")

    assert project.served("pdf", "scripts/fill.py") == "print('filled')\n"


def test_the_systems_shell_runs_the_hook(project, source):
    run(project, "fork", "pdf")
    run(project, "hook", "install", "--agent", "codex")
    (group,) = json.loads(project.read(".codex/hooks.json"))["hooks"]["SessionStart"]
    hook = group["hooks"][0]
    # The system's shell on Windows is cmd, which only Codex uses, and for a command of its own.
    command = hook["commandWindows" if os.name == "nt" else "command"]
    command = command.replace("skillman", f'"{sys.executable}" -m skillman')
    project.write(FORK, STUB)

    answer = subprocess.check_output(command, shell=True, cwd=project.root, input=b"{}")

    assert "pdf: quarantined" in json.loads(answer)["systemMessage"]
    assert project.served("pdf") == source.read("skills/pdf/SKILL.md")
