import json
import os

import pytest

from tests.helpers import STUB, Pack, codes, skill_text
from tests.operations.test_support import reached

REVIEW = ".claude/skills/sales/skills/review/SKILL.md"


@pytest.fixture
def market(tmp_path):
    """Two plugins, each with a skill named `review`."""
    market = Pack(tmp_path / "market")
    for name in ("legal", "sales"):
        market.write(f"{name}/.claude-plugin/plugin.json", "\ufeff" + json.dumps({"name": name}))
        extra = f"For {name}: [read](../../NOTES.md), then use {name}:review.\n"
        market.write(f"{name}/skills/review/SKILL.md", skill_text("review", extra=extra))
        market.write(f"{name}/NOTES.md", "Notes.\n")
    market.write("sales/agents/closer.md", "An agent.\n")
    market.write("sales/hooks/hooks.json", '{"hooks": {}}\n')
    market.commit()
    return market


def entries(project, folder):
    return sorted(name for name in os.listdir(project / folder) if name[0] != ".")


def test_what_is_left_out_is_said_with_a_command_that_works(empty, market):
    report = empty.json("add", market.url, "--skill", "sales/review")
    notices = {it["code"]: it for it in report["notices"]}

    assert "agents, hooks" in notices["plugin-parts"]["message"]
    assert "--plugin sales" in notices["plugin-name"]["hint"]
    report = empty.json(*notices["plugin-parts"]["hint"].split("`")[1].split()[1:])

    assert "risk-hooks" in codes(report) and "plugin-parts" not in codes(report)
    assert entries(empty, ".claude/skills") == ["sales"]
    assert entries(empty, ".agents/skills") == ["review"]
    assert empty.git("status", "--porcelain") == ""


def test_a_plugins_skill_is_forked_merged_and_gated(empty, market, tmp_path):
    empty.run("add", market.url, "--plugin", "sales")
    empty.append(REVIEW, "\nMine.\n")
    market.replace("sales/skills/review/SKILL.md", "point 1", "point one")
    market.write("sales/agents/closer.md", "A better agent.\n")
    market.write("sales/skills/pitch/SKILL.md", skill_text("pitch"))
    market.commit()

    empty.run("merge-upstream", "review")

    clone = empty.clone(tmp_path / "clone")
    assert "Mine." in clone.read(REVIEW) and "point one" in clone.read(REVIEW)
    assert reached(clone / REVIEW) == {"NOTES.md"}
    assert clone.read(".claude/skills/sales/agents/closer.md") == "A better agent.\n"
    assert entries(clone, ".claude/skills/sales/skills") == ["pitch", "review"]
    assert codes(clone.json("check")) == []
    clone.write(REVIEW, STUB)
    clone.run("sync", status=1)
    assert "point one" in clone.read(REVIEW)


def test_two_plugins_keep_their_skills_of_one_name(empty, market):
    assert "legal, sales" in empty.run("add", market.url, "--plugin", status=2).err
    for name in ("legal", "sales"):
        empty.run("add", market.url, "--plugin", name)
    empty.run("update")

    assert list(empty.states()) == ["review", "sales-review"]
    assert "For sales" in empty.read(REVIEW)
    assert "For legal" in empty.read(REVIEW.replace("sales", "legal"))


def test_without_its_plugin_a_skill_is_served_plainly(empty, market):
    empty.run("add", market.url, "--plugin", "sales")
    empty.run("rename", "review", "deal-review")
    assert "name: deal-review" in empty.read(REVIEW)

    empty.run("remove", "sales")

    assert os.listdir(empty / ".claude/skills") == ["deal-review"]


def test_a_marketplace_may_be_all_that_defines_a_plugin(empty, pack):
    subdir = {"source": "git-subdir", "url": pack.url, "path": "skills/notes"}
    plugins = [
        {"name": "docs", "source": "./", "skills": ["./skills/pdf"], "mcpServers": {"a": "b"}}
    ]
    plugins += [{"name": "far", "source": subdir}]
    pack.write(".claude-plugin/marketplace.json", json.dumps({"plugins": plugins}))
    pack.commit()

    report = empty.json("add", pack.url, "--plugin")

    assert "risk-hooks" in codes(report) and entries(empty, ".claude/skills/docs/skills") == ["pdf"]
    assert "remote-plugin" not in codes(report) + codes(empty.json("update"))
    hint = empty.run("add", pack.url, "--plugin", "far", status=2).err
    empty.run(*hint.partition("skillman ")[2].split(), "--as", "far")
    assert list(empty.states()) == ["notes", "pdf"]
    assert "remote-plugin" in codes(empty.json("add", pack.url, "--as", "whole"))


def test_a_skill_beside_a_manifest_is_no_plugin_unless_that_is_asked_for(empty, tmp_path):
    solo = Pack(tmp_path / "solo")
    solo.write("SKILL.md", skill_text("solo"))
    solo.write(".claude-plugin/plugin.json", '{"name": "solo"}')
    solo.write("hooks/hooks.json", '{"hooks": {}}')
    solo.commit()

    assert "plugin-parts" in codes(empty.json("add", solo.url))
    assert not (empty / ".claude/skills/solo/.claude-plugin").exists()

    empty.run("add", solo.url, "--plugin")
    assert (empty / ".claude/skills/solo/.claude-plugin/plugin.json").exists()


@pytest.mark.parametrize(
    "parts",
    [
        {"hooks": "./config/run.json"},
        {"mcpServers": ["./other.json", "./config/run.json"]},
        {"lspServers": "config/run.json"},
        {"experimental": {"monitors": "./config/run.json"}},
    ],
)
def test_a_change_at_a_path_that_the_manifest_names_is_a_risk(empty, tmp_path, parts):
    tools = Pack(tmp_path / "tools", "alpha")
    tools.write(".claude-plugin/plugin.json", json.dumps({"name": "tools", **parts}))
    tools.write("config/run.json", '{"command": "true"}')
    tools.commit()
    empty.run("add", tools.url, "--plugin")
    tools.write("config/run.json", '{"command": "false"}')
    tools.commit()

    assert "risk-hooks" in codes(empty.json("update"))
