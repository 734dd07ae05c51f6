"""`run`: doing whatever is due, once."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from skillman._errors import BusyError, SkillmanError
from skillman._files.layout import Place
from skillman._files.system import locked
from skillman._learning.learn import learn
from skillman._learning.schedule import Job, Slot, record_run, timetable, why_unscheduled
from skillman._learning.tidy.consolidate import consolidate
from skillman._learning.tidy.curate import curate
from skillman._learning.tidy.tidying import INTERRUPTED
from skillman._library.model_work import set_trouble
from skillman._library.report import Options, Report
from skillman._model.clock import Clock, system_clock
from skillman._model.settings import load_settings
from skillman._skill.notice import Level, Notice

_JOBS: dict[Job, Callable[..., Report]] = {
    "learn": learn,
    "consolidate": consolidate,
    "curate": curate,
}
_UNFINISHED = (INTERRUPTED, "skipped", "backlog")


@dataclass(frozen=True)
class Ran:
    job: Job
    report: Report


@dataclass
class RunReport:
    """`off` says why nothing may run. `schedule` is the timetable as it stands afterwards."""

    off: str
    ran: list[Ran] = field(default_factory=list)
    schedule: list[Slot] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether no job needs a person."""
        return all(ran.report.ok for ran in self.ran)


def run_due(place: Place, options: Options, *, clock: Clock = system_clock) -> RunReport:
    """Do each job that is due. One that fails does not hold up the next."""
    settings, state, now = load_settings(Path(place.root)), Path(place.state), clock()
    result = RunReport(why_unscheduled(settings))
    if not result.off:
        with (
            nullcontext()
            if options.dry_run
            else locked(state / "run.lock", "Another `skillman run` is at work here.", 0)
        ):
            for slot in timetable(settings, state, now):
                if slot.is_due:
                    report = _attempt(slot.job, place, options, clock)
                    result.ran.append(Ran(slot.job, report))
                    unfinished = any(notice.code in _UNFINISHED for notice in report.notices)
                    if not (options.dry_run or unfinished):
                        record_run(state, slot.job, now)
            errors = [
                notice.message
                for ran in result.ran
                for notice in ran.report.notices
                if notice.level == "error"
            ]
            if not options.dry_run and result.ran:
                set_trouble(place, errors[0] if errors else "")
    result.schedule = timetable(settings, state, now)
    return result


def _attempt(job: Job, place: Place, options: Options, clock: Clock) -> Report:
    """Run one job, and turn its failure into a report."""
    try:
        return _JOBS[job](place, options, clock=clock)
    except SkillmanError as error:
        level: Level = "warning" if isinstance(error, BusyError) else "error"
        notice = Notice(level, INTERRUPTED, error.message, hint=error.hint)
        return Report(job, options.dry_run, notices=[notice])
