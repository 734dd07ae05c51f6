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
from skillman._learning.proposals import Proposal, Queue
from skillman._learning.transcripts.finding import agent_of, find_transcripts
from skillman._library.report import Options, Outcome
from skillman._model.clock import system_clock
from skillman._model.policy import AGENT_PROGRAMS, parse_value
from skillman._model.settings import load_settings


@dataclass
class SetupReport(LearnReport):
    """`agents` counts this project's conversations for each agent that was found.

    `requests` is what the first `learn` would send to `model`.
    """

    agents: dict[str, int] = field(default_factory=dict)
    model: str = ""


def agents_found(place: Place) -> dict[str, int]:
    """The agents that are on the PATH or have worked here, the busiest first."""
    writers = list(map(agent_of, find_transcripts(Path(place.root))))
    found = [agent for agent in AGENTS_WITH_MEMORY if agent in writers or shutil.which(agent)]
    return {
        agent: writers.count(agent)
        for agent in sorted(found, key=lambda agent: -writers.count(agent))
    }


def models_found(place: Place) -> list[str]:
    """The model that is set, or else the agents that could be it."""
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
    place: Place, options: Options, *, model: str | None = None, memory: bool | None = None
) -> SetupReport:
    """Start a library if there is none, and set the model.

    `memory` is whether the instruction files are led to the memory. With None, that is proposed.
    """
    model = parse_value("model.name", model) if model else models_found(place)[0]
    sent, agents = preview(place, model), agents_found(place)
    edits, notices = ([], []) if memory is False or place.is_user else memory_edits(place, agents)
    wiring = Proposal("learn", "have the agents read the memory", [], edits)
    is_new = not os.path.exists(place.absolute(layout.CONFIG))
    with changing(place, options, "learn --setup", create=True) as change:
        if is_new:
            change.did(layout.CONFIG, "created")
        if memory:
            for path in draft_proposal(change, wiring):
                change.did(path, "instructed", "to read the memory")
    report = SetupReport(**vars(change.report), agents=agents, model=model)
    report.turns, report.requests = sent.turns, sent.requests
    report.notices += notices + [notice for notice in sent.notices if notice.code != "backlog"]
    if model != load_settings(Path(place.root)).model.name:
        chosen = configure(None, options, "user", "model.name", model)
        report.skills += chosen.skills
        report.notices += chosen.notices
    if edits and memory is None:
        _propose(report, change.place, wiring)
    return report


def _propose(report: SetupReport, place: Place, wiring: Proposal) -> None:
    detail = wiring.reason
    if not report.dry_run:
        wiring = Queue(Path(place.state)).add(wiring, system_clock())
        detail += f"; see `skillman proposals show {wiring.id}`"
    if wiring.status == "waiting":
        report.skills.append(
            Outcome(", ".join(change.path for change in wiring.changes), "proposed", detail)
        )
