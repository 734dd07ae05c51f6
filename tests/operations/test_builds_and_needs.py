"""A skill that is built for several agents, and one that declares that it needs others."""

import re

import pytest

from tests.helpers import Pack, codes, skill_text


def built(folder, *places):
    pack = Pack(folder)
    for place in places:
        extra = f"Built in {place}.\n\nRun `sh {place.removeprefix('dist/')}/design/go.sh`.\n"
        pack.write(f"{place}/design/SKILL.md", skill_text("design", extra=extra))
        pack.write(f"{place}/design/go.sh", "echo go\n")
    pack.commit()
    return pack


@pytest.mark.parametrize("top", ["", "dist/"])
@pytest.mark.parametrize(
    ("agent", "build"), [("claude", ".claude"), ("cursor", ".agents"), ("junie", ".junie")]
)
def test_the_build_is_one_for_a_served_agent_and_its_command_works(
    empty, tmp_path, top, agent, build
):
    folders = (".agent", ".agents", ".claude", ".cursor", ".junie", ".trae")
    pack = built(tmp_path / "pack", *(f"{top}{folder}/skills" for folder in folders))
    empty.run("init", "--agent", agent)

    report = empty.json("add", pack.url)

    assert f"Built in {top}{build}/skills." in empty.served("design")
    assert (empty / re.search(r"`sh (.*)`", empty.served("design"))[1]).exists()
    assert codes(report).count("build") == 1 and "duplicate" not in codes(report)


@pytest.mark.parametrize(
    ("winner", "others"),
    [
        ("skills", [".claude/skills", ".cursor/skills"]),
        ("plugins/ui/skills", [".claude/skills"]),
        ("providers/claude-code/skills", ["providers/amp/skills"]),
    ],
)
def test_an_authors_own_install_is_no_build(empty, tmp_path, winner, others):
    empty.run("add", built(tmp_path / "pack", winner, *others).url)

    assert f"Built in {winner}." in empty.served("design")


def test_an_installed_build_stays_when_the_agents_change(empty, tmp_path):
    empty.run("add", built(tmp_path / "pack", ".claude/skills", ".junie/skills").url)
    empty.replace("skillman.toml", '["claude"]', '["junie", "claude"]')

    assert "build" not in codes(empty.json("update"))
    assert "Built in .claude/skills." in empty.served("design")


def needing(folder, declaration):
    pack = Pack(folder, "main", "base", "deep")
    pack.replace("skills/main/SKILL.md", "name: main", f"name: main\n{declaration}")
    pack.release("base", "name: base", "name: base\ndepends_on: [deep, main]")
    return pack


def needs(report):
    return [notice for notice in report["notices"] if notice["code"] == "needs-skill"]


@pytest.mark.parametrize(
    "declaration",
    [
        "depends_on:\n  - base",
        "depends: base",
        "dependencies: python>=3.8, pandas, base@^1.0",
        "requires:\n  bins: [jq]\n  skills: [base]",
        "metadata:\n  openclaw:\n    requires:\n      skills:\n        - kit:base",
    ],
)
def test_a_needed_skill_is_named_with_a_command_that_installs_all(empty, tmp_path, declaration):
    pack = needing(tmp_path / "pack", declaration)

    (notice,) = needs(empty.json("add", pack.url, "--skill", "main"))

    assert "'base'" in notice["message"] and list(empty.states()) == ["main"]
    assert needs(empty.json(*notice["hint"].split("`")[1].split()[1:])) == []
    assert list(empty.states()) == ["base", "deep", "main"]


def test_an_update_names_a_new_need_from_another_source(empty, tmp_path):
    pack = needing(tmp_path / "pack", "requires: [git, jq]")
    assert needs(empty.json("add", pack.url)) == []
    pack.release("main", "requires: [git, jq]", "depends_on: [team/tools@lint]")

    (notice,) = needs(empty.json("update"))

    assert "`skillman add team/tools@lint`" in notice["hint"]
