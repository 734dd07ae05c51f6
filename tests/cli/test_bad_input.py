import json
import shutil

import pytest

from tests.helpers import FORK, LOCAL, skillman

COMMANDS = [["list"], ["check"], ["sync"], ["update"], ["fork", "notes"], ["merge-upstream"]]
MARKED = "<<<<<<< HEAD\n{}\n=======\n[]\n>>>>>>> topic\n"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        *(("skillman.lock", it) for it in ("", "{", "[]", '{"format": 1}', MARKED, b"\xff\0")),
        ("skillman.lock", '{"format": 1, "sources": {"../x": {"commit": null, "skills": {}}}}'),
        *(("skillman.toml", it) for it in ("agents = [", "agents = 3", "[sources.x]", MARKED)),
        ("skillman.toml", '[sources.pack]\nurl = ""'),
        ("skillman.toml", "format = 1".encode("utf-16")),
    ],
)
def test_a_corrupt_file_is_named_with_a_way_out_and_nothing_is_lost(forked, file, content):
    forked.append(FORK, "\nMine.\n")
    forked.write(file, content)
    before = forked.snapshot()

    for command in COMMANDS:
        message, hint = forked.run(*command, status=2).err.splitlines()
        assert file in message and hint.startswith("  hint: ")

    assert forked.snapshot() == before


def test_a_lost_lock_is_rebuilt_by_update(forked):
    before = forked.snapshot()
    (forked / "skillman.lock").unlink()
    assert "run `skillman update`" in forked.run("list", status=2).err

    forked.run("update")

    assert forked.snapshot() == before


@pytest.mark.parametrize("file", ["skillman.toml", "skillman.lock", f"{LOCAL}/pdf.provenance.json"])
def test_a_newer_format_is_refused(forked, file):
    old = "format = 3" if file.endswith("toml") else '"format": 3'
    forked.replace(file, old, old.replace("3", "4"))
    before = forked.snapshot()

    for command in (["list"], ["sync"], ["accept", "pdf"]):
        assert f"{file} has format 4, from a newer skillman" in forked.run(*command, status=2).err

    assert forked.snapshot() == before


def test_an_unreachable_source(forked, pack):
    shutil.rmtree(pack.root)
    before = forked.snapshot()

    assert "--no-fetch` works offline" in forked.run("merge-upstream", status=2).err

    assert forked.snapshot() == before
    forked.run("merge-upstream", "--no-fetch")


@pytest.mark.parametrize("source", ["", "nowhere", "./no/such/folder", "file:///no/such.git"])
def test_a_wrong_source_leaves_nothing_behind(empty, source):
    assert "hint: " in empty.run("add", source, status=2).err
    assert list(empty.root.iterdir()) == []


def test_a_source_with_no_skill(empty, tmp_path):
    (tmp_path / "bare").mkdir()
    assert (
        "A skill is a folder with a SKILL.md" in empty.run("add", tmp_path / "bare", status=2).err
    )


def test_outside_a_library(empty):
    assert "`skillman add SOURCE`" in empty.run("list", status=2).err


@pytest.mark.parametrize("arguments", [["list"], ["fork"], ["lisst"], ["show", "--nope"]])
def test_an_error_is_json_too(empty, arguments):
    for result in (
        empty.json(*arguments, status=2),
        skillman("--json", "-C", empty, *arguments, status=2).json,
    ):
        assert (result["ok"], sorted(result["error"])) == (False, ["hint", "message"])


def test_a_skills_text_cannot_drive_the_terminal(installed):
    description = json.dumps("\x1b]0;title\x07 \u202e \n::error::forged")
    installed.write(
        f"{LOCAL}/odd/SKILL.md", f"---\nname: odd\ndescription: {description}\n---\n\x1b[2J"
    )
    installed.run("fork", "notes")
    installed.append(f"{LOCAL}/notes/SKILL.md", "\x1b[2J\n")

    printed = "".join(
        installed.run(*it).text for it in (["list"], ["show", "odd"], ["diff", "notes"])
    )

    assert r"\x1b]0;title\x07 \u202e" in printed and r"+\x1b[2J" in printed
    assert not {*"\x1b\x07\u202e"} & {*printed} and "\n::error" not in printed


def test_a_config_with_bare_carriage_returns_is_named(home):
    config = home / ".config/skillman/config.toml"
    config.parent.mkdir(parents=True)
    config.write_bytes(b"# Mine\r[policy]\r")

    assert "config.toml" in skillman("config", "set", "curate", "false", status=2).err
