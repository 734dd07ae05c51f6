"""Scores the reviewer on labelled conversations, with the user's own model.

python -m skillman._learning.evaluation fixtures/learning-evaluation.json
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from skillman._errors import SkillmanError
from skillman._learning.review import actions_of, fault_of, reviewing, witness_of
from skillman._learning.rules.turns import Transcript, entries_of
from skillman._learning.shelf import Shelf
from skillman._model.asking import ask
from skillman._model.errors import LimitReachedError, ModelError, PassingError
from skillman._model.fitting import TooLongError
from skillman._model.ledger import user_state_folder
from skillman._model.records import read_record
from skillman._model.runs import RunStore
from skillman._model.session import Session, open_session
from skillman._model.settings import load_settings
from skillman._skill.header import SKILL_FILE
from skillman._skill.notes import new_skill
from skillman._skill.tree import File

LABELS = ("skip", "update", "create")
OUTCOMES = (*LABELS, "wrong target", "rejected", "failed")


@dataclass(frozen=True)
class GivenSkill:
    name: str
    description: str
    steps: list[str]


@dataclass(frozen=True)
class Case:
    id: str
    label: str
    messages: list[dict[str, Any]]
    target: str = ""


@dataclass(frozen=True)
class Suite:
    skills: list[GivenSkill]
    conversations: list[Case]

    def shelf(self) -> Shelf:
        texts = {
            skill.name: new_skill(skill.name, skill.description, skill.name, skill.steps)
            for skill in self.skills
        }
        return Shelf(
            {skill.name: skill.description for skill in self.skills},
            lambda name: {SKILL_FILE: File(texts[name].encode())},
        )


def outcome_of(session: Session, case: Case, shelf: Shelf) -> str:
    """What `learn` would make of the case. It goes by the first action that the checks let by."""
    entries = [entry for message in case.messages for entry in entries_of(message)]
    transcripts = [Transcript(case.id, [entries])]
    try:
        review = ask(session, reviewing(transcripts, shelf, session.endpoint.budget))
    except (LimitReachedError, PassingError):
        raise
    except (ModelError, TooLongError):
        return "failed"
    actions, witness = actions_of(review, shelf), witness_of(transcripts)
    kept = [
        action
        for action in actions
        if not ((fault := fault_of(action, witness, shelf)) and fault.wrong)
    ]
    if not kept:
        return "rejected" if actions else "skip"
    if kept[0].action == case.label == "update" and kept[0].skill != case.target:
        return "wrong target"
    return kept[0].action


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(file: Path) -> None:
    """Ask the configured model about each conversation in FILE. No library is touched."""
    counts: Counter[tuple[str, str]] = Counter()
    try:
        suite = read_record(file, Suite, "See docs/learning.md for its format.")
        with open_session(load_settings(None), user_state_folder(), "evaluation") as session:
            for case in suite.conversations:
                outcome = outcome_of(session, case, suite.shelf())
                counts[case.label, outcome] += 1
                click.echo(f"{case.id:36}{case.label:8}{outcome}")
    except SkillmanError as error:
        raise click.UsageError(f"{error.message} {error.hint}") from None
    click.echo("\nlabel " + "".join(f"{outcome:>14}" for outcome in OUTCOMES))
    for label in LABELS:
        click.echo(f"{label:6}" + "".join(f"{counts[label, outcome]:14}" for outcome in OUTCOMES))
    right, run = sum(counts[label, label] for label in LABELS), session.run
    skips = sum(case.label == "skip" for case in suite.conversations)
    click.echo(f"\n{run.model}: {right} of {counts.total()} right; always skipping gets {skips}.")
    click.echo(
        f"It cost ${run.cost:.2f}. The run is in {RunStore(user_state_folder()).path(run.id)}"
    )


if __name__ == "__main__":
    main()
