"""Commands that follow upstream."""

import json
import shlex
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import click

from skillman._cli.answering import answer_at_terminal, is_model_chosen, offer_model
from skillman._cli.choosing import chooser, no_input_option
from skillman._cli.invocation import (
    Invocation,
    changing,
    name_argument,
    names_argument,
    skill_or_source_names,
    source_names,
    strict_option,
)
from skillman._cli.markdown import print_markdown
from skillman._cli.output import paint, plural, print_json, say
from skillman._cli.resolving import (
    ask_whether_only,
    at_terminal,
    pick_answers,
    show_question,
)
from skillman._commands.marks import hold
from skillman._commands.merge_upstream import Narrow, abort_merge, continue_merge, merge_upstream
from skillman._commands.resolve import Answers, Questions, questions, resolve
from skillman._commands.update import update
from skillman._errors import SkillmanError
from skillman._library.report import Options, Report
from skillman._merge.trees import Strategy
from skillman._merge.values import Side


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, shell_complete=source_names)
@click.option("--ref", metavar="REF", help="Follow this branch, tag or commit from now on.")
@no_input_option
@strict_option
@changing
def update_command(
    call: Invocation, sources: tuple[str, ...], ref: str | None, no_input: bool, strict: bool
) -> None:
    """Replace the upstream copies with their sources' newest, and report the forks that drifted."""
    choose = chooser(call, no_input)
    call.report(update(call.place(), call.options, sources, ref=ref, strict=strict, choose=choose))


@click.command()
@click.argument(
    "names", metavar="NAME|SOURCE...", nargs=-1, required=True, shell_complete=skill_or_source_names
)
@click.option("--off", is_flag=True, help="Let them move again.")
@changing
def hold_command(call: Invocation, names: tuple[str, ...], off: bool) -> None:
    """Keep skills, or a source, at their present version through updates and merges."""
    call.report(hold(call.place(), call.options, names, off=off))


@dataclass(frozen=True)
class _MergeFlags:
    """The flags of `merge-upstream`. `resume` is --continue."""

    no_fetch: bool
    ours: bool
    theirs: bool
    resume: bool
    accept_loss: bool
    only: bool
    onto: str | None
    abort: bool
    line_only: bool
    model: bool
    no_model: bool
    no_input: bool
    strict: bool

    @property
    def side(self) -> Side | None:
        """The side that wins whatever conflicts, if one was chosen."""
        if self.ours:
            return "ours"
        if self.theirs:
            return "theirs"
        return None

    def validate(self, names: tuple[str, ...]) -> None:
        """Raise a usage error for flags that do not go together."""
        attaches = self.onto is not None
        clashes = {
            "--ours or --theirs": self.ours and self.theirs,
            "--continue or --abort": self.resume and self.abort,
            "--onto or --continue": attaches and self.resume,
            "--onto or --abort": attaches and self.abort,
            "--model or --no-model": self.model and self.no_model,
        }
        for pair, has_both in clashes.items():
            if has_both:
                raise click.UsageError(f"Give {pair}, not both.")
        if self.accept_loss and not (self.resume or self.side):
            raise click.UsageError("--accept-loss goes with --continue, --ours or --theirs.")
        if attaches and len(names) != 1:
            raise click.UsageError("--onto is for one skill: give its NAME.")


@click.command()
@names_argument
@click.option("--no-fetch", is_flag=True, help="Merge what the last update brought.")
@click.option("--ours", is_flag=True, help="The fork wins whatever conflicts.")
@click.option("--theirs", is_flag=True, help="Upstream wins whatever conflicts.")
@click.option("--continue", "resume", is_flag=True, help="Finish from the conflicts folder.")
@click.option("--accept-loss", is_flag=True, help="Finish even if the result fails the gate.")
@click.option("--only", is_flag=True, help="Leave the other skills of the source as pinned.")
@click.option("--onto", metavar="[SOURCE/]OTHER", help="Attach the skill to another original.")
@click.option("--abort", is_flag=True, help="Drop the waiting merge.")
@click.option("--line-only", is_flag=True, help="Turn the finer rules off.")
@click.option("--model", is_flag=True, help="Have your model answer the questions, and review.")
@click.option("--no-model", is_flag=True, help="Ask no model, whatever you have chosen before.")
@click.option("--no-input", is_flag=True, help="Ask nothing, even at a terminal.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@strict_option
@changing
def merge_upstream_command(
    call: Invocation, names: tuple[str, ...], form: str, **given: Any
) -> None:
    """Update the sources, and merge their changes into the forks, three ways.

    With no NAME it takes every source and every fork. On a conflict the fork keeps serving
    unchanged.
    """
    flags = _MergeFlags(**given)
    flags.validate(names)
    if flags.abort:
        report = abort_merge(call.place(), call.options, names)
    elif flags.resume:
        report = continue_merge(
            call.place(), call.options, names, side=flags.side, accept_loss=flags.accept_loss
        )
    else:
        report = _merge(call, names, flags)
    if form == "markdown":
        call.show(report, partial(print_markdown, call.place()), ok=report.ok)
    else:
        call.report(report)


def _merge(call: Invocation, names: tuple[str, ...], flags: _MergeFlags) -> Report:
    """Merge, and then have a model or the person at the terminal answer what has stopped."""
    place = call.place()
    is_interactive = at_terminal() and not (call.json or call.dry_run or flags.no_input)
    may_ask_model = not (flags.no_model or call.dry_run or flags.side)
    settings = None
    if may_ask_model and (flags.model or is_model_chosen(place)):
        from skillman._commands.merge_with_model import model_settings

        settings = model_settings(place)
    only: bool | Narrow = flags.only
    if is_interactive and names and not only:
        only = ask_whether_only
    strategy = Strategy(side=flags.side, line_only=flags.line_only)
    if flags.onto is not None:
        from skillman._commands.attach import attach

        report = attach(
            place, call.options, names[0], flags.onto, strategy, accept_loss=flags.accept_loss
        )
    else:
        report = merge_upstream(
            place,
            call.options,
            names,
            fetch=not flags.no_fetch,
            strategy=strategy,
            strict=flags.strict,
            only=only,
            accept_loss=flags.accept_loss,
            for_review=settings is not None,
            choose=chooser(call, flags.no_input),
        )
    if settings is None and may_ask_model and is_interactive:
        settings = offer_model(place, report)
    if settings:
        from skillman._commands.merge_with_model import answer_with_model

        report = answer_with_model(place, call.options, settings, report, again=bool(names))
    if is_interactive:
        report = answer_at_terminal(place, call.options, report)
    return report


@click.command()
@name_argument
@click.option(
    "--answers",
    "file",
    type=click.File("rb"),
    metavar="FILE",
    help="JSON by id, or for the whole skill as --json explains. - is standard input.",
)
@click.option("--accept-loss", is_flag=True, help="Finish even if the result fails the gate.")
@changing
def resolve_command(call: Invocation, name: str, file: BinaryIO | None, accept_loss: bool) -> None:
    """Answer the questions of a merge that waits.

    At a terminal it asks. Otherwise it prints the questions, and --answers takes some or all.
    """

    def take(answers: Answers, options: Options) -> Report:
        return resolve(call.place(), options, name, answers, accept_loss=accept_loss)

    if file:
        return call.report(take(_read(file), call.options))
    found = questions(call.place(), name)
    if call.json:
        return print_json(found)
    if not at_terminal() or not found.waiting:
        return _print(found)
    answers, _ = pick_answers(found, lambda answers: take(answers, Options(dry_run=True)))
    say()
    return call.report(take(answers, call.options))


def _read(file: BinaryIO) -> Answers:
    """Parse a file of answers."""
    try:
        answers: Answers = json.loads(file.read())
    except (ValueError, RecursionError) as error:
        name = getattr(file, "name", "The input")
        raise SkillmanError(f"{name} is not JSON: {error}.", 'Give {"ID": "ours", ...}.') from None
    return answers


def _print(found: Questions) -> None:
    """Print a merge's questions, and how to go on."""
    name = shlex.quote(found.name)
    if found.remark:
        say(paint(f"A review objected to the last answer: {found.remark}", "yellow"))
    for question in found.conflicts:
        show_question(f"{question.id}: {found.name}/{question.path}", question, found.edits)
    if found.conflicts:
        count = plural(len(found.conflicts), "question")
        say(f"\n{count}. Answer at a terminal, or with --answers.")
    elif found.waiting:
        say(paint(f"No question is left. `skillman merge-upstream {name} --continue` finishes."))
    else:
        say(paint(f"No merge of {name} waits. `skillman merge-upstream {name}` starts one."))
