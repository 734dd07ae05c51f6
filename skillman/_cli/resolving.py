"""Asking the person at the terminal about each conflict."""

import os
import re

import click
from patiencediff import PatienceSequenceMatcher

from skillman._cli.output import paint, safe, say
from skillman._rules.gate.markers import marker_lines
from skillman._rules.merge.trees import Arbiter
from skillman._rules.merge.values import Answer, Conflict, Resolution, Side
from skillman._rules.tree import decode, encode

_HUNK_CHOICES = "[o]urs, [t]heirs, [b]oth, [e]dit, [s]kip, [q]uit asking"
_FILE_CHOICES = "[o]urs, [t]heirs, [s]kip, [q]uit asking"
_SIDES: dict[str, Side] = {"o": "ours", "t": "theirs"}


class TerminalArbiter:
    """What is skipped waits in the conflicts folder. `first` is asked before the person is."""

    def __init__(self, first: Arbiter | None = None) -> None:
        self._first = first
        self._has_quit = False

    def settle_hunk(self, path: str, conflict: Conflict) -> Answer:
        answer = self._first.settle_hunk(path, conflict) if self._first else None
        if answer or self._has_quit:
            return answer
        say(f"\n{paint('Conflict in', 'red')} {paint(path, bold=True)}")
        for label, text in (
            ("ours (the fork)", conflict.ours),
            ("theirs (upstream)", conflict.theirs),
        ):
            say(f"{paint(label, 'cyan')}\n{word_diff(conflict.base, text)}")
        while (key := self._ask(_HUNK_CHOICES)) == "e":
            if (edited := _edit(path, conflict)) is not None:
                return Resolution(edited, "edited")
        if key == "b":
            return Resolution(conflict.ours + conflict.theirs, "both")
        return Resolution(getattr(conflict, _SIDES[key]), _SIDES[key]) if key in _SIDES else None

    def choose_file(self, path: str, reason: str) -> Side | None:
        if self._has_quit:
            return None
        say(f"\n{paint('Conflict in', 'red')} {paint(path, bold=True)}: {paint(reason)}")
        return _SIDES.get(self._ask(_FILE_CHOICES))

    def _ask(self, choices: str) -> str:
        keys = click.Choice(re.findall(r"\[(\w)\]", choices), case_sensitive=False)
        key: str = click.prompt(choices, type=keys, show_choices=False)
        self._has_quit = key == "q"
        return key


def word_diff(old: str, new: str) -> str:
    """`new`, marked against `old`. The brackets carry the meaning where there is no colour."""
    before, after = (re.findall(r"\w+|\s+|.", safe(text).rstrip("\n")) for text in (old, new))
    parts = []
    for tag, start, end, new_start, new_end in PatienceSequenceMatcher(
        None, before, after
    ).get_opcodes():
        gone, come = "".join(before[start:end]), "".join(after[new_start:new_end])
        if tag == "equal":
            parts.append(come)
        else:
            parts += [click.style(f"[-{gone}-]", fg="red")] if gone else []
            parts += [click.style(f"{{+{come}+}}", fg="green")] if come else []
    return "  " + "".join(parts).replace("\n", "\n  ")


def _edit(path: str, conflict: Conflict) -> str | None:
    marked = (
        f"<<<<<<< fork\n{conflict.ours}||||||| base\n{conflict.base}"
        f"=======\n{conflict.theirs}>>>>>>> upstream\n"
    )
    suffix = re.sub(r"[^\w.]", "", os.path.splitext(path)[1], flags=re.ASCII)
    try:
        edited = click.edit(encode(marked), extension=suffix, require_save=False) or b""
    except click.ClickException as error:
        say(paint(error.format_message(), "yellow"))
        return None
    if marker_lines(edited):
        say(paint("It still has conflict markers.", "yellow"))
        return None
    return decode(edited)
