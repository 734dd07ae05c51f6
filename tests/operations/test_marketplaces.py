"""The forms of a marketplace. tests/ecosystem compares the same ones with the real Claude Code."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import Folder, Pack, Project, actions, assert_clone_passes, codes
from tests.operations.marketplaces import (
    FORMS,
    MANIFEST,
    MARKETPLACE,
    NAMED,
    USUAL,
    Form,
    add_with_dependencies,
    marketplace,
    under,
    write_files,
)

KIT = ".claude/skills/kit"
SKILLS = {"alpha", "beta", "gamma", "delta"}


def add_form(project, tmp_path, form):
    shop = marketplace(tmp_path / "shop", form)
    add_with_dependencies(project, shop)
    return shop


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_installed_with_its_skills_and_then_stays(name, empty, tmp_path):
    add_form(empty, tmp_path, FORMS[name])

    expected = SKILLS.intersection(FORMS[name].parts.split())
    assert set(os.listdir(empty / ".agents/skills") if expected else ()) == expected
    assert {
        path.parent.name for path in empty.root.glob(".claude/skills/*/skills/*/SKILL.md")
    } == expected
    assert "name" in json.loads(empty.read(f"{KIT}/{MANIFEST}"))
    assert actions(empty.json("update")) == {}


def test_an_entrys_parts_join_the_manifests(empty, tmp_path):
    add_form(empty, tmp_path, FORMS["an entry adds to the manifest's paths"])

    assert json.loads(empty.read(f"{KIT}/{MANIFEST}")) == {
        "name": "kit",
        "agents": ["./crew/judge.md", "./crew/scout.md"],
        "commands": ["./orders/stop.md", "./orders/plan.md"],
    }
    hooks = empty.read(f"{KIT}/hooks/hooks.json")
    assert all(f"hook-{name}" in hooks for name in ("file", "manifest", "entry"))
    assert empty.read(f"{KIT}/extra/gamma/SKILL.md") == empty.served("gamma")


def test_a_manifest_that_says_it_all_keeps_its_bytes(empty, tmp_path):
    text = '{ "name": "kit",\t"skills": "./skills/" }'
    add_form(empty, tmp_path, Form(under("p", USUAL | {MANIFEST: text}), {"version": "2"}, ""))

    assert empty.read(f"{KIT}/{MANIFEST}") == text


@pytest.mark.parametrize(
    ("form", "typed"), [("renames", "old"), ("another name than the manifest", "own")]
)
def test_a_plugin_answers_to_its_other_name(empty, tmp_path, form, typed):
    shop = marketplace(tmp_path / "shop", FORMS[form])

    assert actions(empty.json("add", shop.url, "--plugin", typed))["kit"] == "added"


def test_a_renamed_plugin_goes_on_updating_with_its_fork(empty, tmp_path):
    shop = add_form(empty, tmp_path, Form(under("p", USUAL), {}, ""))
    empty.append(f"{KIT}/agents/closer.md", "\nMine.\n")
    listing = {"plugins": [{"name": "new", "source": "./p"}], "renames": {"kit": "b", "b": "new"}}
    shop.write(MARKETPLACE, json.dumps(listing))
    shop.replace("p/agents/closer.md", "point 1", "point one")
    shop.commit()

    empty.run("merge-upstream")
    empty.run("add", shop.url, "--plugin", "new")

    agent = empty.read(f"{KIT}/agents/closer.md")
    assert "Mine." in agent and "point one" in agent
    assert json.loads(empty.read(f"{KIT}/{MANIFEST}"))["name"] == "new"
    assert not (empty / ".claude/skills/new").exists()


def test_a_plugins_dependencies_are_named_and_not_installed_unasked(empty, tmp_path):
    shop = marketplace(tmp_path / "shop", FORMS["dependencies"])

    report = empty.json("add", shop.url, "--plugin", "kit")

    (hint,) = [notice["hint"] for notice in report["notices"] if notice["code"] == "needs-plugin"]
    assert hint.endswith("--plugin b --plugin c`.") and actions(report).keys() == {"alpha", "kit"}
    assert json.loads(empty.read(f"{KIT}/{MANIFEST}"))["dependencies"] == ["b"]
    assert codes(empty.json("doctor", status=1)) == ["needs-plugin"]
    assert "needs-plugin" not in codes(empty.json(*hint.split("`")[1].split()[1:]))
    assert codes(empty.json("doctor")) == []


def test_the_command_for_a_remote_entry_takes_its_commit(empty, pack, tmp_path):
    source = {"source": "url", "url": pack.url, "ref": "main", "sha": pack.commit()}
    pack.release("notes", "point 1", "a later point")
    shop = marketplace(tmp_path / "shop", Form({}, {"source": source}, ""))

    hint = empty.run("add", shop.url, "--plugin", "kit", status=2).err
    empty.run(*hint.partition("skillman ")[2].split())

    assert "a later point" not in empty.served("notes")


@pytest.mark.parametrize("file", [MARKETPLACE, f"p/{MANIFEST}"])
@pytest.mark.parametrize("flags", [["--plugin"], ["--plugin", "kit"]])
def test_a_trailing_comma_is_named_by_file_and_line(empty, tmp_path, file, flags):
    shop = marketplace(tmp_path / "shop", Form(under("p", USUAL), {}, ""))
    shop.write(file, '{\n"name": "kit",\n"plugins": [1,]\n}\n')
    shop.commit()

    error = empty.run("add", shop.url, *flags, status=2).err

    assert f"{file} is malformed" in error and "line 3" in error
    assert os.listdir(empty.root) == []


def test_a_faulty_entry_costs_only_its_own_plugin(empty, tmp_path):
    faulty = ("text", {"name": "lost", "source": "./absent"}, {"source": "./p"})
    last = {"name": "last", "source": "./p"}
    shop = marketplace(
        tmp_path / "shop", Form(under("p", USUAL | NAMED), {}, "", None, (*faulty, last))
    )

    report = empty.json("add", shop.url, "--plugin", "last")

    assert codes(report).count("marketplace") == 3 and actions(report)["last"] == "added"


def test_a_source_with_only_a_plugin_says_how_to_add_it(empty, tmp_path):
    shop = marketplace(tmp_path / "shop", FORMS["no skill"])

    assert "for --plugin: kit" in empty.run("add", shop.url, status=2).err


KEYS = ["name", "source", "skills", "agents", "commands", "hooks", "dependencies", "marketplace"]
WORDS = st.sampled_from(["kit", "./", "./p", "p", "../..", "/", "", "./skills", "a@b", "\ud800"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2)
    ),
    max_leaves=4,
)
FIELDS = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2)
TOP_FIELDS = st.dictionaries(st.sampled_from(["metadata", "renames"]), VALUES, max_size=1)


@settings(max_examples=40)
@given(entry=FIELDS, manifest=FIELDS, top=TOP_FIELDS)
def test_any_json_installs_the_plugin_or_is_refused_in_words(
    tmp_path_factory, entry, manifest, top
):
    shop, project = Folder(tmp_path_factory.mktemp("shop")), Project(tmp_path_factory.mktemp("in"))
    listing = {"plugins": [{"name": "kit", "source": "./p"} | entry]} | top
    files = under("p", USUAL | {MANIFEST: {"name": "kit"} | manifest})
    write_files(shop, files | {MARKETPLACE: listing})

    result = project.run("add", shop, "--plugin", "kit", "--dry-run", status=None)

    assert (result.status == 0) == ("the plugin, for Claude Code" in result.out), result.text


def test_a_library_with_only_a_plugin_that_has_no_skill_passes_check(empty, tmp_path):
    source = Pack(tmp_path / "tools")
    source.write(".claude-plugin/plugin.json", '{"name": "tools"}')
    source.write("commands/ship.md", "Ship it.\n")
    source.commit()

    empty.run("add", source.url, "--plugin")

    assert empty.read(".claude/skills/tools/commands/ship.md") == "Ship it.\n"
    assert_clone_passes(empty)
