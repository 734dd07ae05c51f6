import json
import shutil

import pytest

from skillman._skill.tree import File
from skillman._upstream.installers import folder_hash
from tests.helpers import BASE, LOCAL, STUB, Folder, actions, codes, git, skill_text, skillman

OWN = "\n## Mine\n\nBring a pencil.\n"


def install(root, pack, name, folder=".agents/skills"):
    """As the `skills` package does. Returns its lock entry."""
    shutil.copytree(pack / f"skills/{name}", root / f"{folder}/{name}")
    if folder == ".agents/skills":
        (root / ".claude/skills").mkdir(parents=True, exist_ok=True)
        (root / f".claude/skills/{name}").symlink_to(f"../../.agents/skills/{name}")
    tree = {path: File(it[0]) for path, it in Folder(pack / f"skills/{name}").snapshot().items()}
    entry = {"source": pack.url, "sourceType": "git", "skillPath": f"skills/{name}/SKILL.md"}
    return entry | {"computedHash": folder_hash(tree)}


@pytest.fixture
def behind(empty, pack):
    """Installed at the second of four releases, then edited."""
    pack.release("pdf", "Setup of pdf, point 1", "Second release")
    entries = {name: install(empty.root, pack, name) for name in ("notes", "pdf")}
    empty.write("skills-lock.json", json.dumps({"version": 1, "skills": entries}))
    empty.base = pack.read("skills/pdf/SKILL.md")
    pack.release("pdf", "Steps of pdf, point 1", "Third release")
    pack.write("skills/unwanted/SKILL.md", skill_text("unwanted"))
    pack.release("notes", "point 1", "fourth release")
    empty.append(".agents/skills/pdf/SKILL.md", OWN)
    empty.write(".claude/skills/mine/SKILL.md", skill_text("mine"))
    return empty


@pytest.mark.parametrize("told_by", ["lock", "--from", "--from a folder"])
def test_adopt_then_merge_brings_it_up_to_date_with_every_edit(behind, pack, told_by):
    if told_by != "lock":
        (behind / "skills-lock.json").unlink()
    source = {"lock": [], "--from": ["--from", pack.url], "--from a folder": ["--from", pack.root]}

    report = behind.json("adopt", *source[told_by])

    assert actions(report) == {"notes": "upstream", "pdf": "fork", "mine": "local"}
    assert behind.read(f"{BASE}/pdf/SKILL.md") == behind.base
    assert "fourth release" not in behind.served("notes")
    behind.run("merge-upstream")
    assert all(it in behind.read(".claude/skills/pdf/SKILL.md") for it in (OWN, "Third release"))
    assert "fourth release" in behind.served("notes")
    assert behind.states() == {"mine": "local", "notes": "upstream", "pdf": "fork"}
    behind.run("check", "--strict")
    behind.run("doctor")


def test_it_shows_its_plan_and_undo_puts_everything_back(behind):
    behind.git("init", "-q")
    behind.commit()
    behind.write(".agents/skills/pdf/__pycache__/x.pyc", "litter")
    behind.append(".agents/skills/notes/SKILL.md", "\nUncommitted.\n")
    before = behind.snapshot(), behind.git("status", "--porcelain")

    assert "would link .agents/skills/pdf" in behind.run("adopt", "--dry-run", "-v").out
    assert behind.snapshot() == before[0]
    behind.run("adopt")
    assert behind.git("status", "--porcelain") == ""
    behind.run("undo")

    assert (behind.snapshot(), behind.git("status", "--porcelain")) == before


def test_the_recorded_hash_beats_a_closer_version(behind):
    behind.replace(".agents/skills/pdf/SKILL.md", "Steps of pdf, point 1", "Third release")

    assert "the recorded version" in behind.run("adopt").out

    assert behind.read(f"{BASE}/pdf/SKILL.md") == behind.base


def test_an_edit_that_the_gate_would_fail_keeps_serving(behind):
    behind.write(".agents/skills/pdf/SKILL.md", STUB)

    assert "degraded" in codes(behind.json("adopt"))

    assert (behind.states()["pdf"], behind.served("pdf")) == ("fork", STUB)


def test_a_skill_that_upstream_has_moved_or_deleted(behind, pack):
    pack.git("mv", "skills", "moved")
    pack.git("rm", "-rqf", "moved/notes")
    pack.commit()

    behind.run("adopt")
    behind.run("merge-upstream")

    assert all(it in behind.served("pdf") for it in (OWN, "Third release"))


def test_an_unreachable_source_leaves_its_skills_for_another_try(behind, pack, tmp_path):
    pack.root.rename(tmp_path / "mirror")

    assert actions(behind.json("adopt", status=1)) == {"mine": "local"}

    assert actions(behind.json("adopt", "--from", tmp_path / "mirror")) == {
        "notes": "upstream",
        "pdf": "fork",
    }


def test_an_unrelated_skill_of_the_same_name_is_not_a_fork(empty, pack):
    text = "---\nname: pdf\ndescription: Ours.\n---\n\n" + "Nothing like the pack's words.\n"
    empty.write(".agents/skills/pdf/SKILL.md", text)

    assert actions(empty.json("adopt", "--from", pack.url)) == {"pdf": "local"}


def test_each_agents_copy_brings_its_own_edits(empty, pack):
    for folder, old in ((".claude/skills", "point 1"), (".gemini/skills", "point 3")):
        install(empty.root, pack, "notes", folder)
        empty.replace(f"{folder}/notes/SKILL.md", old, f"by {folder}")
    empty.write("skills/source-code/SKILL.md", skill_text("source-code"))

    empty.run("adopt", "--from", pack.url)

    assert "by .claude" in empty.served("notes") and "by .gemini" in empty.served("notes")
    assert not (empty / ".gemini/skills/notes").exists()
    assert list(empty.states()) == ["notes"]


def install_with_gh(project, pack, home, edit="", **marks):
    git(home, "config", "--global", f"url.{pack.url}.insteadOf", "https://github.com/team/pack")
    pack.git("tag", "v1")
    marks |= {"path": "skills/notes", "ref": "refs/tags/v1", "repo": "https://github.com/team/pack"}
    marks["tree-sha"] = pack.git("rev-parse", "HEAD:skills/notes")
    metadata = "".join(f"    github-{key}: {value}\n" for key, value in marks.items())
    head = f"---\ndescription: Use for notes work.\nmetadata:\n{metadata}name: notes\n---\n"
    body = skill_text("notes").partition("---\n\n")[2]
    project.write(".github/skills/notes/SKILL.md", head + body + edit)


@pytest.mark.parametrize("is_typed", [False, True])
def test_gh_skills_pinned_ref_is_kept(empty, pack, home, is_typed):
    install_with_gh(empty, pack, home, pinned="v1")
    pack.release("notes", "point 1", "point one")

    empty.run("adopt", *["--from", pack.url] * is_typed)
    empty.run("update")

    assert 'ref = "v1"' in empty.read("skillman.toml")
    assert empty.served("notes") == skill_text("notes")


@pytest.mark.parametrize("kind", ["git", "gitlab"])
def test_a_source_with_no_server_is_not_taken_for_github(empty, pack, home, kind):
    git(home, "config", "--global", f"url.{pack.url}.insteadOf", "https://github.com/team/pack.git")
    entry = install(empty.root, pack, "pdf") | {"source": "team/pack", "sourceType": kind}
    empty.write("skills-lock.json", json.dumps({"version": 1, "skills": {"pdf": entry}}))

    assert "Give its URL with --from" in empty.run("adopt", status=1).err

    assert actions(empty.json("adopt", "--from", pack.url)) == {"pdf": "upstream"}


@pytest.mark.parametrize("edit", ["", OWN])
def test_gh_skill_metadata_is_no_edit(empty, pack, home, edit):
    install_with_gh(empty, pack, home, edit)
    pack.release("notes", "point 1", "point one")

    assert actions(empty.json("adopt")) == {"notes": "fork" if edit else "upstream"}

    assert empty.served("notes") == skill_text("notes") + edit
    empty.run("merge-upstream" if edit else "update")
    assert "point one" in empty.served("notes")


def test_the_users_own_skills(pack, home):
    entry = install(home, pack, "pdf") | {
        "skillFolderHash": pack.git("rev-parse", "HEAD:skills/pdf")
    }
    del entry["computedHash"]
    user = Folder(home)
    user.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"pdf": entry}}))
    user.append(".agents/skills/pdf/SKILL.md", OWN)
    user.write(".hermes/skills/mine/SKILL.md", skill_text("mine"))
    before = [Folder(home / it).snapshot() for it in (".agents", ".claude", ".hermes")]

    assert actions(skillman("-g", "adopt", "--json").json) == {"pdf": "fork", "mine": "local"}

    assert (home / ".hermes/skills/mine").is_symlink()
    assert OWN in user.read(".claude/skills/pdf/SKILL.md")
    skillman("-g", "undo")
    assert [Folder(home / it).snapshot() for it in (".agents", ".claude", ".hermes")] == before


def test_adopting_into_a_library_that_has_the_source(empty, pack):
    install(empty.root, pack, "pdf")
    empty.append(".agents/skills/pdf/SKILL.md", OWN)
    pack.release("pdf", "point 1", "point one")
    empty.run("add", pack.url)

    assert actions(empty.json("adopt")) == {"pdf": "fork"}

    empty.run("merge-upstream", "--no-fetch")
    assert OWN in empty.read(f"{LOCAL}/pdf/SKILL.md") and "point one" in empty.served("pdf")


def test_what_cannot_be_adopted_is_left_and_named(empty, tmp_path):
    empty.write(".agents/skills/broken/SKILL.md", "---\nname: broken\n")
    empty.write(".agents/skills/cloned/SKILL.md", skill_text("cloned"))
    empty.write(".agents/skills/cloned/.git/HEAD", "ref: refs/heads/main\n")
    Folder(tmp_path).write("elsewhere/SKILL.md", skill_text("linked"))
    (empty / ".agents/skills/linked").symlink_to(tmp_path / "elsewhere")
    before = Folder(empty / ".agents").snapshot()

    assert codes(empty.json("adopt")).count("left") == 3

    assert Folder(empty / ".agents").snapshot() == before


def test_a_corrupt_lock_of_the_other_tool(behind):
    behind.write("skills-lock.json", "{")
    assert "skills-lock.json cannot be read" in behind.run("adopt", status=2).err
