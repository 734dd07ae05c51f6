"""The tests that can run on Windows without git, under Wine.

Install Debian's `wine` and `wine64`, and give it a Windows Python:

micromamba create --platform win-64 -c conda-forge -p DIR python=3.11
pip install --platform win_amd64 --python-version 3.11 --only-binary :all: \\
  --target DIR/Lib/site-packages . colorama pytest hypothesis skills-ref
pip install --platform win_amd64 --python-version 3.11 --only-binary :all: --upgrade \\
  --target DIR/Lib/site-packages blake3==0.4.1
TEST_WINDOWS_PYTHON=DIR/python.exe pytest -m external tests/ecosystem/test_wine.py

Later versions of blake3 do not load under Wine.
"""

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
