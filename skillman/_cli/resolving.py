"""Asking the person at the terminal about each conflict."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace

import click
from patiencediff import PatienceSequenceMatcher

from skillman._cli.output import a_few, line_width, paint, plural, print_error, safe, say
from skillman._commands.resolve import Answers
from skillman._errors import SkillmanError
from skillman._library.report import Outcome
from skillman._merge.trees import Arbiter
from skillman._merge.values import Answer, Conflict, Resolution, Side, Suggestion
from skillman._skill.gate import marker_lines
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import likeness
from skillman._skill.tree import decode, encode
from skillman._upstream.questions import Question

_SIDES: dict[str, Side] = {"o": "ours", "t": "theirs"}
_MOST_COMMITS = 5
_MOST_LINES_OF_A_FILE = 20
# Between texts with a smaller share of words in common, the marks only get in the way.
_REWRITTEN = 0.4


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


class TerminalArbiter:
    """What is skipped waits in the conflicts folder. `first` may suggest an answer."""

    def __init__(self, first: Arbiter | None = None) -> None:
        self._first = first
        self._picker = _Picker()

    def settle_hunk(self, path: str, conflict: Conflict) -> Answer:
        answer = self._first.settle_hunk(path, conflict) if self._first else None
        if self._picker.has_quit:
            return answer
        if isinstance(answer, Suggestion):
            conflict = replace(conflict, suggestion=answer.text)
        _show(f"Conflict in {path}", conflict)
        rule, text = self._picker.pick(path, conflict)
        return Resolution(text, rule) if rule else answer

    def choose_file(self, path: str, reason: str) -> Side | None:
        if self._picker.has_quit:
            return None
        say(f"\n{paint(f'Conflict in {path}', bold=True)}: {paint(reason)}")
        return self._picker.pick_side()


def pick_answers(
    name: str, questions: list[Question], check: Callable[[Answers], object]
) -> Answers:
    """`check` raises for answers that would be refused, and the last is then asked for again."""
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
    return answers


def show_question(title: str, it: Question) -> Conflict:
    texts = [it.base, it.fork, it.upstream]
    was, mine, other = texts if it.line else map(_start_of, texts)
    conflict = Conflict(
        was, mine, other, section=it.section, commits=it.commits, suggestion=it.suggestion
    )
    _show(title, conflict)
    return conflict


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
        offer = "" if conflict.suggestion is None else "[a]ccept the suggestion, "
        both = "[b]oth, " if conflict.ours and conflict.theirs else ""
        while (key := self._ask(f"[o]urs, [t]heirs, {both}{offer}[e]dit")) == "e":
            if (edited := _edit(path, conflict)) is not None:
                return "edited", edited
        return {
            "o": ("ours", conflict.ours),
            "t": ("theirs", conflict.theirs),
            "b": ("both", conflict.both),
            "a": ("suggestion", conflict.suggestion or ""),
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


def _show(title: str, conflict: Conflict) -> None:
    say(f"\n{paint(title, bold=True)}{paint(f'  § {conflict.section}') * bool(conflict.section)}")
    for label, text in ("ours (the fork)", conflict.ours), ("theirs (upstream)", conflict.theirs):
        say(_side(label, conflict.base.strip("\n"), text.strip("\n")))
    for subject in conflict.commits[:_MOST_COMMITS]:
        say(paint(f"  commit: {subject}", dim=True))
    if conflict.commits[_MOST_COMMITS:]:
        say(paint(f"  and {len(conflict.commits) - _MOST_COMMITS} more", dim=True))
    if conflict.suggestion is not None:
        label = "a model's suggestion, against upstream's text"
        say(f"{paint(label, 'cyan')}\n{word_diff(conflict.theirs, conflict.suggestion)}")


def _side(label: str, base: str, text: str) -> str:
    """The fork's edit is always marked. Upstream's is not, where it left little of the base."""
    if not text:
        shown = f"\n{word_diff(base, text)}" if base and label.startswith("ours") else ""
        return paint(f"{label}: {'deleted it' if base else 'has nothing here'}", "cyan") + shown
    is_rewritten = likeness(word_set(base), word_set(text)) < _REWRITTEN
    if base and is_rewritten and label.startswith("theirs"):
        return f"{paint(f'{label}: rewrote it', 'cyan')}\n{word_diff(text, text)}"
    return f"{paint(label, 'cyan')}\n{word_diff(base, text)}"


def _start_of(text: str) -> str:
    lines = text.splitlines(keepends=True)
    if len(lines) > _MOST_LINES_OF_A_FILE:
        lines[_MOST_LINES_OF_A_FILE:] = ["…\n"]
    return "".join(lines)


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
