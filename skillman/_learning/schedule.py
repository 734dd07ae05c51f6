"""What is due when, and the cron line that asks. There is no daemon."""

import os
import shlex
import shutil
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal
from zlib import crc32

from skillman._errors import SkillmanError
from skillman._learning.background import run_arguments
from skillman._model.records import read_record, write_record
from skillman._model.settings import Settings, load_settings
from skillman._skill.tree import encode

Job = Literal["learn", "consolidate", "curate"]

SWITCHES: dict[Job, tuple[str, ...]] = {
    "learn": ("distill", "learn_skills"),
    "consolidate": ("consolidate_workspace", "consolidate_memory"),
    "curate": ("curate",),
}
# Cron never fires on the very same second, and a job must not slip by a whole hour for that.
_SLACK = timedelta(minutes=10)


@dataclass(frozen=True)
class Slot:
    """A job's place in the schedule. `off` says why it never runs; `next` is None if it is due."""

    job: Job
    every_hours: int
    last: str | None
    next: str | None
    off: str

    @property
    def is_due(self) -> bool:
        """Whether the job should run now."""
        return not self.off and self.next is None


@dataclass(frozen=True)
class _LastRuns:
    started: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for moment in self.started.values():
            datetime.fromisoformat(moment)


def why_unscheduled(settings: Settings) -> str:
    """Return why `run` does nothing at all, or "" if it may work."""
    if settings.policy.enabled and settings.values["scheduled"].origin == "default":
        return "scheduled is off until you turn it on"
    return settings.why_off("scheduled")


def timetable(settings: Settings, state: Path, now: datetime) -> list[Slot]:
    """Return each job's place in the schedule."""
    pace, started = settings.policy.pace, _read(state).started
    hours: dict[Job, int] = {
        "learn": pace.learn_hours,
        "consolidate": pace.consolidate_days * 24,
        "curate": pace.curate_days * 24,
    }
    slots = []
    for job, switches in SWITCHES.items():
        off = settings.why_off(*switches)
        if not off and job == "learn" and not settings.model.name:
            off = "no model is set"
        last = started.get(job)
        due = _next(last, timedelta(hours=hours[job]), now)
        slots.append(Slot(job=job, every_hours=hours[job], last=last, next=due, off=off))
    return slots


def record_run(state: Path, job: Job, started: datetime) -> None:
    """Record when a job last ran."""
    moments = {**_read(state).started, job: started.isoformat(timespec="seconds")}
    write_record(state / "schedule.json", _LastRuns(moments))


def cron_line(root: Path, state: Path) -> str:
    """Return the crontab line. It is hourly, so that a change of preset needs no new one."""
    command = shlex.join(run_arguments(root))
    if agent := load_settings(root).model.agent:
        # Cron's PATH has neither the agent nor the Node that may run it.
        folders = [
            os.path.dirname(program)
            for program in map(shutil.which, (agent, "node", "git"))
            if program
        ]
        path = os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))
        command = f"PATH={shlex.quote(path)} {command}"
    line = f"{command} >> {shlex.quote(str(state / 'run.log'))} 2>&1"
    if "\n" in line or "\\%" in line:
        raise SkillmanError(f"A crontab cannot hold the path {str(root)!r}.", "Rename the folder.")
    # Libraries get different minutes. To cron, a bare % ends the command.
    return f"{crc32(encode(str(root))) % 60} * * * * " + line.replace("%", "\\%")


def _next(last: str | None, interval: timedelta, now: datetime) -> str | None:
    """Return when a job is due again, or None if it is due now."""
    if not last:
        return None
    started = datetime.fromisoformat(last).astimezone(now.tzinfo)
    # A run that lies in the future was made under a wrong clock.
    if not started <= now < started + interval - _SLACK:
        return None
    return (started + interval).isoformat(timespec="seconds")


def _read(state: Path) -> _LastRuns:
    """Read when the jobs last ran."""
    path = state / "schedule.json"
    hint = "Delete the file. Every job is then due once."
    return read_record(path, _LastRuns, hint) if path.exists() else _LastRuns()
