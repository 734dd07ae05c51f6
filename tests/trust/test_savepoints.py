"""One skill's failure leaves that skill as it was, and holds up no other."""

import shutil

from tests.helpers import (
    FORK,
    LOCAL,
    UPSTREAM,
    Folder,
    actions,
    assert_clone_passes,
    codes,
    failing_write,
    skill_text,
)


def test_an_edit_that_cannot_be_forked_stays_where_it_is(installed):
    installed.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")
    installed.write(".agents/skills/pdf/Q: rollback.md", "Also mine.\n")
    installed.append(".agents/skills/notes/SKILL.md", "\nMine too.\n")

    report = installed.json("sync", status=None)

    assert "Mine." in installed.served("pdf")
    assert installed.served("pdf", "Q: rollback.md") == "Also mine.\n"
    assert actions(report)["notes"] == "forked"
    assert ("edited-in-place" in codes(report)) == (installed.states()["pdf"] == "upstream")


def test_an_edit_stays_when_local_is_a_link(installed, tmp_path):
    (installed / LOCAL).symlink_to(Folder(tmp_path / "elsewhere").root)
    installed.append(".agents/skills/pdf/SKILL.md", "\nMine.\n")

    assert "edited-in-place" in codes(installed.json("sync", status=1))

    assert "Mine." in installed.read(f"{UPSTREAM}/pack/pdf/SKILL.md")


def test_a_merge_that_fails_midway_leaves_its_fork_untouched(forked, pack):
    forked.run("fork", "notes")
    forked.append(FORK, "\nMine.\n")
    before = Folder(forked / f"{LOCAL}/pdf").snapshot()
    pack.release("pdf", "name: pdf", "name: portable")
    pack.release("notes", "point 1", "point one")

    with failing_write(f"{LOCAL}/portable.provenance.json"):
        report = forked.json("merge-upstream", status=1)

    assert (actions(report)["pdf"], actions(report)["notes"]) == ("skipped", "merged")
    assert Folder(forked / f"{LOCAL}/pdf").snapshot() == before
    assert not (forked / f"{LOCAL}/portable").exists()
    assert_clone_passes(forked)


def test_improve_refuses_a_file_past_the_limit(forked):
    before = forked.snapshot()

    result = forked.run("improve", "pdf", "--section", "Big", input="x" * 33 * 2**20, status=2)

    assert "MiB" in result.err and forked.snapshot() == before


def test_check_names_a_stub_in_place_of_a_link_and_a_dead_link(installed):
    installed.run("new", "mine")
    shutil.rmtree(installed / f"{LOCAL}/mine")
    (installed / ".claude/skills/pdf").unlink()
    installed.write(".claude/skills/pdf/SKILL.md", skill_text("pdf", sections=[]))

    notices = {it["code"]: it for it in installed.json("check", "--strict", status=1)["notices"]}

    assert "skillman sync" in notices["occupied"]["hint"]
    assert f"git restore {LOCAL}/mine" in notices["dead-link"]["hint"]
