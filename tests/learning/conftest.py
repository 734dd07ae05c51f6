import pytest

from tests.learning.model_server import model  # noqa: F401
from tests.learning.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
