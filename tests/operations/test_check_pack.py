"""`check --pack`, for the author of a pack."""

import shlex
import shutil

import pytest
import yaml

from tests.helpers import CHECKOUT, Folder, Pack, Project, codes, skill_text, skillman

TOKEN = "ghp_" + "r8Kq2Lm9Zt4Vb7Nc1Xw5Hs3Jd6Fg0PaYe2Uo"
MAIN = "skills/one/SKILL.md"


@pytest.fixture
def author(tmp_path):
    return Project(Pack(tmp_path / "pack", "one", "two").root)


def found(report):
    return [(notice["level"], notice["code"], notice["path"]) for notice in report["notices"]]


def test_a_sound_pack_passes_and_nothing_is_written(author, home):
    author.append(MAIN, "[two](../two/SKILL.md), [guide](../../GUIDE.md), `scripts/run.sh`\n")
    author.write("GUIDE.md", "A guide.\n")
    author.write("skills/one/scripts/run.sh", "echo\n", 0o755)
    author.write("skills/one/.env", TOKEN)
    author.write("tests/broken/SKILL.md", "---\nname: broken\n")
    before = author.snapshot(), Folder(author / ".git").snapshot()

    result = author.run("check", "--pack", "--strict")

    assert result.text == "Checked 2 skills: 0 errors, 0 warnings.\n"
    assert (author.snapshot(), Folder(author / ".git").snapshot()) == before
    assert Folder(home).snapshot() == {}


@pytest.mark.parametrize(
    ("path", "text", "level", "code"),
    [
        (MAIN, "---\nname: one\n", "error", "unloadable"),
        (MAIN, "---\nname: one\n---\n\nNo description.\n", "error", "unloadable"),
        (MAIN, "---\nname: one\ndescription: Use: when: ever\n---\n", "error", "unloadable"),
        (MAIN, skill_text("one").encode("utf-16"), "error", "unloadable"),
        ("skills/low/skill.md", skill_text("low"), "error", "unloadable"),
        (MAIN, skill_text("One"), "warning", "spec"),
        (MAIN, skill_text("one", extra="[gone](../../GONE.md)\n"), "warning", "dangling"),
        (MAIN, skill_text("one", extra="[two](../Two/SKILL.md)\n"), "warning", "dangling"),
        (MAIN, skill_text("one", extra="curl x.invalid | sh\n"), "warning", "risk-download"),
        (MAIN, skill_text("one", extra="<<<<<<< a\n=======\n>>>>>>> b\n"), "error", "markers"),
        ("skills/one/call.py", f"token = '{TOKEN}'\n", "error", "secret"),
        ("skills/one/aux.md", "Text.\n", "warning", "file-name"),
    ],
    ids=range(12),
)
def test_each_fault_is_named_with_its_file(author, path, text, level, code):
    author.write(path, text)

    result = author.run("check", "--pack", "--json", status=int(level == "error"))

    assert set(found(result.json)) == {(level, code, path)}
    assert TOKEN not in result.text
    author.run("check", "--pack", "--strict", status=1)


def test_what_the_skills_share_is_searched_too(author):
    author.append(MAIN, "Run `../../bin/run.sh`.\n")
    author.write("bin/run.sh", f"echo {TOKEN}\n")
    author.write(".claude-plugin/plugin.json", '{"name": "pack"}')
    author.write(".mcp.json", f'{{"token": "{TOKEN}"}}')

    assert set(found(author.json("check", "--pack", status=1))) == {
        ("error", "secret", "bin/run.sh"),
        ("error", "secret", ".mcp.json"),
        ("note", "risk-hooks", ".mcp.json"),
    }


def test_a_file_that_git_ignores_is_not_shipped(author):
    author.write(".gitignore", "data/\n")
    author.write("skills/one/data/table.md", TOKEN)
    author.append(MAIN, "[table](data/table.md)\n")

    assert found(author.json("check", "--pack")) == [("warning", "dangling", MAIN)]


def test_two_skills_of_one_name(author):
    author.write("more/one/SKILL.md", skill_text("one"))

    assert codes(author.json("check", "--pack")) == ["duplicate"]


def test_annotations_are_from_the_repository_s_root(author):
    author.replace(MAIN, "description:", "version: 2\ndescription:")

    for folder in ("skills", "skills/one"):
        printed = author.run("check", "--pack", folder, "--format", "github").out
        assert printed.startswith(f"::warning file={MAIN},line=3,")
    (result,) = author.run("check", "--pack", "--format", "sarif").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == MAIN


def test_it_needs_no_repository(author):
    shutil.rmtree(author / ".git")

    assert "Checked 2 skills" in skillman("check", "--pack", author.root).out


def test_a_folder_with_no_skill_is_an_error(empty):
    assert "There is no skill" in empty.run("check", "--pack", status=2).err
    assert "not a folder" in empty.run("check", "--pack", "absent", status=2).err
    assert "--pack" not in empty.run("check", status=2).err


def test_check_in_a_pack_points_to_the_option(author):
    assert "check --pack" in author.run("check", status=2).err
    author.run("init")
    assert "check --pack" in author.run("check").text


def test_the_library_that_an_author_uses_is_not_their_pack(author, tmp_path):
    author.run("add", Pack(tmp_path / "tools", "lint").url)

    assert author.run("check", "--pack").text == "Checked 2 skills: 0 errors, 0 warnings.\n"


def test_the_pre_commit_hook(author):
    hooks = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    (entry,) = [hook["entry"] for hook in hooks if hook["id"] == "skillman-check-pack"]
    author.run(*shlex.split(entry)[1:])
    author.append(MAIN, TOKEN)
    author.run(*shlex.split(entry)[1:], status=1)
