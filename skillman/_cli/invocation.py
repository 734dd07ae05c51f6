"""What every command is given: where to work, how to write, and how to print."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from skillman._cli import flags, output
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place

if TYPE_CHECKING:
    from skillman._library.report import Options, Report
    from skillman._library.view import LibraryView

T = TypeVar("T")

NEEDS_A_PERSON = 1


class Invocation:
    def __init__(self, context: click.Context, *, is_changing: bool = False) -> None:
        given = flags.given(context)
        self.is_user: bool = "user" in given
        self.json: bool = "json" in given
        self.verbose: bool = "verbose" in given
        self.shows_diff: bool = "diff" in given
        self.dry_run: bool = "dry_run" in given or self.shows_diff
        self._no_commit = "no_commit" in given
        self._no_hook = "no_hook" in given
        self.folder: str = given.get("folder", "")
        self._is_changing = is_changing
        if "folder" in given and self.is_user:
            raise click.UsageError("Give -C or -g, not both.")

    @property
    def start(self) -> str:
        """The folder that the search for a library starts from."""
        return layout.user_root() if self.is_user else os.path.abspath(self.folder)

    def place(self, *, or_new: bool = False, or_undone: bool = False) -> Place:
        return layout.find_place(self.start, or_new=or_new, or_undone=or_undone)

    @property
    def options(self) -> "Options":
        """How a change is to be made, by the shared options that were typed."""
        from skillman._library.report import Options

        return Options(
            dry_run=self.dry_run,
            commit=False if self._no_commit else None,
            progress=None if self.json else output.progress_line(),
            hook=not self._no_hook,
        )

    def show(self, result: T, render: Callable[[T], None], *, ok: bool = True) -> None:
        """Print a result as JSON or as text, and exit with 1 unless it is `ok`."""
        if self.json:
            output.print_json(result)
        else:
            # A pager must not hold up someone who asked for a change, and not for a text.
            is_for_reading = not self._is_changing or self.dry_run or self.verbose
            with output.paged() if is_for_reading else nullcontext():
                render(result)
        if not ok:
            raise click.exceptions.Exit(NEEDS_A_PERSON)

    def report(self, report: "Report") -> None:
        from skillman._cli.reports import print_report

        self.show(report, print_report, ok=report.ok)


strict_option = click.option("--strict", is_flag=True, help="Refuse a change with a risk notice.")


def reading(function: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command that changes nothing. Its first argument is the Invocation."""
    return flags.everywhere(_invoked(function, is_changing=False))


def changing(function: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command that changes a library. Its first argument is the Invocation."""
    return flags.no_commit(changing_without_commit(function))


def changing_without_commit(function: Callable[..., None]) -> Callable[..., None]:
    invoked = flags.everywhere(_invoked(function, is_changing=True))
    return flags.dry_run(flags.diff(flags.verbose(invoked)))


def with_default(subcommand: str) -> type[click.Group]:
    """Return a class of click group that runs `subcommand` when no command is named."""

    class Group(click.Group):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            """Put the subcommand first, or the default if none was typed, and parse as usual."""
            count = 0
            while count < len(args) and args[count].startswith("-"):
                count += 2 if args[count] == "-C" else 1
            options, rest = args[:count], args[count:]
            if ctx.resilient_parsing or {*options} & {*ctx.help_option_names}:
                return super().parse_args(ctx, args)
            # Options that were typed before the command's name are the command's, so they move.
            command = rest[0] if rest else subcommand
            return super().parse_args(ctx, [command, *options, *rest[1:]])

    return Group


def skill_names(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    """Complete a skill's name for the shell."""
    from skillman._library.evaluate import Verdicts

    return _completed(context, incomplete, lambda library: Verdicts(library).names())


def source_names(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    """Complete a source's name for the shell."""
    return _completed(context, incomplete, lambda library: list(library.config.sources))


def skill_or_source_names(
    context: click.Context, parameter: click.Parameter, incomplete: str
) -> list[str]:
    """Complete a skill's or a source's name for the shell."""
    return sorted(
        {
            *skill_names(context, parameter, incomplete),
            *source_names(context, parameter, incomplete),
        }
    )


name_argument = click.argument("name", shell_complete=skill_names)
names_argument = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=skill_names)


def _completed(
    context: click.Context, incomplete: str, names_in: Callable[["LibraryView"], list[str]]
) -> list[str]:
    """Return the library's names that start with what was typed. Without a library, none do."""
    from skillman._library.snapshot import Snapshot
    from skillman._library.view import LibraryView

    try:
        names = names_in(LibraryView(Snapshot(Invocation(context).place())))
    except (SkillmanError, OSError, click.UsageError):
        return []
    return [name for name in names if name.startswith(incomplete)]


def _invoked(function: Callable[..., None], *, is_changing: bool) -> Callable[..., None]:
    """Wrap a command so that it gets an Invocation as its first argument."""

    @wraps(function)
    def wrapper(**arguments: Any) -> None:
        context = click.get_current_context()
        context.obj = Invocation(context, is_changing=is_changing)
        function(context.obj, **arguments)

    return wrapper
