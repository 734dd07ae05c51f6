"""The guides' commands run as they are written, and the reference leaves nothing out."""

import json
import re
import shutil
import subprocess
import sys

import click
import pytest

from skillman._cli.main import SUMMARIES, cli
from skillman._library.agents import AGENTS
from skillman._model.policy import SETTINGS
from tests.helpers import CHECKOUT, LOCAL, Folder, Pack, Project, skill_text

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/*.md"))]
FORK = f"{LOCAL}/brainstorming/SKILL.md"

# It stands in for `claude -p`. It carries one edit, and has nothing to say to other requests.
CLAUDE = f"""#!{sys.executable}
import json, re, sys
answer = {{"findings": [], "objections": [], "lessons": [], "steps": [], "verdicts": []}}
if ids := re.findall(r'<question id="(\\w+)', sys.stdin.read()):
    answer["verdicts"] = [{{"id": id, "verdict": "carried", "reason": "As before."}} for id in ids]
    answer["replacements"] = [{{"path": "SKILL.md", "old": "docs/designs/", "new": "work/"}}]
usage = {{"input_tokens": 1, "output_tokens": 1}}
print(json.dumps({{"type": "result", "subtype": "success", "is_error": False, "usage": usage,
                  "structured_output": answer, "total_cost_usd": 0}}))
"""


class Guide:
    """The shell blocks of one page. Each is run once, in the page's order."""

    def __init__(self, page, folder):
        self.folder = folder
        self.left = re.findall(r"(?ms)^```sh\n(.*?)^```$", (CHECKOUT / page).read_text())

    def run(self, start, *, status=0, typed=None):
        """Run the next block, which has to start with these words."""
        block = self.left.pop(0)
        assert block.startswith(start)
        done = subprocess.run(
            ["bash", "-e", "-c", block],
            cwd=self.folder.root,
            input=typed or "",
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def github(tmp_path, home, monkeypatch):
    """A folder that git takes for github.com, and a PATH with `skillman` and a `claude`."""
    folder, user = tmp_path / "github", Folder(home)
    user.git("config", "--global", f"url.{folder.as_uri()}/.insteadOf", "https://github.com/")
    user.git("config", "--global", "user.name", "test")
    user.git("config", "--global", "user.email", "test@example.invalid")
    user.write("bin/skillman", f'#!/bin/sh\nexec "{sys.executable}" -m skillman "$@"\n', 0o755)
    user.write("bin/claude", CLAUDE, 0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    return folder


@pytest.fixture
def superpowers(github):
    pack = Pack(github / "obra/superpowers.git", "writing-skills", "requesting-code-review")
    text = skill_text("brainstorming", extra="## Saving\n\nSave it in `docs/superpowers/`.\n")
    pack.write("skills/brainstorming/SKILL.md", text)
    pack.commit()
    return pack


def test_the_readme(empty, superpowers):
    readme = Guide("README.md", empty)
    readme.left = [block for block in readme.left if ".venv" not in block]

    readme.run("skillman add")

    assert "`work/`" in empty.served("brainstorming") and readme.left == []


def test_getting_started(empty, superpowers, github, tmp_path):
    plugins = Pack(github / "anthropics/knowledge-work-plugins.git")
    plugins.write("sales/.claude-plugin/plugin.json", '{"name": "sales"}')
    plugins.write("sales/skills/forecast/SKILL.md", skill_text("forecast"))
    plugins.commit()
    guide = Guide("docs/start.md", empty)
    assert "3 skills" in guide.run("skillman add")

    guide.folder = copied = Project(tmp_path / "copied")
    shutil.copytree(superpowers / "skills/brainstorming", copied / ".claude/skills/brainstorming")
    copied.append(".claude/skills/brainstorming/SKILL.md", "\nAsk first.\n")
    guide.run("skillman adopt")
    assert copied.states()["brainstorming"] == "fork"

    guide.folder = empty
    assert "junie" in guide.run("skillman init")
    guide.run("skillman hook")
    assert (empty / ".codex/hooks.json").exists() and (empty / ".gemini/settings.json").exists()
    guide.run("skillman add")
    assert (empty / ".claude/skills/sales/.claude-plugin/plugin.json").exists()
    superpowers.release("requesting-code-review", "point 1", "point one")
    guide.run("skillman search")
    assert "point one" in empty.served("review")
    guide.run("skillman export")
    assert (empty / "brainstorming.skill").exists() and not (empty / "skill-library").exists()
    assert guide.left == []


def test_customising(empty, superpowers):
    empty.run("add", "obra/superpowers")
    guide = Guide("docs/customise.md", empty)

    guide.run("skillman improve brainstorming")
    guide.run("skillman improve --all")
    assert "Our audit requires it" in guide.run("skillman edits")
    superpowers.release("brainstorming", "`docs/superpowers/`", "`docs/designs/`")
    guide.run("skillman merge-upstream", status=1)
    assert "carried" in guide.run("SKILLMAN_MODEL")
    assert "No merge of brainstorming waits" in guide.run("skillman resolve")
    merged = empty.served("brainstorming")
    assert "`work/`" in merged and "accessibility" in merged

    empty.write(FORK, skill_text("brainstorming", sections=[]))
    assert "+Ask about accessibility" in guide.run("skillman restore")
    assert empty.served("brainstorming") == merged and guide.left == []


def test_teams(empty, superpowers, github, tmp_path):
    company = Project(github / "acme/skills.git")
    company.run("add", "obra/superpowers")
    company.run("improve", "brainstorming", "--section", "Ours", "--add", "Ask legal first.")
    guide = Guide("docs/teams.md", company)
    guide.run("skillman check")

    guide.folder = empty
    guide.run("skillman add acme/skills")
    assert "Ask legal first." in empty.served("brainstorming")

    guide.folder = company
    guide.run("git config")
    main = company.git("branch", "--show-current")
    company.git("branch", "pins")
    for branch, point in ((main, "point 1"), ("pins", "point 2")):
        company.git("switch", branch)
        superpowers.release("writing-skills", point, "a new point")
        company.run("update")
    assert "skillman.lock" in company.git("merge", main, check=False)
    guide.run("git restore")
    company.run("check")

    company.git("config", "--unset", "merge.skillman.driver")
    company.git("branch", "rules")
    for branch, rule in (("pins", "- Book a room."), ("rules", "- Invite support.")):
        company.git("switch", branch)
        company.run("improve", "brainstorming", "--section", "Ours", "--add", rule, "--why", branch)
    assert "CONFLICT" in company.git("merge", "pins", check=False)
    guide.run("git restore")
    assert "Book a room" in company.served("brainstorming")
    assert "Invite support" in company.served("brainstorming")
    assert [edit["why"] for edit in company.json("edits")["edits"]] == ["rules; pins"]

    guide.folder = superpowers
    assert "3 skills" in guide.run("skillman check --pack") and guide.left == []


def test_learning(empty, superpowers, home):
    empty.run("add", "obra/superpowers")
    empty.write("CLAUDE.md", "# Rules\n\n- Be brief.\n- Be brief.\n")
    guide = Guide("docs/learning.md", empty)

    assert "agent:claude" in guide.run("skillman learn --setup")
    assert "read the memory" in guide.run("skillman proposals")
    guide.run("skillman learn --dry-run")
    guide.run("skillman curate")
    assert empty.read("CLAUDE.md").count("Be brief") == 1
    guide.run("skillman config")
    assert "run" in guide.run("skillman schedule")
    assert json.loads(empty.run("config", "get", "spending_limit", "--json").out)["value"] == 5
    assert guide.left == []


def flags_of(command):
    """Yield the long flags of a command and of its subcommands."""
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.hidden:
            yield parameter.opts
    for subcommand in getattr(command, "commands", {}).values():
        yield from flags_of(subcommand)


def test_the_reference_has_every_command_flag_agent_and_setting():
    commands = (CHECKOUT / "docs/commands.md").read_text()
    common, _, table = commands.partition("| command | what it does |")
    common += "--strict --no-hook --all"
    for name in SUMMARIES:
        rows = re.findall(rf"(?m)^\| (?:[^|]*, )?`{name}[ `].*", table)
        assert rows, name
        for spellings in flags_of(cli.get_command(None, name)):
            assert any(flag in common + rows[0] for flag in spellings), (name, spellings)
    assert [agent for agent in AGENTS if f"`{agent}`" not in commands] == []
    settings = (CHECKOUT / "docs/formats.md").read_text()
    assert [name for name in SETTINGS if f"`{name}`" not in settings] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_text()
        titles = re.findall(r"(?m)^#+ (.*)", text)
        anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        assert not anchor or anchor in anchors, f"{path}#{anchor}"
