"""A fork's edits, their reasons, and standing swaps."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skillman._merge.edits import find_edits, with_edits
from skillman._skill.tree import File
from tests.helpers import FORK, LOCAL, Pack, actions, assert_clone_passes, codes, skill_text

PLANS = "Save it in `docs/plans/a.md`.\n\nRead docs/plans/b.md before you start the work.\n"


def edits(project, *name):
    return {edit["section"]: edit for edit in project.json("edits", *name)["edits"]}


def reasons(project):
    return {section: edit["why"] for section, edit in edits(project).items()}


def improve(project, section, text, why):
    project.run("improve", "pdf", "--section", section, "--add", text, "--why", why)


@pytest.fixture
def planning(empty, tmp_path):
    """A library of two skills that name one folder, and its pack."""
    pack = Pack(tmp_path / "pack", "other")
    for name in ("plan", "ship"):
        pack.write(f"skills/{name}/SKILL.md", skill_text(name, extra=f"## Plans\n\n{PLANS}"))
    pack.commit()
    empty.run("add", pack.url)
    return empty, pack


def test_edits_are_named_as_a_person_would_and_have_reasons(forked, tmp_path):
    improve(forked, "House rules", "Sign every form.", "Legal asks for it")
    improve(forked, "Fridays", "Ship nothing on a Friday.", "Nobody is on call")
    forked.replace(FORK, "Setup of pdf, point 2", "Unpack the scanner")
    forked.commit("Our scanner comes boxed")
    forked.write(FORK, forked.read(FORK).replace("with care", "with gloves"))

    assert reasons(forked) == {
        "Setup": "Our scanner comes boxed",
        "House rules": "Legal asks for it",
        "Fridays": "Nobody is on call",
        "care → gloves": "",
    }
    swap = edits(forked)["care → gloves"]
    assert swap["skill"] == "pdf" and swap["diff"].count("\n+") == 8

    forked.run("edits", "pdf", "--edit", swap["id"], "--why", "The ink stains")
    assert reasons(forked.clone(tmp_path / "clone"))["care → gloves"] == "The ink stains"
    assert "The ink stains" in forked.run("edits").out


def test_a_reason_follows_its_edit_through_a_merge_and_a_rename(forked, pack):
    improve(forked, "Steps", "Then count the pages twice.", "We once lost a page")
    pack.release("pdf", "Steps of pdf, point 3: do it", "Steps of pdf, point 3: finish it")

    report = forked.json("merge-upstream")
    forked.run("rename", "pdf", "forms")

    (edit,) = report["skills"][0]["edits"]
    assert (edit["verdict"], edit["why"]) == ("kept", "We once lost a page")
    (note,) = [notice for notice in report["notices"] if notice["code"] == "both-changed"]
    assert "SKILL.md § Steps" in note["message"]
    assert reasons(forked) == {"Steps": "We once lost a page"}


def test_git_merges_the_reasons_of_two_branches(forked):
    forked.git("branch", "other")
    for branch, section in (("other", "Setup"), ("main", "Checks")):
        forked.git("switch", "-q", branch)
        improve(forked, section, f"The {branch} rule about {section}.", f"For {branch}")

    forked.git("merge", "--no-edit", "other")

    assert reasons(forked) == {"Setup": "For other", "Checks": "For main"}


def test_one_edit_is_dropped_or_sent_upstream(forked, pack):
    improve(forked, "Setup", "Plug it in.", "It is often unplugged")
    improve(forked, "Checks", "Sign it.", "Legal asks for it")
    found = edits(forked, "pdf")

    pack.write("fix", forked.run("diff", "pdf", "--patch", "--edit", found["Setup"]["id"]).out)
    pack.git("apply", "fix")
    forked.run("edits", "pdf", "--drop", found["Checks"]["id"])

    upstream = pack.read("skills/pdf/SKILL.md")
    assert "Plug it in." in upstream and "Sign it." not in upstream
    assert reasons(forked) == {"Setup": "It is often unplugged"}
    assert "+Sign it." in forked.run("log", "pdf").out
    assert "lists them" in forked.run("edits", "pdf", "--drop", "nothing", status=2).err
    assert_clone_passes(forked)

    (pack / "fix").unlink()
    pack.commit()
    (edit,) = forked.json("merge-upstream")["skills"][0]["edits"]
    assert edit["verdict"] == "adopted" and edits(forked) == {}
    assert not (forked / f"{LOCAL}/pdf.reasons.jsonl").exists()


def test_a_standing_swap_is_made_in_upstreams_new_text(planning):
    project, pack = planning
    report = project.json("improve", "--all", "--replace", "docs/plans/", "work/", "--why", "Ours")
    assert {*actions(report)} == {"plan", "ship"}
    assert {edit["why"] for edit in project.json("edits")["edits"]} == {"Ours"}

    pack.release("plan", "## Steps\n", "## Steps\n\nList docs/plans/ first.\n")
    pack.release("plan", "before you start the work", "before any work")
    pack.release("other", "## Steps\n", "## Steps\n\nSee docs/plans/c.md.\n")
    project.run("merge-upstream")

    assert "List work/ first." in project.served("plan") and "docs/" not in project.served("plan")
    assert "Read work/b.md before any work" in project.served("plan")
    (warning,) = [n for n in project.json("check")["notices"] if n["code"] == "replaced"]
    assert warning["skill"] == "other"


def test_upstream_respells_what_a_standing_swap_replaces(planning):
    project, pack = planning
    project.run("improve", "plan", "--replace", "docs/plans/", "work/")
    pack.write(
        "skills/plan/SKILL.md", pack.read("skills/plan/SKILL.md").replace("plans/", "specs/")
    )
    pack.commit()

    assert actions(project.json("merge-upstream", status=1))["plan"] == "conflict"
    assert "work/a.md" in project.served("plan")


def test_a_swap_that_holds_its_old_text_is_made_once_and_can_be_dropped(planning):
    project, pack = planning
    for _ in range(2):
        project.run("improve", "--all", "--replace", "docs/", "my-docs/")
    assert "`my-docs/plans/a.md`" in project.served("plan")
    assert "replaced" not in codes(project.json("check"))

    project.run("edits", "plan", "--drop", next(iter(edits(project, "plan").values()))["id"])
    pack.release("plan", "## Steps\n", "## Steps\n\nList docs/plans/ first.\n")
    project.run("merge-upstream")

    assert "my-docs" not in project.served("plan") and "my-docs" in project.served("ship")


def test_a_swap_never_renames_a_skill(planning):
    project, _ = planning
    project.run("improve", "plan", "--replace", "plan", "design")
    assert "name: plan\n" in project.served("plan") and project.states()["plan"] == "fork"


def test_a_name_that_the_fork_replaced_everywhere_does_not_come_back_unasked(planning):
    project, pack = planning
    project.run("fork", "plan")
    path = f"{LOCAL}/plan/SKILL.md"
    project.write(path, project.read(path).replace("docs/plans/", "work/"))
    pack.release("plan", "## Setup\n", "## Setup\n\nFirst look into docs/plans/ for a plan.\n")

    project.run("merge-upstream", status=1)

    (question,) = project.json("resolve", "plan")["conflicts"]
    assert question["edits"] == [edits(project)["docs/plans → work"]["id"]]
    project.run("resolve", "plan", "--answers", "-", input=json.dumps({question["id"]: "ours"}))
    assert "First look into work/ for a plan." in project.served("plan")


LINES = st.lists(st.sampled_from(["# A\n", "## B\n", "\n", "x a/b\n", "x c/b\n", "y;\n", "y\n"]))


@settings(max_examples=300)
@example(base=[], fork=["# A\n", "# A\n", "## B\n", "# A\n"])
@given(base=LINES, fork=LINES)
def test_the_edits_are_the_whole_difference(base, fork):
    before, after = ({"SKILL.md": File("".join(lines).encode())} for lines in (base, fork))
    found = find_edits(before, after)

    assert with_edits(before, after, found) == after
    assert with_edits(before, after, []) == before
    assert len({edit.id for edit in found}) == len(found)


def test_one_reason_may_explain_several_edits(forked):
    forked.replace(FORK, "Setup of pdf, point 1", "First")
    forked.replace(FORK, "Checks of pdf, point 3", "Last")
    first, last = (edit["id"] for edit in forked.json("edits")["edits"])

    forked.run("edits", "pdf", "--edit", first, "--edit", last, "--why", "Shorter")

    assert [edit["why"] for edit in forked.json("edits")["edits"]] == ["Shorter", "Shorter"]


def test_each_deleted_section_is_an_edit(forked):
    text = forked.read(FORK)
    forked.write(FORK, text[: text.index("## Checks")])

    assert [edit["section"] for edit in forked.json("edits")["edits"]] == ["Checks", "Tools"]
