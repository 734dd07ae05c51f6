import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.helpers import LOCAL, Folder, Pack, Project, skill_text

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


NAMES = st.sampled_from(["a", "b"])


class Library(RuleBasedStateMachine):
    """Each edit is a line of its own, which must stay in the fork, or in git while it is a stub."""

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.pack = Pack(self.scratch / "pack", "a", "b")
        self.project = Project(self.scratch / "project")
        self.project.run("add", self.pack.url)
        self.edits = {"a": [], "b": []}
        self.stubs = set()
        self.merges = []
        self.clock = 0

    def teardown(self):
        shutil.rmtree(self.scratch)

    def word(self, kind):
        self.clock += 1
        return f"{kind}{'x' * self.clock}."

    def insert(self, folder, path, place, line):
        paragraphs = folder.read(path).split("\n\n")
        paragraphs.insert(2 + place % (len(paragraphs) - 2), line)
        folder.write(path, "\n\n".join(paragraphs))

    @rule(name=NAMES, place=st.integers(0, 20))
    def edit(self, name, place):
        if name not in self.stubs:
            self.edits[name].append(self.word("Mine"))
            self.insert(
                self.project, f".agents/skills/{name}/SKILL.md", place, self.edits[name][-1]
            )

    @rule(name=NAMES, place=st.integers(0, 20), merges=st.booleans())
    def release(self, name, place, merges):
        self.insert(self.pack, f"skills/{name}/SKILL.md", place, self.word("Upstream"))
        self.pack.commit()
        report = self.project.json(
            *["merge-upstream", "--ours"] if merges else ["update"], status=None
        )
        self.merges += [report["operation"]] if report["operation"] else []

    @rule(name=NAMES)
    def degrade_or_restore(self, name):
        if name in self.stubs:
            self.project.run("restore", name)
        else:
            self.project.commit()
            self.project.write(f".agents/skills/{name}/SKILL.md", skill_text(name, sections=[]))
        self.stubs ^= {name}

    @rule()
    def clone(self):
        self.project.commit()
        self.project = self.project.clone(
            self.scratch / self.word("clone"), "-c", "core.autocrlf=true"
        )
        self.merges.clear()

    @precondition(lambda self: self.merges)
    @rule()
    def undo(self):
        self.project.run("undo", self.merges.pop(), status=None)

    @invariant()
    def no_edit_is_lost_and_no_failing_fork_serves(self):
        assert self.project.run("sync", status=None).status == bool(self.stubs)
        for name, edits in self.edits.items():
            served = self.project.served(name)
            assert "## Steps" in served and "<<<" not in served
            if name in self.stubs:
                assert "/upstream/" in os.readlink(self.project / f".claude/skills/{name}")
            else:
                assert [served.count(edit) for edit in edits] == [1] * len(edits)


TestLibrary = Library.TestCase
TestLibrary.settings = settings(
    max_examples=int(os.environ.get("TEST_EXAMPLES", 12)), stateful_step_count=14
)
