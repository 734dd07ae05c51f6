"""One cycle of learning: read what is new, ask, check, and write it all in one commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from skillman._commands.frame import changing
from skillman._errors import BusyError, SkillmanError
from skillman._files.layout import Place
from skillman._learning.approval import draft_proposal
from skillman._learning.memory_readers import memory_notices
from skillman._learning.proposals import Queue
from skillman._learning.recalling import Recall
from skillman._learning.review import Judged, Review, transcript_tokens
from skillman._learning.rules.turns import Transcript
from skillman._learning.teaching import Teacher
from skillman._learning.transcripts.finding import find_transcripts
from skillman._learning.transcripts.gathering import Material, gather
from skillman._learning.transcripts.reading import FEWEST_TURNS
from skillman._learning.visible_skills import visible_skills
from skillman._library.apply import recover_if_needed
from skillman._library.model_work import add_news
from skillman._library.report import Options, Outcome, Report
from skillman._model.asking import Question, ask, opening
from skillman._model.clock import Clock, system_clock
from skillman._model.endpoint import endpoint_of, limits_of
from skillman._model.errors import LimitReachedError, ModelError, RefusedError
from skillman._model.fitting import TooLongError
from skillman._model.records import memory_lock
from skillman._model.session import open_session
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
    """Learn from what is new in the transcripts.

    A cap, a limit, a lock or a failing model skips the cycle, and is reported, not raised.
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
    """Report what `learn` would send to this model. It also works where there is no library yet."""
    settings = load_settings(Path(place.root)).with_model(model)
    cycle = _Cycle(
        place, Options(dry_run=True), settings, transcripts=(), again=False, clock=system_clock
    )
    cycle.preview()
    return cycle.report


class _Cycle:
    """One run of `learn`, and the report that it fills."""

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
        self._budget = limits_of(self._settings.model).budget
        self._teacher = Teacher(place, self._policy, clock().date())
        self.report = LearnReport("learn", options.dry_run)

    def preview(self) -> None:
        """Put the first requests into the report, and send nothing."""
        material = self._gather()
        questions: list[Question[Any]] = []
        if material.reads_index:
            questions.append(Recall(material.index, self._budget).question())
        if material.transcripts:
            questions.append(self._review(material.transcripts).finding())
        for question in questions:
            system, user = opening(question, self._settings.model.takes_tools).history
            size = system.tokens + user.tokens
            self.report.requests.append(Preview(question.purpose, size, system.text, user.text))

    def run(self) -> None:
        """Read, ask, write, and only then record how far the transcripts were read."""
        # Without a model, not even a few turns are passed over.
        endpoint_of(self._settings.model)
        material = self._gather()
        if material.transcripts or material.reads_index:
            self._teacher.known()  # This raises if a path in the settings is wrong.
            self.report.notices += recover_if_needed(self._place)
            # Whatever would stop the write, such as a rebase, is found before a model is paid.
            with changing(self._place, self._options._replace(dry_run=True), "learn"):
                pass
            self._teacher.teach(self._consult(material))
            self._write()
        material.commit(self._state)

    def tell(self, level: Level, code: str, message: str, hint: str = "") -> None:
        """Add a notice to the report."""
        self.report.notices.append(Notice(level, code, message, hint=hint))

    def _gather(self) -> Material:
        """Read what is new, and say why if that is too little or too much."""
        paths = self._named or find_transcripts(Path(self._place.root))
        if not paths:
            message = f"no Claude Code or Codex session was started in {self._place.root}"
            self.tell("note", "no-transcripts", message, "Name a file with --transcript.")
        tokens = transcript_tokens(self._budget)
        material = gather(paths, self._state, tokens, named=bool(self._named), again=self._again)
        self.report.turns = material.turns
        self.report.notices += material.notices
        if material.backlog:
            self.tell("note", "backlog", "more is waiting than one run takes", "Run it again.")
        if not (material.transcripts or material.reads_index):
            message = (
                f"{material.turns} new turn(s), and it takes {FEWEST_TURNS} in one conversation"
            )
            if material.index.unread:
                message += ". The next run looks for requests that recur, and things to remember"
            self.tell("note", "few-turns", message)
        return material

    def _review(self, transcripts: list[Transcript]) -> Review:
        """Set the conversations beside all that is known already."""
        skills = visible_skills(self._place)
        self.report.notices += skills.notices
        return Review(transcripts, skills, self._teacher.known(), self._policy, self._budget)

    def _consult(self, material: Material) -> list[Judged]:
        """Ask the model for lessons, and for its verdicts on them."""
        transcripts = material.transcripts
        with open_session(
            self._settings, self._state, "learn", clock=self._clock, capped=True
        ) as session:
            try:
                if material.reads_index:
                    recall = Recall(material.index, self._budget)
                    tokens = transcript_tokens(self._budget)
                    if transcripts:
                        tokens //= 3
                    recalled = ask(session, recall.question())
                    transcripts = recall.transcripts(recalled, transcripts, tokens)
                if transcripts:
                    return self._review(transcripts).judged_lessons(session)
            except RefusedError as error:
                # Kept for next time, these turns would be refused again, and hold up all others.
                message = "the model refused to answer, so these turns are passed over"
                self.tell("warning", "model-refused", message, error.hint)
                for asked in material.index.conversations:
                    asked.unread = False
            finally:
                self.report.run = session.run.id if session.run.requests else None
        return []

    def _write(self) -> None:
        """Apply the lessons that need nobody in one operation, and queue the others."""
        report, taught, queue = self.report, self._teacher.taught, Queue(self._state)
        report.notices += dict.fromkeys(self._teacher.notices)
        applied = []
        if ready := [lesson for lesson in taught if not lesson.held]:
            with changing(self._place, self._options, "learn {skills}") as change:
                for proposal, outcome, _ in ready:
                    with change.attempt(partial(self._tell_unwritten, outcome.name)):
                        draft_proposal(change, proposal)
                        change.report.skills.append(outcome)
                        applied.append((proposal, len(change.report.skills) - 1))
            vars(report).update(vars(change.report), notices=report.notices + change.report.notices)
        for proposal, line in applied:
            kept = queue.add(replace(proposal, run=report.run, status="applied"), self._clock())
            outcome = report.skills[line]
            report.skills[line] = replace(outcome, detail=f"{outcome.detail} (lesson {kept.id})")
        for proposal, outcome, held in taught:
            if not held:
                continue
            evidence = [*proposal.evidence, f"held: {held}"]
            queued = queue.add(replace(proposal, evidence=evidence, run=report.run), self._clock())
            detail = f"{proposal.reason} (held: {held}); see `skillman proposals show {queued.id}`"
            if queued.status == "waiting":
                report.skills.append(Outcome(outcome.name, "proposed", detail))
        if report.skills:
            report.outcome = "learned"
            add_news(self._place, learned=len(applied))
        if any(outcome.action == "remembered" for outcome in report.skills):
            report.notices += memory_notices(self._place)

    def _tell_unwritten(self, subject: str, error: SkillmanError) -> None:
        """Report a lesson that could not be written."""
        self.tell("warning", "rejected", f"the change to {subject} was rejected. {error.message}")
