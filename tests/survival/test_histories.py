"""Random histories of a library, and what must hold after every step."""

import os
import re
import shutil
import tempfile
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.helpers import Pack, Project, assert_clone_passes, failing_write, in_git, skill_text

NAMES = st.sampled_from(["a", "b"])
PLACES = st.integers(0, 20)
COMMITS = st.sampled_from([[], ["--no-commit"]])
FAULTS = st.sampled_from([None, None, "/a.provenance.json", "/.base/b", "/pack/a"])
SECRET = "not-for-git"
GUIDE = "".join(f"Rule {number} of the guide holds.\n\n" for number in range(9))
# The file of each part, as the source has it and as an agent finds it.
PARTS = {
    "pack+support": ("shared/guide.md", ".agents/support/pack/shared/guide.md"),
    "kit+plugin": ("agents/closer.md", ".claude/skills/kit/agents/closer.md"),
}
RELEASED = st.sampled_from(
    ["skills/a/SKILL.md", "skills/b/SKILL.md", *(shipped for shipped, _ in PARTS.values())]
)


class Histories(RuleBasedStateMachine):
    """Each edit is a line of its own, which must stay in the fork, or in git while it is a stub."""

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.pack = Pack(self.scratch / "pack", "b")
        self.pack.write("skills/a/SKILL.md", skill_text("a", extra="[It](../../shared/guide.md)\n"))
        self.pack.write(".claude-plugin/plugin.json", '{"name": "kit"}')
        for shipped, _ in PARTS.values():
            self.pack.write(shipped, GUIDE)
        self.pack.commit()
        self.project = Project(self.scratch / "project")
        self.project.write(".gitignore", "*.env\n")
        self.edits, self.stubs = {"a": [], "b": [], **{part: [] for part in PARTS}}, set()
        self.held = {}  # What upstream has written since each skill was held.
        self.elsewhere = None
        self.private, self.staged = {}, {}
        self.undoable, self.unchecked = [], []
        self.clock = 0

    @initialize(has_plugin=st.booleans(), has_rival=st.booleans())
    def start(self, has_plugin, has_rival):
        self.parts = list(PARTS) if has_plugin else ["pack+support"]
        self.run("add", self.pack.url, *(["--plugin", "kit"] if has_plugin else []))
        self.has_rival = has_rival
        if has_rival:
            rival = Pack(self.scratch / "rival")
            rival.write("skills/b/SKILL.md", skill_text("b", extra="The rival's.\n"))
            rival.commit()
            self.run("add", rival.url)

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

    @rule(choice=st.integers(0, 1), place=PLACES)
    def edit_a_part(self, choice, place):
        part = self.parts[choice % len(self.parts)]
        self.edits[part].append(self.word("Mine"))
        self.insert(self.project, PARTS[part][1], place, self.edits[part][-1])

    @rule(name=NAMES, commit=COMMITS)
    def hold_or_let_go(self, name, commit):
        if self.held.pop(name, None) is None:
            self.held[name] = []
            self.run("hold", f"pack/{name}", *commit)
        else:
            self.run("hold", "--off", f"pack/{name}", *commit)

    @precondition(lambda self: self.has_rival)
    @rule(command=st.sampled_from(["disable", "enable"]), commit=COMMITS)
    def switch_the_rival(self, command, commit):
        self.run(command, "rival/b", *commit)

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

    @rule(path=RELEASED, place=PLACES, merges=st.booleans(), commit=COMMITS, fault=FAULTS)
    def release(self, path, place, merges, commit, fault):
        line = self.word("Upstream")
        self.insert(self.pack, path, place, line)
        self.pack.commit()
        self.held = {name: [*since, line] for name, since in self.held.items()}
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
        state = deepcopy((here, self.edits, self.stubs, self.held))
        if self.elsewhere:
            branch, self.edits, self.stubs, self.held = self.elsewhere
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
        for name in "ab":
            served, edits = project.served(name), self.edits[name]
            assert "## Steps" in served and "<<<" not in served and "rival" not in served
            if name in self.stubs:
                assert "/local/" not in os.readlink(project / f".agents/skills/{name}")
            else:
                assert [served.count(edit) for edit in edits] == [1] * len(edits)
            for target in re.findall(r"\[It\]\((.*)\)", served):
                served += project.read(os.path.normpath(f".agents/skills/{name}/{target}"))
            assert not [line for line in self.held.get(name, []) if line in served]
        for part in self.parts:
            served, edits = project.read(PARTS[part][1]), self.edits[part]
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
)
