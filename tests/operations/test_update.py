"""What an update moves, and what it leaves: `hold`, and renames."""

import pytest

from tests.helpers import FORK, actions, skill_text


@pytest.mark.parametrize("held", ["pdf", "pack"])
def test_what_is_held_stays_until_it_is_let_go(forked, pack, held):
    pinned = forked.json("show", "pdf")["commit"]
    forked.run("hold", held)
    for name in ("pdf", "notes"):
        pack.release(name, "point 1", "point one")

    assert actions(forked.json("merge-upstream"))[held] == "held"

    assert "point one" not in forked.served("pdf")
    assert ("point one" in forked.served("notes")) == (held == "pdf")
    assert forked.json("show", "pdf")["commit"] == pinned
    forked.run("hold", "--off", held)
    forked.run("merge-upstream")
    assert "point one" in forked.served("pdf")


def test_a_held_skill_does_not_arrive_under_its_new_name(installed, pack):
    installed.run("hold", "notes")
    pack.release("notes", "name: notes", "name: jottings")

    installed.run("update")
    assert list(installed.states()) == ["notes", "pdf"]

    installed.run("hold", "--off", "notes")
    assert actions(installed.json("update")) == {"jottings": "renamed"}


def test_a_rename_is_followed_although_the_skill_was_rewritten_later(installed, pack):
    pack.git("mv", "skills/notes", "skills/jottings")
    pack.release("jottings", "name: notes", "name: jottings")
    pack.write("skills/jottings/SKILL.md", skill_text("jottings", sections=["All", "Else"]))
    pack.commit()

    assert actions(installed.json("update")) == {"jottings": "renamed"}


def test_a_skill_that_goes_and_a_stranger_that_comes_are_no_rename(forked, pack):
    pack.git("rm", "-qr", "skills/pdf")
    pack.write("skills/sheets/SKILL.md", skill_text("sheets", sections=["All", "Else"]))
    pack.commit()

    assert actions(forked.json("update")) == {"sheets": "added", "pdf": "deleted"}
    assert (forked / FORK).exists()


def test_an_address_stands_for_every_source_at_it(empty, pack):
    for name in ("pdf", "notes"):
        empty.run("add", pack.url, "--path", f"skills/{name}", "--as", name)
        pack.release(name, "point 1", "point one")
    pack.release("notes", "point 2", "point two")

    assert actions(empty.json("update", pack.url)) == {"pdf": "updated", "notes": "updated"}
