"""The questions that learning asks, and the checking of their answers. Nothing is written here."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from skillman._learning import prompts
from skillman._learning.model.asking import Question, ask
from skillman._learning.model.errors import ModelError
from skillman._learning.model.session import Session
from skillman._learning.model.tools import inventory, skill_tools
from skillman._learning.redaction import redact
from skillman._learning.rules.conversation import shorten
from skillman._learning.rules.fitting import TooLongError
from skillman._learning.rules.lessons import Distilled, NameCheck, Review, Witness, near_name
from skillman._learning.rules.turns import Turn, render
from skillman._rules.skill.notes import inert_line, visible
from skillman._rules.text.words import words
from skillman._rules.tree import Tree

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1024

_MOST_TRANSCRIPT_TOKENS = 60_000
_TRIGGER = re.compile(r"\b(?:when|whenever|before|after|if|use (?:this |it )?(?:for|to))\b", re.I)


class Shelf(NamedTuple):
    """Every skill's description by name, and a way to read its files."""

    descriptions: Mapping[str, str]
    files_of: Callable[[str], Tree]


def transcript_tokens(budget: int) -> int:
    """The transcript's share of a request. The rest is for the inventory and what tools return."""
    return min(_MOST_TRANSCRIPT_TOKENS, budget * 2 // 5)


def distilling(
    conversations: Sequence[Sequence[Turn]], memory: str, budget: int
) -> Question[Distilled]:
    known = shorten(redact(memory).strip(), budget // 5) or "(nothing yet)"
    prompt = f"# What memory holds\n\n{known}\n\n{_transcript(conversations)}"
    return Question("distill", prompts.DISTILL, prompt, Distilled)


def reviewing(
    conversations: Sequence[Sequence[Turn]], shelf: Shelf, budget: int
) -> Question[Review]:
    witness = witness_of(conversations)
    skills = inventory(shelf.descriptions, budget // 6)
    return Question(
        "review",
        prompts.REVIEW,
        f"# Inventory of skills\n\n{skills}\n\n{_transcript(conversations)}",
        Review,
        skill_tools(shelf.descriptions, shelf.files_of, budget),
        check=lambda review: objection(tidied(review, shelf), witness, shelf),
    )


def witness_of(conversations: Sequence[Sequence[Turn]]) -> Witness:
    return Witness([entry for turns in conversations for turn in turns for entry in turn])


def tidied(review: Review, shelf: Shelf) -> Review:
    """The review with its name as a slug, and its text as it would be written."""
    name = review.skill.strip()
    if not (review.action == "update" and name in shelf.descriptions):
        name = "-".join(re.findall(r"[^\W_]+", name.lower()))
    return replace(
        review,
        reason=visible(review.reason),
        skill=name,
        description=visible(review.description),
        title=inert_line(review.title) or name.replace("-", " ").capitalize(),
        steps=list(dict.fromkeys(filter(words, map(inert_line, review.steps)))),
        evidence=list(filter(None, map(visible, review.evidence))),
    )


def objection(review: Review, witness: Witness, shelf: Shelf) -> str:
    """Why a tidied review cannot be acted on, or nothing."""
    if review.action == "skip":
        return ""
    if not review.steps:
        return "it has no steps"
    if review.action == "update" and review.skill not in shelf.descriptions:
        return f"there is no skill named {review.skill!r}"
    if review.action == "create":
        if not 0 < len(review.skill) <= LONGEST_NAME:
            return f"a name has 1 to {LONGEST_NAME} letters, digits and hyphens"
        if not 0 < len(review.description) <= LONGEST_DESCRIPTION:
            return f"a description has 1 to {LONGEST_DESCRIPTION} characters"
        if review.description.isascii() and not _TRIGGER.search(review.description):
            return 'the description does not say when to use the skill ("Use when ...")'
    claims = [review.title, *review.steps, *[review.description] * (review.action == "create")]
    return witness.objection(claims, review.evidence)


def twin_of(session: Session, review: Review, shelf: Shelf) -> tuple[str | None, str]:
    """The skill that a new one would repeat, if any, and why the check did not finish, if so."""
    if not shelf.descriptions:
        return None, ""
    if twin := near_name(review.skill, shelf.descriptions):
        return twin, ""
    skills = inventory(shelf.descriptions, session.endpoint.budget // 2)
    prompt = f"# Existing skills\n\n{skills}\n\n# New skill\n\n{review.skill}: {review.description}"
    try:
        answer = ask(session, Question("name check", prompts.NAME_CHECK, prompt, NameCheck))
    except (ModelError, TooLongError) as error:
        return None, error.message
    name = answer.same_as.strip()
    return name if name in shelf.descriptions else None, ""


def _transcript(conversations: Sequence[Sequence[Turn]]) -> str:
    return "\n\n".join(
        f"# Transcript {number}\n\n" + "\n\n".join(map(render, turns))
        for number, turns in enumerate(conversations, 1)
    )
