"""`resolve`: the questions of a merge that waits."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from skillman._commands.frame import changing
from skillman._commands.merge_upstream import SUMMARY
from skillman._errors import SkillmanError
from skillman._files import records
from skillman._files.layout import Place
from skillman._git.patches import patch
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, Verdicts, provenance_of_fork
from skillman._library.report import Options, Report
from skillman._library.view import LibraryView, settled_library
from skillman._merge.answers import SkillAnswer
from skillman._merge.conflicts import resolve_markers
from skillman._merge.files import is_sound
from skillman._merge.following.warnings import left_out
from skillman._merge.values import prefer
from skillman._skill.gate import marker_lines
from skillman._skill.hollowing import new_elisions
from skillman._skill.notice import Notice
from skillman._skill.tree import Tree, encode, text_of
from skillman._upstream.briefs import INSTRUCTIONS, Briefs, ExplainedEdit, MovedText
from skillman._upstream.merging import ForkMerger
from skillman._upstream.questions import Decision, Question, WaitingQuestions
from skillman._upstream.waiting import save_progress

Answers = Mapping[str, Any]
"""By a question's id, "ours", "theirs", "both" or {"text": ...}. Or one answer for the skill."""

_WHOLE_ANSWER = """\
Send your answer as JSON to `skillman resolve {name} --answers -`:

{{"verdicts": {{"QUESTION-ID": {{"verdict": "carried", "reason": "..."}},
              "OTHER-ID": {{"verdict": "adopted", "reason": "...", "quote": "text of the draft"}}}},
 "replacements": [{{"path": "SKILL.md", "old": "text found once", "new": "...", "all": false}}],
 "delete": []}}

The questions are under `conflicts`. Code checks the answer. One that is refused changes nothing, \
and the error says why. Afterwards, tell the user what became of each edit."""


@dataclass(frozen=True)
class Questions:
    """The open questions of a fork, and all that is needed to answer them.

    There are none unless a merge is `waiting`. `draft` has the text of each file, with upstream's
    side at each question. `remark` is a reviewer's objection to an earlier answer.
    """

    name: str
    conflicts: list[Question]
    waiting: bool
    instructions: str = ""
    draft: dict[str, str] = field(default_factory=dict)
    edits: list[ExplainedEdit] = field(default_factory=list)
    upstream_diff: str = ""
    commits: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    moved_into: list[MovedText] = field(default_factory=list)
    remark: str = ""


def questions(place: Place, name: str) -> Questions:
    """Return the questions of a fork's waiting merge."""
    library = settled_library(place, asks_git=False)
    fork, briefs = _fork(library, name), Briefs(library)
    brief = briefs.of(fork)
    if brief is None:
        return Questions(fork.key, conflicts=[], waiting=False)
    how_to_send = _WHOLE_ANSWER.format(name=shlex.quote(fork.key))
    return Questions(
        name=fork.key,
        conflicts=brief.questions,
        waiting=True,
        instructions=f"{INSTRUCTIONS}\n\n{how_to_send}",
        draft={path: text_of(file) for path, file in sorted(brief.sides.draft.items())},
        edits=brief.explained_edits,
        upstream_diff=patch(brief.sides.base, brief.sides.upstream),
        commits=brief.waiting.notes.commits,
        skills=briefs.installed,
        moved_into=briefs.moved_text(brief),
        remark=brief.waiting.notes.remarks.get("", ""),
    )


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
        fork = _fork(change.library, name)
        if fork.failures:
            hint = f"Run `skillman restore {fork.key}` or `skillman accept {fork.key}` first."
            raise SkillmanError(
                f"'{fork.key}' is out of service: {fork.failures[0].message}.", hint
            )
        brief = Briefs(change.library).of(fork)
        if brief is None and not answers:
            change.did(fork.key, "unchanged", "no merge waits")
            return change.report
        if brief is None:
            hint = f"`skillman merge-upstream {shlex.quote(fork.key)}` starts one."
            raise SkillmanError(f"No merge of '{fork.key}' waits, so no answer was taken.", hint)
        change.report.summary = SUMMARY
        merger = ForkMerger(change, fork, accept_loss=accept_loss)
        if isinstance(answers, Mapping) and "verdicts" in answers:
            merger.answer(brief, _whole_answer(answers))
        else:
            decisions, files = _decided(change, fork.key, brief.asking, answers)
            brief.waiting.notes.answered += decisions
            save_progress(change, fork.key, files, brief.waiting.notes)
            merger.resume()
    return change.report


def _whole_answer(answers: Answers) -> SkillAnswer:
    """Read an answer for the whole skill, whose verdicts are by id."""
    try:
        verdicts = [
            {"reason": "", **records.typed(verdict, dict), "id": id}
            for id, verdict in records.typed(answers["verdicts"], dict).items()
        ]
        return records.convert(SkillAnswer, {**answers, "verdicts": verdicts})
    except (TypeError, KeyError, ValueError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        hint = "The `instructions` of `skillman resolve NAME --json` show its form."
        raise SkillmanError(f"The answer cannot be read: {reason}.", hint) from None


def _fork(library: LibraryView, name: str) -> Verdict:
    """Return the fork of this name, or raise an error."""
    fork = Verdicts(library).find(name)
    provenance_of_fork(fork, hint="Only a fork can disagree with upstream.")
    return fork


def _decided(
    change: Change, key: str, asking: WaitingQuestions, answers: Answers
) -> tuple[dict[str, Decision], Tree]:
    """Check some answers by id. Return them, and the waiting folder's files with them."""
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
        readings = (resolve_markers(files[path].data, prefer(side)) for side in ("ours", "theirs"))
        if sides and not any(is_sound(path, reading, sides[0], sides[-1]) for reading in readings):
            message = f"With those answers {path} would not parse, or would have a key twice."
            raise SkillmanError(message, "Write the passage as one valid text.")
    for id, decision in decisions.items():
        if decision.side is None:
            change.report.notices += _left_out(key, asking.questions[id], decision.text)
    return decisions, files


def _decision(asking: WaitingQuestions, id: str, answer: object) -> Decision:
    """Turn an answer by id into the text that it stands for, or raise an error."""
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
    both = '"both", ' if id in asking.conflicts else ""
    hint = f'Give "ours", "theirs", {both}or {{"text": "..."}}.'
    raise SkillmanError(f"The answer to {id} is not one that it can take.", hint)


def _written(question: Question, text: str) -> Decision:
    """Return the decision for a written answer, or raise an error if it cannot be taken."""
    if text and not text.endswith("\n"):
        text += "\n"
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
    starts_blank = (question.fork or question.upstream).startswith("\n")
    if question.line and starts_blank and text.strip() and not text.startswith("\n"):
        text = "\n" + text
    return Decision(text, "ours" if text == question.fork else None)


def _left_out(key: str, question: Question, text: str) -> Iterator[Notice]:
    """Warn of each side's new words that a written answer does not have."""
    sides = {"the fork's": question.fork, "upstream's": question.upstream}
    for (whose, side), other in zip(sides.items(), reversed(sides.values()), strict=True):
        if missing := left_out(question.base, side, other, text):
            place = f"{question.path} ({question.section})" if question.section else question.path
            message = f"the answer in {place} leaves out of {whose} text: {missing}"
            yield Notice("warning", "left-out", message, key)
