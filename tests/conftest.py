import os
import sys

import pygit2
import pytest
from hypothesis import HealthCheck, settings
from pygit2.enums import ConfigLevel

from tests.helpers import Pack, Project, skill_text
from tests.learning.model_server import model  # noqa: F401
from tests.serving import site  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize="TEST_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "PYTHONPATH", "PYTEST_", "COVERAGE_", "TEST_")
KEPT_VARIABLES += ("SYSTEMROOT", "COMSPEC", "TEMP")  # Windows starts no process without them.


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch HOME with no git identity, agent folder, model variable or credential."""
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    for kind in "APPDATA", "LOCAL_APPDATA":  # Where platformdirs looks on Windows.
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{kind}", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # The hook looks for `skillman` there.
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    # libgit2 read the real HOME when it was loaded.
    for level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
        pygit2.settings.search_path[level] = str(folder)
    return folder


@pytest.fixture
def pack(tmp_path):
    """An upstream repository with two skills, one of several files."""
    pack = Pack(tmp_path / "pack", "notes")
    script = "skill-library/upstream/pack/pdf/scripts/fill.py"
    tools = f"Run `{script}`, and see [notes](../notes/SKILL.md).\n"
    pack.write("skills/pdf/SKILL.md", skill_text("pdf", extra=f"## Tools\n\n{tools}"))
    pack.write("skills/pdf/scripts/fill.py", "print('fill')\n", 0o755)
    pack.write(
        "skills/pdf/forms.md",
        "".join(f"Form number {n} is filled in by hand.\n" for n in range(30)),
    )
    pack.write("skills/pdf/logo.png", b"\x89PNG\0\r\n")
    pack.commit()
    return pack


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def installed(empty, pack):
    empty.run("add", pack.url)
    return empty


@pytest.fixture
def forked(installed):
    installed.run("fork", "pdf")
    return installed
