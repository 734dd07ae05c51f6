"""A git-backed manager for AI-agent skills. The names here are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from skillman._errors import BusyError, NotFoundError, SkillmanError

if TYPE_CHECKING:
    from skillman._api import Library, Skill
    from skillman._operations.checking import CheckReport
    from skillman._operations.report import Outcome, Report
    from skillman._rules.notice import Notice

__all__ = [
    "BusyError",
    "CheckReport",
    "Library",
    "NotFoundError",
    "Notice",
    "Outcome",
    "Report",
    "Skill",
    "SkillmanError",
]

# Imported on first use, since every command imports this file.
_HOMES = {
    "Library": "_api",
    "Skill": "_api",
    "CheckReport": "_operations.checking",
    "Outcome": "_operations.report",
    "Report": "_operations.report",
    "Notice": "_rules.notice",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'skillman' has no attribute {name!r}")
        return getattr(import_module(f"skillman.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
