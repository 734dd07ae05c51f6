"""The tests that can run on Windows without git, under Wine. docs/systems.md has the set-up."""

import os
import re
import subprocess

import pytest

from tests.helpers import CHECKOUT, program

pytestmark = pytest.mark.external


@pytest.mark.parametrize("folder", ["tests/systems", "tests/rules", "tests/learning/rules"])
def test_they_pass(folder, tmp_path):
    python = program("TEST_WINDOWS_PYTHON")
    variables = os.environ | {"WINEPREFIX": str(tmp_path), "WINEDEBUG": "-all"}
    variables["PYTHONPATH"] = f"Z:{CHECKOUT}"
    options = {"env": variables, "cwd": CHECKOUT, "input": "", "capture_output": True, "text": True}
    subprocess.run(["winecfg", "-v", "win10"], check=True, **options)

    done = subprocess.run(["wine", python, "-m", "pytest", "-q", folder], **options)

    print(done.stdout)
    assert done.returncode == 0 and re.search(r"\d+ passed", done.stdout), done.stderr
