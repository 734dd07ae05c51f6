"""Real processes, some of them at a real terminal."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import click
import pytest

from skillman._cli.main import SUMMARIES, cli
from tests.helpers import FORK, LOCAL, SKILLMAN, skillman


def at_terminal(project, *arguments, typed="", **variables):
    controller, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [*SKILLMAN, "-C", project.root, *arguments]
    with subprocess.Popen(command, env=os.environ | variables, **streams) as process:
        os.close(terminal)
        os.write(controller, typed.encode())
        screen = b""
        with suppress(OSError):
            while chunk := os.read(controller, 4096):
                screen += chunk
    os.close(controller)
    return process.returncode, screen.decode()


def test_colour_only_on_a_terminal(forked):
    assert "\x1b[32mfork" in at_terminal(forked, "list")[1]
    assert "\x1b" not in at_terminal(forked, "list", NO_COLOR="1")[1]
    assert b"\x1b" not in subprocess.check_output([*SKILLMAN, "-C", forked.root, "list"])


def test_a_fetch_shows_progress(empty, pack):
    assert "objects: 100%" in at_terminal(empty, "add", pack.url)[1]


@pytest.fixture
def conflicting(forked, pack):
    for number in "123":
        for title in ("Setup", "Checks")[: 1 + (number == "1")]:
            forked.replace(FORK, f"{title} of pdf, point {number}", f"{title} {number} mine")
            pack.release("pdf", f"{title} of pdf, point {number}", f"{title} {number} theirs")
    forked.write(f"{LOCAL}/pdf/logo.png", b"\0mine")
    pack.write("skills/pdf/logo.png", b"\0theirs")
    pack.commit()
    return forked


def test_each_conflict_is_offered_in_turn(conflicting):
    editor = "sed -i -e '/theirs/!d' -e s/theirs/edited/"

    status, screen = at_terminal(
        conflicting, "merge-upstream", typed="o\nt\nb\ne\nt\n", EDITOR=editor
    )

    assert status == 0, screen
    assert re.search(r"\x1b\[31m\[-[^]]*pdf.*\x1b\[32m\{\+[^}]*mine", screen), screen
    lines = [it.partition(":")[0] for it in conflicting.served("pdf").splitlines()]
    assert [it for it in lines if it.endswith(("mine", "theirs", "edited"))] == [
        *("Setup 1 mine", "Setup 2 theirs", "Setup 3 mine", "Setup 3 theirs", "Checks 1 edited")
    ]
    assert conflicting.served("pdf", "logo.png") == "\0theirs"


def test_what_is_skipped_waits(conflicting):
    before = conflicting.served("pdf")

    status, screen = at_terminal(conflicting, "merge-upstream", typed="t\nq\n")

    assert (status, screen.count(" of 5: pdf/"), conflicting.served("pdf")) == (1, 2, before)
    conflicting.run("merge-upstream", "--continue", "--ours")
    assert "Setup 1 theirs" in conflicting.served("pdf")


def test_completion_has_commands_and_skill_names(forked):
    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        variables = os.environ | words | {"_SKILLMAN_COMPLETE": "bash_complete"}
        return subprocess.check_output(SKILLMAN, env=variables, text=True).split()

    assert complete("skillman merge-") == ["plain,merge-upstream", "plain,merge-file"]
    assert complete(f"skillman -C {forked} diff p") == ["plain,pdf"]
    assert complete(f"skillman hold -C {forked} p") == ["plain,pack", "plain,pdf"]
    assert complete(f"skillman -C {forked} search --in p") == ["plain,pack"]


def test_every_command_takes_json_and_each_that_changes_takes_dry_run():
    reads = {"list", "show", "which", "diff", "log", "check", "doctor", "schedule", "demo"}
    reads |= {"get", "replay", "merge-file", "status", "search"}
    for name in SUMMARIES:
        command = cli.get_command(click.Context(cli), name)
        for each in getattr(command, "commands", {name: command}).values():
            flags = {flag for parameter in each.params for flag in parameter.opts}
            assert "--json" in flags and ("--dry-run" in flags) == (each.name not in reads)
        assert "Usage: " in skillman(name, "--help").out


def test_the_demo(tmp_path):
    steps = skillman("demo", "--json", "--keep", tmp_path / "demo").json["steps"]

    question, damage = (it["output"] for it in steps if it["status"] == 1)
    assert "conflict" in question and "quarantined" in damage
    text = (tmp_path / "demo/project/.agents/skills/release-notes/SKILL.md").read_text()
    assert "Group the commits under Added, Changed, Fixed and Removed." in text
    assert "A removed feature took our customers by surprise" in steps[-5]["output"]
    assert "4. Thank new contributors.\n5. Put security fixes first.\n" in text


def test_init_offers_the_agents_that_it_finds(empty, home):
    for folder in (".junie", ".kiro"):
        (home / folder).mkdir()

    status, screen = at_terminal(empty, "init", typed="\n\n")

    assert status == 0 and "Found kiro, which needs copies" in screen
    assert 'agents = ["claude", "junie"]' in empty.read("skillman.toml")
