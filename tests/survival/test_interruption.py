import os
import shutil
import signal
import subprocess
from itertools import count

import pytest

from tests.helpers import FORK, SKILLMAN, Folder, Project
from tests.survival.faults import NO_SUCH_WRITE, run_with_fault
from tests.survival.scenes import COMMANDS, OTHER_COMMANDS, Scene

FAULTS = [("kill", 1), ("full", 5)]


@pytest.mark.parametrize(
    ("command", "fault", "stride"),
    [
        *((command, *it) for command in COMMANDS for it in FAULTS),
        *((command, "kill", 7) for command in OTHER_COMMANDS),
        *(
            pytest.param(command, *it, marks=pytest.mark.external)
            for command in OTHER_COMMANDS
            for it in FAULTS
        ),
    ],
)
def test_a_fault_at_every_write(empty, pack, command, fault, stride):
    scene = Scene(command, empty, pack)

    for number in count(0, stride):
        scene.reset()
        status = run_with_fault(fault, number, *scene.arguments)
        if status == NO_SUCH_WRITE:
            break
        assert status in ((-signal.SIGKILL,) if fault == "kill" else (0, 2))
        scene.assert_survived()

    print(f"{command}: {number} writes")
    assert number > 10
    assert empty.git("fsck", "--no-dangling") == ""


def kills(reset, *arguments):
    for number in count():
        reset()
        if (status := run_with_fault("kill", number, *arguments)) == NO_SUCH_WRITE:
            assert number > 1
            return
        assert status == -signal.SIGKILL
        yield


@pytest.mark.parametrize("to", ["out", "out/pdf.zip"])
def test_a_killed_export_leaves_the_old_one_or_the_new(installed, pack, tmp_path, to):
    out, command = Folder(tmp_path / "out"), ["export", "pdf", "--to", tmp_path / to, "--force"]

    def seen():
        return {path: it for path, it in out.snapshot().items() if path.startswith("pdf")}

    installed.run(*command)
    old, backup = seen(), shutil.copytree(out.root, tmp_path / "backup")
    pack.release("pdf", "point 1", "point one")
    installed.run("update")
    installed.run(*command)
    new = seen()

    def reset():
        shutil.rmtree(out.root)
        shutil.copytree(backup, out.root)

    for _ in kills(reset, "-C", installed.root, *command):
        assert {path: it for path, it in seen().items() if "partial" not in path} in (old, new)


def test_after_a_killed_gc_the_latest_undo_works(forked, tmp_path):
    forked.append(FORK, "\nMine.\n")
    forked.run("unfork", "pdf")
    command, backup = ["gc", "--days", "0", "--keep", "1"], tmp_path / "backup"
    shutil.copytree(forked.root, backup, symlinks=True)

    def reset():
        shutil.rmtree(forked.root)
        shutil.copytree(backup, forked.root, symlinks=True)

    for _ in kills(reset, "-C", forked.root, *command):
        forked.run(*command)
        forked.git("gc", "-q", "--prune=now")
        forked.run("undo")
        assert "Mine." in forked.served("pdf")


@pytest.mark.external
@pytest.mark.parametrize("command", COMMANDS)
def test_a_kill_at_every_system_call_that_changes_a_folder(empty, pack, command):
    """Inside libgit2 too."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    scene, kills = Scene(command, empty, pack), 0

    for call in ("rename", "renameat2", "link", "unlink", "symlink"):
        for number in count(1):
            scene.reset()
            strace = ["strace", "-o", os.devnull, "-e", f"inject=?{call}:signal=KILL:when={number}"]
            if not subprocess.run(
                [*strace, *SKILLMAN, *scene.arguments], capture_output=True
            ).returncode:
                break
            kills += 1
            scene.assert_survived()
            empty.git("fsck")

    print(f"{command}: {kills} kills")
    assert kills > 10


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]).returncode:
        pytest.skip("a file system cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.external
@pytest.mark.parametrize("command", COMMANDS)
def test_a_disk_that_really_fills(small_disk, pack, command):
    scene, ballast = Scene(command, Project(small_disk / "project"), pack), small_disk / "ballast"

    for pages in count():
        scene.reset()
        ballast.write_bytes(bytes(max(0, shutil.disk_usage(small_disk).free - pages * 4096)))
        done = subprocess.run([*SKILLMAN, *scene.arguments], capture_output=True, text=True)
        ballast.unlink()
        if done.returncode == 0:
            break
        assert (done.returncode, "hint: " in done.stderr) == (2, True), done.stderr
        scene.assert_survived()

    print(f"{command}: {pages} failures")
    assert pages > 3
