from tests.learning.model_server import model  # noqa: F401
