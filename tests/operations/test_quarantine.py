import shutil

import pytest

from tests.helpers import BASE, FORK, LOCAL, STUB, UPSTREAM, actions, codes

RECORD = f"{LOCAL}/pdf.provenance.json"

DAMAGE = {
    "stub": lambda it: it.write(FORK, STUB),
    "missing file": lambda it: (it / f"{LOCAL}/pdf/scripts/fill.py").unlink(),
    "missing folder": lambda it: shutil.rmtree(it / f"{LOCAL}/pdf"),
    "other name": lambda it: it.replace(FORK, "name: pdf", "name: other"),
    "does not load": lambda it: it.replace(FORK, "---\n\n# pdf", "\n# pdf"),
    "markers": lambda it: it.append(FORK, "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n"),
    "no provenance": lambda it: (it / RECORD).unlink(),
    "corrupt provenance": lambda it: it.write(RECORD, "{"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_degraded_fork_stops_shadowing_until_it_is_restored(forked, pack, damage):
    forked.append(FORK, "\nMine.\n")
    forked.commit()
    healthy = forked.snapshot()
    DAMAGE[damage](forked)

    assert forked.states()["pdf"] == "quarantined"
    assert forked.run("which", "pdf").out == f"{forked}/{UPSTREAM}/pack/pdf\n"
    assert "Run `skillman sync`" in forked.run("check", status=1).out
    forked.run("sync", status=1)
    assert forked.served("pdf") == pack.read("skills/pdf/SKILL.md")
    assert set(codes(forked.json("check", status=1))) == {"quarantined"}

    forked.run("restore", "pdf")
    assert forked.snapshot() == healthy


def test_the_message_gives_the_file_the_rule_the_numbers_and_the_next_step(forked):
    forked.write(f"{LOCAL}/pdf/forms.md", "Forms.\n")

    assert forked.run("sync", status=1).err == (
        "error: pdf: quarantined: forms.md is under half its size: 7 bytes, against 1100 in the "
        "baseline\n  at skill-library/local/pdf/forms.md\n"
        "  hint: The original serves in its place. See `skillman diff pdf`, then `skillman restore "
        "pdf` to bring back what was lost, or `skillman accept pdf` if it was meant.\n"
    )


def test_a_repaired_fork_is_back_at_once(forked):
    healthy = forked.read(FORK)
    forked.write(FORK, STUB)
    forked.run("sync", status=1)

    forked.write(FORK, healthy)

    assert forked.states()["pdf"] == "fork"


def test_a_quarantined_fork_is_never_merged(forked, pack):
    forked.write(FORK, STUB)
    pack.release("pdf", "point 1", "point one")

    assert actions(forked.json("merge-upstream", "--theirs", status=1)) == {"pdf": "skipped"}

    assert forked.read(FORK) == STUB
    assert "point one" in forked.served("pdf")


def test_restore_touches_only_the_files_that_fail(forked):
    forked.append(f"{LOCAL}/pdf/forms.md", "Uncommitted.\n")
    forked.write(FORK, STUB)

    assert "drops 2 newer line(s)" in forked.run("restore", "pdf").out

    assert forked.served("pdf", "forms.md").endswith("Uncommitted.\n")
    forked.run("undo", status=1)
    assert forked.read(FORK) == STUB


def test_restore_falls_back_on_the_base_and_says_what_that_drops(forked, tmp_path):
    unedited = forked.read(FORK)
    forked.run("improve", "pdf", "--section", "Mine", "--add", "My own advice.")
    forked.write(FORK, STUB)
    forked.commit()
    clone = forked.clone(tmp_path / "clone", "--depth=1")

    assert "own edits to SKILL.md are not back" in clone.run("restore", "pdf").err

    assert clone.served("pdf") == unedited


def test_restore_from_a_revision(forked):
    forked.append(FORK, "\nFirst.\n")
    first = forked.commit()
    forked.append(FORK, "\nSecond.\n")
    forked.commit()
    forked.write(FORK, STUB)

    forked.run("restore", "pdf", "--from", first)

    assert forked.served("pdf").endswith("First.\n")


def test_accept_records_a_loss_for_good_and_guards_an_addition(forked, pack):
    (forked / f"{LOCAL}/pdf/forms.md").unlink()
    forked.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")
    forked.run("accept", "pdf")
    pack.release("pdf", "point 1", "point one")
    forked.run("merge-upstream")
    assert forked.states()["pdf"] == "fork"

    (forked / f"{LOCAL}/pdf/mine.md").unlink()

    assert forked.states()["pdf"] == "quarantined"


def test_accept_rebuilds_wrecked_provenance(forked, pack):
    record = forked.read(RECORD)
    forked.write(RECORD, f"<<<<<<< HEAD\n{record}=======\n>>>>>>> topic\n")
    assert "conflict markers" in forked.run("check", status=1).out

    forked.run("accept", "pdf")

    assert forked.read(RECORD) == record


@pytest.mark.parametrize("command", ["fork", "accept"])
def test_a_persons_fork_is_never_quarantined(forked, command):
    forked.run(command, "pdf", "--human")
    forked.write(FORK, STUB)

    forked.run("sync")

    assert forked.served("pdf") == STUB
    assert 'human = ["pdf"]' in forked.read("skillman.toml")


def test_with_no_original_a_copy_of_the_base_serves(forked, pack):
    forked.run("remove", "pack")
    forked.write(FORK, STUB)

    served = forked.run("which", "pdf").out.strip()

    assert BASE not in served
    assert (forked / ".agents/skills/pdf").resolve() == forked / served
    assert forked.served("pdf") == pack.read("skills/pdf/SKILL.md")
    forked.run("restore", "pdf")
    assert not (forked / served).exists()


def test_erosion_over_several_merges_is_not_laundered(forked, pack):
    forms = f"{LOCAL}/pdf/forms.md"

    def shrink_by_a_third():
        lines = forked.read(forms).splitlines(keepends=True)
        forked.write(forms, "".join(lines[: len(lines) * 2 // 3]))

    shrink_by_a_third()
    pack.release("pdf", "point 1", "point one")
    forked.run("merge-upstream")
    assert forked.states()["pdf"] == "fork"
    shrink_by_a_third()

    assert "against 1100 in the base" in forked.run("check", status=1).out


def test_headings_lost_over_several_merges(forked, pack):
    forked.replace(FORK, "## Setup", "Setup")
    pack.release("pdf", "Checks of pdf, point 1", "Checks, first")
    forked.run("merge-upstream")

    forked.replace(FORK, "## Steps", "Steps")

    assert "2 of 5 in the base" in forked.run("check", status=1).out


def test_upstreams_own_deletions_do_not_quarantine(forked, pack):
    forked.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")
    pack.write("skills/pdf/SKILL.md", STUB)
    (pack / "skills/pdf/forms.md").unlink()
    pack.commit()

    forked.run("merge-upstream")

    assert (forked.states()["pdf"], forked.served("pdf")) == ("fork", STUB)


def test_a_formatter_is_undone_by_restore_pristine(forked, pack):
    before = forked.snapshot()
    for folder in (f"{BASE}/pdf", f"{UPSTREAM}/pack/pdf"):
        forked.replace(f"{folder}/SKILL.md", "## Setup\n\n", "## Setup\n")
    assert codes(forked.json("check", status=1)) == ["edited-in-place", "base"]

    forked.run("restore", "--pristine")

    assert forked.snapshot() == before


def test_a_changed_base_stops_the_merge(forked, pack):
    forked.append(f"{BASE}/pdf/SKILL.md", "\n")
    pack.release("pdf", "point 1", "point one")

    assert "restore --pristine" in forked.run("merge-upstream", status=1).err

    assert "point one" not in forked.served("pdf")


@pytest.mark.parametrize("commits_the_damage", [False, True])
def test_a_good_edit_that_was_never_committed_is_restored(forked, commits_the_damage):
    forked.append(FORK, "\nMine.\n")
    forked.run("sync")
    forked.write(FORK, STUB)
    if commits_the_damage:
        forked.commit()
    forked.run("sync", status=1)

    assert "+Mine." in forked.run("restore", "pdf", "--diff").out
    forked.run("restore", "pdf")

    assert forked.served("pdf").endswith("Mine.\n")


@pytest.mark.parametrize("later", ["discarded", "superseded"])
def test_an_uncommitted_state_does_not_outlive_what_came_after_it(forked, later):
    forked.append(FORK, "\nA first try.\n")
    forked.run("sync")
    forked.git("restore", FORK)
    if later == "discarded":
        forked.run("sync")
    else:
        forked.append(FORK, "\nThe real thing.\n")
        forked.commit()
    good = forked.served("pdf")
    forked.write(FORK, STUB)

    forked.run("restore", "pdf")

    assert forked.served("pdf") == good
