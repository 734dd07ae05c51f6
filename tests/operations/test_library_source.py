"""A company's library as the source of its projects."""

import os
import re
import subprocess
from unittest.mock import patch

import pytest

from skillman._files import layout
from tests.helpers import (
    FORK,
    LOCAL,
    STUB,
    Pack,
    Project,
    actions,
    assert_clone_passes,
    codes,
    in_git,
    skill_text,
    skillman,
)
from tests.operations.packs import running_pack

RULE = "Ask the legal team first."


@pytest.fixture
def company(tmp_path, pack):
    pack.append("skills/pdf/SKILL.md", "\nRead [the guide](../../GUIDE.md).\n")
    pack.write("GUIDE.md", "The guide, with [more](shared/more.md).\n")
    pack.write("shared/more.md", "More, and [notes](../skills/notes/SKILL.md).\n")
    pack.write("skills/spare/SKILL.md", skill_text("spare"))
    pack.commit()
    company = Project(tmp_path / "company")
    company.run("add", pack.url)
    return company


def edit(library, old, new):
    library.run("fork", "pdf", status=None)
    library.replace(FORK, old, new)
    library.commit(f"Say {new}")


def followed_links(path, seen):
    """Every file that Markdown links lead to, by a shell's way and by a file tool's."""
    for link in re.findall(r"\]\((.*?)\)", path.read_text()):
        target = type(path)(os.path.normpath(path.parent / link))
        assert (path.parent / link).read_text() == target.read_text()
        if target.name not in seen:
            seen.add(target.name)
            followed_links(target, seen)
    return seen


@pytest.mark.parametrize("kind", ["git", "folder", "archive", "copies"])
def test_a_project_gets_what_the_company_serves(company, empty, kind, tmp_path):
    edit(company, "point 1", RULE)
    company.run("disable", "spare")
    company.run("new", "ours", "--description", "Use for our work.")
    if kind == "copies":
        company.run("init", "--copies")
    company.git("archive", "-o", tmp_path / "company.zip", "HEAD")
    address = {"folder": company.root, "archive": tmp_path / "company.zip"}

    empty.run("add", address.get(kind, company.root.as_uri()))

    assert empty.states() == dict.fromkeys(["notes", "ours", "pdf"], "upstream")
    assert RULE in empty.served("pdf")
    assert {"GUIDE.md", "more.md"} <= followed_links(empty / ".agents/skills/pdf/SKILL.md", set())
    (script,) = re.findall("Run `(.*?)`", empty.served("pdf"))
    assert (empty / script).is_file()
    empty.run("check", "--strict")
    assert_clone_passes(empty)
    assert actions(empty.json("update")) == {}


def test_a_later_fork_is_seen_and_brings_nothing_but_its_edit(company, empty):
    empty.run("add", company.root.as_uri())
    before = empty.served("pdf")
    edit(company, "point 1", RULE)

    (source,) = empty.json("status", "--remote", status=None)["remote"]["sources"]

    (skill,) = source["skills"]
    assert (skill["name"], skill["commits"][0]["subject"]) == ("pdf", f"Say {RULE}")
    assert actions(empty.json("update")) == {"pdf": "updated"}
    assert empty.served("pdf") == before.replace("point 1", RULE, 1)


def test_three_sets_of_edits_meet_in_the_project(company, pack, empty):
    edit(company, "Setup of pdf, point 1", RULE)
    empty.run("add", company.root.as_uri())
    edit(empty, "Steps of pdf, point 2", "The project's way")
    pack.release("pdf", "Checks of pdf, point 3", "Upstream's news")
    company.append(".agents/support/pack/GUIDE.md", "The company's guidance.\n")

    company.run("merge-upstream")
    empty.run("merge-upstream")

    for text in (RULE, "The project's way", "Upstream's news"):
        assert text in empty.served("pdf")
    assert "company's guidance" in empty.read(".agents/support/company/.support/pack/GUIDE.md")
    empty.run("check", "--strict")


def test_a_project_that_added_the_library_as_a_plain_pack_moves_over(company, empty):
    edit(company, "Setup of pdf, point 1", RULE)
    company.run("disable", "spare")
    with patch("skillman._sources.discovery.layout") as unaware:
        unaware.LOCK = "no such file"
        empty.run("add", company.root.as_uri())
    assert "spare" in empty.states() and f'"{layout.STORE}/' in empty.read(layout.LOCK)
    edit(empty, "Steps of pdf, point 2", "The project's way")

    assert actions(empty.json("update"))["spare"] == "deleted"
    empty.run("merge-upstream", "--no-fetch")

    assert RULE in empty.served("pdf") and "The project's way" in empty.served("pdf")
    empty.run("check", "--strict")


def test_a_fork_that_fails_the_gate_is_not_passed_on(company, empty):
    company.run("fork", "pdf")
    company.write(FORK, STUB)
    company.commit()

    empty.run("add", company.root.as_uri())

    assert "Setup of pdf" in empty.served("pdf")


def test_what_the_library_keeps_private_stays_there(company, empty):
    company.write(".gitignore", f"{LOCAL}/private/\n")
    company.write(f"{LOCAL}/private/SKILL.md", skill_text("private", extra="HUSH"))
    company.write(f"{LOCAL}/ours/SKILL.md", skill_text("ours"))
    company.write(f"{LOCAL}/ours/.env", "HUSH")
    company.run("sync")

    empty.run("add", company.root)

    assert "ours" in empty.states() and not in_git(empty, "HUSH")


def test_a_library_that_cannot_be_read_takes_nothing_away(company, empty):
    empty.run("add", company.root.as_uri())
    company.write(layout.LOCK, "<<<<<<< HEAD\n")
    company.commit()
    before = empty.snapshot()

    assert "a library that cannot be read" in empty.run("update", status=2).err
    assert empty.snapshot() == before


def test_a_pack_that_starts_a_library_keeps_its_users_skills(installed, pack, tmp_path):
    Project(pack.root).run("add", Pack(tmp_path / "tools", "lint").url)

    installed.run("update")

    assert {"pdf", "notes"} <= installed.states().keys()
    newcomer = Project(tmp_path / "newcomer")
    assert "optional" in codes(newcomer.json("add", pack.url))
    assert list(newcomer.states()) == ["lint"]


def test_a_library_in_a_subfolder(tmp_path, pack, empty):
    repository = Pack(tmp_path / "repository")
    company = Project(repository / "tools")
    company.run("add", pack.url)
    edit(company, "point 1", RULE)
    company.run("disable", "notes")

    empty.run("add", repository.url)

    assert list(empty.states()) == ["pdf"] and RULE in empty.served("pdf")


@pytest.mark.parametrize("is_user", [False, True])
def test_scripts_run_two_libraries_away_from_their_pack(tmp_path, empty, is_user):
    company = Project(tmp_path / "company")
    company.run("add", running_pack(tmp_path / "pack").url)
    company.run("fork", "main")

    skillman(*(["-g"] if is_user else ["-C", empty.root]), "add", company.root.as_uri())

    skill = (tmp_path.home() if is_user else empty.root) / ".agents/skills/main"
    text = (skill / "SKILL.md").read_text().replace("${CLAUDE_SKILL_DIR}", str(skill))
    script = "\n".join(re.findall(r"!`(.*?)`", text) + re.findall(r"```!\n(.*)", text))
    printed = subprocess.check_output(["sh", "-ec", script], cwd=empty.root, text=True)
    assert printed.split() == ["shared", "own", "shared", "shared", "other"]


def test_text_about_an_agents_folder_stays_as_it_is(company, empty):
    text = "Copy it to ~/.agents/skills/pdf, and write .agents/skills/pdf/out.json there.\n"
    company.write(f"{LOCAL}/ours/SKILL.md", skill_text("ours", extra=text))
    company.commit()

    empty.run("add", company.root.as_uri())

    assert text in empty.served("ours")


def test_a_copy_is_adopted_from_a_library(company, empty):
    edit(company, "point 1", RULE)
    empty.write(".claude/skills/notes/SKILL.md", company.served("notes") + "\nMine.\n")

    empty.run("adopt", "--from", company.root.as_uri())

    assert empty.states() == {"notes": "fork"}
    empty.run("merge-upstream")
    assert "Mine." in empty.served("notes")
    assert "orphan" not in codes(empty.json("check"))
