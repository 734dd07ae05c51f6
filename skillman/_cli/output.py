"""Printing. Text from a skill or a source is never let through as a terminal's control code."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from itertools import accumulate
from typing import Any

import click

from skillman._errors import SkillmanError
from skillman._skill.notice import Notice

# Controls, line separators, and the marks that reorder what is shown.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNNER_COMMAND = re.compile(r"(?m)#(?=#(?:vso)?\[)|^[ \t]*+:(?=:\w)")
_LEVEL_COLOURS = {"note": "cyan", "warning": "yellow", "error": "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_page: ContextVar[list[str] | None] = ContextVar("page", default=None)


def safe(text: str) -> str:
    """Return text that neither a terminal nor a CI runner takes for a command.

    Tabs and line ends stay.
    """
    text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
    return _RUNNER_COMMAND.sub(r"\g<0> ", text)


def one_line(text: str) -> str:
    """Return safe text that cannot start a line, where a CI runner would look for its commands."""
    return safe(text).replace("\n", " ")


def paint(text: str, colour: str | None = None, **style: Any) -> str:
    """Return one safe line, styled. `say` drops the style unless it prints to a terminal."""
    if colour or style:
        return click.style(one_line(text), fg=colour, **style)
    return one_line(text)


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that is already safe."""
    if (page := _page.get()) is not None and (not err or sys.stderr.isatty()):
        page.append(text)
    else:
        click.echo(text, err=err, color=_colour())


@contextmanager
def paged() -> Iterator[None]:
    """Collect what the block prints at a terminal, and show it in the pager if it is too tall."""
    page: list[str] = []
    token = _page.set(page if sys.stdout.isatty() else None)
    try:
        yield
    finally:
        _page.reset(token)
        text = "\n".join(page)
        if text.count("\n") + 1 >= shutil.get_terminal_size().lines:
            # As git has it: colours pass, and the text stays on the screen afterwards.
            os.environ.setdefault("LESS", "FRX")
            click.echo_via_pager(text, color=_colour())
        elif page:
            say(text)


def line_width() -> int:
    """Return how wide a line may be."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 100


def clipped(text: str, width: int) -> str:
    """Return text as a safe line, cut to `width` columns but to no fewer than ten."""
    line, width = one_line(text), max(10, width)
    if _width(line) <= width:
        return line
    from rich.cells import set_cell_size

    return set_cell_size(line, width - 1) + "…"


def a_few(names: Iterable[str], width: int) -> str:
    """Return as many of the names as fit in `width` characters, and the count of the rest."""
    names = list(dict.fromkeys(names))
    if sum(len(name) + 2 for name in names) - 2 <= width or len(names) == 1:
        return ", ".join(names)
    ends = accumulate(len(name) + 2 for name in names)
    count = max(1, sum(end + len(f"and {len(names)} more") <= width for end in ends))
    return f"{', '.join(names[:count])} and {len(names) - count} more"


def print_json(result: object) -> None:
    """Print a result as JSON, with anything escaped that a CI runner would take for a command."""
    text = json.dumps(result, default=_as_json, indent=2)
    click.echo(re.sub(r"#(?=#(?:vso)?\[)", r"\\u0023", text))


def print_error(error: SkillmanError, *, as_json: bool) -> None:
    if as_json:
        print_json({"ok": False, "error": {"message": error.message, "hint": error.hint}})
    else:
        print_notices([Notice("error", "error", error.message, hint=error.hint)], err=True)


def print_notices(notices: Iterable[Notice], *, err: bool = False) -> None:
    if lines := [line for notice in notices for line in notice_lines(notice)]:
        say("\n".join(lines), err=err)


def notice_lines(notice: Notice) -> list[str]:
    """Return the styled lines of a notice: its level and message, its place, and its hint."""
    subject = f"{notice.skill}: " if notice.skill else ""
    level = paint(f"{notice.level}:", _LEVEL_COLOURS[notice.level], bold=True)
    lines = _folded(level, subject + notice.message)
    if notice.path:
        line = f":{notice.line}" if notice.line else ""
        lines.append(paint(f"  at {notice.path}{line}", dim=True))
    if notice.hint:
        lines += _folded(f"  {paint('hint:', 'cyan')}", notice.hint)
    return lines


def _folded(lead: str, text: str) -> list[str]:
    """Return a label and a text as lines, wrapped to the terminal's width if there is one.

    A `command` is never broken, since it may be copied.
    """
    if not (sys.stdout.isatty() and sys.stderr.isatty()):
        return [f"{lead} {paint(text)}"]
    lines, room = [lead], line_width()
    for word in re.findall(r" *(?:`[^`]*`|[^ ])+", f" {one_line(text)}"):
        if _width(click.unstyle(lines[-1]) + word) > room and lines != [lead]:
            lines.append(f"    {word.lstrip()}")
        else:
            lines[-1] += word
    return lines


def print_table(
    rows: Sequence[Sequence[str]], colours: dict[str, str] | None = None, room: int | None = None
) -> None:
    """Print rows in aligned columns.

    `colours` goes by a cell's text. With `room`, the last column is cut so that a row fits it.
    """
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    if room and cells:
        widths[-1] = last = max(10, room - sum(width + 2 for width in widths[:-1]))
        for row in cells:
            row[-1] = clipped(row[-1], last)

    def padded(cell: str, width: int) -> str:
        colour = (colours or {}).get(cell)
        return (click.style(cell, fg=colour) if colour else cell) + " " * (width - _width(cell))

    if cells:
        say("\n".join("  ".join(map(padded, row, widths)).rstrip() for row in cells))


def print_diff(patch: str) -> None:
    """Print a patch for a person to read: coloured, and safe."""
    lines = safe(patch).split("\n")[:-1]
    if lines:
        say("\n".join(click.style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in lines))


def print_bytes(data: bytes) -> None:
    """Print data exactly for another program, or made safe if it goes to a terminal."""
    if not sys.stdout.isatty():
        click.echo(data, nl=False)
    elif data:
        say(safe(data.decode("utf-8", "replace")).removesuffix("\n"))


def progress_line() -> Callable[[str], None] | None:
    """Return a function that shows git's progress on one line, or None without a terminal."""
    if not sys.stderr.isatty():
        return None
    return lambda line: click.echo(f"\r\x1b[K{one_line(line)[:79]}", nl=False, err=True)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _colour() -> bool | None:
    return False if os.environ.get("NO_COLOR") else None


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _as_json(value: Any) -> Any:
    """Convert a path or a dataclass for `json.dumps`. A result's `ok` comes first."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    verdict = {"ok": value.ok} if hasattr(value, "ok") else {}
    return verdict | {field.name: getattr(value, field.name) for field in fields(value)}
