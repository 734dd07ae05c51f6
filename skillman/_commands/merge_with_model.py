"""`merge-upstream --model`: having the user's model answer and review the merges that wait.

The model is asked while no lock is held, and can write nothing but its answer. That answer is then
taken as anyone else's would be.
"""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from threading import Lock

from skillman._commands.frame import changing
from skillman._commands.merge_prompts import (
    REVIEW,
    Review,
    answer_request,
    repair_request,
    review_request,
)
from skillman._commands.merge_upstream import SUMMARY
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._library.change import Change
from skillman._library.evaluate import Verdicts
from skillman._library.report import Options, Report, joined
from skillman._library.view import settled_library
from skillman._merge.answers import RefusedAnswerError, SkillAnswer
from skillman._model.asking import Question, ask
from skillman._model.errors import LimitReachedError
from skillman._model.redaction import MARK
from skillman._model.session import Session, open_session
from skillman._model.settings import Settings, load_settings
from skillman._skill.tree import Tree, text_of
from skillman._upstream.briefs import INSTRUCTIONS, Brief, Briefs
from skillman._upstream.merging import ForkMerger, attempting

_AT_ONCE = 4


@dataclass
class _Job:
    """One skill's merge. It ends with an `answer` that passed, or else with why it still waits."""

    brief: Brief
    request: str
    answer: SkillAnswer | None = None
    objections: list[str] = field(default_factory=list)
    error: SkillmanError | None = None


def model_settings(place: Place, name: str | None = None) -> Settings:
    """Return the settings for asking a model. Raises an error at once if none can be asked.

    `name` is a model to use in place of the one that is set.
    """
    settings = load_settings(Path(place.root))
    if name:
        settings = settings.with_model(name)
    with open_session(settings, Path(place.state), "merge"):
        return settings


def answer_with_model(
    place: Place, options: Options, settings: Settings, report: Report, *, again: bool
) -> Report:
    """Have a model finish the merges that a report leaves waiting. Return the report of both steps.

    A merge that a model has already left to a person is asked about only `again`.
    """
    waiting = [outcome.name for outcome in report.skills if outcome.waiting]
    with open_session(settings, Path(place.state), "merge") as session:
        # The rest is room for the instructions, and for an earlier answer that must be repaired.
        budget = session.endpoint.budget * 3 // 4
    jobs = _prepare(place, waiting, budget, again=again)
    if not jobs:
        return report
    _Asker(settings, Path(place.state), budget).work_through(jobs, options.progress)
    with changing(place, options, SUMMARY) as change:
        briefs = Briefs(change.library)
        verdicts = change.evaluate()
        for job in jobs:
            fork = verdicts.find(job.brief.fork.key)
            with attempting(change, fork):
                _conclude(change, job, briefs.of(fork))
    return joined(report, change.report)


def _prepare(place: Place, keys: Sequence[str], budget: int, *, again: bool) -> list[_Job]:
    """Return a job, with its request, for each waiting merge that a model may answer."""
    library = settled_library(place)
    briefs, jobs = Briefs(library), []
    for fork in map(Verdicts(library).find, keys):
        # A person's fork is never edited by a model.
        brief = None if fork.human or fork.failures else briefs.of(fork)
        if brief and (again or not brief.waiting.notes.remarks):
            request = answer_request(brief, briefs.installed, briefs.moved_text(brief), budget)
            jobs.append(_Job(brief, request))
    return jobs


class _Asker:
    """Gets each job's answer and its review, for several jobs at once."""

    def __init__(self, settings: Settings, state: Path, budget: int) -> None:
        self._settings = settings
        self._state = state
        self._budget = budget
        # The checks ask git about ignore rules, through a pipe that takes one question at a time.
        self._checking = Lock()

    def work_through(self, jobs: list[_Job], progress: Callable[[str], None] | None) -> None:
        """Run all the jobs, a few at a time, and report progress."""
        tell = progress or (lambda line: None)
        tell(f"Asking the model: 0 of {len(jobs)} skills are done")
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            for count, _ in enumerate(pool.map(self._run, jobs), 1):
                tell(f"Asking the model: {count} of {len(jobs)} skills are done")
        finally:
            pool.shutdown(cancel_futures=True)
        # Each request in flight books its worst cost, which may have been all that stopped these.
        for job in jobs:
            if isinstance(job.error, LimitReachedError) and len(jobs) > 1:
                self._run(job)
        tell("")

    def _run(self, job: _Job) -> None:
        """Run one job, and keep any error in it, so that the others go on."""
        job.error = None
        try:
            with open_session(self._settings, self._state, "merge") as session:
                self._answer_and_review(session, job)
        except SkillmanError as error:
            job.answer, job.error = None, error

    def _answer_and_review(self, session: Session, job: _Job) -> None:
        """Ask for an answer and a review. An objection gets one repair, which is reviewed too."""
        answer = SkillAnswer(verdicts=[])
        if job.brief.questions or self._faults(job.brief, answer):
            answer = self._ask(session, job.brief, job.request)
        job.answer, job.objections = answer, self._review(session, job.brief, answer)
        if job.objections:
            earlier = json.dumps(asdict(answer), ensure_ascii=False)
            answer = self._ask(
                session, job.brief, repair_request(job.request, earlier, job.objections)
            )
            job.answer, job.objections = answer, self._review(session, job.brief, answer)

    def _ask(self, session: Session, brief: Brief, request: str) -> SkillAnswer:
        """Return the model's answer, or raise an error if it still fails a check of fact."""

        def check(answer: SkillAnswer) -> str:
            return "; ".join(self._faults(brief, answer))

        answer = ask(session, Question("merge", INSTRUCTIONS, request, SkillAnswer, check=check))
        if faults := self._faults(brief, answer):
            raise RefusedAnswerError(faults)
        return answer

    def _review(self, session: Session, brief: Brief, answer: SkillAnswer) -> list[str]:
        """Return a reviewer's objections. An answer that needs a person needs no review."""
        if answer.needs_person:
            return []
        request = review_request(brief, answer, self._result(brief, answer), self._budget)
        review = ask(session, Question("review", REVIEW, request, Review))
        return [objection for objection in review.objections if objection.strip()]

    def _result(self, brief: Brief, answer: SkillAnswer) -> Tree:
        with self._checking:
            return brief.result(answer)

    def _faults(self, brief: Brief, answer: SkillAnswer) -> list[str]:
        """Return why an answer would be refused, if it would."""
        if answer.needs_person:
            return []
        try:
            result = self._result(brief, answer)
        except RefusedAnswerError as error:
            return error.faults
        if _count_redactions(result) > sum(
            map(_count_redactions, (brief.sides.draft, brief.sides.fork))
        ):
            return [f"{MARK} hides text that you were not shown, so it cannot be written"]
        return []


def _count_redactions(tree: Tree) -> int:
    return sum(text_of(file).count(MARK) for file in tree.values())


def _conclude(change: Change, job: _Job, brief: Brief | None) -> None:
    """Take a job's answer, or report why its merge still waits. `brief` is as it is now."""
    if brief is None or brief.sides != job.brief.sides:
        raise SkillmanError("its waiting merge changed while the model worked", "Run this again.")
    merger = ForkMerger(change, brief.fork)
    if job.answer is None:
        assert job.error
        merger.leave_waiting(
            brief, f"the model gave no usable answer: {job.error.message.rstrip('.')}"
        )
    elif job.objections:
        objections = " ".join(job.objections)
        merger.leave_waiting(brief, f"the review objects: {objections}", remarks={"": objections})
    else:
        merger.answer(brief, job.answer, is_reviewed=True)
