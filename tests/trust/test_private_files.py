"""Private files stay out of git, and beside the copy that serves."""

import os
import shutil
import stat
import sys
import zipfile

import pytest

from tests.helpers import (
    FORK,
    LOCAL,
    STUB,
    UPSTREAM,
    Folder,
    Pack,
    actions,
    assert_clone_passes,
    codes,
    in_git,
    skill_text,
    skillman,
)

SECRET = "TOKEN=not-for-git\n"
ENV = ".agents/skills/pdf/.env"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("commit", [[], ["--no-commit"]])
def test_a_private_file_follows_the_copy_that_serves(installed, pack, commit):
    def run(*command, status=0):
        installed.run(*command, *commit * (command != ("sync",)), status=status)
        assert (installed.read(ENV), mode(installed / ENV)) == (SECRET, 0o600), command
        assert len(list(installed.root.glob("skill-library/**/.env"))) == 1, command
        assert not in_git(installed, SECRET), command

    installed.write(ENV, SECRET, 0o600)
    run("sync")
    assert installed.states()["pdf"] == "upstream"
    pack.write("skills/pdf/new.md", "New.\n")
    pack.commit()
    run("update")
    run("fork", "pdf")
    installed.append(FORK, "\nMine.\n")
    pack.write("skills/pdf/newer.md", "Newer.\n")
    pack.release("pdf", "point 1", "point one")
    run("merge-upstream")
    installed.write(FORK, STUB)
    run("sync", status=1)
    run("restore", "pdf")
    run("unfork", "pdf")
    run("undo")
    assert "Mine." in installed.served("pdf")


def test_with_no_copy_left_it_is_set_aside_and_undo_brings_it_back(installed):
    installed.write(ENV, SECRET)

    report = installed.json("remove", "pdf")

    [aside] = (installed / ".git/skillman/set-aside").iterdir()
    assert (aside / ".env").read_text() == SECRET
    assert str(aside) in report["notices"][0]["message"]
    installed.run("undo")
    assert installed.read(ENV) == SECRET and not in_git(installed, SECRET)


@pytest.mark.parametrize("rule", [".env", "/.agents/skills/mine/.env", "/.agents/**/.env"])
def test_an_adopted_folder_keeps_its_private_file_private(empty, rule):
    empty.write(".gitignore", f"{rule}\n")
    empty.write(".agents/skills/mine/SKILL.md", skill_text("mine"))
    empty.write(".agents/skills/mine/.env", SECRET)

    empty.run("adopt")
    empty.commit()
    empty.run("sync")

    assert empty.read(f"{LOCAL}/mine/.env") == SECRET and not in_git(empty, SECRET)


@pytest.mark.parametrize(
    "rules", [".git/info/exclude", f"{LOCAL}/pdf/.gitignore", "~/.config/git/ignore"]
)
def test_every_place_that_git_reads_rules_from_counts(forked, home, rules):
    forked.write(rules.replace("~", str(home)), "*.csv\r\n")
    forked.write(f"{LOCAL}/pdf/keys/a.csv", SECRET)

    forked.run("accept", "pdf")

    assert not in_git(forked, SECRET)


def test_what_upstream_ships_is_the_skills_whatever_the_rules_say(empty, pack):
    pack.write("skills/pdf/.env", "EXAMPLE=1\n")
    pack.commit()

    empty.run("add", pack.url)
    empty.run("fork", "pdf")

    assert empty.git("show", f"HEAD:{LOCAL}/pdf/.env") == "EXAMPLE=1"
    assert "private-file" not in codes(empty.json("check"))


def test_check_names_one_that_is_committed(forked):
    forked.write(ENV, SECRET)
    forked.git("add", "-f", f"{LOCAL}/pdf/.env")
    forked.commit()

    [notice] = [it for it in forked.json("check")["notices"] if it["code"] == "private-file"]

    assert "git rm --cached" in notice["hint"] and "History" in notice["hint"]


def test_ignore_that_comes_to_name_a_tracked_file_loses_nothing(forked):
    forked.write(f"{LOCAL}/pdf/notes.txt", "Mine.\n")
    forked.replace("skillman.toml", "agents =", 'ignore = ["*.txt"]\nagents =')
    forked.commit()

    assert "still-tracked" in codes(forked.json("accept", "pdf"))

    assert forked.git("show", f"HEAD:{LOCAL}/pdf/notes.txt") == "Mine."


@pytest.mark.parametrize("name", [".SKILL.md.swp", "SKILL.md~", "#SKILL.md#", ".venv/bin/python"])
def test_litter_that_comes_and_goes_is_nothing(installed, name):
    installed.write(f".agents/skills/pdf/{name}", "x" * 9000)
    assert installed.json("sync")["changes"] == []
    (installed / f".agents/skills/pdf/{name}").unlink()

    assert installed.json("sync")["changes"] == []
    assert installed.states()["pdf"] == "upstream"


def test_an_installed_tree_is_not_even_listed(forked, monkeypatch):
    forked.write(f"{LOCAL}/pdf/node_modules/a/index.js", "1\n")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))

    forked.run("sync")

    assert listed and not [path for path in listed if "node_modules" in path]


def test_a_skills_own_file_keeps_its_mode(installed, pack):
    (installed / ".agents/skills/pdf/forms.md").chmod(0o600)
    installed.run("fork", "pdf")
    pack.write("skills/pdf/new.md", "New.\n")
    pack.release("pdf", "point 1", "point one")

    installed.run("merge-upstream")

    assert mode(installed / f"{LOCAL}/pdf/forms.md") == 0o600


def test_a_read_only_subfolder_stops_nothing(forked, pack):
    """Root may write anywhere, so as root the commands run without that right."""
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if drop and not shutil.which("setpriv"):
        pytest.skip("root cannot give up its rights here")
    pack.write("skills/pdf/scripts/new.py", "1\n")
    pack.release("pdf", "point 1", "point one")
    for folder in (f"{LOCAL}/pdf/scripts", f"{UPSTREAM}/pack/pdf/scripts"):
        (forked / folder).chmod(0o555)

    for command in (["merge-upstream"], ["unfork", "pdf"], ["undo"]):
        arguments = [*drop, sys.executable, "-m", "skillman", "-C", str(forked), *command]
        assert os.spawnvp(os.P_WAIT, arguments[0], arguments) == 0

    assert forked.served("pdf", "scripts/new.py") == "1\n"


def test_a_folder_that_is_included_again_does_not_bring_its_files(forked):
    forked.write(".gitignore", "**/data/**\n!**/data/**/\n!**/data/**/.gitkeep\n")
    forked.write(f"{LOCAL}/pdf/data/raw/x.csv", SECRET)
    forked.write(f"{LOCAL}/pdf/data/raw/.gitkeep", "")

    forked.run("improve", "pdf", "--section", "Steps", "--add", "Mine.")

    assert not in_git(forked, SECRET)
    assert f"{LOCAL}/pdf/data/raw/.gitkeep" in forked.git("ls-files")


@pytest.mark.parametrize("folder", [".agents/skills", ".claude/skills"])
def test_a_rule_about_a_served_path_counts(forked, folder):
    forked.write(".gitignore", f".claude/\n/{folder}/pdf/customers.csv\n")
    forked.write(f"{LOCAL}/pdf/customers.csv", SECRET)
    forked.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")

    forked.run("accept", "pdf")

    assert not in_git(forked, SECRET) and forked.git("show", f"HEAD:{LOCAL}/pdf/mine.md")


def test_adopt_leaves_a_skill_that_git_ignores_until_it_is_asked_for(empty):
    empty.write(".gitignore", ".claude/\n")
    empty.write(".claude/skills/mine/SKILL.md", skill_text("mine"))
    empty.write(".claude/skills/mine/.env", SECRET)

    [left] = [it for it in empty.json("adopt")["notices"] if it["code"] == "left"]
    assert "--ignored" in left["hint"] and not in_git(empty, "Steps of mine")
    assert not (empty / ".claude/skills/mine").is_symlink()

    assert actions(empty.json("adopt", "--ignored")) == {"mine": "local"}
    empty.commit()
    assert empty.served("mine", ".env") == SECRET and not in_git(empty, SECRET)


@pytest.mark.parametrize("name", ["private", "pdf"])
def test_a_skill_that_git_ignores_is_changed_and_enters_no_git_object(installed, name, tmp_path):
    installed.write(".gitignore", f"{LOCAL}/{name}/\n")
    installed.commit()
    if name == "private":
        installed.write(f"{LOCAL}/private/SKILL.md", skill_text("private"))

    report = installed.json("improve", name, "--section", SECRET, "--add", "Mine.")

    assert "not-committed" in codes(report) and "Mine." in installed.served(name)
    assert not in_git(installed, SECRET.strip()) and not in_git(installed, "Steps of private")
    assert_clone_passes(installed)
    assert name not in installed.json("export", "--to", tmp_path / "out")["skills"]
    installed.run("gc", "--days", "0")
    installed.run("undo")
    assert "Mine." not in installed.served(name)


@pytest.mark.parametrize("name", [".env", "notes/customers.csv"])
def test_an_archives_private_file_is_neither_committed_nor_exported(empty, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.writestr("mine/SKILL.md", skill_text("mine"))
        archive.writestr("mine/.gitignore", "*.csv\n")
        archive.writestr(f"mine/{name}", SECRET)

    assert "odd-file" in codes(empty.json("add", tmp_path / "mine.zip"))
    empty.run("export", "--to", tmp_path / "out")

    assert not in_git(empty, SECRET) and not (tmp_path / "out/mine" / name).exists()
    assert empty.json("update")["changes"] == []


@pytest.mark.parametrize(
    "name", [".env", ".env.local", "prod.env", "id_ed25519", "keys/tls.key", "credentials.json"]
)
def test_the_usual_names_of_secrets_need_no_rule(home, tmp_path, name):
    user = Folder(home)
    user.write(".claude/skills/mine/SKILL.md", skill_text("mine"))
    user.write(f".claude/skills/mine/{name}", SECRET)
    harmless = [".env.example", "id_ed25519.pub", "references/secrets.md", "scripts/credentials.py"]
    for path in harmless:
        user.write(f".claude/skills/mine/{path}", "Harmless.\n")

    skillman("-g", "adopt")
    skillman("-g", "export", "--to", tmp_path / "mine.skill")

    assert not in_git(home / ".local/share/skillman/library", SECRET)
    with zipfile.ZipFile(tmp_path / "mine.skill") as upload:
        assert {*upload.namelist()} == {f"mine/{path}" for path in ("SKILL.md", *harmless)}
    assert user.read(f".claude/skills/mine/{name}") == SECRET


def test_a_link_in_a_folder_source_does_not_bring_a_private_file(empty, tmp_path):
    source = Pack(tmp_path / "source", "mine")
    source.write(".env", SECRET)
    (source / "skills/mine/settings").symlink_to("../../.env")

    empty.run("add", source.root)

    assert not in_git(empty, SECRET)


def test_a_git_query_that_fails_is_an_error(forked):
    forked.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")
    forked.write(".git/index", "damaged")

    assert "index" in forked.run("accept", "pdf", "--no-commit", status=2).err
