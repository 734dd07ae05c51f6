"""Inputs that have broken other skill managers."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.helpers import FORK, LOCAL, SKILLMAN, UPSTREAM, Pack, actions, codes, git, skill_text

CLEAN = "---\nname: odd\ndescription: Be brief\n---\n\n# Odd\n"


def add(project, pack, files):
    for path, content in files.items():
        pack.write(f"skills/{path}", content)
    pack.commit()
    return project.run("add", pack.url)


def listed(project):
    return {skill["name"]: skill for skill in project.json("list")["skills"]}


def test_invalid_yaml_loads_with_a_warning(empty, pack):
    text = CLEAN.replace("Be brief", "Rule: be brief")

    assert "not valid YAML" in add(empty, pack, {"odd/SKILL.md": text}).err

    assert listed(empty)["odd"]["description"] == "Rule: be brief"
    assert empty.served("odd") == text


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\ufeff" + CLEAN, "odd"),
        ("\n\n" + CLEAN, "odd"),
        (CLEAN.replace("\n", "\r\n"), "odd"),
        (CLEAN.replace("Be brief", "|\n  Be brief"), "odd"),
        (CLEAN.replace("name: odd", "name: 123"), "123"),
    ],
)
def test_a_file_as_people_save_it_loads_like_the_clean_one(empty, pack, text, name):
    add(empty, pack, {"odd/SKILL.md": text})
    empty.run("fork", name)

    assert (listed(empty)[name]["description"], listed(empty)[name]["state"]) == (
        "Be brief",
        "fork",
    )
    assert empty.served(name) == text


def test_a_lower_case_file_name(empty, pack):
    assert "agents on Linux will miss it" in add(empty, pack, {"odd/skill.md": CLEAN}).err
    assert empty.served("odd", "skill.md") == CLEAN


@pytest.mark.parametrize(
    ("name", "folder"), [("other", "other"), ("Data Tools", "data-tools"), ("报表整理", "报表整理")]
)
def test_one_identity_and_a_safe_folder(empty, pack, name, folder):
    add(empty, pack, {"odd/SKILL.md": CLEAN.replace("odd", name)})

    empty.run("fork", name)

    assert sorted(listed(empty)) == sorted([name, "notes", "pdf"])
    assert (
        empty.run("which", name).out
        == empty.run("which", folder).out
        == f"{empty}/{LOCAL}/{folder}\n"
    )


def test_unsafe_names_are_refused_and_the_rest_installs(empty, pack):
    files = {"a/SKILL.md": CLEAN.replace("odd", "../x"), "b/SKILL.md": CLEAN.replace("odd", "PDF")}

    result = add(empty, pack, files)

    assert "'../x'" in result.err
    assert "'PDF' (skills/b) is refused" in result.err
    assert list(empty.states()) == ["notes", "pdf"]


def test_one_name_twice_has_a_stated_winner(empty, pack, tmp_path):
    result = add(empty, pack, {"old/pdf/SKILL.md": skill_text("pdf")})
    assert "skills/pdf wins over skills/old/pdf" in result.err

    assert "pack wins over other" in empty.run("add", Pack(tmp_path / "other", "pdf").url).err

    assert (empty / f"{UPSTREAM}/other/pdf/SKILL.md").exists()
    assert empty.run("which", "pdf").out.endswith(f"{UPSTREAM}/pack/pdf\n")
    empty.run("remove", "pack")
    assert empty.served("pdf") == skill_text("pdf")


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_skill_at_the_root(empty, tmp_path, as_folder):
    pack = Pack(tmp_path / "solo")
    pack.write("SKILL.md", CLEAN)
    pack.write("scripts/go.sh", "echo\n")
    pack.commit()

    empty.run("add", pack.root if as_folder else pack.url)

    assert sorted(os.listdir(empty / ".agents/skills/odd")) == ["SKILL.md", "scripts"]


def test_a_nested_skill_is_part_of_its_parent(empty, pack):
    assert "nested SKILL.md" in add(empty, pack, {"pdf/examples/odd/SKILL.md": CLEAN}).err
    assert list(empty.states()) == ["notes", "pdf"]
    assert empty.served("pdf", "examples/odd/SKILL.md") == CLEAN


def test_a_mode_survives_add_fork_merge_and_clone(forked, pack, tmp_path):
    forked.append(f"{LOCAL}/pdf/scripts/fill.py", "print('mine')\n")
    pack.write("skills/pdf/scripts/fill.py", "import os\n\nprint('fill')\n")
    pack.commit()

    forked.run("merge-upstream")

    assert os.access(
        forked.clone(tmp_path / "clone") / ".agents/skills/pdf/scripts/fill.py", os.X_OK
    )


def test_lfs_pointers_and_submodules_are_named(empty, pack):
    pack.write("skills/pdf/big.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    pack.commit()
    pack.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},skills/vendor")
    pack.git("commit", "-qm", "submodule")

    result = empty.run("add", pack.url)

    assert "big.bin is a Git LFS pointer" in result.err
    assert "skills/vendor was not searched: it is a submodule" in result.err


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_link_is_never_followed_out_of_the_source(empty, pack, tmp_path, as_folder):
    (tmp_path / "private.txt").write_text("private")
    links = {"up": "../../../private.txt", "absolute": tmp_path / "private.txt", "loop": "loop"}
    for name, target in (links | {"parent": "..", "inside.md": "../notes/SKILL.md"}).items():
        (pack / f"skills/pdf/{name}").symlink_to(target)
    pack.commit()

    result = empty.run("add", pack.root if as_folder else pack.url)

    for name in [*links, "parent"]:
        assert f"{name} is a link that leaves the source, dangles or loops" in result.err
        assert not os.path.lexists(empty / f".agents/skills/pdf/{name}")
    assert empty.served("pdf", "inside.md") == pack.read("skills/notes/SKILL.md")


def test_adding_a_second_skill_keeps_the_first(empty, pack):
    empty.run("add", pack.url, "--skill", "pdf")
    assert list(empty.states()) == ["pdf"]
    empty.run("add", pack.url, "--skill", "notes")
    empty.run("update")
    assert list(empty.states()) == ["notes", "pdf"]


def test_a_token_in_a_url_is_never_stored_or_printed(empty, pack, home, tmp_path):
    typed = "https://me:s3cr3t@127.0.0.1/team/pack.git"
    git(home, "config", "--global", f"url.{pack.url}.insteadOf", typed)

    assert "s3cr3t" not in empty.run("add", typed).text

    assert 'url = "https://127.0.0.1/team/pack.git"' in empty.read("skillman.toml")
    stored = [*empty.root.rglob("*"), *(home / ".cache").rglob("*")]
    assert not [path for path in stored if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_a_private_source_fails_at_once_without_a_terminal(empty):
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="private"')
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for user in ("", "me:s3cr3t@"):
            url = f"http://{user}127.0.0.1:{server.server_port}/private.git"
            command = [*SKILLMAN, "-C", empty.root, "add", url]
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
            )
            assert (done.returncode, b"s3cr3t" in done.stderr) == (2, False)
            assert b"no credentials were at hand" in done.stderr
        server.shutdown()
    assert list(empty.root.iterdir()) == []


@pytest.mark.parametrize("commands", [["update", "merge-upstream"], ["merge-upstream"]])
def test_an_edit_to_an_installed_skill_survives_an_update(installed, pack, commands):
    installed.append(".agents/skills/pdf/SKILL.md", "\n## Mine\n\nKeep this.\n")
    installed.write(".agents/skills/pdf/mine.md", "And this.\n")
    pack.release("pdf", "point 1", "point one")

    for command in commands:
        installed.run(command)

    assert "Keep this." in installed.served("pdf")
    assert "point one" in installed.served("pdf")
    assert installed.served("pdf", "mine.md") == "And this.\n"
    assert installed.git("status", "--porcelain") == ""


def test_upstream_moves_the_folder(forked, pack):
    forked.append(FORK, "\nMine.\n")
    (pack / "office").mkdir()
    pack.git("mv", "skills/pdf", "office/documents")
    pack.replace("office/documents/SKILL.md", f"{UPSTREAM}/pack/pdf/", "office/documents/")
    pack.commit()

    forked.run("merge-upstream")

    assert f"`{LOCAL}/pdf/scripts/fill.py`" in forked.served("pdf")
    assert "Mine." in forked.served("pdf")
    assert forked.json("show", "pdf")["source_path"] == "office/documents"


@pytest.mark.parametrize("folder", ["pdf", "documents"])
def test_upstream_renames_the_skill(forked, pack, folder):
    forked.append(FORK, "\nMine.\n")
    pack.replace("skills/pdf/SKILL.md", "name: pdf", "name: documents")
    os.rename(pack / "skills/pdf", pack / f"skills/{folder}")
    pack.commit()

    forked.run("merge-upstream")

    assert forked.states() == {"documents": "fork", "notes": "upstream"}
    assert "Mine." in forked.served("documents")
    assert sorted(os.listdir(forked / ".agents/skills")) == ["documents", "notes"]


def test_upstream_deletes_the_skill(forked, pack):
    shutil.rmtree(pack / "skills/pdf")
    pack.commit()

    assert "deleted  pdf  (its fork keeps serving)" in forked.run("merge-upstream").out

    assert forked.states()["pdf"] == "fork"
    assert forked.run("merge-upstream").text.startswith(
        "Nothing to do.\nwarning: pdf: its original"
    )
    assert codes(forked.json("check")) == ["orphan"]


def test_an_editor_that_saves_crlf(forked, pack):
    for path in (FORK, f"{UPSTREAM}/pack/notes/SKILL.md"):
        forked.write(path, forked.read(path).replace("\n", "\r\n"))
    assert forked.run("diff", "pdf").out == ""
    assert forked.json("sync")["skills"] == []
    forked.append(FORK, "\r\nMine.\r\n")
    pack.release("pdf", "point 1", "point one")

    assert actions(forked.json("merge-upstream")) == {"pdf": "merged"}

    merged = forked.served("pdf")
    assert "point one" in merged and merged.endswith("Mine.\r\n")
    assert merged.count("\n") == merged.count("\r\n")


def test_litter_changes_nothing(forked, pack):
    forked.replace("skillman.toml", "agents =", 'ignore = ["*.log"]\nagents =')
    litter = [".DS_Store", "scripts/__pycache__/fill.pyc", "run.log"]
    for skill in ("pdf", "notes"):
        for path in litter:
            forked.write(f".agents/skills/{skill}/{path}", "litter")
    forked.write(f"{LOCAL}/.DS_Store", "litter")

    assert forked.run("sync").text == "Nothing to do.\n"
    assert forked.run("diff", "pdf").out == ""
    assert codes(forked.json("check", "--strict")) == []
    pack.write("skills/pdf/new.md", "New.\n")
    pack.commit()
    forked.run("merge-upstream")
    assert forked.served("pdf", "run.log") == "litter"
    assert "run.log" not in forked.git("ls-files")


def test_an_agent_folder_that_is_a_link_to_the_other(empty, pack):
    (empty / ".claude").mkdir()
    (empty / ".claude/skills").symlink_to("../.agents/skills")

    empty.run("add", pack.url)
    empty.run("fork", "pdf")

    assert (empty / ".claude/skills").is_symlink()
    assert (empty / ".claude/skills/pdf").resolve() == empty / f"{LOCAL}/pdf"
    assert empty.run("sync").text == "Nothing to do.\n"


def test_one_source_that_fails_stops_no_other(installed, pack, tmp_path):
    other = Pack(tmp_path / "other", "sheets")
    installed.run("add", other.url)
    shutil.rmtree(other.root)
    pack.release("pdf", "point 1", "point one")

    report = installed.json("update", status=1)

    assert (actions(report), codes(report)) == ({"pdf": "updated"}, ["source-failed"])
    assert installed.served("sheets") == skill_text("sheets")


def test_a_broken_release_does_not_take_away_the_working_skill(installed, pack):
    pack.write("skills/notes/SKILL.md", b"\xff\xfe-\0-\0-\0")
    pack.commit()

    assert "its last good version stays" in installed.run("update").err

    assert installed.served("notes") == skill_text("notes")
    assert json.loads(installed.read("skillman.lock"))["sources"]["pack"]["skills"]["notes"]
