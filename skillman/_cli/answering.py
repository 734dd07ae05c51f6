"""Getting the merges that have stopped answered: by the user's model, or else at the terminal."""

import shutil
from functools import partial
from pathlib import Path

from skillman._cli.output import paint, say
from skillman._cli.resolving import ask_whether_model, pick_answers
from skillman._commands.resolve import questions, resolve
from skillman._files.layout import Place
from skillman._library.report import Options, Report, joined
from skillman._model.policy import AGENT_PROGRAMS
from skillman._model.settings import Settings, load_settings


def is_model_chosen(place: Place) -> bool:
    """Return whether the user has chosen to have their model answer every merge."""
    settings = load_settings(Path(place.root))
    return settings.model.merges and settings.policy.enabled


def offer_model(place: Place, report: Report) -> Settings | None:
    """Offer a model for the merges that wait. Return its settings if the person takes it."""
    count = sum(1 for outcome in report.skills if outcome.waiting)
    settings = load_settings(Path(place.root))
    programs = [f"agent:{agent}" for agent in AGENT_PROGRAMS if shutil.which(agent)]
    name = settings.model.name or next(iter(programs), None)
    if not (count and name and settings.policy.enabled):
        return None
    choice = ask_whether_model(name, count)
    if choice == "no":
        return None
    from skillman._commands.merge_with_model import model_settings
    from skillman._learning.configure import configure

    chosen = model_settings(place, name)
    if choice == "always":
        if settings.values["model.name"].origin == "default":
            configure(place, Options(), "user", "model.name", name)
        configure(place, Options(), "user", "model.merges", "true")
        say("That is in your own config now. --no-model overrides it.")
    return chosen


def answer_at_terminal(place: Place, options: Options, report: Report) -> Report:
    """Ask the person about each merge that waits. Return the report with what they answered."""
    for name in [outcome.name for outcome in report.skills if outcome.waiting]:
        for notice in report.notices:
            if notice.skill == name and notice.code == "conflict":
                say("\n" + paint(f"{name}: {notice.message}", "yellow"))
        check = partial(resolve, place, Options(dry_run=True), name)
        answers, has_quit = pick_answers(questions(place, name), check)
        if answers:
            say()
            report = joined(report, resolve(place, options, name, answers))
        if has_quit:
            break
    return report
