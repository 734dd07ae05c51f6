import json
import os

import pytest

from tests.helpers import BASE, FORK, LOCAL, UPSTREAM, Folder, actions, codes

LINE = "Steps of pdf, point 2: do it with care, and in order."


@pytest.fixture
def conflicted(forked, pack):
    """The folder where the conflict waits. Each side also has a change that merges."""
    forked.replace(FORK, LINE, "Use tool-b.")
    forked.replace(FORK, "Setup of pdf, point 1", "Only mine")
    pack.replace("skills/pdf/SKILL.md", "Checks of pdf, point 3", "Only theirs")
    pack.release("pdf", LINE, "Use tool-c.")
    return Folder(forked.json("merge-upstream", status=1)["skills"][0]["waiting"])


def resolve(folder, text):
    marked = folder.read("SKILL.md")
    folder.write(
        "SKILL.md", marked[: marked.index("<<<")] + text + marked.partition(">>> upstream")[2]
    )


def test_a_line_of_report_for_each_file(forked, pack):
    forked.replace(FORK, "point 1: do it", "point 1, mine: do it")
    forked.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")
    forked.append(f"{LOCAL}/pdf/forms.md", "My form.\n")
    pack.replace("skills/pdf/SKILL.md", "point 3", "point three")
    pack.git("mv", "skills/pdf/forms.md", "skills/pdf/paper.md")
    pack.git("rm", "-q", "skills/pdf/logo.png")
    pack.write("skills/pdf/new.md", "New.\n")
    pack.commit()

    result = forked.run("merge-upstream")

    assert result.out.splitlines()[:-1] == [
        "merged  pdf",
        "  merged    SKILL.md",
        "  deleted   logo.png",
        "  kept      mine.md",
        "  added     new.md",
        "  merged    paper.md  (renamed from forms.md)",
        "  upstream  edit",
        "  kept      your edit to Setup",
        "  kept      your edit to forms.md",
        "  kept      your edit to mine.md",
    ]
    assert forked.served("pdf", "paper.md").endswith("My form.\n")
    assert forked.read(f"{BASE}/pdf/SKILL.md") == pack.read("skills/pdf/SKILL.md")
    assert forked.git("status", "--porcelain") == ""
    assert forked.run("merge-upstream").text == "Nothing to do.\n"


def test_the_rewriting_never_looks_like_an_edit(forked, pack):
    pack.release("pdf", f"Run `{UPSTREAM}/pack/pdf/scripts/fill.py`,", "Read skills/pdf/forms.md,")

    report = forked.json("merge-upstream")

    assert [file["action"] for file in report["skills"][0]["files"]] == ["updated"]
    assert f"Read {LOCAL}/pdf/forms.md," in forked.served("pdf")


def test_no_fetch_merges_only_what_update_brought(forked, pack):
    pack.release("pdf", "point 1", "point one")
    forked.run("update")
    pack.release("pdf", "point 2", "point two")

    forked.run("merge-upstream", "--no-fetch")

    assert "point one" in forked.served("pdf") and "point two" not in forked.served("pdf")


def test_a_conflict_waits_out_of_view_while_the_fork_serves(forked, conflicted):
    assert (
        f"<<<<<<< fork\nUse tool-b.\n||||||| base\n{LINE}\n=======\nUse tool-c.\n"
        in conflicted.read("SKILL.md")
    )
    assert "Use tool-b." in forked.served("pdf") and "Only theirs" not in forked.served("pdf")
    assert "conflicts" not in forked.git("status", "--porcelain")
    assert "still unresolved: SKILL.md:" in forked.run("merge-upstream", "--continue", status=1).err

    resolve(conflicted, "Use tool-b or tool-c.")
    assert "still waiting" in forked.run("merge-upstream", status=1).err
    forked.run("merge-upstream", "--continue")

    assert all(
        it in forked.served("pdf") for it in ("Use tool-b or tool-c.", "Only mine", "Only theirs")
    )
    assert not conflicted.root.exists()
    assert forked.run("merge-upstream").text == "Nothing to do.\n"


@pytest.mark.parametrize(
    ("side", "kept", "dropped"), [("--ours", "b", "c"), ("--theirs", "c", "b")]
)
@pytest.mark.parametrize("abort_first", [False, True])
def test_a_side_decides_only_what_conflicts(forked, conflicted, side, kept, dropped, abort_first):
    if abort_first:
        forked.run("merge-upstream", "--abort")
        assert not conflicted.root.exists()

    forked.run("merge-upstream", side)

    merged = forked.served("pdf")
    assert all(it in merged for it in (f"tool-{kept}", "Only mine", "Only theirs"))
    assert f"tool-{dropped}" not in merged


def test_an_edit_made_while_the_merge_waits_is_merged_in(forked, conflicted):
    forked.append(FORK, "\nLater.\n")
    resolve(conflicted, "Use both.")

    forked.run("merge-upstream", "--continue")

    assert "Use both." in forked.served("pdf") and forked.served("pdf").endswith("Later.\n")


def test_a_later_edit_that_conflicts_is_not_overwritten(forked, conflicted):
    forked.replace(FORK, "tool-b", "tool-z")
    resolve(conflicted, "Use both.")

    assert "edited meanwhile" in forked.run("merge-upstream", "--continue", status=1).err

    assert "tool-z" in forked.served("pdf")


def test_one_conflict_does_not_hold_up_another_skill(forked, pack, conflicted):
    forked.run("fork", "notes")
    pack.release("notes", "point 1", "point one")

    assert actions(forked.json("merge-upstream", status=1)) == {
        "notes": "merged",
        "pdf": "conflict",
    }

    assert "point one" in forked.served("notes")


def test_whole_file_conflicts(forked, pack):
    forked.append(f"{LOCAL}/pdf/forms.md", "My form.\n")
    forked.write(f"{LOCAL}/pdf/logo.png", b"\0mine")
    (pack / "skills/pdf/forms.md").unlink()
    pack.write("skills/pdf/logo.png", b"\0theirs")
    pack.commit()
    waiting = Folder(forked.json("merge-upstream", status=1)["skills"][0]["waiting"])

    os.rename(waiting / "forms.md.fork-version", waiting / "forms.md")
    assert "logo.png" in forked.run("merge-upstream", "--continue", status=1).err
    forked.run("merge-upstream", "--continue", "--theirs")

    assert forked.served("pdf", "forms.md").endswith("My form.\n")
    assert forked.served("pdf", "logo.png") == "\0theirs"
    assert sorted(os.listdir(forked / f"{LOCAL}/pdf")) == [
        "SKILL.md",
        "forms.md",
        "logo.png",
        "scripts",
    ]


def test_a_result_that_would_fail_the_gate_is_held(forked, pack):
    lines = pack.read("skills/pdf/forms.md").splitlines(keepends=True)
    forked.write(f"{LOCAL}/pdf/forms.md", "".join(lines[13:]))
    pack.write("skills/pdf/forms.md", "".join(lines[:20]))
    pack.commit()

    assert "would fail the gate" in forked.run("merge-upstream", status=1).err
    forked.run("merge-upstream", "--continue", status=1)
    forked.run("merge-upstream", "--continue", "--accept-loss")

    assert forked.served("pdf", "forms.md") == "".join(lines[13:20])
    assert forked.states()["pdf"] == "fork"


def test_the_report_names_the_rule_and_line_only_turns_it_off(forked, pack):
    forked.append(FORK, "\n## Mine\n\nBring a pencil.\n")
    pack.append("skills/pdf/SKILL.md", "\n## Theirs\n\nFlatten every annotation.\n")
    pack.commit()

    forked.run("merge-upstream", "--line-only", "--dry-run", status=1)

    assert ": additions)" in forked.run("merge-upstream").out


def test_a_markdown_report_keeps_upstreams_words_as_text(forked, pack):
    pack.write("skills/pdf/a|`@b`.md", "New.\n")
    pack.commit()

    body = forked.run("merge-upstream", "--format", "markdown").out

    assert "- `pdf`: merged; `` a|`@b`.md ``\n" in body
    assert "- `pdf`: `` a|`@b`.md has '|' in its name" in body


def test_a_shallow_crlf_clone_after_a_force_push(forked, pack, tmp_path, home, monkeypatch):
    forked.append(FORK, "\nMine.\n")
    forked.commit()
    pack.replace("skills/pdf/SKILL.md", "point 1", "point one")
    pack.git("checkout", "-q", "--orphan", "rewritten")
    pack.commit()
    pack.git("branch", "-M", "main")
    clone = forked.clone(tmp_path / "clone", "--depth=1", "-c", "core.autocrlf=true")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "another-machine"))

    def recorded():
        return json.loads(clone.read(f"{LOCAL}/pdf.provenance.json"))["base"]["commit"]

    assert codes(clone.json("check", "--strict")) == []
    clone.run("merge-upstream", "--no-fetch")
    assert clone.git("rev-parse", "refs/skillman/base/pdf") == recorded()
    clone.run("merge-upstream")

    assert "point one" in clone.served("pdf") and clone.served("pdf").endswith("\nMine.\n")
    assert clone.git("rev-parse", "refs/skillman/base/pdf") == recorded()
    assert clone.git("status", "--porcelain") == ""
