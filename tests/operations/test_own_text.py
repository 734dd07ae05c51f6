"""`check` on what a person wrote: its going is a warning, and what was accepted is not."""

import pytest

from tests.helpers import FORK, LOCAL, Project, codes, skill_text

SECTION = "\n## House rules\n\nAlways staple the invoice to the blue cover sheet.\n"


def warnings(project, *flags):
    return [it["message"] for it in project.json("check", *flags)["notices"]]


@pytest.fixture
def customised(forked):
    forked.append(FORK, SECTION)
    forked.commit()
    return forked


def test_a_committed_section_is_deleted_again(customised):
    start = customised.git("rev-parse", "--short", "HEAD")
    customised.replace(FORK, SECTION, "")

    customised.run("check", "--strict", status=1)
    assert "'House rules' (11 words)" in warnings(customised)[0]
    assert customised.states()["pdf"] == "fork"

    customised.commit()
    assert warnings(customised) == []
    assert "'House rules'" in warnings(customised, "--since", start)[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("the blue cover", "a green cover"),
        ("House rules", "Customs"),
        ("invoice to", "invoice\r\nto"),
        ("Steps of pdf, point 2: do it with care, and in order.\n\n", ""),
    ],
)
def test_ordinary_editing_is_no_loss(customised, old, new):
    customised.replace(FORK, old, new)

    assert warnings(customised) == []


def test_text_that_moves_to_another_file_is_no_loss(customised):
    customised.replace(FORK, SECTION, "")
    customised.write(f"{LOCAL}/pdf/house.md", SECTION)

    assert warnings(customised) == []


def test_what_upstream_deleted_is_no_loss(customised, pack):
    start = customised.git("rev-parse", "HEAD")
    pack.write("skills/pdf/forms.md", pack.read("skills/pdf/forms.md")[:370])
    pack.git("rm", "-q", "skills/pdf/scripts/fill.py")
    pack.commit()
    customised.run("merge-upstream")

    assert "lost" not in codes(customised.json("check", "--since", start))


def test_a_file_is_cut_off(forked):
    text = forked.read(FORK)
    forked.write(FORK, text[: len(text) * 7 // 10])

    assert codes(forked.json("check", "--strict", status=1)) == ["cut-off", "lost"]
    assert "'Tools'" in warnings(forked)[1]
    forked.commit()
    assert codes(forked.json("check")) == ["cut-off"]


def test_a_hand_written_skill_is_emptied(installed):
    text, path = skill_text("mine"), f"{LOCAL}/mine/SKILL.md"
    installed.write(path, text)
    installed.commit()
    installed.replace(path, "Steps of mine, point 2: do it with care, and in order.\n\n", "")
    assert warnings(installed) == []

    installed.write(path, text[: text.index("# mine")])

    assert "'mine', 'Setup', 'Steps' and 1 more" in warnings(installed)[0]


def test_an_unknown_revision_is_an_error(forked):
    for revision in ("nowhere", "--all", ""):
        assert "is no commit" in forked.run("check", f"--since={revision}", status=2).err


def test_an_accepted_rewrite_passes_until_it_erodes_further(forked, pack):
    def rewrite(count):
        lines = pack.read("skills/pdf/forms.md").splitlines(keepends=True)
        mine = [f"Sheet {n} goes to the clerk, who stamps it.\n" for n in range(count)]
        forked.write(f"{LOCAL}/pdf/forms.md", "".join(mine + lines[count:]))

    rewrite(20)
    assert codes(forked.json("check")) == ["replaced"]
    forked.run("accept", "pdf")
    forked.append(f"{LOCAL}/pdf/forms.md", "One more.\n")
    pack.release("pdf", "point 1", "point one")
    forked.run("merge-upstream")
    forked.run("check", "--strict")

    rewrite(27)

    assert "replaced" in codes(forked.json("check"))


def test_a_fork_works_as_another_librarys_source(forked, tmp_path):
    other = Project(tmp_path / "other")

    other.run("add", forked / LOCAL)

    script = other.served("pdf").partition("Run `")[2].partition("`")[0]
    assert other.read(script) == "print('fill')\n"
