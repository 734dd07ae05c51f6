"""skillman as users install it. These download its dependencies, and use the last commit."""

import subprocess
import sys

import pytest

from tests.helpers import CHECKOUT, FORK, STUB, git, program

pytestmark = pytest.mark.external


def run(*command, folder, status=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("way", ["wheel", "git URL"])
def test_the_demo_runs_outside_the_checkout(tmp_path, model, way):
    run(sys.executable, "-m", "venv", "venv", folder=tmp_path)
    source = f"git+{CHECKOUT.as_uri()}"
    if way == "wheel":
        run("venv/bin/pip", "wheel", "--no-deps", source, folder=tmp_path)
        (source,) = tmp_path.glob("skillman-*.whl")

    run("venv/bin/pip", "install", source, folder=tmp_path)

    assert "quarantined" in run("venv/bin/skillman", "demo", "--keep", "demo", folder=tmp_path)
    without_the_extra = run(
        *["venv/bin/skillman", "-C", "demo/project", "merge-upstream", "--model"],
        folder=tmp_path,
        status=2,
    )
    assert "[model]" in without_the_extra


def test_the_pre_commit_hook_in_a_subfolder(empty, pack):
    hook = {"id": "skillman-check", "entry": "skillman -C agent check"}
    repository = {"repo": CHECKOUT.as_uri(), "rev": git(CHECKOUT, "rev-parse", "HEAD")}
    empty.write(".pre-commit-config.yaml", str({"repos": [repository | {"hooks": [hook]}]}))
    empty.git("init", "-q")
    (empty / "agent").mkdir()
    for command in (["init"], ["add", pack.url], ["fork", "pdf"]):
        empty.run("-C", empty / "agent", *command)
    empty.commit()
    pre_commit = [program("TEST_PRE_COMMIT"), "run"]
    assert "Passed" in run(*pre_commit, folder=empty.root)

    empty.write(f"agent/{FORK}", STUB)
    empty.git("add", "-A")

    assert "quarantined" in run(*pre_commit, folder=empty.root, status=1)
