"""Random histories of a library, and what must hold after every step."""

import os
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.helpers import Pack, Project, assert_clone_passes, failing_write, in_git, skill_text

NAMES = st.sampled_from(["a", "b"])
PLACES = st.integers(0, 20)
COMMITS = st.sampled_from([[], ["--no-commit"]])
FAULTS = st.sampled_from([None, None, "/a.provenance.json", "/.base/b", "/pack/a"])
SECRET = "not-for-git"


class Histories(RuleBasedStateMachine):
    """Each edit is a line of its own, which must stay in the fork, or in git while it is a stub."""

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.pack = Pack(self.scratch / "pack", "a", "b")
        self.project = Project(self.scratch / "project")
        self.project.write(".gitignore", "*.env\n")
        self.edits, self.stubs = {"a": [], "b": []}, set()
        self.elsewhere = None
        self.private, self.staged = {}, {}
        self.undoable, self.unchecked = [], []
        self.clock = 0
        self.run("add", self.pack.url)

    def teardown(self):
        shutil.rmtree(self.scratch)

    def run(self, *command, fault=None):
        with failing_write(fault) if fault else nullcontext():
            report = self.project.json(*command, status=None)
        self.unchecked += filter(None, [report.get("commit")])
        return report

    def word(self, kind):
        self.clock += 1
        return f"{kind}{'x' * self.clock}."

    def insert(self, folder, path, place, line):
        paragraphs = folder.read(path).split("\n\n")
        paragraphs.insert(2 + place % (len(paragraphs) - 2), line)
        folder.write(path, "\n\n".join(paragraphs))

    def commit(self):
        self.project.commit()
        self.staged.clear()

    @rule(name=NAMES, place=PLACES, fault=FAULTS)
    def edit(self, name, place, fault):
        if name not in self.stubs:
            self.edits[name].append(self.word("Mine"))
            path = f".agents/skills/{name}/SKILL.md"
            self.insert(self.project, path, place, self.edits[name][-1])
            if fault:
                self.run("sync", fault=fault)

    @rule(name=NAMES, folder=st.sampled_from(["", "deep/er/"]))
    def keep_a_secret(self, name, folder):
        path = f".agents/skills/{name}/{folder}{self.word('key')}env"
        self.private[path] = self.word(SECRET)
        self.project.write(path, self.private[path], 0o600)

    @rule(name=NAMES)
    def stage_and_go_on(self, name):
        path, draft = f"skill-library/local/{name}/SKILL.md", self.word("Staged")
        if name not in self.stubs and (self.project / path).exists():
            self.project.append(path, f"\n{draft}\n")
            self.project.git("add", path)
            self.project.replace(path, f"\n{draft}\n", "")
            self.staged[path] = draft

    @rule(name=NAMES, place=PLACES, merges=st.booleans(), commit=COMMITS, fault=FAULTS)
    def release(self, name, place, merges, commit, fault):
        self.insert(self.pack, f"skills/{name}/SKILL.md", place, self.word("Upstream"))
        self.pack.commit()
        command = ["merge-upstream", "--ours"] if merges else ["update"]
        self.undoable += filter(None, [self.run(*command, *commit, fault=fault).get("operation")])

    @rule(name=NAMES, commit=COMMITS)
    def fork(self, name, commit):
        self.run("fork", name, *commit)

    @rule(name=NAMES, commit=COMMITS)
    def degrade_or_restore(self, name, commit):
        if name in self.stubs:
            assert self.run("restore", name, *commit)["ok"]
        else:
            self.commit()
            self.project.write(f".agents/skills/{name}/SKILL.md", skill_text(name, sections=[]))
        self.stubs ^= {name}

    @rule()
    def switch_branch(self):
        self.commit()
        here = self.project.git("branch", "--show-current")
        state = here, {name: [*edits] for name, edits in self.edits.items()}, {*self.stubs}
        if self.elsewhere:
            branch, self.edits, self.stubs = self.elsewhere
            self.project.git("switch", "-q", branch)
        else:
            self.project.git("switch", "-qc", self.word("branch") + "1")
        self.elsewhere = state

    @rule()
    def clone(self):
        self.commit()
        root = self.scratch / self.word("clone")
        self.project = self.project.clone(root, "-c", "core.autocrlf=true")
        self.undoable, self.private, self.elsewhere = [], {}, None

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        self.run("undo", self.undoable.pop())

    @invariant()
    def nothing_is_lost_or_published(self):
        project = self.project
        assert project.run("sync", status=None).status == bool(self.stubs)
        for name, edits in self.edits.items():
            served = project.served(name)
            assert "## Steps" in served and "<<<" not in served
            if name in self.stubs:
                assert "/upstream/" in os.readlink(project / f".claude/skills/{name}")
            else:
                assert [served.count(edit) for edit in edits] == [1] * len(edits)
        assert {path: project.read(path) for path in self.private} == self.private
        assert not (self.private and in_git(project, SECRET))
        assert all(draft in project.git("show", f":{path}") for path, draft in self.staged.items())
        while self.unchecked:
            assert_clone_passes(project, self.unchecked.pop())


TestHistories = Histories.TestCase
TestHistories.settings = settings(
    max_examples=int(os.environ.get("TEST_EXAMPLES", 12)),
    stateful_step_count=int(os.environ.get("TEST_STEPS", 14)),
    derandomize="TEST_EXAMPLES" not in os.environ,
)
