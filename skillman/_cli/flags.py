"""The options that commands share. They are kept in one place, before or after a command's name."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def given(context: click.Context) -> dict[str, Any]:
    """Return the shared options that were typed, by name."""
    found: dict[str, Any] = context.meta.setdefault(__name__, {})
    return found


def _shared(name: str, *spellings: str, **settings: Any) -> Callable[[F], F]:
    """Return a click option whose value is kept in `given`, and not passed to the command."""

    def keep(context: click.Context, _: click.Parameter, value: object) -> None:
        if value:
            given(context)[name] = value

    # The underscore keeps it apart from a command's own arguments.
    return click.option(*spellings, f"_{name}", callback=keep, expose_value=False, **settings)


def _flag(name: str, *spellings: str, help: str) -> Callable[[F], F]:
    return _shared(name, *spellings, is_flag=True, help=help)


def everywhere(function: F) -> F:
    """Add the options that every command has: --json, -g and -C."""
    function = _flag("json", "--json", help="Print the result as JSON.")(function)
    function = _flag("user", "-g", "--global", help="Work on your own library.")(function)
    about, kind = "Work on the library in or above DIR.", click.Path(file_okay=False)
    return _shared("folder", "-C", metavar="DIR", type=kind, help=about)(function)


def verbose(function: F) -> F:
    return _flag("verbose", "-v", "--verbose", help="Show all of it, however long.")(function)


def dry_run(function: F) -> F:
    return _flag("dry_run", "--dry-run", help="Show the plan, and write nothing.")(function)


def diff(function: F) -> F:
    return _flag("diff", "--diff", help="A dry run that shows the text.")(function)


def no_commit(function: F) -> F:
    return _flag("no_commit", "--no-commit", help="Leave committing to you.")(function)


def no_hook(function: F) -> F:
    return _flag("no_hook", "--no-hook", help="Start a library without the agents' hook.")(function)
