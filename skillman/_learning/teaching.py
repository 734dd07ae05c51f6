"""From a model's answers to changes of files, each with its evidence. Nothing is written here."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._learning.proposals import FileEdit, Proposal, Queue
from skillman._learning.rules.agreement import Fault
from skillman._learning.rules.lessons import (
    Action,
    Distilled,
    Fact,
    Instruction,
    is_order,
    outdates,
)
from skillman._learning.rules.witness import Witness
from skillman._library.evaluate import Verdicts
from skillman._library.report import Outcome
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._model.policy import INSTRUCTION_FILES
from skillman._model.settings import Policy, memory_path, workspace_path
from skillman._skill import notes
from skillman._skill.header import SKILL_FILE, skill_file
from skillman._skill.notice import Notice
from skillman._skill.risks import risk_notices
from skillman._skill.text.statements import statements
from skillman._skill.tree import File, decode, encode, is_text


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
        self._disk = Snapshot(place)
        self._held = "" if policy.autonomous else "autonomous mode is off"
        self.lessons: list[Lesson] = []
        self.notices: list[Notice] = []

    def memory(self) -> str:
        """What memory holds. It raises now, before a model is paid, if a path is wrong."""
        memory, *_ = [self._read(path) for path in (*self._fact_paths(), *self._order_paths())]
        return memory or ""

    def distil(self, distilled: Distilled, witness: Witness) -> None:
        texts = {path: self._read(path) for path in (*self._fact_paths(), *self._order_paths())}
        known = notes.Known([*filter(None, texts.values()), *self._proposed()])
        orders, shown = list(distilled.instructions), []
        for given in distilled.facts:
            line = notes.inert_line(given.fact)
            if is_order(line):
                orders.append(Instruction(given.evidence, line))
                continue
            fault = witness.on_fact(line, given.evidence)
            if not self.refuses(f"the fact {line[:120]!r}", fault) and known.add(line):
                fact = Fact(witness.as_said(given.evidence), line, given.replaces)
                if doubt := fault.reason if fault else _risks("", line):
                    self._remember([fact], texts, doubt)
                else:
                    shown.append(fact)
        if shown:
            self._remember(shown, texts, self._held)
        paths = self._order_paths()
        target = next((path for path in paths if texts[path] is not None), paths[0])
        for order in orders:
            line = notes.inert_line(order.instruction)
            fault = witness.on_order(line, order.evidence)
            if not self.refuses(f"the instruction {line[:120]!r}", fault) and known.add(line):
                quote = witness.as_said(order.evidence)
                self._instruct(target, texts[target], Instruction(quote, line), fault)

    def create(self, action: Action, doubt: Fault | None) -> None:
        text = notes.new_skill(action.skill, action.description, action.title, action.steps)
        file = FileEdit(f"{layout.local_folder(action.skill)}/{SKILL_FILE}", None, text)
        self._teach(action, "created", file, doubt.reason if doubt else self._held)

    def update(self, action: Action, doubt: Fault | None) -> None:
        verdict = Verdicts(LibraryView(self._disk)).get(action.skill)
        if not verdict or verdict.failures or not verdict.serving:
            self.refuse(f"the update to {action.skill}", "it is quarantined, broken or gone")
            return
        tree = self._disk.read_folder(verdict.serving) or {}
        main = skill_file(tree) or SKILL_FILE
        text = decode(tree[main].data) if main in tree else ""
        steps = list(filter(notes.Known([text, *self._proposed()]).add, action.steps))
        if not steps:
            self.notices.append(Notice("note", "known", "it says that already", verdict.key))
        elif not text or notes.ends_in_code(text):
            self.refuse(
                f"the update to {action.skill}", f"{main} is gone or has an open code fence"
            )
        else:
            path = f"{verdict.local or layout.local_folder(verdict.key)}/{main}"
            file = FileEdit(path, text, notes.with_items(text, action.title, steps, steps=True))
            held = "it is a person's" if verdict.human else self._held
            self._teach(action, "extended", file, doubt.reason if doubt else held)

    def refuse(self, what: str, why: str) -> None:
        self.notices.append(Notice("warning", "rejected", f"{what} was rejected: {why}"))

    def refuses(self, what: str, fault: Fault | None) -> bool:
        """Refuse what is wrong, and say whether it was."""
        if fault and fault.wrong:
            self.refuse(what, fault.reason)
        return bool(fault and fault.wrong)

    def _remember(self, facts: list[Fact], texts: dict[str, str | None], held: str) -> None:
        """Facts that wait take the older ones with them. For any other, that is a proposal."""
        (memory, log), lines = self._fact_paths(), [fact.fact for fact in facts]
        grown = {
            path: notes.with_bullets(texts[path], title, lines)
            for path, title in {memory: "Memory", log: self._today.isoformat()}.items()
        }
        reason, removals = f"remember: {' '.join(lines)}", []
        for fact in facts:
            for old in _replaced(fact, texts[memory] or ""):
                if not (found := notes.located(old, grown[memory])):
                    continue
                shrunk = notes.without(found, grown[memory])
                if held:
                    grown[memory], reason = shrunk, f"{reason} Forget: {old}"
                else:
                    change = FileEdit(memory, grown[memory], shrunk)
                    evidence = [f"newer: {fact.fact}", fact.evidence]
                    removals.append(Proposal("learn", f"forget: {old}", evidence, [change]))
        changes = [FileEdit(path, texts[path], text) for path, text in grown.items()]
        outcomes = [
            Outcome(memory, "remembered", _shown(fact.fact, fact.evidence)) for fact in facts
        ]
        proposal = Proposal("learn", reason, [fact.evidence for fact in facts], changes)
        self.lessons.append(Lesson(memory, proposal, outcomes, held))
        self.lessons += [
            Lesson(memory, removal, [], "a newer fact replaces it") for removal in removals
        ]

    def _instruct(
        self, path: str, text: str | None, order: Instruction, doubt: Fault | None
    ) -> None:
        line, quote = order.instruction, order.evidence
        file = FileEdit(path, text, notes.with_items(text, "Standing instructions", [line]))
        proposal = Proposal("learn", f"instruct the agent: {line}", [quote], [file])
        held = "" if self._policy.applies_instructions else "it changes the agent's instructions"
        outcome = Outcome(path, "instructed", _shown(line, quote))
        self.lessons.append(Lesson(path, proposal, [outcome], doubt.reason if doubt else held))

    def _teach(self, action: Action, done: str, file: FileEdit, held: str) -> None:
        reason = f"{action.action} {action.skill}: {action.title}"
        proposal = Proposal("learn", reason, action.evidence, [file])
        outcome = Outcome(action.skill, done, _shown(action.title, *action.evidence))
        held = "; ".join(filter(None, [_risks(file.before or "", file.after or ""), held]))
        self.lessons.append(Lesson(action.skill, proposal, [outcome], held))

    def _proposed(self) -> list[str]:
        """The lines that wait or were turned down, which are not to be proposed again."""
        return [
            "\n".join({*(file.after or "").splitlines()} - {*(file.before or "").splitlines()})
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


def _replaced(fact: Fact, memory: str) -> list[str]:
    """The sentences of memory that the model says a fact replaces, or that it contradicts."""
    named = notes.located(fact.replaces, memory)
    return [
        " ".join(old.text.split())
        for old in statements(memory)
        if old == named or (old.kind == "prose" and outdates(fact.fact, old.text))
    ]


def _risks(before: str, after: str) -> str:
    old, new = ({SKILL_FILE: File(encode(text))} for text in (before, after))
    return "; ".join(notice.message for notice in risk_notices(old, new))


def _shown(text: str, *quotes: str) -> str:
    return f"{text} (evidence: {'; '.join(f'“{quote}”' for quote in quotes)})"
