import pytest

from tests.learning.tidy.workspace import Workspace


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path)
