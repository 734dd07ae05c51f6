import os
import time
from datetime import UTC, datetime

from skillman._learning.proposals import Proposal, Queue
from skillman._model.runs import Run, RunStore
from tests.helpers import FORK, UPSTREAM, Pack, Project, actions, codes, in_git

ALL = ("gc", "--days", 0, "--keep", 1)


def collect(project):
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")


def test_what_is_recent_stays(forked):
    assert forked.run("gc").out == "Nothing to free.\n"
    assert forked.run("gc", "--keep", 1).out == "Nothing to free.\n"
    assert forked.run("gc", "--days", 0).out == "Nothing to free.\n"


def test_old_snapshots_go_and_the_latest_undo_still_works(forked):
    forked.append(FORK, "\nAn old thought.\n")
    forked.run("unfork", "pdf")
    forked.run("fork", "pdf")
    forked.append(FORK, "\nA new thought.\n")
    forked.run("unfork", "pdf")
    planned = forked.json(*ALL, "--dry-run")
    assert len(forked.json("log")["entries"]) == 5 and planned["operations"] == 4

    assert forked.json(*ALL) == planned | {"dry_run": False}

    collect(forked)
    assert not in_git(forked, "An old thought")
    assert forked.json("undo")["operation"] == "6"
    assert "A new thought" in forked.served("pdf")


def test_another_librarys_snapshots_stay(installed, pack):
    inner = Project(installed / "inner")
    inner.write("skillman.toml", "")
    inner.run("add", pack.url)
    inner.run("fork", "pdf")
    inner.append(FORK, "\nOnly here.\n")
    inner.run("unfork", "pdf")
    installed.run("fork", "notes")

    installed.run(*ALL)

    collect(installed)
    inner.run("undo")
    assert "Only here" in inner.served("pdf")


def test_an_edit_in_place_is_still_captured_where_nothing_is_committed(empty, pack):
    empty.run("add", pack, "--no-commit")
    empty.run("fork", "notes", "--no-commit")
    pack.release("pdf", "point 1", "first point")
    assert empty.json(*ALL)["operations"] == 1
    collect(empty)

    empty.append(f"{UPSTREAM}/pack/pdf/SKILL.md", "\nMine.\n")

    assert actions(empty.json("sync")) == {"pdf": "forked"}


def test_the_shelf_keeps_what_an_undo_needs(installed):
    installed.run("hook", "uninstall")
    installed.write(".gitignore", ".claude/settings.json\n")
    installed.write(".claude/settings.json", '{"token": "first"}\n')
    installed.run("hook", "install")
    installed.write(".claude/settings.json", '{"token": "second"}\n')
    installed.run("hook", "install")

    assert installed.json(*ALL)["shelved"] == 3

    assert not any(
        "first" in it.read_text() for it in (installed / ".git/skillman/shelf").iterdir()
    )
    installed.run("undo")
    assert installed.read(".claude/settings.json") == '{"token": "second"}\n'


def test_old_runs_go_unless_a_waiting_proposal_cites_them(installed):
    state = installed / ".git/skillman"
    store = RunStore(state)
    for id in ("old", "cited", "new"):
        store.save(Run(id, "learn", "model", ""))
        os.utime(store.path(id), None if id == "new" else (0, 0))
    Queue(state).add(Proposal("learn", "why", [], run="cited"), datetime.now(UTC))

    assert "1 saved run" in installed.run("gc").out
    assert sorted(store.ids()) == ["cited", "new"]


def test_a_fetch_goes_when_no_library_has_used_it_for_long(installed, tmp_path, home):
    unused, elsewhere = (Pack(tmp_path / name, name) for name in ("unused", "elsewhere"))
    other = Project(tmp_path / "other")
    other.run("add", unused.url, "--dry-run")
    other.run("add", elsewhere.url)
    cache = home / ".cache/skillman/sources"
    for fetch in cache.glob("*.git"):
        os.utime(fetch, (time.time() - 40 * 24 * 3600,) * 2)
    other.run("update")

    freed = installed.json("gc")

    assert freed["fetches"] == 1 and freed["bytes"] > 0 and len(list(cache.glob("*.git"))) == 2
    assert installed.json("gc", "--days", 0)["fetches"] == 1
    assert actions(other.json("update")) == {}


def test_work_that_was_set_aside_stays(installed):
    installed.write(".git/skillman/set-aside/pdf-1/SKILL.md", "Mine.")
    assert codes(installed.json(*ALL)) == ["set-aside"]
    assert installed.read(".git/skillman/set-aside/pdf-1/SKILL.md") == "Mine."
