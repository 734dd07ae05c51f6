"""How much a command prints, and where its shared options may stand."""

import os
import subprocess

import click
import pytest

from skillman._cli.output import a_few, notice_lines
from skillman._skill.notice import Notice
from tests.helpers import SKILLMAN, Pack, skill_text, skillman

NAMES = [f"skill-{number:02}" for number in range(30)]


@pytest.fixture
def large(tmp_path):
    pack = Pack(tmp_path / "large")
    for name in NAMES:
        pack.write(f"{name}/SKILL.md", skill_text(name))
        pack.write(f"{name}/run.sh", "echo hello\n", 0o755)
    pack.commit()
    return pack


def test_a_large_change_is_a_screenful_and_the_rest_is_kept(empty, large):
    result = empty.run("add", large.url)

    assert len(result.text.splitlines()) <= 12
    assert "added  30 skills: skill-00, skill-01" in result.out
    assert "and 29 more like it, in skill-01" in result.err
    assert ".git/skillman/last-report.txt" in result.out
    kept = empty.read(".git/skillman/last-report.txt")
    assert all(f"added  {name}\n" in kept and f"{name}: a new script" in kept for name in NAMES)


def test_a_dry_run_sums_up_and_shows_more_when_asked(empty, large):
    short = empty.run("add", large.url, "--dry-run").text
    assert len(short.splitlines()) <= 12 and "60 files, +" in short and "link 60 paths" in short

    assert "would link .claude/skills/skill-29" in empty.run("add", large, "--dry-run", "-v").out
    assert empty.run("add", large.url, "--diff").out.count("+echo hello") == 30
    whole = empty.json("add", large.url, "--dry-run")
    assert len(whole["skills"]) == 30 and whole["diff"].count("+echo hello") == 30
    assert list(empty.root.iterdir()) == []


def test_a_small_dry_run_shows_its_text(installed, pack):
    pack.release("notes", "point 1", "first point")
    assert "+Setup of notes, first point" in installed.run("update", "--dry-run").out


def test_the_library_may_be_named_after_the_command(installed, pack):
    skillman("add", "-g", pack.url, "--skill", "notes")

    assert "pdf" in skillman("list", "-C", installed).out
    assert [it["name"] for it in skillman("list", "-g", "--json").json["skills"]] == ["notes"]
    assert skillman("config", "-C", installed).out == installed.run("config").out
    assert "not both" in skillman("-g", "list", "-C", installed, status=2).err


def test_at_a_terminal_a_long_text_is_paged_and_a_change_is_not(empty, large, tmp_path):
    pty = pytest.importorskip("pty")

    def paged(*arguments):
        ours, theirs = pty.openpty()
        copy = tmp_path / arguments[0]
        variables = os.environ | {"PAGER": f"dd status=none of={copy}", "LINES": "5"}
        command = [*SKILLMAN, "-C", str(empty), *arguments]
        subprocess.run(command, stdin=theirs, stdout=theirs, env=variables, check=True, timeout=60)
        os.close(ours), os.close(theirs)
        return copy.read_text() if copy.exists() else None

    assert paged("add", str(large), "--skill", "skill-00") is None
    assert "skill-00" in paged("show", "skill-00")


@pytest.mark.parametrize(
    ("width", "expected"),
    [(30, "alpha, beta, gamma, delta"), (24, "alpha, beta and 2 more"), (1, "alpha and 3 more")],
)
def test_as_many_names_as_fit(width, expected):
    assert a_few(["alpha", "beta", "alpha", "gamma", "delta"], width) == expected


def test_at_a_terminal_a_notice_breaks_between_words_and_never_in_a_command(monkeypatch):
    hint = "If so, run `skillman restore --pristine` again."
    notice = Notice("note", "any", "the upstream copy was edited in place", hint=hint)
    assert len(notice_lines(notice)) == 2
    monkeypatch.setenv("COLUMNS", "32")
    for stream in ("stdout", "stderr"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    assert [*map(click.unstyle, notice_lines(notice))] == [
        *("note: the upstream copy was", "    edited in place"),
        *("  hint: If so, run", "    `skillman restore --pristine`", "    again."),
    ]
