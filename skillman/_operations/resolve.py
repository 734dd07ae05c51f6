"""`resolve`: the questions of a merge that waits."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.merge_upstream import SUMMARY
from skillman._operations.skills.merging import ForkMerger
from skillman._operations.skills.questions import Decision, Question, WaitingQuestions
from skillman._operations.skills.reading import rewritten_base, settled_library
from skillman._operations.skills.waiting import Waiting, read_waiting, save_progress, waiting_folder
from skillman._rules.gate.hollowing import new_elisions
from skillman._rules.gate.markers import marker_lines
from skillman._rules.merge.conflicts import resolve_markers
from skillman._rules.merge.files import is_sound
from skillman._rules.merge.following.warnings import left_out
from skillman._rules.merge.values import prefer
from skillman._rules.notice import Notice
from skillman._rules.tree import Tree, encode
from skillman._storage.layout import Place
from skillman._storage.provenance import Provenance
from skillman._storage.serving import Standing, Survey
from skillman._storage.view import LibraryView

Answers = Mapping[str, str | Mapping[str, str]]
"""By a question's id: "ours", "theirs", "both", or {"text": ...}."""


@dataclass(frozen=True)
class Questions:
    """The open questions of a fork. It has none unless a merge is `waiting`."""

    name: str
    conflicts: list[Question]
    waiting: bool


def questions(place: Place, name: str) -> Questions:
    library = settled_library(place)
    fork, provenance = _fork(library, name)
    waiting = _waiting(library, fork, provenance)
    if waiting is None:
        return Questions(fork.key, conflicts=[], waiting=False)
    asking = WaitingQuestions(*waiting, rewritten_base(library, fork))
    return Questions(fork.key, conflicts=list(asking.questions.values()), waiting=True)


def resolve(
    place: Place,
    options: Options,
    name: str,
    answers: Answers,
    *,
    accept_loss: bool = False,
) -> Report:
    """Take some answers, all or none of them. A merge with no question left is finished."""
    with changing(place, options, "resolve {skills}") as change:
        fork, provenance = _fork(change.library, name)
        if fork.failures:
            hint = f"Run `skillman restore {fork.key}` or `skillman accept {fork.key}` first."
            raise SkillmanError(
                f"'{fork.key}' is out of service: {fork.failures[0].message}.", hint
            )
        found = _waiting(change.library, fork, provenance)
        if found is None and not answers:
            change.did(fork.key, "unchanged", "no merge waits")
            return change.report
        if found is None:
            hint = f"`skillman merge-upstream {shlex.quote(fork.key)}` starts one."
            raise SkillmanError(f"No merge of '{fork.key}' waits, so no answer was taken.", hint)
        waiting, files = found
        asking = WaitingQuestions(waiting, files, rewritten_base(change.library, fork))
        decisions, files = _decided(change, fork.key, asking, answers)
        waiting.notes.answered += decisions
        save_progress(change, fork.key, files, waiting.notes)
        change.report.summary = SUMMARY
        ForkMerger(change, fork, accept_loss=accept_loss).resume()
    return change.report


def _fork(library: LibraryView, name: str) -> tuple[Standing, Provenance]:
    fork = Survey(library).find(name)
    if fork.kind != "fork":
        raise SkillmanError(
            f"'{fork.key}' is not a fork.", "Only a fork can disagree with upstream."
        )
    if fork.provenance is None:
        message = f"The provenance of '{fork.key}' cannot be read."
        raise SkillmanError(message, f"`skillman accept {fork.key}` rebuilds it.")
    return fork, fork.provenance


def _waiting(
    library: LibraryView, fork: Standing, provenance: Provenance
) -> tuple[Waiting, Tree] | None:
    """None also where someone else has merged the fork since."""
    waiting = read_waiting(library.files, fork.key)
    files = waiting and library.files.read_folder(waiting_folder(library.files, fork.key))
    is_current = waiting and waiting.previous.base_tree == provenance.base_tree
    return (waiting, files) if waiting and files and is_current else None


def _decided(
    change: Change, key: str, asking: WaitingQuestions, answers: Answers
) -> tuple[dict[str, Decision], Tree]:
    """The answers, checked, and the files with them."""
    if not isinstance(answers, Mapping):
        raise SkillmanError("The answers are not an object.", 'Give {"ID": "ours", ...}.')
    if stale := [id for id in answers if id not in asking.questions]:
        raise SkillmanError(
            f"'{key}' has no open question {stale[0]!r}, so no answer was taken.",
            f"`skillman resolve {shlex.quote(key)} --json` has the present ids.",
        )
    decisions = {id: _decision(asking, id, answer) for id, answer in answers.items()}
    files = asking.answered(decisions)
    for path in {asking.questions[id].path for id in decisions} & files.keys():
        sides = [side[path].data for side in (asking.ours, asking.theirs) if path in side]
        # A question that is still open may go either way.
        readings = (resolve_markers(files[path].data, prefer(it)) for it in ("ours", "theirs"))
        if sides and not any(is_sound(path, it, sides[0], sides[-1]) for it in readings):
            message = f"With those answers {path} would not parse, or would have a key twice."
            raise SkillmanError(message, "Write the passage as one valid text.")
    for id, decision in decisions.items():
        if decision.side is None:
            change.report.notices += _left_out(key, asking.questions[id], decision.text)
    return decisions, files


def _decision(asking: WaitingQuestions, id: str, answer: object) -> Decision:
    question = asking.questions[id]
    match answer:
        case "ours":
            return Decision(question.fork, "ours")
        case "theirs":
            return Decision(question.upstream, "theirs")
        case "both" if id in asking.conflicts:
            return Decision(asking.conflicts[id].both, None)
        case {"text": str(text), **rest} if not rest:
            return _written(question, text.replace("\r\n", "\n"))
    both = '"both", ' * (id in asking.conflicts)
    hint = f'Give "ours", "theirs", {both}or {{"text": "..."}}.'
    raise SkillmanError(f"The answer to {id} is not one that it can take.", hint)


def _written(question: Question, text: str) -> Decision:
    text += "\n" * (bool(text) and not text.endswith("\n"))
    known = question.base + question.fork + question.upstream
    about = f"The answer to {question.id}"
    try:
        is_marked = marker_lines(encode(text)) and not marker_lines(encode(known))
    except UnicodeError:
        raise SkillmanError(f"{about} is not valid Unicode.", "Write it again.") from None
    if is_marked or "\0" in text:
        raise SkillmanError(f"{about} has conflict markers or a NUL.", "Take them out.")
    if elisions := new_elisions(known, text):
        message = f"{about} has {elisions[0].phrase!r}, which seems to stand in for text."
        raise SkillmanError(message, "Write the whole passage.")
    # A side's text starts with the blank line that keeps it apart from the text above.
    if text.strip() and not text.startswith("\n") and question.line:
        text = "\n" * (question.fork or question.upstream).startswith("\n") + text
    return Decision(text, "ours" if text == question.fork else None)


def _left_out(key: str, question: Question, text: str) -> Iterator[Notice]:
    sides = {"the fork's": question.fork, "upstream's": question.upstream}
    for (whose, side), other in zip(sides.items(), reversed(sides.values()), strict=True):
        if missing := left_out(question.base, side, other, text):
            place = f"{question.path} ({question.section})" if question.section else question.path
            message = f"the answer in {place} leaves out of {whose} text: {missing}"
            yield Notice("warning", "left-out", message, key)
