"""Claude Code's records, as 2.1.358 writes them. tests/ecosystem has it write them itself."""

import json
import shutil

import pytest

from tests.helpers import BASE, STUB, Folder, actions, assert_clone_passes, codes, skillman
from tests.operations.test_plugins import REVIEW, market  # noqa: F401

SKILL = "skills/review/SKILL.md"
RECORDS = ".claude/plugins/installed_plugins.json"


@pytest.fixture
def claude_installs(market, home, empty):  # noqa: F811
    def install(name, scope="project", source=None, enabled=True, **fields):
        plugins, cache = Folder(home / ".claude/plugins"), f"cache/shop/{name}/1.0.0"
        shutil.copytree(market / name, plugins / cache)
        plugins.write(f"{cache}/.in_use/1", "")
        entries = [{"name": it, "source": source or f"./{it}"} for it in ("legal", "sales")]
        listing = "marketplaces/shop/.claude-plugin/marketplace.json"
        plugins.write(listing, json.dumps({"plugins": entries}))
        shop = {"source": {"source": "git", "url": market.url}}
        shop["installLocation"] = str(plugins / "marketplaces/shop")
        plugins.write("known_marketplaces.json", json.dumps({"shop": shop}))
        entry = {"scope": scope, "installPath": str(plugins / cache), "projectPath": str(empty)}
        installs[f"{name}@shop"] = [entry | {"gitCommitSha": market.commit()} | fields]
        Folder(home).write(RECORDS, "\ufeff" + json.dumps({"version": 2, "plugins": installs}))
        settings = json.dumps({"enabledPlugins": dict.fromkeys(installs, enabled)})
        (Folder(home) if scope == "user" else empty).write(".claude/settings.json", settings)
        return Folder(plugins / cache)

    installs = {}
    return install


def notice(report, code):
    return next(it for it in report["notices"] if it["code"] == code)


@pytest.mark.parametrize("kind", ["relative", "git-subdir"])
def test_an_edit_in_the_cache_is_forked_on_its_own_version(empty, market, claude_installs, kind):  # noqa: F811
    stale = market.commit()
    market.replace(f"sales/{SKILL}", "point 1", "second release")
    subdir = {"source": kind, "url": market.url, "path": "sales"}
    cache = claude_installs("sales", source=kind != "relative" and subdir, gitCommitSha=stale)
    base = cache.read(SKILL)
    cache.append(SKILL, "\nMine.\n")
    before = cache.snapshot()
    market.replace(f"sales/{SKILL}", "point 2", "third release")
    market.commit()

    report = empty.json("adopt")

    assert actions(report) == {"sales": "plugin", "review": "fork"}
    assert "uninstall sales@shop --scope project" in notice(report, "plugin-original")["hint"]
    assert "risk-hooks" not in codes(report) and cache.snapshot() == before
    assert empty.read(f"{BASE}/review/SKILL.md") == base and "third" not in empty.read(REVIEW)
    assert_clone_passes(empty)
    empty.run("merge-upstream")
    assert actions(empty.json("adopt")) == {"sales": "plugin"}
    assert "Mine." in empty.read(REVIEW) and "third release" in empty.read(REVIEW)


def test_two_plugins_with_a_skill_of_one_name_and_undo(empty, claude_installs):
    empty.run("init")
    claude_installs("legal")
    claude_installs("sales").write(SKILL, STUB.replace("pdf", "review"))
    before = empty.snapshot()

    report = empty.json("adopt")

    assert actions(report) == {"legal": "plugin", "sales": "plugin", "sales-review": "fork"}
    assert "degraded" in codes(report) and "PDFs well" in empty.read(REVIEW)
    assert "For legal" in empty.read(REVIEW.replace("sales", "legal"))
    empty.run("undo")
    assert empty.snapshot() == before


def test_an_edit_outside_the_skills_is_forked_and_what_is_missing_is_named(empty, claude_installs):
    cache = claude_installs("sales")
    cache.write("agents/closer.md", "My agent.\n")
    cache.write("node_modules/x/index.js", "")
    (cache / "hooks/hooks.json").unlink()

    report = empty.json("adopt")

    assert actions(report)["sales+plugin"] == "fork"
    assert empty.read(".claude/skills/sales/agents/closer.md") == "My agent.\n"
    assert "hooks/hooks.json" in notice(report, "plugin")["message"]
    assert {"risk-hooks", "plugin-packages"} <= {*codes(report)}


def test_a_fork_that_is_there_already_is_not_overwritten(empty, market, claude_installs):  # noqa: F811
    empty.run("add", market.url, "--plugin", "sales")
    empty.append(REVIEW, "\nOurs.\n")
    claude_installs("sales").append(SKILL, "\nMine.\n")

    assert "set-aside" in codes(empty.json("adopt", status=1))
    assert "Ours." in empty.read(REVIEW)


def test_the_users_plugin_goes_to_the_users_library(empty, home, claude_installs):
    claude_installs("sales", "user").append(SKILL, "\nMine.\n")

    assert "-g adopt" in notice(empty.json("adopt"), "user-plugins")["hint"]
    assert not (empty / REVIEW).exists()
    skillman("-g", "adopt")

    assert "Mine." in Folder(home).read(REVIEW)


@pytest.mark.parametrize(
    ("odd", "said"),
    [
        ({"enabled": False}, "it is disabled"),
        ({"projectPath": "/another"}, "no skill to adopt"),
        ({"source": {"source": "npm", "package": "sales"}}, "names no repository"),
        ({"source": {"source": "url", "url": "/absent"}}, "/absent"),
        ({"installPath": "/absent"}, "/absent is gone"),
        ({"installPath": 3}, "installed_plugins.json cannot be read"),
    ],
)
def test_a_plugin_that_is_not_to_be_had_is_left(empty, claude_installs, odd, said):
    claude_installs("sales", **odd)

    assert said in empty.run("adopt").text
    assert empty.states() == {}


def test_settings_that_do_not_parse_are_not_taken_for_disabled(empty, claude_installs):
    claude_installs("sales")
    empty.append(".claude/settings.json", ",")

    assert "settings.json cannot be read" in empty.run("adopt").err


def test_doctor_knows_a_plugins_skills_and_what_beats_them(empty, market, claude_installs):  # noqa: F811
    empty.run("add", market.url, "--plugin", "sales")

    def claude_loads(**status):
        report = empty.json("doctor", **status)
        assert all(":" not in it["name"] for it in report["agents"][1]["skills"])
        return {it["name"]: it["ours"] for it in report["agents"][0]["skills"]}, report

    loads, report = claude_loads()
    assert (loads, codes(report)) == ({"sales:review": True}, [])

    claude_installs("sales", enabled=False)
    loads, report = claude_loads(status=1)
    assert loads == {} and "uninstall sales@shop" in notice(report, "shadowed")["hint"]

    (empty / ".claude/skills/sales").unlink()
    assert codes(claude_loads(status=1)[1]).count("unserved") == 1


def test_a_moved_cache_a_plugin_root_and_a_rename_are_followed(
    empty, claude_installs, home, tmp_path, monkeypatch
):
    claude_installs("sales")
    listing = {"metadata": {"pluginRoot": "./"}, "renames": {"sales": "deals"}}
    listing["plugins"] = [{"name": "deals", "source": "sales"}]
    plugins = Folder(home / ".claude/plugins")
    plugins.write("marketplaces/shop/.claude-plugin/marketplace.json", json.dumps(listing))
    for record in ("installed_plugins.json", "known_marketplaces.json"):
        (plugins / record).rename(tmp_path / record)
    monkeypatch.setenv("CLAUDE_CODE_PLUGIN_CACHE_DIR", str(tmp_path))

    assert actions(empty.json("adopt")) == {"sales": "plugin"}
