import pytest

from tests.learning.model_server import model  # noqa: F401
from tests.tidy.workspace import Workspace


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path)
