"""What a person can be asked about a fork, and putting the answers into its files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from skillman._merge.conflicts import resolve_markers
from skillman._merge.counterparts import Counterpart
from skillman._merge.edits import FORMATTING, is_formatting
from skillman._merge.files import is_markdown
from skillman._merge.following.blocks import section_at
from skillman._merge.values import Conflict, Resolution, Side, prefer
from skillman._skill.tree import File, Tree, decode, encode, fingerprint, is_text
from skillman._upstream.waiting import SIDE_SUFFIXES, FileChoice, Waiting, open_conflicts


@dataclass(frozen=True)
class Question:
    """One place where the fork and upstream disagree. `line` is None when that is a whole file.

    `commits` are the subjects of upstream's commits there, and `edits` the ids of the fork's edits.
    `counterpart` is upstream's text for the passage, wherever that is, or None if not found.
    `remark` says why an earlier answer left the question to a person.
    """

    id: str
    path: str
    line: int | None
    section: str
    base: str
    fork: str
    upstream: str
    commits: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    counterpart: Counterpart | None = None
    remark: str = ""


class Decision(NamedTuple):
    """The text for a question's place, and the side that it is, if it is one."""

    text: str
    side: Side | None


class WaitingQuestions:
    """The questions of a merge that waits, read from its folder, which a person may also edit.

    `conflicts` has the texts of each passage in question. All those in which the fork only changed
    the formatting are asked as one.
    """

    def __init__(self, waiting: Waiting, files: Tree, base: Tree) -> None:
        self._waiting, self._files = waiting, files
        self.ours, self.theirs = waiting.fork, waiting.theirs
        self.questions: dict[str, Question] = {}
        self.conflicts: dict[str, Conflict] = {}
        self._choices: dict[str, FileChoice] = {}
        noted = {conflict: conflict for conflict in waiting.notes.conflicts}
        for path in sorted(files):
            for line, conflict in open_conflicts(path, files, waiting):
                self._add(path, line, noted.get(conflict, conflict))
        self._paths = {id: question.path for id, question in self.questions.items()}
        self._reformatted = self._join_formatting()
        for choice in self._open_choices():
            sides = (
                [base.get(choice.path)],
                *(self._versions(choice, side) for side in SIDE_SUFFIXES),
            )
            was, mine, other = ("".join(map(_shown, files)) for files in sides)
            id = self._new_id(choice.path, was, mine, other)
            self._choices[id] = choice
            section = f"the whole file: {choice.reason}"
            self.questions[id] = Question(id, choice.path, None, section, was, mine, other)

    def answered(self, decisions: Mapping[str, Decision]) -> Tree:
        """Return the waiting folder's files with some questions answered."""
        files, decisions = dict(self._files), dict(decisions)
        first = decisions.get(self._reformatted[0]) if self._reformatted else None
        if first and first.side:
            for id in self._reformatted:
                decisions[id] = Decision(getattr(self.conflicts[id], first.side), first.side)
        for path in {self._paths[id] for id in decisions.keys() & self.conflicts.keys()}:
            files[path] = files[path]._replace(data=self._with_passages(path, decisions))
        for id in decisions.keys() & self._choices.keys():
            choice, (text, chosen) = self._choices[id], decisions[id]
            for side, suffix in SIDE_SUFFIXES.items():
                for path in getattr(choice, side):
                    file = files.pop(path + suffix, None)
                    if file and side == chosen:
                        files[path] = file
                    elif file and not chosen and path == choice.path:
                        files[path] = file._replace(data=encode(text))
        return files

    def _join_formatting(self) -> list[str]:
        """Have the first question about formatting stand for all. Return the ids of them all."""
        ids = [
            id
            for id, conflict in self.conflicts.items()
            if conflict.base != conflict.ours and is_formatting(conflict.base, conflict.ours)
        ]
        if len(ids) > 1:
            section = f"{FORMATTING}, here and in {len(ids) - 1} more places"
            self.questions[ids[0]] = replace(self.questions[ids[0]], section=section)
            for id in ids[1:]:
                del self.questions[id]
        return ids

    def _with_passages(self, path: str, decisions: Mapping[str, Decision]) -> bytes:
        """Return a file with its decided conflicts resolved, and the others still marked."""
        ids = [id for id in self.conflicts if self._paths[id] == path]

        def answer(conflict: Conflict) -> Resolution | None:
            is_asked = bool(ids) and self.conflicts[ids[0]] == conflict
            decision = decisions.get(ids.pop(0)) if is_asked else None
            return decision and Resolution(decision.text, "answer")

        return resolve_markers(self._files[path].data, answer)

    def _add(self, path: str, line: int, conflict: Conflict) -> None:
        """Record a marked conflict as a question, with an id and its section."""
        texts = conflict.base, conflict.ours, conflict.theirs
        id, section = self._new_id(path, *texts), conflict.section
        if not section and is_markdown(path):
            above = b"".join(self._files[path].data.splitlines(True)[: line - 1])
            section = section_at(resolve_markers(above, prefer("theirs")), line)
        self.conflicts[id] = conflict
        self.questions[id] = Question(id, path, line, section, *texts, conflict.commits)

    def _new_id(self, *texts: str) -> str:
        """Of equal questions, the second does not take over the id of the first."""
        ids = (_id(self._waiting.next.base.tree, str(number), *texts) for number in count())
        taken = {*self.questions, *self.conflicts, *self._waiting.notes.answered}
        return next(id for id in ids if id not in taken)

    def _open_choices(self) -> Iterator[FileChoice]:
        """Yield the choices between whole files that are still open.

        An older release recorded none, so a pair of version files is a choice too.
        """
        suffixes = tuple(SIDE_SUFFIXES.values())
        undecided = {file.rpartition(".")[0] for file in self._files if file.endswith(suffixes)}
        undecided -= self._files.keys()
        for choice in self._waiting.notes.choices:
            if undecided & (paths := {*choice.ours, *choice.theirs}):
                undecided -= paths
                yield choice
        for path in sorted(undecided):
            yield FileChoice(path, "both sides changed it", [path], [path])

    def _versions(self, choice: FileChoice, side: Side) -> list[File | None]:
        return [self._files.get(path + SIDE_SUFFIXES[side]) for path in getattr(choice, side)]


def _id(*texts: str) -> str:
    return fingerprint(encode("\0".join(texts)))[:8]


def _shown(file: File | None) -> str:
    if file is None:
        return ""
    return decode(file.data) if is_text(file.data) else f"(binary, {len(file.data)} bytes)\n"
