import subprocess
import sys

import pytest

import skillman
from tests.helpers import FORK, LOCAL, STUB, UPSTREAM


def test_a_host_loads_forks_merges_and_checks(installed, pack):
    library = skillman.Library(installed / ".agents")
    assert library.root == installed.root
    assert library.load()[1] == skillman.Skill(
        "pdf", "Use for pdf work.", "upstream", False, installed / f"{UPSTREAM}/pack/pdf"
    )

    assert library.fork("pdf").ok
    installed.replace(FORK, "point 1", "mine")
    pack.release("pdf", "point 1", "theirs")
    report = library.merge_upstream()
    assert (report.ok, report.skills[0].action, library.load()[1].drifted) == (
        False,
        "conflict",
        True,
    )
    assert (library.check().ok, library.check(strict=True).ok) == (True, False)

    assert library.merge_upstream("pdf", prefer="theirs").ok
    assert library.load()[1].path == installed / f"{LOCAL}/pdf"


@pytest.mark.parametrize("is_forked", [False, True])
def test_every_load_goes_through_the_gate(installed, pack, is_forked):
    library = skillman.Library(installed.root)
    if is_forked:
        library.fork("pdf")

    (library.load()[1].path / "SKILL.md").write_text(STUB)

    skill = library.load()[1]
    assert skill.state == "quarantined"
    assert (skill.path / "SKILL.md").read_text() == pack.read("skills/pdf/SKILL.md")


def test_errors_are_typed_and_have_a_hint(installed, tmp_path):
    with pytest.raises(skillman.NotFoundError):
        skillman.Library(tmp_path)
    with pytest.raises(skillman.SkillmanError) as caught:
        skillman.Library(installed.root).fork("pdff")
    assert caught.value.hint == "Did you mean 'pdf'?"


def test_the_public_names_and_what_they_do_not_import():
    script = (
        "import sys, skillman; [getattr(skillman, name) for name in skillman.__all__];"
        "print(*{'click', 'pydantic_ai', 'rich'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
