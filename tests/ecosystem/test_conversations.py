"""What the real agents load in a conversation with a scripted model, and what the hook says."""

import json
import os
import re
import shlex

import pytest

from skillman._library.hook_settings import HOOKS
from tests.ecosystem.clients import converse, run_offline
from tests.helpers import (
    CHECKOUT,
    FORK,
    LOCAL,
    SKILLMAN,
    STUB,
    Folder,
    Pack,
    actions,
    git,
    skill_text,
    skillman,
)
from tests.operations.packs import running_pack

pytestmark = pytest.mark.external

MINE = "Bring a pencil."
WRECK = f"printf '%s' '{STUB}' > .agents/skills/pdf/SKILL.md"
SHELLS = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
}


def shell(client, command):
    tool, argument = SHELLS[client]
    return tool, {argument: command}


def load(skill):
    return "Skill", {"skill": skill}


@pytest.fixture
def shop(tmp_path):
    """A marketplace of two plugins, each with an agent, a support file and a skill `review`."""
    shop, names = Pack(tmp_path / "shop"), ("legal", "sales")
    plugins = [{"name": name, "source": f"./{name}"} for name in names]
    listing = {"name": "shop", "owner": {"name": "test"}, "plugins": plugins}
    shop.write(".claude-plugin/marketplace.json", json.dumps(listing))
    for name in names:
        extra = "Read [the notes](../../NOTES.md). Run `${CLAUDE_PLUGIN_ROOT}/run.sh`.\n"
        shop.write(f"{name}/.claude-plugin/plugin.json", json.dumps({"name": name}))
        shop.write(f"{name}/skills/review/SKILL.md", skill_text("review", extra=extra))
        shop.write(f"{name}/NOTES.md", f"Notes on {name}.\n")
        shop.write(f"{name}/run.sh", f"#!/bin/sh\necho Ran for {name}.\n", 0o755)
        agent = f"---\nname: closer\ndescription: Closes {name} matters.\n---\nYou close.\n"
        shop.write(f"{name}/agents/closer.md", agent)
    shop.commit()
    return shop


def test_claude_lists_and_loads_a_forks_text(forked):
    forked.replace(FORK, "Use for pdf work.", "Use for our own forms.")
    forked.append(FORK, MINE)

    start, loaded = converse("claude", forked.root, load("pdf"))

    assert start.count("Use for our own forms.") == 1 and "Use for pdf work." not in start
    assert MINE in loaded


def test_claude_goes_by_a_skills_folder(installed, home):
    Folder(home).write(".claude/skills/any-folder/SKILL.md", STUB)
    Folder(home).write(".claude/skills/notes/SKILL.md", skill_text("any-name"))

    _, pdf, notes = converse("claude", installed.root, load("pdf"), load("notes"))

    assert "Setup of pdf" in pdf and "Setup of any-name" in notes


@pytest.mark.parametrize("is_user", [False, True])
def test_claude_loads_a_plugins_forked_skill_and_its_agent(empty, shop, home, is_user):
    where = ["-g"] if is_user else ["-C", empty]
    for name in "legal", "sales":
        skillman(*where, "add", shop.url, "--plugin", name)
    for key in "review", "sales-review":
        skillman(*where, "improve", key, "--section=Mine", f"--add=Our own {key}.")

    start, legal, sales = converse("claude", empty.root, load("legal:review"), load("sales:review"))

    assert "sales:closer: Closes sales matters." in start
    assert start.count("Use for review work.") == 2
    assert "Our own review." in legal and "Our own sales-review." in sales


@pytest.mark.parametrize("how", ["plain", "fork", "plugin", "copies", "user", "user plugin"])
def test_claude_reads_a_support_file_through_a_rewritten_path(empty, shop, how):
    where, is_plugin = ["-g"] if "user" in how else ["-C", empty], "plugin" in how
    skillman(*where, "init", "--copies" if how == "copies" else "--links")
    skillman(*where, "add", shop.url, "--plugin=sales" if is_plugin else "--skill=sales/review")
    if how == "fork":
        empty.run("fork", "review")
    _, text = converse("claude", empty.root, load("sales:" * is_plugin + "review"))
    folder = re.search(r"Base directory for this skill: (.*?)\\n", text)[1]
    link, script = re.search(r"\[the notes\]\((.*?)\)\. Run `(.*?)`", text).groups()
    path = os.path.join(folder, link)
    calls = ("Read", {"file_path": path}), shell("claude", f"cat {path}; {script}")

    _, read, ran = converse("claude", empty.root, *calls)

    assert link != "../../NOTES.md"
    assert "Notes on sales." in read and "Notes on sales." in ran and "Ran for sales." in ran


@pytest.mark.parametrize("then", ["sync", "fork", "eject", "export"])
def test_claude_runs_a_skills_commands_and_its_hook(empty, tmp_path, then):
    empty.run("add", running_pack(tmp_path / "kit").url)
    project = Folder(tmp_path / "other") if then == "export" else empty
    arguments = {"fork": ["main"], "export": ["--to", project / ".claude/skills"]}
    empty.run(then, *arguments.get(then, []))

    _, loaded, _ = converse("claude", project.root, load("main"), shell("claude", "ls"))

    assert "First shared, then own.\\nThird shared, fourth shared.\\n\\nother" in loaded
    assert project.read("hooked.txt") == "shared\n"


@pytest.mark.parametrize("damage", ["shell", "failing shell", "write"])
def test_claude_damages_a_fork_and_then_gets_the_original(forked, damage):
    forked.append(FORK, MINE)
    forked.run("hook", "install")
    path = {"file_path": str(forked / FORK)}
    wreck = shell("claude", WRECK + "; false" * (damage == "failing shell"))
    wreck = ("Write", path | {"content": STUB}) if damage == "write" else wreck

    *_, before, quiet, told, after = converse(
        "claude",
        forked.root,
        load("pdf"),
        ("Read", path),
        shell("claude", "ls"),
        wreck,
        load("pdf"),
    )

    assert MINE in before and "skillman:" not in quiet
    assert "`shrunk`" in told and f"{LOCAL}/pdf" in told and "improve pdf" in told
    assert "Setup of pdf" in after and MINE not in after and "PDFs well" not in after


def test_claude_damages_a_plugins_fork_and_then_gets_the_original(empty, shop):
    empty.run("add", shop.url, "--plugin", "sales")
    empty.run("improve", "review", "--section=Mine", f"--add={MINE}")
    empty.run("hook", "install")
    wreck = shell("claude", WRECK.replace("pdf", "review"))

    _, told, after = converse("claude", empty.root, wreck, load("sales:review"))

    assert "review is quarantined" in told
    assert "Setup of review" in after and "PDFs well" not in after


def test_from_a_subfolder_the_users_hook_guards_the_project(forked):
    skillman("-g", "hook", "install")
    wreck = shell("claude", WRECK.replace(".agents", "../.agents"))

    _, told, after = converse("claude", Folder(forked / "src").root, wreck, load("pdf"))

    assert "pdf is quarantined" in told and "Setup of pdf" in after


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_other_agents_are_told_and_read_the_original(forked, client):
    forked.run("hook", "install", "--agent", client)
    calls = "ls", WRECK, "cat .agents/skills/pdf/SKILL.md"
    options = ["--sandbox", "danger-full-access"] * (client == "codex")

    _, quiet, told, after = converse(
        client, forked.root, *(shell(client, it) for it in calls), options=options
    )

    assert "skillman:" not in quiet and "pdf is quarantined" in told and "Setup of pdf" in after


@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_plugin_that_claude_installed_is_adopted_with_its_edit(empty, shop, home, scope):
    url, where = "https://git.example.invalid/shop.git", ["-g"] if scope == "user" else []
    git(home, "config", "--global", f"url.{shop.url}.insteadOf", url)
    empty.git("init", "-q")
    run_offline("claude", empty.root, "plugin", "marketplace", "add", url)
    run_offline("claude", empty.root, "plugin", "install", "sales@shop", "--scope", scope)
    (cache,) = home.glob(".claude/plugins/cache/shop/sales/*")
    Folder(cache).append("skills/review/SKILL.md", f"\n{MINE}\n")
    shop.replace("sales/skills/review/SKILL.md", "point 1", "a new point")
    shop.commit()
    where = where or ["-C", empty]

    report = skillman(*where, "adopt", "--json").json
    skillman(*where, "merge-upstream")

    assert actions(report) == {"sales": "plugin", "review": "fork"}
    run_offline("claude", empty.root, "plugin", "disable", "sales@shop")
    assert "Use for review work." not in converse("claude", empty.root)[0]
    (hint,) = [it["hint"] for it in report["notices"] if it["code"] == "plugin-original"]
    run_offline("claude", empty.root, *hint.split("`")[1].split()[1:])
    _, loaded = converse("claude", empty.root, load("sales:review"))
    assert MINE in loaded and "a new point" in loaded


@pytest.mark.parametrize("has_rule", [False, True])
@pytest.mark.parametrize("path", [FORK, ".agents/skills/pdf/SKILL.md"])
def test_the_documented_rule_has_claude_ask_before_an_edit(forked, path, has_rule):
    if has_rule:
        rule = re.search(r"```json\n(.*?)```", (CHECKOUT / "docs/customise.md").read_text(), re.S)
        forked.write(".claude/settings.json", rule[1])
    file = {"file_path": str(forked / path)}
    edit = file | {"old_string": "# pdf", "new_string": MINE}

    converse("claude", forked.root, ("Read", file), ("Edit", edit))

    assert (MINE in forked.read(FORK)) != has_rule


def test_in_codexs_sandbox_improve_works_and_the_hook_serves_it(installed):
    installed.run("hook", "install", "--agent", "codex")
    improve = shlex.join([*SKILLMAN, "improve", "notes", "--section=Mine", f"--add={MINE}"])
    calls = improve, "cat .agents/skills/notes/SKILL.md"
    options = ["--sandbox", "workspace-write"]

    _, said, after = converse(
        "codex", installed.root, *(shell("codex", it) for it in calls), options=options
    )

    assert "read-only here" in said and MINE in after
    installed.run("update")
    assert installed.git("log", "-1", "--format=%s") == "skillman: improve notes"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_a_teammate_without_skillman_gets_every_tool_result(forked, client):
    forked.run("hook", "install", "--agent", client)
    path = HOOKS[client].settings
    forked.write(path, forked.read(path).replace("skillman sync", "not-installed sync"))
    options = ["--sandbox", "danger-full-access"] if client == "codex" else []

    _, result = converse(
        client, forked.root, shell(client, "cat .agents/skills/pdf/SKILL.md"), options=options
    )

    assert "Setup of pdf" in result
