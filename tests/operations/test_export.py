import os
import re
import subprocess
import zipfile

import pytest

from tests.helpers import FORK, LOCAL, STUB, Folder, Project, codes
from tests.operations.packs import running_pack
from tests.operations.test_check_pack import TOKEN


@pytest.mark.parametrize("target", ["out", "out.zip"])
def test_another_library_takes_what_is_exported(forked, tmp_path, target):
    forked.append(FORK, "\nMine.\n")
    forked.write(".gitignore", ".env\n")
    forked.write(f"{LOCAL}/pdf/.env", "TOKEN=hunter2\n")
    before, to = forked.snapshot(), tmp_path / target
    assert forked.json("export", "--to", to, "--dry-run")["skills"] == {"notes": 1, "pdf": 4}
    assert not to.exists()

    assert codes(forked.json("export", "--to", to)) == []

    other = Project(tmp_path / "other")
    other.run("add", to)
    assert other.served("pdf").endswith("Mine.\n") and LOCAL not in other.served("pdf")
    assert other.snapshot()["skill-library/upstream/out/pdf/scripts/fill.py"][1]
    assert "dangling" not in codes(other.json("check"))
    assert not (other / ".agents/skills/pdf/.env").exists() and not (to / "pdf/.env").exists()
    assert forked.snapshot() == before


def test_one_skill_for_an_upload(forked, tmp_path):
    (forked / f"{LOCAL}/pdf/outside").symlink_to("../../../skillman.toml")
    to = tmp_path / "pdf.skill"
    assert ".zip" in forked.run("export", "--to", tmp_path / "pdf.tar.gz", status=2).err
    assert "holds one skill" in forked.run("export", "--to", to, status=2).err

    assert codes(forked.json("export", "pdf", "--to", to)) == ["odd-file", "sibling"]

    first, names = to.read_bytes(), zipfile.ZipFile(to).namelist()
    assert names == ["pdf/SKILL.md", "pdf/forms.md", "pdf/logo.png", "pdf/scripts/fill.py"]
    forked.run("export", "pdf", "--to", to, "--force")
    assert to.read_bytes() == first


def test_nothing_is_replaced_unasked(installed, tmp_path):
    out = Folder(tmp_path / "out")
    out.write("pdf/old.md", "Old.")
    assert "--force" in installed.run("export", "--to", out, status=2).err
    assert list(out.snapshot()) == ["pdf/old.md"]

    installed.run("export", "--to", out, "--force")

    assert (out / "pdf/SKILL.md").exists() and not (out / "pdf/old.md").exists()


@pytest.mark.parametrize("to", [LOCAL, ".claude/skills", ".agents/skills/pdf/inner"])
def test_not_even_by_force_into_the_library(forked, to):
    error = forked.run("export", "--to", forked / to, "--force", status=2).err
    assert "belongs to the library" in error


def test_a_quarantined_fork_is_not_what_is_exported(forked, tmp_path):
    forked.write(FORK, STUB)
    assert "not-the-fork" in codes(forked.json("export", "--to", tmp_path / "out"))
    assert "Setup of pdf" in (tmp_path / "out/pdf/SKILL.md").read_text()


@pytest.mark.parametrize("forks", [False, True])
@pytest.mark.parametrize("command", ["export", "eject"])
def test_what_is_run_still_runs(empty, tmp_path, command, forks):
    empty.run("add", running_pack(tmp_path / "kit").url)
    if forks:
        empty.run("fork", "main")
    folder = empty / ".claude/skills/main" if command == "eject" else tmp_path / "out/main"

    empty.run(command, *["--to", folder.parent] * (command == "export"))

    def run(line, *variables):
        variables = os.environ | dict.fromkeys(variables, str(folder))
        return subprocess.check_output(line, shell=True, cwd=empty.root, env=variables, text=True)

    text = (folder / "SKILL.md").read_text()
    commands = re.findall(r"!`(.*?)`", text) + re.findall(r"```!\n(.*?)\n", text)
    said = [run(it, "CLAUDE_SKILL_DIR").strip() for it in commands]
    assert said == ["shared", "own", "shared", "shared", "other"]
    assert f"Bash({commands[0]})" in text and "Read `_support/bin/shared.sh`" in text
    assert run(re.search(r"command: (.*?) >", text)[1], "CLAUDE_PLUGIN_ROOT") == "shared\n"


def test_a_script_that_finds_files_from_the_project_is_named(empty, tmp_path):
    kit = running_pack(tmp_path / "kit")
    kit.write("skills/main/wrap.sh", "${CLAUDE_PLUGIN_ROOT}/bin/shared.sh\n", 0o755)
    kit.commit()
    empty.run("add", kit.url)

    [notice] = empty.json("export", "--to", tmp_path / "out")["notices"]
    empty.run("eject")

    assert notice["code"] == "script-path" and "wrap.sh" in notice["message"]
    assert subprocess.check_output(["sh", ".claude/skills/main/wrap.sh"], cwd=empty.root)


def test_a_variable_is_not_written_where_yaml_would_take_it_for_syntax(empty, pack, tmp_path):
    pack.release("pdf", "name:", "allowed-tools: [Read, Bash(skills/pdf/scripts/fill.py)]\nname:")
    empty.run("add", pack.url)
    empty.run("fork", "pdf")

    empty.run("export", "--to", tmp_path / "out")

    assert "[Read, Bash(scripts/fill.py)]" in (tmp_path / "out/pdf/SKILL.md").read_text()


def test_the_folder_of_a_skill_that_no_longer_serves_is_named(installed, tmp_path):
    out = tmp_path / "out"
    installed.run("export", "--to", out)
    assert "leftover" not in codes(installed.json("export", "pdf", "--to", out, "--force"))
    installed.run("disable", "notes")

    notice = installed.json("export", "--to", out, "--force")["notices"][-1]

    assert (notice["code"], notice["skill"]) == ("leftover", "notes")
    assert (out / "notes/SKILL.md").exists()


def test_a_secret_or_a_template_in_one_s_own_skill_is_a_warning(empty, tmp_path):
    empty.run("new", "mine")
    empty.append(f"{LOCAL}/mine/SKILL.md", f"Use {TOKEN}.\n")

    report = empty.json("export", "--to", tmp_path / "mine.zip")

    assert {notice["code"] for notice in report["notices"]} == {"template", "secret"}


@pytest.mark.parametrize("cause", ["inner/SKILL.md", "201 files", "argument-hint"])
def test_what_would_fail_as_an_upload_is_said(empty, pack, tmp_path, cause):
    if cause == "argument-hint":
        pack.replace("skills/notes/SKILL.md", "name: notes", "name: notes\nargument-hint: FILE")
    elif cause == "201 files":
        for number in range(200):
            pack.write(f"skills/notes/{number}.txt", "A note.\n")
    else:
        pack.write(f"skills/notes/{cause}", STUB)
    pack.commit()
    empty.run("add", pack.url)

    (notice,) = empty.json("export", "notes", "--to", tmp_path / "notes.skill")["notices"]

    assert notice["code"] == "upload" and cause in notice["message"]
    assert empty.json("export", "notes", "--to", tmp_path / "folder")["notices"] == []
