"""From a model's answers to changes of files, each with its evidence. Nothing is written here."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._learning.proposals import FileEdit as FileChange
from skillman._learning.proposals import Proposal, Queue
from skillman._learning.rules.lessons import Distilled, Instruction, Review, Witness, is_order
from skillman._learning.rules.policy import INSTRUCTION_FILES
from skillman._learning.settings import Policy, memory_path, workspace_path
from skillman._operations.change.report import Outcome
from skillman._rules.notice import Notice
from skillman._rules.risk.changes import risk_notices
from skillman._rules.skill import notes
from skillman._rules.skill.header import SKILL_FILE, skill_file
from skillman._rules.tree import File, decode, encode, is_text
from skillman._storage import layout
from skillman._storage.files.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.serving import Survey
from skillman._storage.view import LibraryView


class Lesson(NamedTuple):
    """`outcomes` are the report's lines if it is applied. `held` says why it has to wait."""

    subject: str
    proposal: Proposal
    outcomes: list[Outcome]
    held: str


class Teacher:
    """Gathers one run's `lessons`, and `notices` of what was refused."""

    def __init__(self, place: Place, policy: Policy, today: date) -> None:
        self._place, self._policy, self._today = place, policy, today
        self._disk = Disk(place)
        self._held = "" if policy.autonomous else "autonomous mode is off"
        self.lessons: list[Lesson] = []
        self.notices: list[Notice] = []

    def memory(self) -> str:
        """What memory holds. It raises now, before a model is paid, if a path is wrong."""
        memory, *_ = [self._read(path) for path in (*self._fact_paths(), *self._order_paths())]
        return memory or ""

    def distil(self, distilled: Distilled, witness: Witness) -> None:
        (memory, log), orders = self._fact_paths(), self._order_paths()
        texts = {path: self._read(path) for path in (memory, log, *orders)}
        misfiled = [
            Instruction(it.evidence, it.fact) for it in distilled.facts if is_order(it.fact)
        ]
        known = notes.Known([*filter(None, texts.values()), *self._proposed()])
        facts = [
            (line, notes.visible(it.evidence))
            for it in distilled.facts
            if not is_order(it.fact)
            and self._stands(line := notes.inert_line(it.fact), it.evidence, witness, order=False)
            and known.add(line)
        ]
        if facts:
            lines = [line for line, _ in facts]
            changes = [
                FileChange(path, texts[path], notes.with_bullets(texts[path], title, lines))
                for path, title in {memory: "Memory", log: self._today.isoformat()}.items()
            ]
            outcomes = [Outcome(memory, "remembered", _shown(*fact)) for fact in facts]
            reason = f"remember: {' '.join(lines)}"
            proposal = Proposal("learn", reason, [quote for _, quote in facts], changes)
            self.lessons.append(Lesson(memory, proposal, outcomes, self._held))
        target = next((path for path in orders if texts[path] is not None), orders[0])
        for it in (*distilled.instructions, *misfiled):
            line = notes.inert_line(it.instruction)
            if self._stands(line, it.evidence, witness, order=True) and known.add(line):
                self._instruct(target, texts[target], line, notes.visible(it.evidence))

    def create(self, review: Review) -> None:
        text = notes.new_skill(review.skill, review.description, review.title, review.steps)
        file = FileChange(f"{layout.local_folder(review.skill)}/{SKILL_FILE}", None, text)
        self._teach(review, "created", file, self._held)

    def update(self, review: Review) -> None:
        standing = Survey(LibraryView(self._disk)).get(review.skill)
        if not standing or standing.failures or not standing.serving:
            self.refuse(f"the update to {review.skill}", "it is quarantined, broken or gone")
            return
        tree = self._disk.read_folder(standing.serving) or {}
        main = skill_file(tree) or SKILL_FILE
        text = decode(tree[main].data) if main in tree else ""
        steps = list(filter(notes.Known([text, *self._proposed()]).add, review.steps))
        if not steps:
            self.notices.append(Notice("note", "known", "it says that already", standing.key))
        elif not text or notes.ends_in_code(text):
            self.refuse(
                f"the update to {review.skill}", f"{main} is gone or has an open code fence"
            )
        else:
            path = f"{standing.local or layout.local_folder(standing.key)}/{main}"
            file = FileChange(path, text, notes.with_section(text, review.title, steps))
            self._teach(
                review, "extended", file, "it is a person's" if standing.human else self._held
            )

    def refuse(self, what: str, why: str) -> None:
        self.notices.append(Notice("warning", "rejected", f"{what} was rejected: {why}"))

    def _instruct(self, path: str, text: str | None, line: str, quote: str) -> None:
        file = FileChange(
            path, text, notes.with_bullets(text, "Standing instructions", [line], section=True)
        )
        proposal = Proposal("learn", f"instruct the agent: {line}", [quote], [file])
        held = "" if self._policy.applies_instructions else "it changes the agent's instructions"
        outcome = Outcome(path, "instructed", _shown(line, quote))
        self.lessons.append(Lesson(path, proposal, [outcome], held))

    def _teach(self, review: Review, action: str, file: FileChange, held: str) -> None:
        old, new = ({SKILL_FILE: File(encode(text or ""))} for text in (file.before, file.after))
        risks = [notice.message for notice in risk_notices(old, new)]
        reason = f"{review.action} {review.skill}: {review.reason or review.title}"
        proposal = Proposal("learn", reason, review.evidence, [file])
        outcome = Outcome(review.skill, action, _shown(review.title, *review.evidence))
        self.lessons.append(Lesson(review.skill, proposal, [outcome], held or "; ".join(risks)))

    def _stands(self, line: str, quote: str, witness: Witness, *, order: bool) -> bool:
        if objection := witness.objection([line], [quote], order=order):
            self.refuse(f"the {'instruction' if order else 'fact'} {line[:120]!r}", objection)
        return not objection

    def _proposed(self) -> list[str]:
        """The text that waits or was turned down, which is not to be proposed again."""
        return [
            (file.after or "").removeprefix(file.before or "")
            for proposal in Queue(Path(self._place.state)).all()
            if proposal.origin == "learn" and proposal.status != "approved"
            for file in proposal.changes
        ]

    def _fact_paths(self) -> list[str]:
        log = f"{self._policy.logs_folder}/{self._today.isoformat()}.md"
        root = Path(self._place.root)
        return [memory_path(root, self._policy, path) for path in (self._policy.memory_file, log)]

    def _order_paths(self) -> list[str]:
        """One that links out of the library, to a shared file, is not skillman's to change."""
        paths, errors = [], []
        for name in self._policy.instruction_files or INSTRUCTION_FILES:
            try:
                paths.append(workspace_path(Path(self._place.root), name))
            except SkillmanError as error:
                errors.append(error)
        if not paths:
            raise errors[0]
        return paths

    def _read(self, path: str) -> str | None:
        data = self._disk.read_file(path) if self._disk.kind(path) != "folder" else b"\0"
        if data is not None and not is_text(data):
            raise SkillmanError(f"{path} is not a file of UTF-8 text.", "Save it as UTF-8.")
        return None if data is None else decode(data)


def _shown(text: str, *quotes: str) -> str:
    return f"{text} (evidence: {'; '.join(f'“{quote}”' for quote in quotes)})"
