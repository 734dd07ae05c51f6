"""From judged lessons to changes of files, each with its evidence. Nothing is written here."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._learning.proposals import FileEdit, Proposal, Queue
from skillman._learning.review import Judged
from skillman._learning.rules.lessons import Lesson
from skillman._learning.rules.placing import added_lines, with_correction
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
from skillman._skill.tree import File, decode, encode, is_text


class Taught(NamedTuple):
    """`outcome` is the report's line if it is applied. `held` says why it has to wait."""

    proposal: Proposal
    outcome: Outcome
    held: str


class Teacher:
    """Gathers what one run has `taught`, and `notices` of what was refused."""

    def __init__(self, place: Place, policy: Policy, today: date) -> None:
        self._place, self._policy, self._today = place, policy, today
        self._disk = Snapshot(place)
        self._written: dict[str, str] = {}
        self.taught: list[Taught] = []
        self.notices: list[Notice] = []

    def known(self) -> dict[str, str]:
        """Return, by title, what the model must not teach again. It raises if a path is wrong."""
        memory, _ = self._fact_paths()
        texts = {"Today": self._today.isoformat(), "The memory": self._read(memory) or ""}
        for path in self._instruction_paths():
            texts[f"The instruction file {path}"] = self._read(path) or ""
        texts["Lessons that wait for the person"] = self._proposed("waiting")
        texts["Lessons that the person rejected"] = self._proposed("rejected")
        return {title: text for title, text in texts.items() if text}

    def teach(self, judged: list[Judged]) -> None:
        """Turn lessons into changes of the files as they are now, since an agent may be at work."""
        self._disk = Snapshot(self._place)
        declined = [self._proposed("waiting"), self._proposed("rejected")]
        known = notes.Known([*self.known().values(), self._read(self._fact_paths()[1]) or ""])
        for lesson, verdict, reason in judged:
            held = ""
            if verdict == "hold":
                held = reason or "the judge is unsure"
            elif not self._policy.autonomous:
                held = "autonomous mode is off"
            if verdict == "reject":
                self._refuse(lesson, reason)
            elif lesson.kind == "update":
                self._update(lesson, held, declined)
            elif lesson.kind == "create":
                self._create(lesson, held, declined)
            elif not known.add(lesson.text):
                continue
            elif lesson.kind == "fact":
                self._remember(lesson, held)
            else:
                self._instruct(lesson, held)

    def _remember(self, lesson: Lesson, held: str) -> None:
        """Add a fact to the memory and to today's log. Forgetting an older one always waits."""
        memory, log = self._fact_paths()
        changes = []
        for path, title in {memory: "Memory", log: self._today.isoformat()}.items():
            text = self._read(path)
            changes.append(FileEdit(path, text, notes.with_bullets(text, title, [lesson.text])))
        before, grown = changes[0].before, changes[0].after or ""
        old = notes.located(lesson.replaces, before or "")
        reason = f"remember: {lesson.text}"
        if old and held:
            changes[0] = FileEdit(memory, before, notes.without(old, grown))
            reason += f" Forget: {old.text}"
        self._add(lesson, Outcome(memory, "remembered", lesson.text), reason, changes, held)
        if old and not self.taught[-1].held:
            removal = [FileEdit(memory, grown, notes.without(old, grown))]
            outcome = Outcome(memory, "forgot", old.text)
            self._add(lesson, outcome, f"forget: {old.text}", removal, "a newer fact replaces it")

    def _instruct(self, lesson: Lesson, held: str) -> None:
        """Add a standing order to the first instruction file that exists."""
        paths = self._instruction_paths()
        path = next((path for path in paths if self._read(path) is not None), paths[0])
        text = self._read(path)
        file = FileEdit(path, text, notes.with_items(text, "Standing instructions", [lesson.text]))
        if not self._policy.applies_instructions:
            held = held or "it changes the agent's instructions"
        outcome = Outcome(path, "instructed", lesson.text)
        self._add(lesson, outcome, f"instruct the agent: {lesson.text}", [file], held)

    def _create(self, lesson: Lesson, held: str, declined: list[str]) -> None:
        """Add a new skill, unless one of that name waits or was rejected."""
        path = f"{layout.local_folder(lesson.skill)}/{SKILL_FILE}"
        reason = f"create {lesson.skill}: {lesson.title}"
        if path in self._written or any(f"create {lesson.skill}:" in text for text in declined):
            self._refuse(lesson, "a skill of that name was proposed already")
            return
        text = notes.new_skill(lesson.skill, lesson.text, lesson.title, lesson.steps)
        outcome = Outcome(lesson.skill, "created", lesson.title)
        self._add(lesson, outcome, reason, [FileEdit(path, None, text)], held)

    def _update(self, lesson: Lesson, held: str, declined: list[str]) -> None:
        """Add steps to a skill: inside the step that they correct, or at the end of a section."""
        skill = Verdicts(LibraryView(self._disk)).get(lesson.skill)
        if not skill or skill.failures or not skill.serving:
            self._refuse(lesson, "that skill is quarantined, broken or gone")
            return
        tree = self._disk.read_folder(skill.serving) or {}
        main = skill_file(tree) or SKILL_FILE
        path = f"{skill.local or layout.local_folder(skill.key)}/{main}"
        text = self._written.get(path) or (decode(tree[main].data) if main in tree else "")
        steps = list(filter(notes.Known([text, *declined]).add, lesson.steps))
        if not steps:
            self.notices.append(Notice("note", "known", "it says that already", skill.key))
            return
        if not text or notes.ends_in_code(text):
            self._refuse(lesson, f"{main} is gone or has an open code fence")
            return
        after = with_correction(text, lesson.at, steps)
        after = after or notes.with_items(text, lesson.title, steps, steps=True)
        if skill.human:
            held = held or "it is a person's"
        outcome = Outcome(lesson.skill, "extended", lesson.text)
        reason = f"update {lesson.skill}: {lesson.text}"
        self._add(lesson, outcome, reason, [FileEdit(path, text, after)], held)

    def _add(
        self, lesson: Lesson, outcome: Outcome, reason: str, changes: list[FileEdit], held: str
    ) -> None:
        """Keep a change. One that adds a risk is held, and later ones build on any other."""
        held = "; ".join(filter(None, [_risks(changes[0]), held]))
        self.taught.append(Taught(Proposal("learn", reason, lesson.quotes, changes), outcome, held))
        if not held:
            self._written |= {file.path: file.after or "" for file in changes}

    def _refuse(self, lesson: Lesson, why: str) -> None:
        """Report that a lesson is not learned."""
        what = f"the {lesson.kind} {(lesson.skill or lesson.text)[:120]!r}"
        self.notices.append(Notice("warning", "rejected", f"{what} was rejected: {why}"))

    def _proposed(self, status: str) -> str:
        """Return the reasons and new lines of the lessons with this status, newest first."""
        lines = []
        for proposal in reversed(Queue(Path(self._place.state)).all()):
            if proposal.origin == "learn" and proposal.status == status:
                lines.append(proposal.reason)
                for file in proposal.changes[:1]:
                    lines += added_lines(file.before or "", file.after or "")
        return "\n".join(lines)

    def _fact_paths(self) -> list[str]:
        """Return the paths of the memory and of today's log."""
        log = f"{self._policy.logs_folder}/{self._today.isoformat()}.md"
        root = Path(self._place.root)
        return [memory_path(root, self._policy, path) for path in (self._policy.memory_file, log)]

    def _instruction_paths(self) -> list[str]:
        """Return the instruction files' paths, less any that link out of the library."""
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
        """Return a file's text, with the lessons that this run applies."""
        if path in self._written:
            return self._written[path]
        if self._disk.kind(path) != "folder":
            data = self._disk.read_file(path)
            if data is None:
                return None
            if is_text(data):
                return decode(data)
        raise SkillmanError(f"{path} is not a file of UTF-8 text.", "Save it as UTF-8.")


def _risks(file: FileEdit) -> str:
    """Return the risks that a change adds, as `add` would word them."""
    old, new = ({SKILL_FILE: File(encode(text or ""))} for text in (file.before, file.after))
    return "; ".join(notice.message for notice in risk_notices(old, new))
