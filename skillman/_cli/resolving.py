"""Asking the person at the terminal about each conflict."""

import os
import re
import sys
from collections.abc import Callable
from typing import Literal

import click
from patiencediff import PatienceSequenceMatcher

from skillman._cli.output import a_few, line_width, paint, plural, print_error, safe, say
from skillman._commands.resolve import Answers
from skillman._errors import SkillmanError
from skillman._library.report import Outcome
from skillman._merge.edits import hunks_between, place_of
from skillman._merge.values import Conflict, Side
from skillman._skill.gate import marker_lines
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import likeness
from skillman._skill.tree import File, decode, encode
from skillman._upstream.questions import Question

_SIDES: dict[str, Side] = {"o": "ours", "t": "theirs"}
_PROGRAM_NAMES = {"agent:claude": "Claude Code", "agent:codex": "Codex"}
_MOST_COMMITS = 5
_MOST_LINES_OF_A_FILE = 20
# Between texts with a smaller share of words in common, the marks only get in the way.
_REWRITTEN = 0.4


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def ask_whether_model(model: str, count: int) -> Literal["yes", "always", "no"]:
    """Offer to have a model answer the merges that wait, and say what it would be sent."""
    name = _PROGRAM_NAMES.get(model, model)
    say(f"\n{plural(count, 'merge')} stopped. {paint(name)} can answer, with a review.")
    say("It would be sent each skill's text, your edits and their reasons, and upstream's changes.")
    say("What looks like a secret is taken out. The daily spending limit holds.")
    key = _ask("[y]es, [a]lways, [n]o")
    if key == "n":
        return "no"
    return "always" if key == "a" else "yes"


def pick_answers(
    name: str, questions: list[Question], check: Callable[[Answers], object]
) -> tuple[Answers, bool]:
    """Ask about each question. Return the answers, and whether the person has quit.

    `check` raises for answers that would be refused, and the last is then asked for again.
    """
    answers: dict[str, str | dict[str, str]] = {}
    picker = _Picker()
    for number, question in enumerate(questions, 1):
        conflict = show_question(f"{number} of {len(questions)}: {name}/{question.path}", question)
        while True:
            rule, text = (
                picker.pick(question.path, conflict) if question.line else (picker.pick_side(), "")
            )
            if not rule:
                break
            answer = rule if rule in ("ours", "theirs", "both") else {"text": text}
            try:
                if rule not in ("ours", "theirs"):
                    check(answers | {question.id: answer})
            except SkillmanError as error:
                print_error(error, as_json=False)
            else:
                answers[question.id] = answer
                break
        if picker.has_quit:
            break
    return answers, picker.has_quit


def show_question(title: str, question: Question) -> Conflict:
    """Print a question, and return its three texts."""
    base, fork, upstream = question.base, question.fork, question.upstream
    section = f"  § {question.section}" if question.section else ""
    say(f"\n{paint(title, bold=True)}{paint(section)}")
    if question.line is None:
        say(_file_side("ours (the fork)", question.path, base, fork))
        say(_file_side("theirs (upstream)", question.path, base, upstream))
    else:
        say(_our_side(base.strip("\n"), fork.strip("\n")))
        say(_their_side(question))
    for subject in question.commits[:_MOST_COMMITS]:
        say(paint(f"  commit: {subject}", dim=True))
    if question.commits[_MOST_COMMITS:]:
        say(paint(f"  and {len(question.commits) - _MOST_COMMITS} more", dim=True))
    if question.remark:
        say(paint(f"left to you: {question.remark}", "yellow"))
    return Conflict(base, fork, upstream)


def ask_whether_only(others: list[Outcome]) -> bool:
    say(f"Moving the whole source also changes {plural(len(others), 'other skill')}:")
    for action in dict.fromkeys(outcome.action for outcome in others):
        names = [outcome.name for outcome in others if outcome.action == action]
        lead = f"  {len(names)} {action}: "
        say(paint(lead + a_few(names, line_width() - len(lead))))
    if (key := _ask("[a]ll of it, [o]nly what I named, [q]uit")) == "q":
        raise click.Abort
    return key == "o"


class _Picker:
    has_quit = False

    def pick(self, path: str, conflict: Conflict) -> tuple[str | None, str]:
        """The name of the answer, if one is given, and its text."""
        both = "[b]oth, " if conflict.ours and conflict.theirs else ""
        while (key := self._ask(f"[o]urs, [t]heirs, {both}[e]dit")) == "e":
            if (edited := _edit(path, conflict)) is not None:
                return "edited", edited
        return {
            "o": ("ours", conflict.ours),
            "t": ("theirs", conflict.theirs),
            "b": ("both", conflict.both),
        }.get(key, (None, ""))

    def pick_side(self) -> Side | None:
        return _SIDES.get(self._ask("[o]urs, [t]heirs"))

    def _ask(self, choices: str) -> str:
        key = _ask(f"{choices}, [s]kip, [q]uit asking")
        self.has_quit = key == "q"
        return key


def _ask(choices: str) -> str:
    keys = click.Choice(re.findall(r"\[(\w)\]", choices), case_sensitive=False)
    key: str = click.prompt(choices, type=keys, show_choices=False)
    return key


def _our_side(base: str, text: str) -> str:
    """Return the fork's side of a passage, marked against the base."""
    label = "ours (the fork)"
    if not text and not base:
        return paint(f"{label}: has nothing here", "cyan")
    if not text:
        label += ": deleted it"
    return f"{paint(label, 'cyan')}\n{word_diff(base, text)}"


def _their_side(question: Question) -> str:
    """Return what upstream has made of a passage, wherever that is."""
    label, found = "theirs (upstream)", question.counterpart
    base, text = question.base.strip("\n"), question.upstream.strip("\n")
    if found is None and text:
        return (
            f"{paint(f'{label}: not found; in its place it has', 'cyan')}\n{word_diff(text, text)}"
        )
    if found is None:
        return paint(f"{label}: not found", "cyan")
    if found.text != question.upstream:
        label += f": now in {place_of(found.path, found.section)}"
        return f"{paint(label, 'cyan')}\n{word_diff(base, found.text)}"
    if not text:
        return paint(f"{label}: has nothing here", "cyan")
    if base and likeness(word_set(base), word_set(text)) < _REWRITTEN:
        return f"{paint(f'{label}: rewrote it', 'cyan')}\n{word_diff(text, text)}"
    return f"{paint(label, 'cyan')}\n{word_diff(base, text)}"


def _file_side(label: str, path: str, base: str, text: str) -> str:
    """Return what one side did to a whole file: the passages that it changed, and not the rest."""
    if not text:
        return paint(f"{label}: {'deleted it' if base else 'has nothing here'}", "cyan")
    hunks = hunks_between({path: File(encode(base))}, {path: File(encode(text))})
    changes = [word_diff("".join(hunk.removed), "".join(hunk.added)) for hunk in hunks]
    lines = "\n".join(changes).split("\n")
    if len(lines) > _MOST_LINES_OF_A_FILE:
        lines[_MOST_LINES_OF_A_FILE:] = ["  …"]
    return "\n".join([paint(label, "cyan"), *lines])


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
