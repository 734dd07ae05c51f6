"""Asking at a terminal which of a source's skills are wanted."""

import re
import shutil
import sys
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import click

from skillman._cli.invocation import Invocation
from skillman._cli.output import paint, plural, print_table, say

if TYPE_CHECKING:
    from skillman._sources.catalog import Chooser

no_input_option = click.option("--no-input", is_flag=True, help="Ask nothing, even at a terminal.")


def may_ask(call: Invocation, no_input: bool) -> bool:
    """Return whether a person is there to answer a question."""
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    return at_terminal and not (no_input or call.json or call.dry_run)


def chooser(call: Invocation, no_input: bool) -> "Chooser | None":
    return _choose if may_ask(call, no_input) else None


def _choose(source: str, skills: dict[str, str]) -> list[str]:
    """List a source's new skills at the terminal, and return those that the person picks."""
    keys = list(skills)
    say(paint(f"{source} offers {plural(len(keys), 'new skill')}:", bold=True))
    rows = [(f"{number:>3}", key, skills[key]) for number, key in enumerate(keys, 1)]
    print_table(rows, room=shutil.get_terminal_size().columns)
    question = "Install which? Numbers (1 4-7), names (pdf test-*), all or none"
    chosen: list[str] = click.prompt(question, "all", value_proc=lambda text: picked(text, keys))
    return chosen


def picked(answer: str, keys: list[str]) -> list[str]:
    """Return the keys that an answer names, by number, range or pattern."""
    chosen: set[str] = set()
    for word in answer.lower().replace(",", " ").split():
        span = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", word)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if named := [key for key in keys if fnmatchcase(key, word)]:
            chosen.update(named)
        elif 0 < first <= last <= len(keys):
            chosen.update(keys[first - 1 : last])
        elif word in ("all", "y", "yes"):
            chosen.update(keys)
        elif word not in ("none", "n", "no"):
            raise click.UsageError(f"{word!r} is not on the list.")
    return [key for key in keys if key in chosen]
