"""Which version `adopt` takes each skill at."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillman._skill.tree import File
from skillman._sources.versions import Version
from skillman._upstream.installers import folder_hash
from skillman._upstream.likeness import Candidate, likeliest
from tests.helpers import BASE, LOCAL, Pack, actions, assert_clone_passes, codes, git, skill_text
from tests.operations.test_adopt import OWN, install
from tests.serving import publish

COPY = ".agents/skills/pdf/SKILL.md"
SHIPPED = "skills/pdf/SKILL.md"
SECTION = "\n## Later\n\nFlatten every form before sending, since some viewers drop typed fields.\n"


@pytest.fixture
def pack(tmp_path):
    """Its skills name no path, so they are served byte for byte."""
    return Pack(tmp_path / "pack", "notes", "pdf")


def write_lock(project, **entries):
    project.write("skills-lock.json", json.dumps({"version": 1, "skills": entries}))


def base_of(project):
    return project.read(f"{BASE}/pdf/SKILL.md")


def rewrite_history(pack):
    pack.git("checkout", "-q", "--orphan", "fresh")
    pack.commit()
    pack.git("branch", "-M", "main")


@pytest.fixture
def on_day(monkeypatch):
    def set_day(day):
        for variable in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(variable, f"2040-01-{day:02}T12:00:00Z")

    return set_day


def test_a_rewrapped_copy_is_traced_by_its_phrases(empty, pack):
    pack.release("pdf", "Steps of pdf, point 2: do it", "Steps of pdf, point 2: never do it")
    base = pack.read(SHIPPED)
    pack.release("pdf", "Checks of pdf, point 2: do it", "Checks of pdf, point 2: try it")
    empty.write(COPY, base.replace(" with care", "\nwith care"))

    assert "unsure-base" not in codes(empty.json("adopt", "--from", pack.url))

    assert base_of(empty) == base


def test_other_files_break_a_tie(empty, pack):
    for way in ("by hand", "with the script", "in the viewer"):
        pack.write("skills/pdf/forms.md", f"Fill in each form {way}, and then save it.\n")
        pack.commit()
    empty.write(COPY, skill_text("pdf") + OWN)
    empty.write(".agents/skills/pdf/forms.md", "Fill in each form with the script, and then go.\n")

    empty.run("adopt", "--from", pack.url)

    assert "with the script" in empty.read(f"{BASE}/pdf/forms.md")


def test_a_change_from_an_unmerged_branch_is_kept_as_an_edit(empty, pack):
    pack.git("checkout", "-qb", "proposal")
    pack.append(SHIPPED, SECTION)
    pack.commit()
    install(empty.root, pack, "pdf")
    pack.git("checkout", "-q", "main")
    pack.release("pdf", "point 1", "point one")

    assert actions(empty.json("adopt", "--from", pack.url)) == {"pdf": "fork"}

    empty.run("merge-upstream")
    assert empty.served("pdf") == pack.read(SHIPPED) + SECTION


def test_a_shared_licence_makes_no_fork(empty, pack):
    licence = " ".join(f"clause-{number}" for number in range(500))
    pack.write("skills/pdf/LICENSE.txt", licence)
    pack.commit()
    empty.write(COPY, "---\nname: pdf\ndescription: Ours.\n---\n\nNothing like the pack's words.\n")
    empty.write(".agents/skills/pdf/LICENSE.txt", licence)

    assert actions(empty.json("adopt", "--from", pack.url)) == {"pdf": "local"}


def test_the_copy_as_first_committed_tells_what_was_deleted_later(empty, pack):
    pack.append(SHIPPED, SECTION)
    pack.commit()
    install(empty.root, pack, "pdf", ".claude/skills")
    empty.git("init", "-q")
    empty.commit()
    empty.git("mv", ".claude", ".agents")
    empty.commit()
    empty.replace(COPY, SECTION, "")
    empty.commit()

    assert actions(empty.json("adopt", "--from", pack.url)) == {"pdf": "fork"}

    empty.run("merge-upstream")
    assert (base_of(empty), empty.served("pdf")) == (pack.read(SHIPPED), skill_text("pdf"))


@pytest.mark.parametrize("takes_all", [True, False])
def test_an_update_by_hand_moves_the_base_and_a_picked_line_does_not(empty, pack, takes_all):
    install(empty.root, pack, "pdf")
    empty.git("init", "-q")
    empty.commit()
    pack.append(SHIPPED, SECTION)
    pack.release("pdf", "Setup of pdf, point 1", "First things")
    empty.write(COPY, (pack.read(SHIPPED) if takes_all else skill_text("pdf")) + OWN)
    empty.write(COPY, empty.read(COPY).replace("Setup of pdf, point 1", "First things"))
    empty.commit()

    empty.run("adopt", "--from", pack.url)

    assert base_of(empty) == (pack.read(SHIPPED) if takes_all else skill_text("pdf"))


@pytest.fixture
def ambiguous(empty, pack, on_day):
    """The copy has replaced the one word in which three releases differ."""
    text = skill_text("pdf", extra="Print it on WHAT paper, and file it.\n")
    for number, word in enumerate(["white", "blue", "green"]):
        on_day(1 + 10 * number)
        pack.write(SHIPPED, text.replace("WHAT", word))
        pack.commit()
        pack.git("tag", f"v{number}")
    empty.write(COPY, text.replace("WHAT", "our"))
    return empty


def test_the_date_of_the_first_commit_breaks_a_tie(ambiguous, pack, on_day):
    on_day(15)
    ambiguous.git("init", "-q")
    ambiguous.commit()

    ambiguous.run("adopt", "--from", pack.url)

    assert "blue" in base_of(ambiguous)


def test_a_doubt_is_told_and_a_flag_settles_it(ambiguous, pack):
    report = ambiguous.json("adopt", "--from", pack.url)

    (doubt,) = [notice for notice in report["notices"] if notice["code"] == "unsure-base"]
    assert pack.git("rev-parse", "v1")[:7] in doubt["message"] and "--base pdf=" in doubt["hint"]
    assert "white" in base_of(ambiguous)
    ambiguous.run("undo")
    report = ambiguous.json("adopt", "--from", pack.url, "--base", "pdf=v1")
    assert "unsure-base" not in codes(report) and "blue" in base_of(ambiguous)


@pytest.mark.parametrize(
    ("base", "cause"), [("pdf", "NAME=REF"), ("pfd=v1", "'pfd'"), ("pdf=v9", "'v9'")]
)
def test_a_mistyped_base_changes_nothing(ambiguous, pack, base, cause):
    before = ambiguous.snapshot()

    assert cause in ambiguous.run("adopt", "--from", pack.url, "--base", base, status=2).err

    assert ambiguous.snapshot() == before


@pytest.mark.parametrize("runs", ["one", "two"])
def test_skills_installed_on_different_days_keep_their_bytes(empty, pack, runs):
    install(empty.root, pack, "pdf")
    if runs == "two":
        empty.run("adopt", "--from", pack.url)
    pack.release("pdf", "point 1", "second release")
    pack.write("skills/young/SKILL.md", skill_text("young"))
    pack.release("notes", "point 1", "second release")
    for name in ("notes", "young"):
        install(empty.root, pack, name)
    pack.release("notes", "point 2", "third release")
    before = {name: empty.served(name) for name in ("pdf", "notes", "young")}

    assert set(actions(empty.json("adopt", "--from", pack.url)).values()) == {"upstream"}

    assert {name: empty.served(name) for name in before} == before
    empty.run("check", "--strict")
    assert_clone_passes(empty)
    assert actions(empty.json("update")) == {"pdf": "updated", "notes": "updated"}
    assert "second release" in empty.served("pdf") and "third release" in empty.served("notes")


def test_an_older_copy_of_a_skill_that_the_library_has_is_left(empty, pack):
    install(empty.root, pack, "pdf")
    pack.release("pdf", "point 1", "point one")
    empty.run("add", pack.url)

    assert "left" in codes(empty.json("adopt"))

    assert empty.served("pdf") == skill_text("pdf")


def test_merging_onto_a_skill_finds_the_version_that_was_copied(empty, pack):
    pack.release("pdf", "point 1", "point one")
    empty.run("add", pack.url)
    empty.write(
        f"{LOCAL}/mine/SKILL.md", skill_text("pdf").replace("name: pdf", "name: mine") + OWN
    )

    empty.run("merge-upstream", "mine", "--onto", "pdf")

    assert empty.served("pdf") == pack.read(SHIPPED) + OWN


@pytest.mark.parametrize("kind", ["computedHash", "skillFolderHash"])
def test_a_copy_with_its_locks_hash_is_untouched_though_history_was_rewritten(empty, pack, kind):
    entry = install(empty.root, pack, "pdf")
    if kind == "skillFolderHash":
        entry |= {"computedHash": "", kind: pack.git("rev-parse", "HEAD:skills/pdf")}
    write_lock(empty, pdf=entry)
    pack.release("pdf", "point 1", "point one")
    rewrite_history(pack)

    assert actions(empty.json("adopt")) == {"pdf": "upstream"}

    assert empty.served("pdf") == skill_text("pdf")
    assert_clone_passes(empty)
    empty.run("update")
    assert "point one" in empty.served("pdf")


@pytest.mark.parametrize("was_committed", [True, False])
def test_an_edited_copy_of_a_version_that_upstream_has_lost(empty, pack, was_committed):
    write_lock(empty, pdf=install(empty.root, pack, "pdf"))
    if was_committed:
        empty.git("init", "-q")
        empty.commit()
    empty.append(COPY, OWN)
    pack.release("pdf", "point 1", "point one")
    rewrite_history(pack)

    assert ("unsure-base" in codes(empty.json("adopt"))) != was_committed

    empty.run("merge-upstream")
    assert OWN in empty.served("pdf") and ("point one" in empty.served("pdf")) == was_committed


def test_a_lock_without_its_folders_is_installed(empty, pack):
    entries = {name: install(empty.root, pack, name) for name in ("pdf", "notes")}
    entries["notes"]["computedHash"] = "0" * 64
    write_lock(empty, **entries, gone=entries["pdf"] | {"skillPath": "skills/gone/SKILL.md"})
    shutil.rmtree(empty / ".agents")
    for name in entries:
        pack.release(name, "point 1", "point one")

    report = empty.json("adopt", status=1)

    assert actions(report) == {"pdf": "added", "notes": "added", "gone": "skipped"}
    assert empty.read(".claude/skills/pdf/SKILL.md") == skill_text("pdf")
    assert "point one" in empty.served("notes")
    write_lock(empty, **entries)
    assert codes(empty.json("adopt")) == ["no-strays"]


def test_a_listed_skill_is_not_installed_as_a_plugin(empty, pack):
    pack.write("skills/pdf/.claude-plugin/plugin.json", '{"name": "pdf"}')
    pack.commit()
    write_lock(empty, pdf=install(empty.root, pack, "pdf"))
    shutil.rmtree(empty / ".agents")

    assert "odd-file" in codes(empty.json("adopt"))

    assert not (empty / ".agents/skills/pdf/.claude-plugin").exists()


@pytest.mark.parametrize("kind", ["github", "GitHub ", ""])
def test_a_lock_as_windows_saves_it(empty, pack, home, kind):
    git(home, "config", "--global", f"url.{pack.url}.insteadOf", "https://github.com/team/pack.git")
    copy = skill_text("pdf").replace("\n", "\r\n")
    entry = {"source": "team/pack", "sourceType": kind, "skillPath": "skills\\pdf\\SKILL.md"}
    entry["computedHash"] = folder_hash({"SKILL.md": File(copy.encode())})
    lock = json.dumps({"version": 1, "skills": {"pdf": entry}}, indent=2)
    empty.write("skills-lock.json", "\ufeff" + lock.replace("\n", "\r\n"))
    empty.write(COPY, copy + OWN)

    assert "the recorded version" in empty.run("adopt").out


@pytest.mark.parametrize("is_on_disk", [True, False])
def test_a_namesake_in_the_typed_source_does_not_beat_the_lock(empty, pack, tmp_path, is_on_disk):
    other = Pack(tmp_path / "other")
    other.write(SHIPPED, "---\nname: pdf\ndescription: Theirs.\n---\n\nQuite another thing.\n")
    other.commit()
    write_lock(empty, pdf=install(empty.root, pack, "pdf"))
    if not is_on_disk:
        shutil.rmtree(empty / ".agents")

    empty.run("adopt", "--from", other.url)
    empty.run("update")

    assert (empty.states(), empty.served("pdf")) == ({"pdf": "upstream"}, skill_text("pdf"))


@pytest.mark.parametrize("is_on_disk", [True, False])
def test_a_skill_from_a_site_is_followed(empty, site, is_on_disk):
    publish(site)
    text = skill_text("notes") if not is_on_disk else skill_text("notes", extra="Since dropped.\n")
    if is_on_disk:
        empty.write(".agents/skills/notes/SKILL.md", text)
    entry = {"source": "127.0.0.1", "sourceType": "well-known", "sourceBaseUrl": site.url}
    write_lock(
        empty, notes=entry | {"computedHash": folder_hash({"SKILL.md": File(text.encode())})}
    )

    empty.run("adopt")

    assert (empty.states(), empty.served("notes")) == ({"notes": "upstream"}, text)
    empty.run("update")
    assert empty.served("notes") == skill_text("notes")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 19), min_size=1, max_size=8), st.data())
def test_text_that_a_person_adds_never_moves_the_base(changed_lines, data):
    lines = [" ".join(f"w{line}.{word}" for word in range(10)) for line in range(20)]
    candidates = []
    for number, line in enumerate(changed_lines):
        lines[line] = " ".join(f"r{number}.{word}" for word in range(10))
        version = Version("pdf", str(number), [len(changed_lines) - number], date=number)
        candidates.append(Candidate(version, {"SKILL.md": File("\n".join(lines).encode())}))
    base = data.draw(st.sampled_from(candidates))
    copy = base.files["SKILL.md"].data.split(b"\n")
    for place in data.draw(st.lists(st.integers(0, 20), max_size=10)):
        copy.insert(place, b"a rule of our own")

    assert likeliest(candidates, {"SKILL.md": File(b"\n".join(copy))}, None)[0] == base
