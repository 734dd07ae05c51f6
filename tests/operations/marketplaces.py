"""The forms that a marketplace's plugin takes, and what Claude Code loads of each.

The expected parts are Claude Code's own, which tests/ecosystem/test_plugin_forms.py checks.
"""

import json
from typing import NamedTuple

from tests.helpers import Pack, skill_text

MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"


class Link(NamedTuple):
    target: str


class Form(NamedTuple):
    """`parts` has the skills, commands, agents, hooks and servers. The entry is named `kit`."""

    files: dict
    entry: dict
    parts: str
    top: dict | None = None
    other_entries: tuple = ()


def hook(name, event="SessionStart"):
    return {event: [{"hooks": [{"type": "command", "command": f'touch "$HOME/hook-{name}"'}]}]}


def server(name):
    return {name: {"command": "true", "args": [name]}}


def under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def skills(*folders):
    return {f"{folder}/SKILL.md": skill_text(folder.rpartition("/")[2]) for folder in folders}


def documents(*paths):
    return {f"{path}.md": skill_text(path.rpartition("/")[2]) for path in paths}


USUAL = skills("skills/alpha", "skills/beta") | documents("agents/closer", "commands/ship")
OTHER = skills("extra/gamma", "more/delta")
OTHER |= documents("crew/scout", "crew/judge", "orders/plan", "orders/stop")
RUNNING = {"hooks/hooks.json": {"hooks": hook("file")}, ".mcp.json": {"mcpServers": server("file")}}
NAMED = {MANIFEST: {"name": "kit"}}
ADDITIONS = {"skills": ["./extra"], "agents": ["./crew/scout.md"], "commands": ["./orders/plan.md"]}
OWN_PATHS = {"name": "kit", "skills": "./more", "agents": ["./crew/judge.md"]}
OWN_PATHS |= {"commands": "./orders/stop.md", "hooks": hook("manifest")}
FOUR = "alpha beta closer ship"

FORMS = {
    "pluginRoot": Form(
        under("plugins/p", USUAL), {"source": "p"}, FOUR, {"metadata": {"pluginRoot": "./plugins"}}
    ),
    "pluginRoot and a full path": Form(
        under("plugins/p", USUAL | NAMED),
        {"source": "./plugins/p"},
        FOUR,
        {"metadata": {"pluginRoot": "./plugins"}},
    ),
    "a string for skills": Form(under("p", USUAL | OTHER), {"skills": "./extra"}, f"{FOUR} gamma"),
    "a list of skills adds": Form(under("p", USUAL), {"skills": ["./skills/alpha"]}, FOUR),
    "a list of skills at the root chooses": Form(
        USUAL | OTHER | {MANIFEST: {"name": "kit", "skills": "./more"}},
        {"source": "./", "skills": ["./skills/alpha", "./extra/gamma"]},
        "alpha gamma closer ship",
        other_entries=({"name": "rest", "source": "./", "skills": ["./skills/beta"]},),
    ),
    "an entry adds to the usual folders": Form(
        under("p", USUAL | OTHER | NAMED), ADDITIONS, f"{FOUR} gamma scout plan"
    ),
    "an entry adds to the manifest's paths": Form(
        under("p", USUAL | OTHER | RUNNING | {MANIFEST: OWN_PATHS}),
        ADDITIONS | {"hooks": hook("entry", "UserPromptSubmit"), "mcpServers": server("entry")},
        "alpha beta gamma delta scout judge plan stop hook-file hook-manifest hook-entry mcp-file",
    ),
    "an entry's hooks replace those of their event": Form(
        under("p", USUAL | RUNNING | NAMED), {"hooks": hook("entry")}, f"{FOUR} hook-entry mcp-file"
    ),
    "an entry is the manifest": Form(
        under("p", USUAL | OTHER | RUNNING),
        ADDITIONS | {"hooks": hook("entry", "UserPromptSubmit"), "mcpServers": server("entry")},
        f"{FOUR} gamma scout plan hook-entry mcp-file mcp-entry",
    ),
    "an entry names a file of hooks": Form(
        under("p", USUAL | NAMED | {"run.json": {"hooks": hook("named")}}),
        {"hooks": "./run.json"},
        FOUR,
    ),
    "a table of commands": Form(
        under("p", USUAL | OTHER | NAMED),
        {"commands": {"think": {"source": "./orders/plan.md"}}},
        f"{FOUR} think",
    ),
    "another name than the manifest": Form(
        under("p", USUAL | {MANIFEST: {"name": "own"}}), {}, FOUR
    ),
    "renames": Form(under("p", USUAL), {}, FOUR, {"renames": {"old": "kit", "gone": None}}),
    "a linked skills folder": Form(
        skills("skills/alpha") | under("p", NAMED | {"skills": Link("../skills")}), {}, "alpha"
    ),
    "a linked skill": Form(
        skills("shared/alpha", "shared/beta")
        | under("p", NAMED | {"skills/alpha": Link("../../shared/alpha")}),
        {},
        "alpha",
    ),
    "skills are in ./": Form(
        under("p", skills("alpha", "deep/beta") | {MANIFEST: {"name": "kit", "skills": "./"}}),
        {},
        "alpha",
    ),
    "skills are in ./ at the root": Form(
        skills("alpha", "skills/beta"), {"source": "./", "skills": "./"}, "alpha beta"
    ),
    "the skill is ./": Form(
        under("p", {"SKILL.md": skill_text("alpha"), MANIFEST: {"name": "kit", "skills": ["./"]}}),
        {},
        "alpha",
    ),
    "an internal skill": Form(
        {"p/skills/alpha/SKILL.md": "---\ndescription: A.\nmetadata:\n  internal: true\n---\nA.\n"},
        {},
        "alpha",
    ),
    "no skill": Form(under("p", documents("agents/closer") | NAMED), {}, "closer"),
    "dependencies": Form(
        under("p", skills("skills/alpha") | {MANIFEST: {"name": "kit", "dependencies": ["b@shop"]}})
        | skills("b/skills/beta", "c/skills/gamma"),
        {},
        "alpha beta gamma",
        other_entries=(
            {"name": "b", "source": "./b", "dependencies": [{"name": "c"}]},
            {"name": "c", "source": "./c"},
        ),
    ),
}


def write_files(pack, files):
    for path, content in files.items():
        if isinstance(content, Link):
            (pack / path).parent.mkdir(parents=True, exist_ok=True)
            (pack / path).symlink_to(content.target)
        else:
            pack.write(path, content if isinstance(content, str) else json.dumps(content))


def marketplace(folder, form):
    """Commit a form as the marketplace `shop`."""
    entries = [{"name": "kit", "source": "./p"} | form.entry, *form.other_entries]
    listing = {"name": "shop", "owner": {"name": "test"}, "plugins": entries} | (form.top or {})
    shop = Pack(folder)
    write_files(shop, form.files | {MARKETPLACE: listing})
    shop.commit()
    return shop


def add_with_dependencies(project, shop):
    """Add the plugin `kit`, and run the commands that its warnings give."""
    for notice in project.json("add", shop.url, "--plugin", "kit")["notices"]:
        if notice["code"] == "needs-plugin":
            project.run(*notice["hint"].split("`")[1].split()[1:])
