import json

import pytest

from tests.helpers import FORK, LOCAL, STUB, UPSTREAM, codes, in_git, skill_text, skillman

AGENTS = (".agents/skills", ".claude/skills")


@pytest.fixture
def edited(forked):
    forked.append(FORK, "\nMine.\n")
    forked.run("accept", "pdf")
    return forked


def test_only_plain_folders_are_left_and_undo_brings_all_back(edited, pack):
    edited.write(".claude/settings.json", '{"model": "mine"}\n')
    edited.commit()
    edited.run("hook", "install")
    before, tree = edited.snapshot(), edited.git("rev-parse", "HEAD^{tree}")
    edited.run("eject", "--dry-run")
    assert edited.snapshot() == before

    edited.run("eject")

    left = edited.snapshot()
    assert {path.split("/")[0] for path in left} == {".agents", ".claude"}
    assert not any(isinstance(link, str) for link in left.values())
    for folder in AGENTS:
        text = edited.read(f"{folder}/pdf/SKILL.md")
        assert text.endswith("Mine.\n") and "(../notes/SKILL.md)" in text and LOCAL not in text
        assert left[f"{folder}/pdf/scripts/fill.py"] == (b"print('fill')\n", True)
        assert edited.read(f"{folder}/notes/SKILL.md") == skill_text("notes")
    assert json.loads(edited.read(".claude/settings.json")) == {"model": "mine"}
    assert (
        edited.git("status", "--porcelain")
        == edited.git("for-each-ref", "refs/skillman/base")
        == ""
    )

    edited.run("undo")

    assert (edited.snapshot(), edited.git("rev-parse", "HEAD^{tree}")) == (before, tree)
    pack.release("pdf", "point 1", "first point")
    edited.run("merge-upstream")


@pytest.mark.parametrize("rule", ["library", "path", "name"])
def test_the_machines_files_stay_private_through_it_and_its_undo(edited, rule):
    if rule == "library":
        edited.replace("skillman.toml", "copies =", 'ignore = [".env"]\ncopies =')
    else:
        edited.write(".gitignore", f"/{LOCAL}/pdf/.env\n" if rule == "path" else ".env\n")
    edited.commit()
    edited.write(f"{LOCAL}/pdf/.env", "TOKEN=hunter2\n", 0o600)
    edited.write(f"{UPSTREAM}/pack/notes/node_modules/x/index.js", "// installed\n")
    before = edited.snapshot()

    edited.run("eject")

    for folder in AGENTS:
        assert edited.read(f"{folder}/pdf/.env") == "TOKEN=hunter2\n"
        assert (edited / f"{folder}/pdf/.env").stat().st_mode & 0o777 == 0o600
    assert edited.served("notes", "node_modules/x/index.js")
    assert edited.git("status", "--porcelain") == "" and not (edited / "skill-library").exists()

    edited.run("undo")

    assert edited.snapshot() == before and not in_git(edited, "hunter2")


def test_work_that_does_not_serve_is_set_aside_and_others_files_stay(forked):
    forked.write(FORK, STUB)
    forked.write(f"{LOCAL}/README.md", "Ours.\n")
    (forked / ".claude/skills/notes").unlink()
    forked.write(".claude/skills/notes/SKILL.md", "Another tool's.\n")

    assert "set-aside" in codes(forked.json("eject"))

    (aside,) = (forked / ".git/skillman/set-aside").iterdir()
    assert (aside / "SKILL.md").read_text() == STUB
    assert "Setup of pdf" in forked.served("pdf")
    assert forked.read(f"{LOCAL}/README.md") == "Ours.\n"
    assert forked.read(".claude/skills/notes/SKILL.md") == "Another tool's.\n"


def test_a_disabled_skill_is_not_switched_on(edited):
    edited.run("disable", "pdf")
    assert "set-aside" in codes(edited.json("eject"))
    assert [it.name for it in (edited / ".agents/skills").iterdir()] == ["notes"]


def test_copies_enter_git_and_leave_it_again(edited):
    edited.write(".gitignore", ".env\n")
    edited.commit()
    edited.run("init", "--copies")
    edited.write(".claude/skills/pdf/.env", "TOKEN=hunter2\n")
    before, tree = edited.snapshot(), edited.git("rev-parse", "HEAD^{tree}")

    edited.run("eject")

    assert {f"{it}/notes/SKILL.md" for it in AGENTS} <= {*edited.git("ls-files").splitlines()}
    assert edited.read(".claude/skills/pdf/.env") and edited.git("status", "--porcelain") == ""

    edited.run("undo")

    assert (edited.snapshot(), edited.git("rev-parse", "HEAD^{tree}")) == (before, tree)
    assert edited.git("status", "--porcelain") == "" and not in_git(edited, "hunter2")


def test_an_edit_made_since_stops_the_undo(edited):
    edited.run("eject")
    edited.append(".claude/skills/pdf/SKILL.md", "Later.\n")
    assert "would be lost" in edited.run("undo", status=2).err


def test_it_warns_when_git_would_keep_no_skill(installed):
    installed.write(".gitignore", ".agents/\n.claude/skills/*\n")
    assert "ignored" in codes(installed.json("eject"))


def test_the_users_own_library(pack, home):
    skillman("-g", "add", pack.url)

    skillman("-g", "eject")

    for folder in AGENTS:
        assert (
            not (home / folder / "pdf").is_symlink() and (home / folder / "pdf/forms.md").exists()
        )
    skillman("-g", "undo")
    assert (home / ".claude/skills/pdf").is_symlink() and skillman("-g", "check")


def test_a_plugin_and_support_files_still_work(empty, pack):
    pack.write(".claude-plugin/plugin.json", '{"name": "kit"}')
    pack.write("agents/helper.md", "A helper.\n")
    pack.write("CONNECTORS.md", "Connect.\n")
    pack.append("skills/notes/SKILL.md", "See [this](../../CONNECTORS.md).\n")
    pack.commit()
    empty.run("add", pack.url, "--plugin", "kit")
    before = empty.snapshot()

    empty.run("eject")

    assert not any(isinstance(link, str) for link in empty.snapshot().values())
    assert empty.read(".claude/skills/kit/agents/helper.md") == "A helper.\n"
    for notes in (".agents/skills/notes", ".claude/skills/kit/skills/notes"):
        target = empty.read(f"{notes}/SKILL.md").rpartition("](")[2].removesuffix(").\n")
        assert empty.read(f"{notes}/{target}") == "Connect.\n"
    empty.run("undo")
    assert empty.snapshot() == before


def test_references_into_and_out_of_a_plugin_still_work(empty, pack):
    pack.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    links = {"kit/skills/inner": "../../../skills/notes", "skills/outer": "../../kit/skills/inner"}
    for folder, other in links.items():
        name = folder.rpartition("/")[2]
        pack.write(f"{folder}/SKILL.md", skill_text(name, extra=f"See [it]({other}/SKILL.md).\n"))
    pack.commit()
    empty.run("add", pack.url)
    empty.run("add", pack.url, "--plugin", "kit")

    empty.run("eject")

    for folder, other in {
        ".claude/skills/kit/skills/inner": "notes",
        ".claude/skills/outer": "inner",
        ".agents/skills/inner": "notes",
        ".agents/skills/outer": "inner",
    }.items():
        target = empty.read(f"{folder}/SKILL.md").partition("[it](")[2].partition(")")[0]
        assert f"name: {other}" in empty.read(f"{folder}/{target}")
