"""A git-backed manager for AI-agent skills. The names in `_exports` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillman._exports import *  # noqa: F403
else:

    def __dir__() -> list[str]:
        return import_module("skillman._exports").__all__

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if not name[0].isupper() or name not in __dir__():
            raise AttributeError(f"module 'skillman' has no attribute {name!r}")
        return getattr(import_module("skillman._exports"), name)
