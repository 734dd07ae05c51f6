"""The code blocks in the docs, run as they are written."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from tests.helpers import CHECKOUT, FORK, STUB, Folder, git, program, skillman


def blocks(page, language):
    text = (CHECKOUT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


CHECK, WEEKLY, _ = blocks("docs/ci.md", "yaml")
OWN = (CHECKOUT / ".github/workflows/tests.yml").read_text()


@pytest.mark.external
@pytest.mark.parametrize("workflow", [CHECK, WEEKLY, OWN], ids=["check", "weekly", "own"])
def test_actionlint_passes(workflow):
    command = [program("TEST_ACTIONLINT"), "-"]
    done = subprocess.run(command, input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


class Runner(Folder):
    """Runs a workflow's last step in a shallow clone, with a `gh` that notes its arguments."""

    def run(self, workflow, project):
        self.origin = self / "origin.git"
        git(self.root, "clone", "-q", "--bare", project.root, self.origin)
        git(self.root, "clone", "-q", "--depth=1", self.origin.as_uri(), "checkout")
        self.write("bin/gh", f'#!/bin/sh\necho "$@" > "{self}/gh.txt"\n', 0o755)
        self.write("bin/skillman", f'#!/bin/sh\nexec "{sys.executable}" -m skillman "$@"\n', 0o755)
        variables = {
            "PATH": f"{self}/bin:{os.environ['PATH']}",
            "GITHUB_RUN_ID": "7",
            "GITHUB_SHA": project.git("rev-parse", "HEAD"),
            "GITHUB_STEP_SUMMARY": f"{self}/summary.md",
            "RUNNER_TEMP": str(self),
        }
        (job,) = yaml.safe_load(workflow)["jobs"].values()
        return subprocess.run(
            ["bash", "-e", "-c", job["steps"][-1]["run"]],
            cwd=self / "checkout",
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path / "runner")


def test_the_check_annotates_a_degraded_fork(forked, runner):
    forked.write(FORK, STUB)
    forked.commit()

    done = runner.run(CHECK, forked)

    assert (done.returncode, f"::error file={FORK}" in done.stdout) == (1, True)


def test_a_quiet_week_opens_nothing(forked, runner):
    assert runner.run(WEEKLY, forked).returncode == 0
    assert not (runner / "gh.txt").exists()


@pytest.mark.parametrize(("ours", "status"), [("point 3", 0), ("point 1", 1)])
def test_a_week_with_a_release_opens_a_pull_request(forked, pack, runner, ours, status):
    forked.replace(FORK, ours, "our point")
    forked.commit()
    pack.release("pdf", "point 1", "their point")

    assert runner.run(WEEKLY, forked).returncode == status

    pushed = git(runner.origin, "show", f"skillman/upstream-7:{FORK}")
    assert ("our point" in pushed, "their point" in pushed) == (True, status == 0)
    assert runner.read("gh.txt").startswith("pr create --head skillman/upstream-7")
    assert "pdf" in runner.read("report.md") == runner.read("summary.md")


def test_the_api_example(tmp_path):
    skillman("demo", "--keep", tmp_path / "demo")
    skillman("-C", tmp_path / "demo/project", "unfork", "release-notes")
    (example,) = blocks("docs/api.md", "python")

    printed = subprocess.check_output(
        [sys.executable, "-c", example], cwd=tmp_path / "demo/project", text=True
    )

    assert [line.split()[0] for line in printed.splitlines()] == ["house-style", "release-notes"]
    assert (tmp_path / "demo/project/skill-library/local/release-notes").is_dir()


def test_the_shipped_skill_installs_from_this_repository(empty):
    empty.run("add", CHECKOUT, "--skill", "improving-skills", "--strict")

    assert empty.states() == {"improving-skills": "upstream"}
    empty.run("check", "--strict")
