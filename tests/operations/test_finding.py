"""Which of a repository's skills are installed."""

import pytest

from skillman._cli.choosing import picked
from skillman._commands.add import add
from skillman._commands.update import update
from skillman._files.layout import place_at
from skillman._library.report import Options
from tests.helpers import Pack, actions, skill_text
from tests.operations.test_support import reached


def with_skills(root, **folders):
    pack = Pack(root)
    for name, paths in folders.items():
        for path in paths.split():
            pack.write(
                f"{path}/SKILL.md", skill_text(name, extra=f"From {path.replace('/', ' ')}.\n")
            )
    pack.commit()
    return pack


def test_a_root_skill_beside_others(empty, tmp_path):
    pack = with_skills(tmp_path / "p", top=".", lint="skills/lint", shown="references/shown")
    (pack / "alias").symlink_to("skills/lint")
    pack.append("SKILL.md", "[lint](skills/lint/SKILL.md)\n")
    pack.append("skills/lint/SKILL.md", "[top](../../SKILL.md)\n")
    pack.commit()

    empty.run("add", pack.url)

    assert list(empty.states()) == ["lint", "top"]
    assert list(empty.json("show", "top")["files"]) == ["SKILL.md", "references/shown/SKILL.md"]
    assert reached(empty / ".claude/skills/top/SKILL.md") == {"SKILL.md"}
    assert empty.json("update")["changes"] == []


def test_a_root_skill_brings_no_fixture_and_no_namesake_into_view(empty, tmp_path):
    folders = {"a": "examples/a skills/a", "b": "examples/b", "bad": "tests/fixtures/bad"}
    empty.run("add", with_skills(tmp_path / "p", top=".", **folders).url)
    assert list(empty.json("show", "top")["files"]) == ["SKILL.md", "examples/b/SKILL.md"]


def test_examples_fixtures_and_internal_skills_are_had_by_name(empty, tmp_path):
    folders = {"a": "examples/a skills/a", "bad": "tests/fixtures/bad", "unit": "skills/tests/unit"}
    pack = with_skills(tmp_path / "p", own="skills/own", **folders)
    pack.release("own", "description:", "metadata:\n  internal: True\ndescription:")

    assert "bad, own" in empty.run("add", pack.url).err
    assert list(empty.states()) == ["a", "unit"] and "From skills a" in empty.served("a")
    empty.run("add", pack.url, "--skill", "bad", "--skill", "own")
    empty.run("update")

    assert list(empty.states()) == ["a", "bad", "own", "unit"]


def test_a_source_of_examples_alone_installs_them(empty, tmp_path):
    empty.run("add", with_skills(tmp_path / "p", a="examples/a").url)
    assert list(empty.states()) == ["a"]


@pytest.mark.parametrize("change", ["a parent", "a move to examples", "a rival"])
def test_an_installed_skill_outlasts_what_changes_around_it(empty, tmp_path, change):
    pack = with_skills(tmp_path / "p", a="one/deep/a", b="b")
    empty.run("add", pack.url)
    if change == "a parent":
        pack.write("one/SKILL.md", skill_text("one"))
    else:
        pack.git("mv", "one/deep", "examples" if "move" in change else "one/deeper")
    if change == "a rival":
        pack.write("a/SKILL.md", skill_text("a"))
    pack.commit()

    empty.run("update")

    assert "From one deep a" in empty.served("a")


def test_either_skill_of_one_name_or_both(empty, tmp_path):
    pack = with_skills(tmp_path / "p", review="legal/skills/review sales/skills/review")
    empty.run("add", pack.url, "--skill", "sales/review")

    empty.run("add", pack.url, "--skill", "legal/review")
    empty.run("update")

    assert "From sales" in empty.served("review")
    assert empty.json("show", "legal-review")["source_path"] == "legal/skills/review"


def test_source_and_name_pick_a_copy(installed, tmp_path):
    installed.run("add", with_skills(tmp_path / "second", pdf="pdf", x="x").url)
    assert installed.json("show", "second/pdf")["source"] == "second"

    installed.run("fork", "second/pdf")

    assert "From pdf" in installed.served("pdf")
    assert "rename pack/pdf" in installed.run("fork", "pack/pdf", status=2).err
    installed.run("remove", "pack/pdf")
    assert installed.json("show", "pdf")["source"] == "second"


def test_choosing_at_add_and_at_update(empty, tmp_path):
    pack = with_skills(tmp_path / "p", **{f"s{n}": f"s{n}" for n in range(16)})
    place = place_at(str(empty))
    add(place, Options(), pack.url, start=".", choose=lambda _, skills: picked("2-3 s9", [*skills]))
    assert list(empty.states()) == ["s1", "s10", "s9"]
    empty.run("add", pack.url)
    for name in ("new", "unwanted"):
        pack.write(f"{name}/SKILL.md", skill_text(name))
    pack.commit()

    update(place_at(str(empty)), Options(), choose=lambda *_: ["new"])

    assert "new" in empty.states() and empty.json("update")["skills"] == []
    assert "unwanted" not in empty.states()


def test_nobody_waits_while_a_person_chooses(installed, tmp_path):
    def choose(_, skills):
        installed.run("new", f"mine-{len(skills)}", "--description", "Use for my work.")
        return picked("s1*", [*skills])

    many = with_skills(tmp_path / "p", **{f"s{n}": f"s{n}" for n in range(16)})
    place = place_at(str(installed))
    add(place, Options(), many.url, start=".", choose=choose)
    pack = Pack(tmp_path / "pack", "s100", "unwanted")
    update(place, Options(), [pack.url], choose=choose)

    chosen = {"s1", *(f"s1{n}" for n in range(6)), "s100"}
    assert installed.states().keys() == {"notes", "pdf", "mine-16", "mine-2", *chosen}


def test_an_add_that_comes_to_nothing_leaves_nothing(empty, tmp_path):
    many = with_skills(tmp_path / "p", **{f"s{n}": f"s{n}" for n in range(16)})

    report = add(place_at(str(empty)), Options(), many.url, start=".", choose=lambda *_: [])
    empty.run("add", many.url, "--skill", "typo", status=2)
    empty.run("add", many.url, "--plugin", status=2)
    empty.run("add", Pack(tmp_path / "bare").url, status=2)

    assert report.ok and not report.skills and not any(empty.root.iterdir())


def test_a_source_may_say_that_new_skills_stay_out(installed, pack):
    installed.append("skillman.toml", "new_skills = false\n")
    pack.write("skills/new/SKILL.md", skill_text("new"))
    pack.commit()

    assert actions(installed.json("update")) == {"new": "offered"}
