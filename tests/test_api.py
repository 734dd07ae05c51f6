import inspect
import subprocess
import sys
import typing

import pytest

import skillman
from skillman._cli.main import SUMMARIES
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
    assert "under half its size" in skill.notices[0].message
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


def test_every_command_on_a_library_has_a_method():
    commands = {name.replace("-", "_") for name in SUMMARIES} - {"demo", "merge_file"}
    assert commands <= set(dir(skillman.Library))


def test_every_type_in_a_signature_resolves_and_is_exported():
    def classes(hint):
        yield from [hint] if isinstance(hint, type) else ()
        for inner in typing.get_args(hint):
            yield from classes(inner)

    exported = [getattr(skillman, name) for name in skillman.__all__]
    methods = [it for name, it in inspect.getmembers(skillman.Library, callable) if name[0] != "_"]
    hints = [hint for it in exported + methods for hint in typing.get_type_hints(it).values()]
    ours = {it for hint in hints for it in classes(hint) if it.__module__.startswith("skillman")}

    assert ours <= {*exported}


def test_each_method_reaches_its_operation(tmp_path, pack):
    library = skillman.Library.create(tmp_path / "new", hook=False)
    assert library.add(pack.url, skills=["pdf"], dry_run=True).operation is None
    for report in (
        library.add(pack.url),
        library.init("tools/skills"),
        library.hook("install"),
        library.new("mine", "Use for my work."),
        library.fork_all(),
        library.improve("pdf", section="Steps", text="One more."),
        library.unfork("notes"),
        library.remove("mine"),
        library.undo(),
    ):
        assert report.commit, report.summary
    for report in (
        *(library.update(), library.sync(), library.adopt(), library.accept("pdf")),
        *(library.restore("pdf"), library.restore_pristine(), library.check(remote=True)),
        *(library.curate(), library.consolidate(), library.run(), library.doctor()),
        library.set_config("scheduled", "false"),
    ):
        assert report.ok

    assert [it.state for it in library.list()] == ["local", "upstream", "fork"]
    assert "+One more." in library.diff("pdf").diff
    assert library.show("pdf").path == library.which("pdf").path
    assert library.log("pdf", limit=1)[0].summary == "improve pdf"
    assert (library.proposals(), library.runs().runs) == ([], [])
    assert " run" in library.schedule() and library.config().settings


def test_the_hosts_pygit2_settings_stay(tmp_path, pack):
    script = (
        "import sys, pygit2, skillman; before = pygit2.settings.mwindow_size;"
        "skillman.Library.create(sys.argv[1]).add(sys.argv[2]);"
        "print(pygit2.settings.mwindow_size == before)"
    )
    command = [sys.executable, "-c", script, tmp_path / "new", pack.url]
    assert subprocess.check_output(command, text=True) == "True\n"


def test_the_daily_methods(installed, pack, tmp_path):
    library = skillman.Library(installed.root)
    pack.release("pdf", "point 1", "first point")
    assert [it.name for it in library.status(remote=True).remote.sources[0].skills] == ["pdf"]
    assert library.search("pdf", within=pack.root).skills[0].name == "pdf"
    assert library.export("notes", to=tmp_path / "notes.zip").skills == {"notes": 1}
    assert library.gc().operations == 0
    assert library.eject().commit and not (installed / "skillman.toml").exists()
    assert library.undo().commit and library.status().skills == 2
