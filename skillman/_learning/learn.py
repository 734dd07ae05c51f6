"""One cycle of learning: read what is new, ask, check, and write it all in one commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from skillman._commands.frame import changing
from skillman._errors import BusyError, SkillmanError
from skillman._files.layout import Place
from skillman._learning import review as reviewer
from skillman._learning.approval import draft_proposal
from skillman._learning.memory_readers import memory_notices
from skillman._learning.proposals import Queue
from skillman._learning.rules.agreement import Fault
from skillman._learning.rules.lessons import Action, Review
from skillman._learning.rules.turns import Transcript
from skillman._learning.rules.witness import Witness
from skillman._learning.shelf import Shelf, shelf_of
from skillman._learning.teaching import Teacher
from skillman._learning.transcripts.finding import find_transcripts
from skillman._learning.transcripts.gathering import Material, gather
from skillman._learning.transcripts.reading import FEWEST_TURNS
from skillman._library.apply import recover_if_needed
from skillman._library.report import Options, Outcome, Report
from skillman._model.asking import Question, ask, opening
from skillman._model.clock import Clock, system_clock
from skillman._model.endpoint import endpoint_of, limits_of
from skillman._model.errors import LimitReachedError, ModelError, RefusedError
from skillman._model.fitting import TooLongError
from skillman._model.records import memory_lock
from skillman._model.session import Session, open_session
from skillman._model.settings import Settings, load_settings
from skillman._skill.notice import Level, Notice


@dataclass(frozen=True)
class Preview:
    """The first request of a question, as it would be sent."""

    purpose: str
    tokens: int
    system: str
    user: str


@dataclass
class LearnReport(Report):
    """After `skipped`, the turns are read again next time. `run` is the saved model run."""

    outcome: Literal["learned", "nothing", "skipped"] = "nothing"
    turns: int = 0
    run: str | None = None
    requests: list[Preview] = field(default_factory=list)


def learn(
    place: Place,
    options: Options,
    transcripts: Sequence[Path] = (),
    *,
    again: bool = False,
    clock: Clock = system_clock,
) -> LearnReport:
    """A cap, a limit, a lock or a failing model skips the cycle, and is reported, not raised.

    With `again`, the given transcripts are read from their start.
    """
    if again and not transcripts:
        raise SkillmanError("No transcript was given to read again.", "Name it with --transcript.")
    cycle = _Cycle(place, options, load_settings(Path(place.root)), transcripts, again, clock)
    try:
        if options.dry_run:
            cycle.preview()
        else:
            with memory_lock(Path(place.state)):
                cycle.run()
    except (BusyError, ModelError, TooLongError) as error:
        level: Level = "warning" if isinstance(error, BusyError | LimitReachedError) else "error"
        message = f"skipped, and the turns are kept for next time. {error.message}"
        cycle.tell(level, "skipped", message, error.hint)
        cycle.report.outcome = "skipped"
    return cycle.report


def preview(place: Place, model: str) -> LearnReport:
    """A dry run as it would be with this model, also where no library is yet."""
    settings = load_settings(Path(place.root))
    settings = replace(settings, model=replace(settings.model, name=model))
    cycle = _Cycle(place, Options(dry_run=True), settings, (), False, system_clock)
    cycle.preview()
    return cycle.report


class _Cycle:
    def __init__(
        self,
        place: Place,
        options: Options,
        settings: Settings,
        transcripts: Sequence[Path],
        again: bool,
        clock: Clock,
    ) -> None:
        self._place, self._options, self._clock = place, options, clock
        self._named, self._again = transcripts, again
        self._state = Path(place.state)
        self._settings = settings
        if reason := self._settings.why_off("distill", "learn_skills"):
            raise SkillmanError(f"`learn` is switched off: {reason}.", "See `skillman config`.")
        self._policy = self._settings.policy
        self._budget = limits_of(self._settings.model)[1]
        self._teacher = Teacher(place, self._policy, clock().date())
        self.report = LearnReport("learn", options.dry_run)

    def preview(self) -> None:
        if not (transcripts := self._gather().transcripts):
            return
        questions: list[Question[Any]] = []
        if self._policy.distill:
            questions.append(reviewer.distilling(transcripts, self._teacher.memory(), self._budget))
        if self._policy.learn_skills:
            questions.append(reviewer.reviewing(transcripts, self._shelf(), self._budget))
        for question in questions:
            system, user = opening(question, self._settings.model.takes_tools).history
            size = system.tokens + user.tokens
            self.report.requests.append(Preview(question.purpose, size, system.text, user.text))

    def run(self) -> None:
        # Without a model, not even a few turns are passed over.
        endpoint_of(self._settings.model)
        material = self._gather()
        if material.transcripts:
            self.report.notices += recover_if_needed(self._place)
            # Whatever would stop the write, such as a rebase, is found before a model is paid.
            with changing(self._place, self._options._replace(dry_run=True), "learn"):
                pass
            self._consult(material.transcripts)
            self._write()
        material.commit(self._state)

    def tell(self, level: Level, code: str, message: str, hint: str = "") -> None:
        self.report.notices.append(Notice(level, code, message, hint=hint))

    def _shelf(self) -> Shelf:
        shelf = shelf_of(self._place)
        self.report.notices += shelf.notices
        return shelf

    def _gather(self) -> Material:
        paths = self._named or find_transcripts(Path(self._place.root))
        if not paths:
            message = f"no Claude Code or Codex session was started in {self._place.root}"
            self.tell("note", "no-transcripts", message, "Name a file with --transcript.")
        tokens = reviewer.transcript_tokens(self._budget)
        material = gather(paths, self._state, tokens, named=bool(self._named), again=self._again)
        self.report.turns = material.turns
        self.report.notices += material.notices
        if material.backlog:
            self.tell("note", "backlog", "more is waiting than one run takes", "Run it again.")
        if not material.transcripts:
            message = f"{material.turns} new turn(s). It takes {FEWEST_TURNS} in one conversation"
            self.tell("note", "few-turns", f"{message}, or a request made three times")
        return material

    def _consult(self, transcripts: list[Transcript]) -> None:
        teacher, budget = self._teacher, self._budget
        memory = teacher.memory() if self._policy.distill else ""
        shelf, witness = self._shelf(), reviewer.witness_of(transcripts)
        distilled = review = None
        with open_session(
            self._settings, self._state, "learn", clock=self._clock, capped=True
        ) as session:
            try:
                if self._policy.distill:
                    distilled = ask(session, reviewer.distilling(transcripts, memory, budget))
                if self._policy.learn_skills:
                    review = ask(session, reviewer.reviewing(transcripts, shelf, budget))
            except RefusedError as error:
                # Kept for next time, these turns would be refused again, and hold up all others.
                message = "the model refused to answer, so these turns are passed over"
                self.tell("warning", "model-refused", message, error.hint)
            finally:
                self.report.run = session.run.id if session.run.requests else None
            actions = self._checked(session, review, witness, shelf) if review else []
        # Files are read only now, since an agent may have written to them while the model worked.
        if distilled:
            teacher.distil(distilled, witness)
        for action, doubt in actions:
            (teacher.create if action.action == "create" else teacher.update)(action, doubt)

    def _checked(
        self, session: Session, review: Review, witness: Witness, shelf: Shelf
    ) -> list[tuple[Action, Fault | None]]:
        """The actions that are not refused, each with the doubt that it leaves."""
        if not review.actions:
            self.tell("note", "skip", f"no skill to change: {review.reason}".removesuffix(": "))
        kept, taken = [], shelf
        for action in reviewer.actions_of(review, shelf):
            fault = reviewer.fault_of(action, witness, shelf)
            if self._teacher.refuses(f"the {action.action} of {action.skill!r}", fault):
                continue
            if action.action == "create":
                twin, trouble = reviewer.twin_of(session, action, taken)
                if trouble:
                    self.tell("warning", "unchecked", f"the name check did not finish. {trouble}")
                if twin:
                    why = f"{twin!r} is nearly the same"
                    self._teacher.refuse(f"the new skill {action.skill!r}", why)
                    continue
                descriptions = {**taken.descriptions, action.skill: action.description}
                taken = taken._replace(descriptions=descriptions)
            kept.append((replace(action, evidence=[*map(witness.as_said, action.evidence)]), fault))
        return kept

    def _write(self) -> None:
        report, lessons = self.report, self._teacher.lessons
        report.notices += dict.fromkeys(self._teacher.notices)
        if applied := [lesson for lesson in lessons if not lesson.held]:
            with changing(self._place, self._options, "learn {skills}") as change:
                for lesson in applied:
                    with change.attempt(partial(self._tell_unwritten, lesson.subject)):
                        draft_proposal(change, lesson.proposal)
                        change.report.skills += lesson.outcomes
            vars(report).update(vars(change.report), notices=report.notices + change.report.notices)
        for subject, proposal, _, held in lessons:
            if held:
                evidence = [*proposal.evidence, f"held: {held}"]
                waiting = replace(proposal, evidence=evidence, run=report.run)
                queued = Queue(self._state).add(waiting, self._clock())
                detail = (
                    f"{proposal.reason} (held: {held}); see `skillman proposals show {queued.id}`"
                )
                if queued.status == "waiting":
                    report.skills.append(Outcome(subject, "proposed", detail))
        report.outcome = "learned" if report.skills else "nothing"
        if any(outcome.action == "remembered" for outcome in report.skills):
            report.notices += memory_notices(self._place)

    def _tell_unwritten(self, subject: str, error: SkillmanError) -> None:
        self.tell("warning", "rejected", f"the change to {subject} was rejected. {error.message}")
