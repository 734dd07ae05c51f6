"""The libraries in `fixtures/`, set up to be worked on."""

import shutil

from tests.helpers import FIXTURES, Project


def as_cloned(name, scratch):
    """As a shallow clone has it: no bases, snapshots or state in git's folder."""
    stored = FIXTURES / name
    project = Project(shutil.copytree(stored / "project", scratch / "project", symlinks=True))
    shutil.copy(stored / "pack.bundle", scratch)
    project.git("init", "-q", "-b", "main")
    return project


def with_its_history(name, scratch):
    project, stored = as_cloned(name, scratch), FIXTURES / name
    project.git("fetch", "-q", "--update-head-ok", stored / "history.bundle", "refs/*:refs/*")
    project.git("reset", "-q")
    shutil.copytree(stored / "state", project / ".git/skillman")
    return project
