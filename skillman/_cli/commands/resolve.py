import json
import shlex
from dataclasses import asdict
from typing import BinaryIO

import click

from skillman._cli.invocation import Invocation, changing, name_argument
from skillman._cli.output import paint, plural, print_json, say
from skillman._cli.resolving import at_terminal, pick_answers, show_question
from skillman._commands.resolve import Answers, Questions, questions, resolve
from skillman._errors import SkillmanError
from skillman._library.report import Options, Report


@click.command()
@name_argument
@click.option(
    "--answers",
    "file",
    type=click.File("rb"),
    metavar="FILE",
    help='JSON by id: "ours", "theirs", "both" or {"text": ...}. - is standard input.',
)
@click.option("--accept-loss", is_flag=True, help="Finish even if the result fails the gate.")
@changing
def command(call: Invocation, name: str, file: BinaryIO | None, accept_loss: bool) -> None:
    """Answer the questions of a merge that waits.

    At a terminal it asks. Otherwise it prints the questions, and --answers takes some or all.
    """

    def take(answers: Answers, options: Options) -> Report:
        return resolve(call.place(), options, name, answers, accept_loss=accept_loss)

    if file:
        return call.report(take(_read(file), call.options))
    found = questions(call.place(), name)
    if call.json:
        conflicts = [
            {
                key: it
                for key, it in asdict(question).items()
                if key != "suggestion" or it is not None
            }
            for question in found.conflicts
        ]
        return print_json({"name": found.name, "conflicts": conflicts})
    if not at_terminal() or not found.waiting:
        return _print(found)
    answers = pick_answers(found.name, found.conflicts, lambda it: take(it, Options(dry_run=True)))
    say()
    return call.report(take(answers, call.options))


def _read(file: BinaryIO) -> Answers:
    try:
        answers: Answers = json.loads(file.read())
    except (ValueError, RecursionError) as error:
        name = getattr(file, "name", "The input")
        raise SkillmanError(f"{name} is not JSON: {error}.", 'Give {"ID": "ours", ...}.') from None
    return answers


def _print(found: Questions) -> None:
    name = shlex.quote(found.name)
    for question in found.conflicts:
        show_question(f"{question.id}: {found.name}/{question.path}", question)
    if found.conflicts:
        count = plural(len(found.conflicts), "question")
        say(f"\n{count}. Answer at a terminal, or with --answers.")
    elif found.waiting:
        say(paint(f"No question is left. `skillman merge-upstream {name} --continue` finishes."))
    else:
        say(paint(f"No merge of {name} waits."))
