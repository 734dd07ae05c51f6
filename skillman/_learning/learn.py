"""One cycle of learning: read what is new, ask, check, and write it all in one commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from skillman._errors import BusyError, SkillmanError
from skillman._learning import review as reviewer
from skillman._learning.approval import draft_proposal
from skillman._learning.clock import Clock, system_clock
from skillman._learning.model.asking import ask, opening
from skillman._learning.model.endpoint import endpoint_of, limits_of
from skillman._learning.model.errors import LimitReachedError, ModelError
from skillman._learning.model.session import open_session
from skillman._learning.proposals import Queue
from skillman._learning.records import memory_lock
from skillman._learning.rules.fitting import TooLongError
from skillman._learning.settings import load_settings
from skillman._learning.teaching import Teacher
from skillman._learning.transcripts import reading
from skillman._learning.transcripts.finding import find_transcripts
from skillman._operations.change.change import Options
from skillman._operations.change.frame import changing, recover_if_needed
from skillman._operations.change.report import Outcome, Report
from skillman._rules.notice import Level, Notice
from skillman._storage.files.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.serving import Survey
from skillman._storage.view import LibraryView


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
    place: Place, options: Options, transcripts: Sequence[Path] = (), *, clock: Clock = system_clock
) -> LearnReport:
    """A cap, a limit, a lock or a failing model skips the cycle, and is reported, not raised."""
    cycle = _Cycle(place, options, transcripts, clock)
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


class _Cycle:
    def __init__(
        self, place: Place, options: Options, transcripts: Sequence[Path], clock: Clock
    ) -> None:
        self._place, self._options, self._clock = place, options, clock
        self._transcripts = transcripts
        self._state = Path(place.state)
        self._settings = load_settings(Path(place.root))
        if reason := self._settings.why_off("distill", "learn_skills"):
            raise SkillmanError(f"`learn` is switched off: {reason}.", "See `skillman config`.")
        self._policy = self._settings.policy
        self._budget = limits_of(self._settings.model)[1]
        self._teacher = Teacher(place, self._policy, clock().date())
        self.report = LearnReport("learn", options.dry_run)

    def preview(self) -> None:
        batch, tools = self._read(), self._settings.model.tools
        if not self._is_enough(batch):
            return
        talks, turns = [], batch.conversations
        if self._policy.distill:
            talks.append(
                opening(reviewer.distilling(turns, self._teacher.memory(), self._budget), tools)
            )
        if self._policy.learn_skills:
            talks.append(opening(reviewer.reviewing(turns, self._shelf(), self._budget), tools))
        for talk in talks:
            system, user = talk.history
            size = system.tokens + user.tokens
            self.report.requests.append(Preview(talk.purpose, size, system.text, user.text))

    def run(self) -> None:
        # Without a model, not even a few turns are passed over.
        endpoint_of(self._settings.model)
        batch = self._read()
        if self._is_enough(batch):
            self.report.notices += recover_if_needed(self._place)
            # Whatever would stop the write, such as a rebase, is found before a model is paid.
            with changing(self._place, self._options._replace(dry_run=True), "learn"):
                pass
            self._consult(batch)
            self._write()
        reading.commit_offsets(self._state, batch.offsets)

    def tell(self, level: Level, code: str, message: str, hint: str = "") -> None:
        self.report.notices.append(Notice(level, code, message, hint=hint))

    def _read(self) -> reading.Batch:
        paths = self._transcripts or find_transcripts(Path(self._place.root))
        if not paths:
            message = f"no Claude Code or Codex session was started in {self._place.root}"
            self.tell("note", "no-transcripts", message, "Name a file with --transcript.")
        tokens = reviewer.transcript_tokens(self._budget)
        offsets = reading.load_offsets(self._state)
        batch = reading.read_new(paths, offsets, tokens, named=bool(self._transcripts))
        self.report.turns = batch.turns
        self.report.notices += batch.notices
        if batch.full:
            self.tell(
                "note", "backlog", "more turns are waiting than one run takes", "Run it again."
            )
        return batch

    def _is_enough(self, batch: reading.Batch) -> bool:
        if not batch.full and batch.turns < reading.FEWEST_TURNS:
            message = (
                f"{batch.turns} new turn(s), and it takes {reading.FEWEST_TURNS} to learn from"
            )
            self.tell("note", "few-turns", message)
            return False
        return True

    def _consult(self, batch: reading.Batch) -> None:
        teacher, turns, budget = self._teacher, batch.conversations, self._budget
        memory = teacher.memory() if self._policy.distill else ""
        shelf, witness = self._shelf(), reviewer.witness_of(turns)
        distilled = review = twin = None
        with open_session(
            self._settings, self._state, "learn", clock=self._clock, capped=True
        ) as session:
            try:
                if self._policy.distill:
                    distilled = ask(session, reviewer.distilling(turns, memory, budget))
                if self._policy.learn_skills:
                    review = ask(session, reviewer.reviewing(turns, shelf, budget))
            finally:
                self.report.run = session.run.id if session.run.requests else None
            review = review and reviewer.tidied(review, shelf)
            objection = review and reviewer.objection(review, witness, shelf)
            if review and review.action == "create" and not objection:
                twin, trouble = reviewer.twin_of(session, review, shelf)
                if trouble:
                    self.tell("warning", "unchecked", f"the name check did not finish. {trouble}")
        # Files are read only now, since an agent may have written to them while the model worked.
        if distilled:
            teacher.distil(distilled, witness)
        if review and objection:
            teacher.refuse(f"the {review.action} of {review.skill!r}", objection)
        elif review and twin:
            teacher.refuse(f"the new skill {review.skill!r}", f"{twin!r} is nearly the same")
        elif review and review.action == "skip":
            self.tell("note", "skip", f"no skill to change: {review.reason}".removesuffix(": "))
        elif review:
            (teacher.create if review.action == "create" else teacher.update)(review)

    def _write(self) -> None:
        report, lessons = self.report, self._teacher.lessons
        report.notices += dict.fromkeys(self._teacher.notices)
        if applied := [lesson for lesson in lessons if not lesson.held]:
            with changing(self._place, self._options, "learn {skills}") as change:
                for lesson in applied:
                    draft_proposal(change, lesson.proposal)
                    change.report.skills += lesson.outcomes
            vars(report).update(vars(change.report), notices=report.notices + change.report.notices)
        for subject, proposal, _, held in lessons:
            if held:
                queued = Queue(self._state).add(replace(proposal, run=report.run), self._clock())
                detail = (
                    f"{proposal.reason} (held: {held}); see `skillman proposals show {queued.id}`"
                )
                report.skills += [Outcome(subject, "proposed", detail)] * (
                    queued.status == "waiting"
                )
        report.outcome = "learned" if report.skills else "nothing"

    def _shelf(self) -> reviewer.Shelf:
        disk = Disk(self._place)
        found = {it.key: (it.description, it.serving) for it in Survey(LibraryView(disk))}
        return reviewer.Shelf(
            {key: description for key, (description, _) in found.items()},
            lambda key: ((folder := found[key][1]) and disk.read_folder(folder)) or {},
        )
