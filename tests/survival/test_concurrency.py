import subprocess

import pytest

from skillman._commands import frame as transacting
from skillman._files.layout import place_at
from skillman._library import apply as transaction
from skillman._library.writer import Writer
from tests.helpers import FORK, LOCAL, SKILLMAN, Pack


def all_at_once(project, commands):
    processes = [
        subprocess.Popen(
            [*SKILLMAN, "-C", project.root, *it], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        for it in commands
    ]
    for process in processes:
        output = process.communicate()[0]
        assert process.returncode == 0, output
    assert project.git("fsck", "--no-dangling") == ""


def test_eight_processes_lose_no_change(forked, pack):
    pack.release("pdf", "point 1", "point one")
    additions = [["improve", "pdf", "--section", f"Part {n}", "--add", f"By {n}."] for n in "abcd"]

    all_at_once(
        forked, [*additions, ["merge-upstream"], ["fork", "notes"], ["new", "mine"], ["sync"]]
    )

    assert all(it in forked.served("pdf") for it in ("point one", *(f"By {n}." for n in "abcd")))
    assert forked.states() == {"mine": "local", "notes": "fork", "pdf": "fork"}
    assert forked.git("status", "--porcelain") == ""


def test_eight_processes_start_one_library(empty, tmp_path):
    pack = Pack(tmp_path / "pack", *"abcdefgh")

    all_at_once(empty, [["add", pack.url, "--skill", name] for name in "abcdefgh"])

    assert list(empty.states()) == [*"abcdefgh"]


def test_a_library_that_stays_locked_is_busy(installed, monkeypatch):
    monkeypatch.setattr(transaction, "WAIT_SECONDS", 0)

    with transaction.exclusive(place_at(str(installed))):
        assert "busy" in installed.run("fork", "pdf", status=2).err


@pytest.mark.parametrize(("owner", "step"), [(transacting, "relink"), (Writer, "replace")])
def test_a_file_edited_during_a_merge_is_not_overwritten(forked, pack, monkeypatch, owner, step):
    pack.release("pdf", "point 1", "point one")
    real = getattr(owner, step)

    def edit_and_go_on(*arguments):
        monkeypatch.setattr(owner, step, real)
        forked.append(FORK, "\nMeanwhile.\n")
        return real(*arguments)

    monkeypatch.setattr(owner, step, edit_and_go_on)

    assert (
        f"{LOCAL}/pdf was changed while skillman worked"
        in forked.run("merge-upstream", status=2).err
    )

    assert forked.git("status", "--porcelain") == f"M {FORK}"
    forked.run("merge-upstream")
    assert "Meanwhile." in forked.served("pdf") and "point one" in forked.served("pdf")
