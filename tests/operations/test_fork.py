import json
import os

from blake3 import blake3

from tests.helpers import BASE, FORK, LOCAL, STUB, UPSTREAM, Folder, actions, codes, skill_text


def test_a_fork_is_the_whole_folder_with_its_paths_rewritten(forked, pack):
    source = Folder(pack / "skills/pdf").snapshot()
    fork = Folder(forked / f"{LOCAL}/pdf").snapshot()

    assert Folder(forked / f"{UPSTREAM}/pack/pdf").snapshot() == source
    assert Folder(forked / f"{BASE}/pdf").snapshot() == source
    assert [path for path in source if fork[path] != source[path]] == ["SKILL.md"]
    sibling = "../../../.agents/skills/notes/SKILL.md"
    assert f"Run `{LOCAL}/pdf/scripts/fill.py`, and see [notes]({sibling})." in forked.served("pdf")
    assert (forked / f".claude/skills/pdf/{sibling}").exists()
    assert os.path.exists(os.path.normpath(forked / f".agents/skills/pdf/{sibling}"))
    assert forked.run("diff", "pdf").out == ""


def test_provenance_and_the_base_commit(forked, pack):
    text = forked.read(f"{LOCAL}/pdf.provenance.json")
    record = json.loads(text)

    assert text == json.dumps(record, indent=2, sort_keys=True) + "\n"
    assert str(pack.root.parent) not in text
    assert record["format"] == 3
    assert record["origin"] == {
        "source": "pack",
        "path": "skills/pdf",
        "commit": pack.git("rev-parse", "HEAD"),
    }
    for part, path in (("base", pack / "skills/pdf/SKILL.md"), ("copy", forked / FORK)):
        assert record[part]["files"]["SKILL.md"] == blake3(path.read_bytes()).hexdigest()
    tree = pack.git("rev-parse", "HEAD:skills/pdf")
    assert (
        forked.git("log", "--format=%H %T [%P]", "refs/skillman/base/pdf")
        == f"{record['base']['commit']} {tree} []"
    )


def test_forking_twice_changes_nothing_and_unfork_is_undoable(forked):
    forked.append(FORK, "\nMine.\n")
    assert actions(forked.json("fork", "pdf")) == {"pdf": "unchanged"}

    forked.run("unfork", "pdf")
    assert forked.states()["pdf"] == "upstream"
    assert not (forked / BASE).exists()

    forked.run("undo")
    assert forked.served("pdf").endswith("Mine.\n")


def test_an_edit_in_place_moves_into_a_fork_and_sync_never_commits(installed, pack):
    head = installed.git("rev-parse", "HEAD")
    installed.append(".claude/skills/pdf/SKILL.md", "\nMine.\n")
    assert codes(installed.json("check", status=1)) == ["edited-in-place"]
    assert "+Mine." in installed.run("diff", "pdf").out

    assert actions(installed.json("sync")) == {"pdf": "forked"}

    assert installed.read(f"{UPSTREAM}/pack/pdf/SKILL.md") == pack.read("skills/pdf/SKILL.md")
    assert installed.served("pdf").endswith("Mine.\n")
    assert installed.git("rev-parse", "HEAD") == head


def test_a_stub_written_in_place_is_judged_by_the_gate(installed, pack):
    installed.write(".agents/skills/pdf/SKILL.md", STUB)

    installed.run("sync", status=1)

    assert installed.states()["pdf"] == "quarantined"
    assert installed.served("pdf") == pack.read("skills/pdf/SKILL.md")
    assert installed.read(FORK) == STUB


def test_an_edit_in_place_is_merged_into_the_fork_or_set_aside(forked):
    original = f"{UPSTREAM}/pack/pdf/SKILL.md"
    forked.replace(FORK, "Setup of pdf, point 1", "The fork's words")
    forked.replace(original, "Checks of pdf, point 3", "Made in place")
    forked.run("sync")
    assert "The fork's words" in forked.served("pdf") and "Made in place" in forked.served("pdf")

    forked.replace(original, "Setup of pdf, point 1", "A rival's words")
    forked.append(".agents/skills/notes/SKILL.md", "\nUnrelated.\n")
    report = forked.json("sync", status=1)

    aside = report["notices"][0]["hint"].rpartition(" ")[2]
    assert "A rival's words" in Folder(aside).read("SKILL.md")
    assert forked.states() == {"notes": "fork", "pdf": "fork"}


def test_an_edit_committed_in_place_is_captured_in_a_shallow_clone(installed, pack, tmp_path):
    installed.append(".agents/skills/notes/SKILL.md", "\nMine.\n")
    installed.commit()
    clone = installed.clone(tmp_path / "clone", "--depth=1")

    clone.run("sync")

    assert clone.read(f"{UPSTREAM}/pack/notes/SKILL.md") == skill_text("notes")
    assert clone.served("notes").endswith("Mine.\n")


def test_a_hand_written_skill_goes_by_its_name_and_shadows(installed):
    installed.write(f"{LOCAL}/my notes/SKILL.md", skill_text("notes", sections=["Mine"]))

    installed.run("sync")

    assert installed.states()["notes"] == "local"
    assert "## Mine" in installed.served("notes")


def test_a_wrong_name_gets_a_suggestion(forked):
    for command in ("fork", "unfork", "show", "which", "diff", "accept", "restore", "log", "check"):
        assert forked.run(command, "notez", status=2).err == (
            "error: There is no skill named 'notez'.\n  hint: Did you mean 'notes'?\n"
        )


def test_the_patch_applies_in_the_source(forked, pack):
    pack.release("pdf", f"{UPSTREAM}/pack/pdf/", "skills/pdf/")
    forked.run("merge-upstream")
    forked.replace(FORK, "Run `", "First run `")
    forked.append(FORK, f"\nThen read {LOCAL}/pdf/forms.md.\n")
    forked.write(f"{LOCAL}/pdf/new tool.sh", "echo", 0o755)
    forked.write(f"{LOCAL}/pdf/logo.png", b"\x89PNG\0other")
    expected = pack.read("skills/pdf/SKILL.md").replace("Run `", "First run `")

    pack.write("mine.patch", forked.run("diff", "pdf", "--patch").out)
    pack.git("apply", "mine.patch")

    assert pack.read("skills/pdf/SKILL.md") == expected + "\nThen read skills/pdf/forms.md.\n"
    assert os.access(pack / "skills/pdf/new tool.sh", os.X_OK)
    assert (pack / "skills/pdf/logo.png").read_bytes() == b"\x89PNG\0other"


def test_diff_upstream_shows_what_is_waiting(forked, pack):
    forked.append(FORK, "\nMine.\n")
    pack.release("pdf", "point 1", "point one")
    forked.run("update")

    lines = forked.run("diff", "pdf", "--upstream").out.splitlines()

    assert [line[:25] for line in lines[4:] if line[0] in "+-"] == [
        "-Setup of pdf, point 1: d",
        "+Setup of pdf, point one:",
    ]
    assert [skill["drifted"] for skill in forked.json("list")["skills"]] == [False, True]
