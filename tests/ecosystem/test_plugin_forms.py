"""A plugin that skillman serves, beside the same one from the real `claude plugin install`."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.ecosystem import scripted
from tests.ecosystem.clients import OFFLINE, SWITCHES, run_offline
from tests.helpers import Folder, Pack, actions, git, program
from tests.operations.marketplaces import FORMS, Form, add_with_dependencies, marketplace

pytestmark = pytest.mark.external


def loaded(project, home, monkeypatch):
    """Have Claude Code converse once, and return the full names of its plugins' parts."""
    trust = {"projects": {str(project): {"hasTrustDialogAccepted": True}}}
    Folder(home).write(".claude.json", json.dumps(trust))
    monkeypatch.setenv("PATH", "/usr/sbin", prepend=":")
    for name, value in SWITCHES.items():
        monkeypatch.setenv(name, value)
    claude = [program("TEST_CLAUDE"), "-p", "Go on.", "--output-format=stream-json", "--verbose"]
    command = [*OFFLINE, sys.executable, scripted.__file__, "claude", *claude]
    done = subprocess.run(command, cwd=project.root, input="[]", capture_output=True, text=True)
    events = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    (start,) = [event for event in events if event.get("subtype") == "init"]
    parts = [name for name in start["slash_commands"] + start["agents"] if ":" in name]
    parts += [":mcp-".join(each["name"].rsplit(":", 1)) for each in start["mcp_servers"]]
    for mark in home.glob("hook-*"):
        parts.append(mark.name)
        mark.unlink()
    return sorted(parts)


def installed_by_claude(shop, project, home, monkeypatch):
    """Return the parts of `kit@shop` as Claude Code installs it, and take it away again."""
    run_offline("claude", project.root, "plugin", "marketplace", "add", str(shop))
    run_offline("claude", project.root, "plugin", "install", "kit@shop")
    parts = loaded(project, home, monkeypatch)
    shutil.rmtree(home / ".claude")
    return parts


@pytest.mark.parametrize("name", FORMS)
def test_claude_loads_the_same_parts(name, empty, tmp_path, home, monkeypatch):
    shop = marketplace(tmp_path / "shop", FORMS[name])
    theirs = installed_by_claude(shop, empty, home, monkeypatch)

    add_with_dependencies(empty, shop)

    assert sorted(part.rpartition(":")[2] for part in theirs) == sorted(FORMS[name].parts.split())
    assert loaded(empty, home, monkeypatch) == theirs


def test_an_entrys_sha_gives_the_same_commit(empty, tmp_path, home, monkeypatch):
    far, url = Pack(tmp_path / "far", "alpha"), "https://git.example.invalid/far.git"
    far.write(".claude-plugin/plugin.json", '{"name": "kit"}')
    source = {"source": "url", "url": url, "ref": "main", "sha": far.commit()}
    far.git("mv", "skills/alpha", "skills/later")
    far.commit()
    git(home, "config", "--global", f"url.{far.url}.insteadOf", url)
    shop = marketplace(tmp_path / "shop", Form({}, {"source": source}, "alpha"))
    theirs = installed_by_claude(shop, empty, home, monkeypatch)

    hint = empty.run("add", shop.url, "--plugin", "kit", status=2).err
    empty.run(*hint.partition("skillman ")[2].split(), "--plugin")

    assert loaded(empty, home, monkeypatch) == theirs == ["kit:alpha"]


def test_a_moved_cache_is_where_claude_keeps_its_records(empty, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_PLUGIN_CACHE_DIR", str(tmp_path / "moved"))
    shop = marketplace(tmp_path / "shop", FORMS["pluginRoot"])
    empty.git("init", "-q")
    run_offline("claude", empty.root, "plugin", "marketplace", "add", str(shop))
    run_offline("claude", empty.root, "plugin", "install", "kit@shop", "--scope", "project")

    assert actions(empty.json("adopt")) == {"kit": "plugin"}
