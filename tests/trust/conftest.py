import pytest

from tests.helpers import Pack, Project


@pytest.fixture
def empty(tmp_path):
    """A repository that has git ignore `.env`."""
    project = Project(Pack(tmp_path / "project").root)
    project.write(".gitignore", ".env\n")
    project.commit()
    return project
