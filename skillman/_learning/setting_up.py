"""`learn --setup`: from an installed skillman to one that can learn. It sends nothing."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._learning.approval import draft_proposal
from skillman._learning.configure import configure
from skillman._learning.learn import LearnReport, preview
from skillman._learning.memory_readers import AGENTS_WITH_MEMORY, memory_edits
from skillman._learning.proposals import FileEdit, Proposal, Queue
from skillman._learning.transcripts.finding import agent_of, find_transcripts
from skillman._library.hook_settings import HOOKS, LEARNING_EVENTS, install_learning_hook
from skillman._library.report import Options, Outcome
from skillman._model.clock import system_clock
from skillman._model.policy import AGENT_PROGRAMS, parse_value
from skillman._model.settings import load_settings
from skillman._skill.notice import Notice


@dataclass
class SetupReport(LearnReport):
    """`agents` counts this project's conversations for each agent that was found.

    `requests` is what the first `learn` would send to `model`.
    """

    agents: dict[str, int] = field(default_factory=dict)
    model: str = ""


def agents_found(place: Place) -> dict[str, int]:
    """Count this project's conversations for each agent, the busiest first.

    An agent is listed if it has worked here or is on the PATH.
    """
    writers = list(map(agent_of, find_transcripts(Path(place.root))))
    found = [agent for agent in AGENTS_WITH_MEMORY if agent in writers or shutil.which(agent)]
    return {
        agent: writers.count(agent)
        for agent in sorted(found, key=lambda agent: -writers.count(agent))
    }


def models_found(place: Place) -> list[str]:
    """Return the model that is set, or else the agents' programs that could serve as one."""
    if name := load_settings(Path(place.root)).model.name:
        return [name]
    usable = [
        agent for agent in agents_found(place) if agent in AGENT_PROGRAMS and shutil.which(agent)
    ]
    if not usable:
        raise SkillmanError(
            "Neither `claude` nor `codex` is on the PATH, and no model is set.",
            "Install one, or give a model of your own with --model PROVIDER:NAME.",
        )
    return [f"agent:{agent}" for agent in usable]


def set_up(
    place: Place,
    options: Options,
    *,
    model: str | None = None,
    memory: bool | None = None,
    background: bool = False,
) -> SetupReport:
    """Start a library if there is none, and set the model.

    `memory` is whether the instruction files are led to the memory. With None, that is proposed.
    With `background`, the agents start `run` by themselves from now on.
    """
    model = parse_value("model.name", model) if model else models_found(place)[0]
    sent, agents = preview(place, model), agents_found(place)
    edits: list[FileEdit] = []
    notices: list[Notice] = []
    if memory is not False and not place.is_user:
        edits, notices = memory_edits(place, agents)
    proposal = Proposal("learn", "have the agents read the memory", [], edits)
    is_new = not os.path.exists(place.absolute(layout.CONFIG))
    with changing(place, options, "learn --setup", create=True) as change:
        if is_new:
            change.did(layout.CONFIG, "created")
        if memory:
            for path in draft_proposal(change, proposal):
                change.did(path, "instructed", "to read the memory")
    report = SetupReport(**vars(change.report), agents=agents, model=model)
    report.turns, report.requests = sent.turns, sent.requests
    report.notices += notices + [notice for notice in sent.notices if notice.code != "backlog"]
    if model != load_settings(Path(place.root)).model.name:
        chosen = configure(None, options, "user", "model.name", model)
        report.skills += chosen.skills
        report.notices += chosen.notices
    if edits and memory is None:
        _propose(report, change.place, proposal)
    if background:
        _schedule(report, change.place, options)
    return report


def _schedule(report: SetupReport, place: Place, options: Options) -> None:
    """Turn `scheduled` on for this library, and install the hook of each agent that was found."""
    agents = [agent for agent in report.agents if agent in LEARNING_EVENTS]
    if not load_settings(Path(place.root)).policy.scheduled:
        turned_on = configure(place, options, "here", "scheduled", "true")
        report.skills += turned_on.skills
        report.notices += turned_on.notices
    for agent in agents:
        try:
            path = install_learning_hook(agent, is_user=place.is_user, dry_run=options.dry_run)
        except SkillmanError as error:
            report.notices.append(Notice("error", "hook", error.message, hint=error.hint))
            continue
        if path:
            report.skills.append(Outcome(f"{agent} hook", "installed", path))
        if path and HOOKS[agent].next_step:
            report.notices.append(Notice("note", "hook-trust", HOOKS[agent].next_step))
    if not agents:
        message = "neither Claude Code nor Codex is here, so no hook starts a run"
        report.notices.append(Notice("warning", "hook", message, hint="See `skillman schedule`."))
    elif shutil.which("skillman") is None:
        message = "`skillman` is not on PATH, where the hook will look for it"
        hint = "Install it with pipx or `uv tool`."
        report.notices.append(Notice("warning", "path", message, hint=hint))


def _propose(report: SetupReport, place: Place, proposal: Proposal) -> None:
    """Queue the lines that would have the agents read the memory."""
    detail = proposal.reason
    if not report.dry_run:
        proposal = Queue(Path(place.state)).add(proposal, system_clock())
        detail += f"; see `skillman proposals show {proposal.id}`"
    if proposal.status == "waiting":
        report.skills.append(
            Outcome(", ".join(change.path for change in proposal.changes), "proposed", detail)
        )
