"""The code blocks in the docs, run as they are written."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.helpers import CHECKOUT, FORK, STUB, Folder, program, skillman
from tests.operations.test_answers import CARRIED, MINE, OLD, THEIRS, scripted


def blocks(page, language):
    text = (CHECKOUT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


CHECK, WEEKLY, *_ = blocks("docs/teams.md", "yaml")
OWN = (CHECKOUT / ".github/workflows/tests.yml").read_text()


@pytest.mark.external
@pytest.mark.parametrize("workflow", [CHECK, WEEKLY, OWN], ids=["check", "weekly", "own"])
def test_actionlint_passes(workflow):
    command = [program("TEST_ACTIONLINT"), "-"]
    done = subprocess.run(command, input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


# It notes what it is asked to do, and knows whether a pull request is open.
GH = """#!/bin/sh
cd "$RUNNER_TEMP"
[ "$2" = list ] || echo "$2" >> gh.txt
case $2 in
  list) cat open.txt 2> /dev/null || true ;;
  create) echo 7 > open.txt ;;
  close) rm open.txt ;;
esac
"""
BRANCH = "skillman/upstream"


class Runner(Folder):
    """Runs a workflow's last step in a fresh clone, with a stand-in for `gh`."""

    def run(self, workflow, project):
        (job,) = yaml.safe_load(workflow)["jobs"].values()
        depth = job["steps"][0].get("with", {}).get("fetch-depth", 1)
        shutil.rmtree(self / "checkout", ignore_errors=True)
        project.clone(self / "checkout", *([f"--depth={depth}"] if depth else []))
        self.write("bin/gh", GH, 0o755)
        self.write("bin/skillman", f'#!/bin/sh\nexec "{sys.executable}" -m skillman "$@"\n', 0o755)
        variables = {
            "PATH": f"{self}/bin:{os.environ['PATH']}",
            "GITHUB_SHA": project.git("rev-parse", "HEAD"),
            "GITHUB_STEP_SUMMARY": f"{self}/summary.md",
            "RUNNER_TEMP": str(self),
        }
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


def test_the_check_sees_a_rule_that_the_pull_request_takes_out(forked, runner):
    before = forked.read(FORK)
    forked.append(FORK, "\n## Our rules\n\nNever send a customer's form to an outside service.\n")
    forked.commit()
    forked.write(FORK, before)
    forked.commit()

    assert "title=skillman lost" in runner.run(CHECK, forked).stdout


def test_a_quiet_week_opens_nothing(forked, runner):
    assert runner.run(WEEKLY, forked).returncode == 0
    assert not (runner / "gh.txt").exists()


@pytest.mark.parametrize(("ours", "status"), [("point 3", 0), ("point 1", 1)])
def test_a_week_with_a_release_opens_a_pull_request(forked, pack, runner, ours, status):
    forked.replace(FORK, ours, "our point")
    forked.commit()
    pack.release("pdf", "point 1", "their point")

    assert runner.run(WEEKLY, forked).returncode == status

    pushed = forked.git("show", f"{BRANCH}:{FORK}")
    assert ("our point" in pushed, "their point" in pushed) == (True, status == 0)
    assert runner.read("gh.txt") == "create\n"
    assert "pdf" in runner.read("report.md") == runner.read("summary.md")


def test_a_commit_that_changes_no_skill_opens_nothing(forked, pack, runner):
    pack.write("README.md", "Hello.\n")
    pack.commit()

    assert runner.run(WEEKLY, forked).returncode == 0
    assert not (runner / "gh.txt").exists()


def test_a_model_answers_in_the_weekly_job(forked, pack, runner, model):
    forked.replace(FORK, OLD, MINE)
    forked.commit("The ink stains")
    pack.release("pdf", OLD, THEIRS)
    model.script = scripted()
    workflow = WEEKLY.replace("merge-upstream --format", "merge-upstream --model --format")

    assert runner.run(workflow, forked).returncode == 0

    assert CARRIED in forked.git("show", f"{BRANCH}:{FORK}")
    assert "The ink stains" in model.requests[0].prompt
    assert runner.read("report.md").startswith("Skills: 1 merged. Your edits: 1 carried.")


def test_one_pull_request_is_kept_up_to_date(installed, pack, runner):
    for name in ("pdf", "notes"):
        pack.release(name, "point 1", "their point")
        assert runner.run(WEEKLY, installed).returncode == 0
    assert runner.read("report.md").startswith("Skills: 2 updated.")
    installed.run("update")

    assert runner.run(WEEKLY, installed).returncode == 0

    assert runner.read("gh.txt").split() == ["create", "edit", "close"]


def test_a_person_s_commit_on_the_branch_is_not_overwritten(installed, pack, runner):
    pack.release("pdf", "point 1", "their point")
    runner.run(WEEKLY, installed)
    installed.git("switch", BRANCH)
    theirs = installed.commit()
    installed.git("switch", "-")

    assert runner.run(WEEKLY, installed).returncode == 1

    assert installed.git("rev-parse", BRANCH) == theirs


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
