"""Asking the person at the terminal about each conflict."""

import os
import re
import sys
from collections.abc import Callable
from typing import Literal

import click
from patiencediff import PatienceSequenceMatcher

from skillman._cli.output import a_few, line_width, paint, plural, print_error, safe, say
from skillman._commands.resolve import Answers, Questions
from skillman._errors import SkillmanError
from skillman._library.report import Outcome
from skillman._merge.edits import hunks_between, place_of
from skillman._skill.gate import marker_lines
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import likeness
from skillman._skill.tree import File, decode, encode
from skillman._upstream.briefs import ExplainedEdit
from skillman._upstream.questions import Question

_Answer = str | dict[str, str]

_ANSWERS = {"o": "ours", "t": "theirs", "b": "both"}
_PROGRAM_NAMES = {"agent:claude": "Claude Code", "agent:codex": "Codex"}
_MOST_COMMITS = 5
_MOST_LINES_OF_A_FILE = 20
# Between texts with a smaller share of words in common, the marks only get in the way.
_REWRITTEN = 0.4


class _QuitError(Exception):
    """The person wants no more questions."""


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


def pick_answers(merge: Questions, check: Callable[[Answers], object]) -> tuple[Answers, bool]:
    """Ask about each question. Return the answers, and whether the person has quit.

    `check` raises for answers that would be refused, and the last is then asked for again.
    """
    answers: dict[str, _Answer] = {}
    for number, question in enumerate(merge.conflicts, 1):
        title = f"{number} of {len(merge.conflicts)}: {merge.name}/{question.path}"
        show_question(title, question, merge.edits)
        try:
            answer = _checked_answer(question, answers, check)
        except _QuitError:
            return answers, True
        if answer:
            answers[question.id] = answer
    return answers, False


def _checked_answer(
    question: Question, earlier: dict[str, _Answer], check: Callable[[Answers], object]
) -> _Answer | None:
    """Ask until the person skips a question, or gives an answer that would be taken."""
    while True:
        answer = _ask_for_answer(question)
        if answer is None or answer in ("ours", "theirs"):
            return answer
        try:
            check(earlier | {question.id: answer})
        except SkillmanError as error:
            print_error(error, as_json=False)
        else:
            return answer


def _ask_for_answer(question: Question) -> _Answer | None:
    """Return the person's answer to a question, or None if they skip it."""
    choices = ["[o]urs", "[t]heirs"]
    is_passage = bool(question.line)
    if is_passage and question.fork and question.upstream:
        choices.append("[b]oth")
    if is_passage:
        choices.append("[e]dit")
    while True:
        key = _ask(", ".join([*choices, "[s]kip", "[q]uit asking"]))
        if key == "q":
            raise _QuitError
        if key != "e":
            return _ANSWERS.get(key)
        if (edited := _edit(question)) is not None:
            return {"text": edited}


def show_question(title: str, question: Question, edits: list[ExplainedEdit]) -> None:
    """Print a question, with each side's change to its passage."""
    base, fork, upstream = question.base, question.fork, question.upstream
    section = f"  § {question.section}" if question.section else ""
    say(f"\n{paint(title, bold=True)}{paint(section)}")
    if question.line is None:
        say(_file_side("ours (the fork)", question.path, base, fork))
        say(_file_side("theirs (upstream)", question.path, base, upstream))
    else:
        say(_our_side(base.strip("\n"), fork.strip("\n")))
        say(_their_side(question))
    reasons = [edit.why for edit in edits if edit.why and edit.id in question.edits]
    for reason in dict.fromkeys(reasons):
        say(paint(f"  your reason: {reason}", dim=True))
    for subject in question.commits[:_MOST_COMMITS]:
        say(paint(f"  commit: {subject}", dim=True))
    if question.commits[_MOST_COMMITS:]:
        say(paint(f"  and {len(question.commits) - _MOST_COMMITS} more", dim=True))
    if question.remark:
        say(paint(f"left to you: {question.remark}", "yellow"))


def ask_whether_only(others: list[Outcome]) -> bool:
    """Say what else moving a source changes. Return whether to move only the named skills."""
    say(f"Moving the whole source also changes {plural(len(others), 'other skill')}:")
    for action in dict.fromkeys(outcome.action for outcome in others):
        names = [outcome.name for outcome in others if outcome.action == action]
        lead = f"  {len(names)} {action}: "
        say(paint(lead + a_few(names, line_width() - len(lead))))
    if (key := _ask("[a]ll of it, [o]nly what I named, [q]uit")) == "q":
        raise click.Abort
    return key == "o"


def _ask(choices: str) -> str:
    """Prompt for one of the letters that the choices have in brackets."""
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
        why = "it changed the text or the headings around this place"
        return paint(f"{label}: has nothing here; {why}", "cyan")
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
    """Return `new` with the words marked that were removed from `old` or added to it.

    The brackets carry the meaning where there is no colour.
    """
    before, after = (re.findall(r"\w+|\s+|.", safe(text).rstrip("\n")) for text in (old, new))
    parts = []
    for tag, start, end, new_start, new_end in PatienceSequenceMatcher(
        None, before, after
    ).get_opcodes():
        removed, added = "".join(before[start:end]), "".join(after[new_start:new_end])
        if tag == "equal":
            parts.append(added)
        else:
            if removed:
                parts.append(click.style(f"[-{removed}-]", fg="red"))
            if added:
                parts.append(click.style(f"{{+{added}+}}", fg="green"))
    return "  " + "".join(parts).replace("\n", "\n  ")


def _edit(question: Question) -> str | None:
    """Open a question's passage in the person's editor. Return their text, if it is resolved."""
    marked = (
        f"<<<<<<< fork\n{question.fork}||||||| base\n{question.base}"
        f"=======\n{question.upstream}>>>>>>> upstream\n"
    )
    suffix = re.sub(r"[^\w.]", "", os.path.splitext(question.path)[1], flags=re.ASCII)
    try:
        edited = click.edit(encode(marked), extension=suffix, require_save=False) or b""
    except click.ClickException as error:
        say(paint(error.format_message(), "yellow"))
        return None
    if marker_lines(edited):
        say(paint("It still has conflict markers.", "yellow"))
        return None
    return decode(edited)
