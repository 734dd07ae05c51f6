import shutil

from tests.helpers import FORK, LOCAL, STUB, Folder, Pack, Project, codes, skill_text
from tests.operations.test_check_pack import TOKEN

MARKERS = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n"


def test_check_writes_nothing_needs_no_source_and_agrees_in_a_shallow_clone(
    forked, pack, tmp_path, home
):
    pack.release("pdf", "point 1", "point one")
    forked.run("update")
    forked.run("fork", "notes")
    forked.write(f"{LOCAL}/notes/SKILL.md", STUB.replace("pdf", "notes"))
    forked.commit()
    shutil.rmtree(pack.root)
    shutil.rmtree(home / ".cache")
    clone = forked.clone(tmp_path / "clone", "--depth=1", "-c", "core.autocrlf=true")
    before = clone.snapshot(), Folder(clone / ".git").snapshot(), Folder(home).snapshot()

    report = clone.json("check", status=1)

    assert report == forked.json("check", status=1)
    assert set(codes(report)) == {"quarantined", "stale-link", "drift"}
    assert (clone.snapshot(), Folder(clone / ".git").snapshot(), Folder(home).snapshot()) == before
    assert codes(clone.json("check", "pdf")) == ["drift"]


def test_warnings_fail_only_under_strict(forked):
    forked.run("check", "--strict")
    forked.replace(FORK, "description:", "version: 2\ndescription:")
    forked.append(FORK, "\nSee [the guide](guide.md).\n")
    forked.run("remove", "notes")
    lines = forked.read(FORK).count("\n")

    found = [(it["code"], it["path"], it["line"]) for it in forked.json("check")["notices"]]

    assert found == [("spec", FORK, 3), ("dangling", FORK, lines - 2), ("dangling", FORK, lines)]
    assert forked.json("check", "--strict", status=1)["ok"] is False


def test_what_the_gate_cannot_see_is_a_warning(forked):
    forked.write(f"{LOCAL}/pdf/forms.md", "Something else entirely goes here.\n" * 30)
    forked.append(FORK, "\n[... rest unchanged ...]\n")

    assert codes(forked.json("check")) == ["elision", "replaced"]


def test_a_hand_written_skill_fails_when_it_is_broken_or_marked(installed):
    installed.write(f"{LOCAL}/broken/SKILL.md", "---\nname: broken\n")
    installed.write(f"{LOCAL}/marked/SKILL.md", skill_text("marked", extra=MARKERS))
    installed.write(
        f"{LOCAL}/example/SKILL.md", skill_text("example", extra=f"```\n{MARKERS}```\n")
    )

    notices = installed.json("check", status=1)["notices"]

    assert [(it["skill"], it["code"]) for it in notices] == [
        ("broken", "unloadable"),
        ("marked", "markers"),
    ]


def test_a_config_that_the_lock_does_not_match(installed):
    installed.append("skillman.toml", 'branch = "main"\n\n[sources.more]\nurl = "team/more"\n')

    assert [it["message"] for it in installed.json("check")["notices"]] == [
        "`sources.pack.branch` is no setting",
        "the source more is not in skillman.lock",
    ]


def test_annotations_have_the_file_and_line_and_stay_text(tmp_path):
    project = Project(Pack(tmp_path / "repository") / "tools")
    project.run("init")
    project.write(f"{LOCAL}/odd/SKILL.md", skill_text("odd"))
    project.write(f"{LOCAL}/odd/a,b:%\n::error::{{0}}.txt", f"\n{MARKERS}")

    assert project.run("check", "--format", "github", status=1).out.splitlines() == [
        f"::error file=tools/{LOCAL}/odd/a%2Cb%3A%25%0A%3A%3Aerror%3A%3A{{0}}.txt,line=2,"
        "title=skillman markers::odd: a,b:%25%0A::error::{0}.txt has conflict markers"
        "%0AResolve them.",
        f"::warning file=tools/{LOCAL}/odd/a%2Cb%3A%25%0A%3A%3Aerror%3A%3A{{0}}.txt,line=1,"
        "title=skillman file-name::odd: a,b:%25%0A::error::{0}.txt has ':' in its name, which "
        "Windows does not allow%0ARename it, or have `ignore` leave it out of what is installed.",
        "Checked 1 skill: 1 error, 1 warning.",
    ]
    sarif = project.run("check", "--format", "sarif", status=1).json
    result, _ = sarif["runs"][0]["results"]
    assert (sarif["version"], result["ruleId"], result["level"]) == ("2.1.0", "markers", "error")
    assert "{{0}}" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {
            "uri": f"tools/{LOCAL}/odd/a%2Cb%3A%25%0A%3A%3Aerror%3A%3A%7B0%7D.txt"
        },
        "region": {"startLine": 2},
    }


def test_remote_learns_that_a_source_has_moved(forked, pack):
    assert codes(forked.json("check", "--remote")) == []
    pack.write("README.md", "No skill.\n")
    pack.commit()
    assert "which changes no skill" in forked.run("check", "--remote", "--strict").out
    commit = pack.release("pdf", "point 1", "point one")
    before = forked.snapshot()

    result = forked.run("check", "--remote", "--strict", status=1)

    assert f"the source pack has moved to {commit[:7]}, which changes pdf" in result.out
    assert forked.snapshot() == before
    forked.run("check", "--strict")


def test_remarks_on_upstream_s_text_are_counted_in_one_note(empty, tmp_path):
    pack = Pack(tmp_path / "many")
    for name in (f"skill-{number}" for number in range(40)):
        text = skill_text(name).replace("description:", "version: 1\ndescription:")
        pack.write(f"skills/{name}/SKILL.md", text)
    pack.append("skills/skill-0/SKILL.md", "See [this](gone.md).\n")
    pack.commit()
    empty.run("add", pack.url)
    empty.run("fork", "skill-0")

    (note,) = empty.json("check", "--strict")["notices"]

    assert (note["level"], note["message"].split()[0]) == ("note", "41")
    assert "no field 'version'" in empty.run("check", "skill-7", "--strict").text
    empty.replace(f"{LOCAL}/skill-0/SKILL.md", "version:", "owner: us\nversion:")
    empty.append(f"{LOCAL}/skill-0/SKILL.md", "See [that](mine.md).\n")
    assert codes(empty.json("check", "--strict", status=1)) == ["spec", "dangling", "upstream-text"]


def test_a_secret_is_found_in_one_s_own_text_and_not_in_upstream_s(empty, pack):
    pack.release("pdf", "point 1", TOKEN)
    empty.run("add", pack.url)
    empty.run("fork", "pdf")
    empty.run("check", "--strict")
    empty.append(FORK, TOKEN.replace("r8", "8r"))
    empty.write(f"{LOCAL}/mine/SKILL.md", skill_text("mine"))
    empty.write(f"{LOCAL}/mine/call.sh", f"#!/bin/sh\nTOKEN={TOKEN}\n")

    result = empty.run("check", "--strict", "--json", status=1)

    assert [(each["code"], each["path"], each["line"]) for each in result.json["notices"]] == [
        ("secret", f"{LOCAL}/mine/call.sh", 2),
        ("secret", FORK, empty.read(FORK).count("\n") + 1),
    ]
    assert TOKEN not in result.text


def test_the_untouched_text_of_new_is_a_warning(empty):
    empty.run("new", "mine")

    assert codes(empty.json("check", "--strict", status=1)) == ["template", "template"]
