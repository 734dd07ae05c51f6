"""What is too large is refused quickly, and nothing that is stored can steer a write or git."""

import json
import os
import resource
import subprocess

import pytest

from skillman._skill import limits
from tests.helpers import LOCAL, SKILLMAN, Folder, skill_text

LAUGHS = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefghijk", "bcdefghijkl", strict=True)
)


def with_fields(fields):
    return skill_text("big").replace("description:", f"{fields}description:")


EXCESS = {
    "32 MiB for a file": lambda it: os.truncate(it / "SKILL.md", 8 << 30),
    "10,000 files": lambda it: [
        os.link(it / "SKILL.md", it / f"{n}") for n in range(limits.SKILL_FILES)
    ],
    "40 nested folders": lambda it: it.write("d/" * 300 + "file", "deep"),
    "aliases expanded": lambda it: it.write("SKILL.md", with_fields(LAUGHS)),
    "50 levels": lambda it: it.write("SKILL.md", with_fields(f"a: {'[' * 900}{']' * 900}\n")),
    "65,536 characters": lambda it: it.write("SKILL.md", with_fields("# filler\n" * 100_000)),
}


def capped(project, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    command = [*SKILLMAN, "-C", project.root, *arguments]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)


@pytest.mark.parametrize("limit", EXCESS)
def test_past_a_limit_one_skill_is_refused_and_the_rest_go_on(empty, pack, limit):
    big = Folder(pack / "skills/big")
    big.write("SKILL.md", skill_text("big"))
    EXCESS[limit](big)

    added = capped(empty, "add", pack.root)
    assert (added.returncode, limit in added.stderr) == (0, True), added.stderr
    assert list(empty.states()) == ["notes", "pdf"]

    (empty / LOCAL).mkdir()
    big.root.rename(empty / f"{LOCAL}/big")
    checked = capped(empty, "check")
    assert (checked.returncode, limit in checked.stdout) == (1, True), checked.stderr


def test_a_git_tree_that_expands_without_end(empty, pack):
    def make_tree(lines):
        command = ["git", "-C", pack.root, "mktree"]
        return subprocess.check_output(command, input="\n".join(lines), text=True).strip()

    blob = pack.git("rev-parse", "HEAD:skills/notes/SKILL.md")
    tree = make_tree([f"100644 blob {blob}\tfile"])
    for _ in range(12):
        tree = make_tree([f"040000 tree {tree}\t{n}" for n in range(10)])
    skill = make_tree([f"100644 blob {blob}\tSKILL.md", f"040000 tree {tree}\tbomb"])
    for root in (skill, tree):
        pack.git("update-ref", "HEAD", pack.git("commit-tree", "-m", "bomb", root))
        done = capped(empty, "add", pack.url)
        assert (done.returncode, "over the limit" in done.stderr) == (2, True), done.stderr


def test_a_crafted_tree_cannot_write_outside_its_folder(empty, pack, tmp_path):
    def store(entries):
        raw = b"".join(b"%b\0%b" % (name.encode(), bytes.fromhex(id)) for name, id in entries)
        command = [
            "git",
            "-C",
            pack.root,
            "hash-object",
            "-w",
            "-t",
            "tree",
            "--literally",
            "--stdin",
        ]
        return subprocess.check_output(command, input=raw).decode().strip()

    blob = pack.git("rev-parse", "HEAD:skills/notes/SKILL.md")
    inner = store([("100644 escaped", blob)])
    odd = [("40000 ..", inner), ("40000 .GIT", inner), ("100644 ../escaped", blob)]
    root = store([*odd, ("100644 SKILL.md", blob), ("100644 a\\..\\..\\escaped", blob)])
    pack.git("update-ref", "HEAD", pack.git("commit-tree", "-m", "crafted", root))

    empty.run("add", pack.url)

    assert os.listdir(empty / ".agents/skills/notes") == ["SKILL.md"]
    assert not list(tmp_path.rglob("*escaped"))


@pytest.mark.parametrize(
    "setting",
    [
        'url = "--upload-pack=touch MARK"',
        'url = "ssh://-oProxyCommand=touch MARK/x"',
        'url = "ext::sh -c touch% MARK"',
        'url = "URL"\nref = "--upload-pack=touch MARK"',
        'url = "URL"\npath = "../.."',
    ],
)
def test_nothing_in_the_config_is_an_option_to_git(installed, pack, tmp_path, setting):
    setting = setting.replace("MARK", str(tmp_path / "mark")).replace("URL", pack.url)
    installed.replace("skillman.toml", f'url = "{pack.url}"', setting)

    assert "hint: " in installed.run("update", status=2).err

    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    "forged",
    [
        {"origin": {"source": "../../..", "path": "x", "commit": None}},
        {"origin": {"source": "pack", "path": "../../..", "commit": "--upload-pack=x"}},
        {"name": "../../../escaped"},
        {"rewrites": {"../../../escaped": [{"line": 0, "column": 0, "length": 0, "text": "x"}]}},
    ],
)
def test_forged_provenance_writes_nothing_outside(forked, pack, tmp_path, forged):
    path = f"{LOCAL}/pdf.provenance.json"
    forked.write(path, json.dumps(json.loads(forked.read(path)) | forged))
    pack.release("pdf", "point 1", "point one")

    for command in (["sync"], ["merge-upstream"], ["restore", "pdf"], ["accept", "pdf"]):
        forked.run(*command, status=None)

    assert not list(tmp_path.rglob("*escaped"))
    assert forked.states()["pdf"] == "fork"


def test_a_link_in_the_store_is_not_written_through(installed, tmp_path):
    (tmp_path / "outside").mkdir()
    (installed / LOCAL).symlink_to(tmp_path / "outside")

    assert "is a link" in installed.run("fork", "pdf", status=2).err

    assert os.listdir(tmp_path / "outside") == []


def test_an_edit_that_keeps_size_and_time_is_seen(forked):
    edits = {f"{LOCAL}/pdf": ("## ", ".. "), "skill-library/upstream/pack/notes": ("care", "CARE")}
    forked.run("sync")
    for folder, (old, new) in edits.items():
        path = forked / f"{folder}/SKILL.md"
        then = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(then.st_atime_ns, then.st_mtime_ns))

    found = {it["code"] for it in forked.json("check", status=1)["notices"]}

    assert found >= {"quarantined", "edited-in-place"}
