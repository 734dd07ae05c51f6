"""What every command is given: where to work, how to write, and how to print."""

import os
from collections.abc import Callable
from functools import wraps
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING, Any, TypeVar

import click

from skillman._cli import output
from skillman._errors import SkillmanError
from skillman._storage import layout
from skillman._storage.layout import Place

if TYPE_CHECKING:
    from skillman._operations.change.change import Options
    from skillman._operations.change.report import Report

T = TypeVar("T")

NEEDS_A_PERSON = 1


class Invocation:
    def __init__(
        self, context: click.Context, json: bool, dry_run: bool = False, no_commit: bool = False
    ) -> None:
        common = context.find_root().params
        self.is_user: bool = common["user"]
        self.json: bool = json or common["json"]
        self.dry_run = dry_run
        self._no_commit = no_commit
        self._folder: str = common["folder"] or "."

    @property
    def start(self) -> str:
        """The folder that the search for a library starts from."""
        return layout.user_root() if self.is_user else os.path.abspath(self._folder)

    def place(self, *, or_new: bool = False, or_undone: bool = False) -> Place:
        return layout.find_place(self.start, or_new=or_new, or_undone=or_undone)

    @property
    def options(self) -> "Options":
        from skillman._operations.change.change import Options

        commit = False if self._no_commit else None
        return Options(self.dry_run, commit, None if self.json else output.progress_line())

    def show(self, result: T, render: Callable[[T], None], *, ok: bool = True) -> None:
        """Print a result as JSON or as text, and exit with 1 unless it is `ok`."""
        if self.json:
            output.print_json(result)
        else:
            render(result)
        if not ok:
            raise click.exceptions.Exit(NEEDS_A_PERSON)

    def report(self, report: "Report") -> None:
        from skillman._cli.reports import print_report

        self.show(report, print_report, ok=report.ok)


_json = click.option("--json", is_flag=True, help="Print the result as JSON.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing.")
_no_commit = click.option("--no-commit", is_flag=True, help="Leave committing to you.")

strict_option = click.option("--strict", is_flag=True, help="Refuse a change with a risk notice.")


def reading(function: Callable[..., None]) -> Callable[..., None]:
    """For a command that changes nothing. Its first argument is the Invocation."""
    return _json(_invoked(function))


def changing(function: Callable[..., None]) -> Callable[..., None]:
    """For a command that changes a library. Its first argument is the Invocation."""
    return _dry_run(_no_commit(reading(function)))


def changing_without_commit(function: Callable[..., None]) -> Callable[..., None]:
    return _dry_run(reading(function))


def with_default(subcommand: str) -> type[click.Group]:
    """A kind of group that runs one of its commands when none is named."""

    class Group(click.Group):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            options, rest = [*takewhile(_is_option, args)], [*dropwhile(_is_option, args)]
            if ctx.resilient_parsing or {*options} & {*ctx.help_option_names}:
                return super().parse_args(ctx, args)
            return super().parse_args(ctx, [*(rest[:1] or [subcommand]), *options, *rest[1:]])

    return Group


def skill_names(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    """Shell completion."""
    from skillman._storage.files.disk import Disk
    from skillman._storage.serving import Survey
    from skillman._storage.view import LibraryView

    try:
        names = Survey(LibraryView(Disk(Invocation(context, False).place()))).names()
    except (SkillmanError, OSError):
        return []
    return [name for name in names if name.startswith(incomplete)]


name_argument = click.argument("name", shell_complete=skill_names)
names_argument = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=skill_names)


def _is_option(argument: str) -> bool:
    return argument.startswith("-")


def _invoked(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def wrapper(**arguments: Any) -> None:
        flags = {f: arguments.pop(f) for f in ("json", "dry_run", "no_commit") if f in arguments}
        function(Invocation(click.get_current_context(), **flags), **arguments)

    return wrapper
