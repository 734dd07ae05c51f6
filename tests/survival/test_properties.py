import shutil
import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import LOCAL, Folder, Project, skill_text

REFERENCES = ["See skills/pdf/a.md.", "See ../notes/SKILL.md.", "Run skills/pdf/b/run.sh"]
LINES = st.sampled_from(
    [
        "",
        "# Title",
        "## Steps",
        "1. Go.",
        "- Item",
        "Plain words " * 30,
        "```",
        "Ü\r",
        "\0",
        *REFERENCES,
    ]
)
TEXTS = st.lists(LINES, max_size=8).map("\n".join)
FILES = st.dictionaries(
    st.sampled_from(["a.md", "b/run.sh", "b/c.md", "é f.txt"]),
    st.tuples(TEXTS, st.sampled_from([0o644, 0o755])),
)
VERSIONS = st.tuples(TEXTS.filter(lambda text: "\0" not in text), FILES)


def write_version(folder, version):
    body, files = version
    shutil.rmtree(folder)
    Folder(folder).write("SKILL.md", f"---\nname: pdf\ndescription: PDFs.\n---\n{body}")
    for path, (text, mode) in files.items():
        Folder(folder).write(path, text, mode)


def forked_at(scratch, version, name="project"):
    pack, project = Folder(f"{scratch}/pack"), Project(f"{scratch}/{name}")
    pack.write("skills/notes/SKILL.md", skill_text("notes"))
    write_version(Folder(pack / "skills/pdf").root, version)
    project.run("add", pack.root)
    project.run("fork", "pdf")
    return project, pack / "skills/pdf"


@settings(max_examples=20)
@given(VERSIONS, VERSIONS)
def test_a_fork_with_no_edits_merges_to_the_rewritten_upstream(old, new):
    with tempfile.TemporaryDirectory() as scratch:
        project, upstream = forked_at(scratch, old)
        write_version(upstream, new)

        project.run("merge-upstream")

        fresh, _ = forked_at(scratch, new, "fresh")
        assert Folder(project / LOCAL).snapshot() == Folder(fresh / LOCAL).snapshot()


@settings(max_examples=25)
@given(VERSIONS, VERSIONS, VERSIONS, st.sampled_from([[], ["--ours"], ["--theirs"]]))
def test_merging_twice_is_merging_once_and_undo_restores_every_byte(old, mine, new, side):
    with tempfile.TemporaryDirectory() as scratch:
        project, upstream = forked_at(scratch, old)
        write_version(project / f"{LOCAL}/pdf", mine)
        project.run("accept", "pdf")
        write_version(upstream, new)
        before = project.snapshot()

        first = project.json("merge-upstream", *side, status=None)
        once = project.snapshot()
        second = project.json("merge-upstream", *side, status=None)

        assert (project.snapshot(), second["ok"]) == (once, first["ok"])
        if first["operation"]:
            project.run("undo", first["operation"])
        assert project.snapshot() == before
