"""The record of the last `sync`: whatever could change its answer must end it."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillman._files.layout import place_at
from skillman._library import last_sync
from tests.helpers import FORK, LOCAL, UPSTREAM, Folder, codes


def is_cached(project):
    place = place_at(str(project))
    last = last_sync.read_last_sync(place)
    return last is not None and last.still_holds(place)


def settle(project):
    for _ in range(2):  # The first may have work to do.
        project.run("sync", status=None)
    assert is_cached(project)


def disguised_edit(path):
    before = path.stat()
    path.write_bytes(b"x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def repoint(link, target):
    link.unlink()
    link.symlink_to(target)


CHANGES = {
    "a disguised edit": lambda it: disguised_edit(it / FORK),
    "one upstream": lambda it: disguised_edit(it / f"{UPSTREAM}/pack/notes/SKILL.md"),
    "a mode": lambda it: (it / f"{LOCAL}/pdf/scripts/fill.py").chmod(0o644),
    "a new file": lambda it: it.write(f"{LOCAL}/pdf/scripts/new.py", ""),
    "a new skill": lambda it: it.write(f"{LOCAL}/mine/SKILL.md", "Mine.\n"),
    "a lost folder": lambda it: shutil.rmtree(it / f"{LOCAL}/pdf/scripts"),
    "the provenance": lambda it: disguised_edit(it / f"{LOCAL}/pdf.provenance.json"),
    "the config": lambda it: it.append("skillman.toml", "\n"),
    "the lock": lambda it: it.append("skillman.lock", "\n"),
    "a link": lambda it: repoint(it / ".claude/skills/pdf", f"../../{UPSTREAM}/pack/pdf"),
    "an agent's folder": lambda it: shutil.rmtree(it / ".claude"),
    "a journal": lambda it: it.write(".git/skillman/journal.json", "{}"),
    "an ignore rule": lambda it: it.write(".gitignore", ""),
    "the clone's rules": lambda it: it.append(".git/info/exclude", "x\n"),
    "what git tracks": lambda it: it.git("add", "-f", f"{LOCAL}/pdf/customers.csv"),
    "git's settings": lambda it: it.git("config", "--global", "core.ignorecase", "true"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_input_ends_the_cache(forked, change):
    forked.write(".gitignore", "*.csv\n")
    forked.write(f"{LOCAL}/pdf/customers.csv", "A,1\n")
    settle(forked)
    CHANGES[change](forked)
    assert not is_cached(forked)


def test_status_sees_a_disguised_edit_that_its_cache_has_not(forked):
    for _ in range(2):
        assert codes(forked.json("status")) == []
    disguised_edit(forked / FORK)
    assert "quarantined" in codes(forked.json("status", status=1))


def test_status_without_a_sync_before_it_watches_the_links_and_says_the_same_twice(forked, pack):
    pack.release("pdf", "## Setup", "## Set-up")
    forked.run("update")
    first = forked.json("status", status=None)
    assert first["drifted"] == ["pdf"]
    assert forked.json("status", status=None) == first

    (forked / ".claude/skills/notes").unlink()

    assert codes(forked.json("status", status=None)) == ["unsynced"]


def test_other_work_leaves_it_and_its_notices_are_repeated(forked):
    forked.write(f"{LOCAL}/pdf/node_modules/a/index.js", "")
    (forked / ".claude/skills/notes").unlink()
    forked.write(".claude/skills/notes/SKILL.md", "Another's.\n")
    settle(forked)

    forked.write("src/main.py", "")
    forked.write(f"{LOCAL}/pdf/node_modules/a/more.js", "")

    assert is_cached(forked)
    assert codes(forked.json("sync")) == ["occupied"]


def test_it_does_not_outlive_its_setting(forked, tmp_path, monkeypatch):
    settle(forked)
    assert not is_cached(shutil.copytree(forked.root, tmp_path / "copy", symlinks=True))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert not is_cached(forked)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "stamps": 3}', '{"format": 99}'])
def test_a_broken_record_is_no_cache(forked, text):
    forked.write(".git/skillman/last-sync.json", text)
    forked.run("sync")
    assert is_cached(forked)


def test_there_is_none_where_change_times_are_not_trusted(forked, monkeypatch):
    forked.git("config", "core.trustctime", "false")
    forked.run("sync")
    assert not is_cached(forked)

    monkeypatch.setattr(os, "utime", lambda *_: None)  # As where it is the time of creation.
    assert last_sync.now(place_at(str(forked))) is None


PATHS = st.sampled_from(["a", "b", "inner/a", "inner/b"])


@settings(max_examples=40)
@given(before=st.sets(PATHS), path=PATHS, deletes=st.booleans(), is_racing=st.booleans())
def test_no_change_is_missed_however_soon(tmp_path_factory, before, path, deletes, is_racing):
    folder = Folder(tmp_path_factory.mktemp("library"))
    place = place_at(str(folder))
    os.makedirs(place.state)
    for each in before:
        folder.write(each, "same")

    def change():
        if path not in before:
            folder.write(path, "same")
        elif deletes:
            (folder / path).unlink()
        else:
            disguised_edit(folder / path)

    since = last_sync.now(place)
    if is_racing:
        change()
        assert last_sync.stamps_of(place, ["a", "b", "inner/a", "inner/b"], since) is None
    else:
        found = last_sync.stamps_of(place, ["a", "b", "inner/a", "inner/b"], since)
        assert found.hold(place)
        change()
        assert not found.hold(place)
