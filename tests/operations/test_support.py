"""References that leave a skill work from every agent's folder."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from skillman._files import layout
from skillman._library.evaluate import Verdicts
from skillman._library.snapshot import Snapshot
from skillman._library.standalone import standalone
from skillman._library.view import LibraryView
from tests.helpers import STUB, Pack, actions, codes, in_git, skill_text, skillman

LINKS = """\
[connectors](../../CONNECTORS.md), [style](../common/style.md) and [other](../folder/SKILL.md).

Run `${CLAUDE_PLUGIN_ROOT}/scripts/run.sh`. Do not `cd ../..`, or read ../absent.md.
"""


@pytest.fixture
def kit(tmp_path):
    kit = Pack(tmp_path / "kit")
    kit.write("p/skills/main/SKILL.md", skill_text("main", extra=LINKS))
    kit.write("p/skills/main/docs/deep.md", "[up](../../../CONNECTORS.md)\n")
    kit.write("p/skills/folder/SKILL.md", skill_text("other"))
    kit.write("p/skills/common/style.md", "Style.\n")
    kit.write("p/CONNECTORS.md", "[more](docs/more.md), [back](skills/main/docs/deep.md)\n")
    kit.write("p/docs/more.md", "More.\n")
    kit.write("p/docs/unused.md", "Unused.\n")
    kit.write("p/scripts/run.sh", '. "$(dirname "$0")/lib.sh"\n', 0o755)
    kit.write("p/scripts/lib.sh", "echo ran\n")
    kit.commit()
    return kit


def reached(file, seen=None):
    """Follows every link both ways: as a shell does, and with `..` cancelled first."""
    seen = set() if seen is None else seen
    for link in re.findall(r"\]\(([^)]+)\)", Path(file).read_text()):
        through = os.path.join(os.path.dirname(file), link)
        cancelled = os.path.normpath(through)
        assert Path(through).read_text() == Path(cancelled).read_text()
        if (name := os.path.basename(link)) not in seen:
            seen.add(name)
            reached(cancelled, seen)
    return seen


def assert_works(top):
    for agent in (".agents", ".claude"):
        main = top / agent / "skills/main/SKILL.md"
        assert reached(main) == {"CONNECTORS.md", "more.md", "deep.md", "style.md", "SKILL.md"}
        script = re.search(r"Run `(.*?)`", main.read_text())[1]
        assert os.popen(f"cd {top} && sh {script}").read() == "ran\n"
        assert "`cd ../..`, or read ../absent.md." in main.read_text()


@pytest.mark.parametrize("serving", ["--links", "--copies"])
def test_forked_or_not_and_in_a_clone(empty, kit, tmp_path, serving):
    empty.run("init", serving)
    assert "risk-script" in codes(empty.json("add", kit.url))

    for step, command in enumerate((["sync"], ["fork", "main"], ["unfork", "main"])):
        empty.run(*command)
        clone = empty.clone(tmp_path / f"clone-{step}")
        if serving == "--copies":
            clone.run("sync")
        assert_works(empty.root)
        assert_works(clone.root)
        assert {*codes(clone.json("check"))} <= {"spec", "dangling"}

    assert not list(empty.root.rglob("unused.md")) and empty.git("status", "--porcelain") == ""


@pytest.mark.parametrize("then", ["sync", "fork", "eject"])
def test_a_name_with_a_space(empty, pack, then):
    links = "[a](<../../my docs/a b.md#top>), [c](../../my%20docs/c%20d.md), `../../e.md f.md`\n"
    pack.append("skills/notes/SKILL.md", links)
    for path in ("my docs/a b.md", "my docs/c d.md", "e.md"):
        pack.write(path, "Here.\n")
    pack.commit()
    empty.run("add", pack.url)
    assert "dangling" not in codes(empty.json("check"))

    empty.run(then, *["notes"] * (then == "fork"))

    paths = re.search(r"<(.*)#top>.*\((.*)\), `(.*) f.md`", empty.served("notes")).groups()
    assert [empty.served("notes", unquote(it)) for it in paths] == ["Here.\n"] * 3
    assert " " not in paths[1]


def test_in_the_users_library(home, kit):
    for command in (["add", kit.url], ["fork", "main"]):
        skillman("-g", *command)
        assert_works(home)


def test_an_edit_to_the_rewritten_copy_is_captured_and_gated(empty, kit):
    empty.run("add", kit.url)
    empty.append(".claude/skills/main/SKILL.md", "\nMine.\n")

    assert actions(empty.json("sync")) == {"main": "forked"}

    assert [it for it in empty.run("diff", "main").out.split("\n") if it[:1] in ("+", "-")][2:] == [
        "+",
        "+Mine.",
    ]
    empty.write(".claude/skills/main/SKILL.md", STUB)
    empty.run("sync", status=1)
    assert "Mine." not in empty.served("main")
    assert_works(empty.root)


def test_an_update_brings_a_file_that_a_fork_was_missing(empty, kit):
    kit.git("rm", "-q", "p/skills/common/style.md")
    kit.commit()
    empty.run("add", kit.url)
    empty.run("fork", "main")
    empty.append(".agents/skills/main/SKILL.md", "\nMine.\n")
    kit.git("revert", "--no-edit", "HEAD")

    empty.run("update")

    assert_works(empty.root)
    assert "Mine." in empty.served("main")


def test_they_go_with_the_last_fork_of_a_removed_source(empty, kit):
    empty.run("add", kit.url)
    empty.run("fork", "main")

    empty.run("remove", "kit")
    assert (empty / ".agents/support/kit/p/CONNECTORS.md").exists()
    empty.run("remove", "main")

    assert not (empty / ".agents").exists() and not (empty / "skill-library/.support").exists()


def test_a_private_file_of_a_folder_source_is_no_support_file(empty, kit):
    kit.write(".gitignore", "secrets/\n")
    kit.write("p/secrets/key.md", "not-for-git\n")
    kit.append("p/skills/main/SKILL.md", "See ../../secrets/key.md and ../../secrets/.\n")

    empty.run("add", kit.root)

    assert not in_git(empty, "not-for-git")


def test_a_skill_that_is_not_installed_is_named_with_its_command(empty, kit):
    report = empty.json("add", kit.url, "--skill", "main")

    [hint] = [it["hint"] for it in report["notices"] if it["code"] == "needs-skill"]
    empty.run(*hint.split("`")[1].split()[1:])

    assert_works(empty.root)


def test_a_library_as_a_source(forked, tmp_path):
    second = type(forked)(tmp_path / "second")
    second.run("add", forked.root.as_uri())

    text = second.served("pdf")

    assert (second / re.search(r"Run `(.*?)`", text)[1]).exists()
    assert reached(second / ".claude/skills/pdf/SKILL.md") == {"SKILL.md"}


def test_a_skill_can_stand_alone(empty, kit):
    empty.run("add", kit.url)
    library = LibraryView(Snapshot(layout.place_at(str(empty))))

    tree = standalone(library, Verdicts(library).find("main"))

    assert {"_support/p/docs/more.md", "_support/p/scripts/lib.sh"} <= tree.keys()
    assert b"[connectors](_support/p/CONNECTORS.md)" in tree["SKILL.md"].data
    assert b"[other](../other/SKILL.md)" in tree["SKILL.md"].data
    assert b"[back](../../docs/deep.md)" in tree["_support/p/CONNECTORS.md"].data


def test_check_sees_an_edit_to_a_rewritten_copy_or_a_support_file(empty, kit):
    empty.run("add", kit.url)
    empty.append(".agents/skills/main/SKILL.md", "Mine.\n")
    empty.append(".agents/support/kit/p/CONNECTORS.md", "Mine.\n")

    assert codes(empty.json("check", status=1)).count("edited-in-place") == 2


@pytest.mark.parametrize("command", [["eject"], ["remove", "kit"]])
def test_a_new_file_among_the_support_files_outlives_its_source(empty, tmp_path, command):
    kit = Pack(tmp_path / "kit")
    kit.write("skills/alpha/SKILL.md", skill_text("alpha", extra="See [it](../../GUIDE.md).\n"))
    kit.write("GUIDE.md", "A guide.\n")
    kit.commit()
    empty.run("add", kit.url)
    empty.write(".agents/support/kit/mine.md", "Mine.\n")

    report = empty.json(*command)

    [kept] = empty.root.rglob("mine.md")
    assert kept.read_text() == "Mine.\n"
    assert any(
        str(kept.parent.relative_to(empty.root)) in notice["message"]
        for notice in report["notices"]
    )


def test_a_change_to_a_support_file_alone_is_reported(empty, pack):
    pack.append("skills/notes/SKILL.md", "See [the guide](../../shared/guide.md).\n")
    pack.write("shared/guide.md", "Be brief.\n")
    pack.commit()
    empty.run("add", pack.url)
    pack.write("shared/guide.md", "Be kind.\n")
    pack.commit()

    assert "pack+support" in empty.run("status", "--remote").out
    assert "pack+support" in empty.run("check", "--remote").out
    assert "updated  pack+support" in empty.run("update").out
