"""The questions that learning asks, and the checking of their answers. Nothing is written here."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skillman._learning import prompts
from skillman._learning.rules.agreement import Fault
from skillman._learning.rules.lessons import Action, Distilled, NameCheck, Review, near_name
from skillman._learning.rules.turns import Transcript, render
from skillman._learning.rules.witness import Witness
from skillman._learning.rules.wording import share, terms
from skillman._learning.shelf import Shelf
from skillman._model.asking import Question, ask
from skillman._model.conversation import head_within, shorten
from skillman._model.errors import ModelError
from skillman._model.fitting import TooLongError
from skillman._model.redaction import redact
from skillman._model.session import Session
from skillman._model.tools import inventory, skill_tools
from skillman._skill.notes import inert_line, visible
from skillman._skill.spec import DESCRIPTION_CHARACTERS, NAME_CHARACTERS
from skillman._skill.text.words import words

MOST_ACTIONS = 5

_MOST_TRANSCRIPT_TOKENS = 60_000
_MOST_PASTED = 4
_SHORTEST_DESCRIPTION = 4


def transcript_tokens(budget: int) -> int:
    """The transcript's share of a request. The rest is for the inventory and what tools return."""
    return min(_MOST_TRANSCRIPT_TOKENS, budget * 2 // 5)


def distilling(transcripts: Sequence[Transcript], memory: str, budget: int) -> Question[Distilled]:
    known = shorten(redact(memory).strip(), budget // 5) or "(nothing yet)"
    prompt = f"# What memory holds\n\n{known}\n\n{_rendered(transcripts)}"
    return Question("distill", prompts.DISTILL, prompt, Distilled)


def reviewing(transcripts: Sequence[Transcript], shelf: Shelf, budget: int) -> Question[Review]:
    witness = witness_of(transcripts)

    def objection(review: Review) -> str:
        faults = (
            (action, fault_of(action, witness, shelf)) for action in actions_of(review, shelf)
        )
        wrong = [
            f"{action.skill}: {fault.reason}." for action, fault in faults if fault and fault.wrong
        ]
        return "\n".join(wrong and [*wrong, "Mend or drop those, and keep the other actions."])

    return Question(
        "review",
        prompts.REVIEW,
        f"{_inventory(shelf, budget // 6)}\n\n{_rendered(transcripts, shelf)}",
        Review,
        skill_tools(shelf.descriptions, shelf.files_of, budget),
        _likely_skills(transcripts, shelf, budget // 10),
        objection,
    )


def witness_of(transcripts: Sequence[Transcript]) -> Witness:
    return Witness([entry for transcript in transcripts for entry in transcript.entries])


def actions_of(review: Review, shelf: Shelf) -> list[Action]:
    """The actions with their names as slugs, and their text as it would be written."""
    return [_tidied(action, shelf) for action in review.actions[:MOST_ACTIONS]]


def fault_of(action: Action, witness: Witness, shelf: Shelf) -> Fault | None:
    """What speaks against one of `actions_of`, whatever the others are."""
    if reason := _malformed(action, shelf):
        return Fault(reason, wrong=True)
    if action.action == "create":
        labels, known = [action.title, action.description], ""
    else:
        labels, known = [action.title], shelf.text_of(action.skill)
    return witness.on_procedure(labels, action.steps, action.evidence, known)


def twin_of(session: Session, action: Action, shelf: Shelf) -> tuple[str | None, str]:
    """The skill that a new one would repeat, if any, and why the check did not finish, if so."""
    if not shelf.descriptions:
        return None, ""
    unprefixed = {name.rpartition(":")[2]: name for name in shelf.descriptions}
    if twin := near_name(action.skill, unprefixed):
        return unprefixed[twin], ""
    skills = inventory(shelf.descriptions, session.endpoint.budget // 2)
    prompt = f"# Existing skills\n\n{skills}\n\n# New skill\n\n{action.skill}: {action.description}"
    try:
        answer = ask(session, Question("name check", prompts.NAME_CHECK, prompt, NameCheck))
    except (ModelError, TooLongError) as error:
        return None, error.message
    name = answer.same_as.strip()
    return name if name in shelf.descriptions else None, ""


def _tidied(action: Action, shelf: Shelf) -> Action:
    name = action.skill.strip()
    if not (action.action == "update" and name in shelf.descriptions):
        name = "-".join(re.findall(r"[^\W_]+", name.lower()))
    return replace(
        action,
        skill=name,
        description=visible(action.description),
        title=inert_line(action.title) or name.replace("-", " ").capitalize(),
        steps=list(dict.fromkeys(filter(words, map(inert_line, action.steps)))),
        evidence=list(filter(None, map(visible, action.evidence))),
    )


def _malformed(action: Action, shelf: Shelf) -> str:
    if not action.steps:
        return "it has no steps"
    if action.action == "update":
        if action.skill in shelf.outside:
            return "that skill is outside the library, until `skillman adopt` brings it in"
        return (
            ""
            if action.skill in shelf.descriptions
            else f"there is no skill named {action.skill!r}"
        )
    if not 0 < len(action.skill) <= NAME_CHARACTERS:
        return f"a name has 1 to {NAME_CHARACTERS} letters, digits and hyphens"
    if len(action.description) > DESCRIPTION_CHARACTERS:
        return f"a description has at most {DESCRIPTION_CHARACTERS} characters"
    if len(words(action.description)) < _SHORTEST_DESCRIPTION:
        return "the description is too short to say when to use the skill"
    return ""


def _inventory(shelf: Shelf, tokens: int) -> str:
    def listed(names: set[str]) -> str:
        room = tokens * len(names) // max(1, len(shelf.descriptions))
        return inventory({name: shelf.descriptions[name] for name in names}, room)

    text = f"# Inventory of skills\n\n{listed(set(shelf.descriptions) - shelf.outside)}"
    if shelf.outside:
        text += f"\n\n# Other skills, which cannot be updated\n\n{listed(set(shelf.outside))}"
    return text


def _likely_skills(transcripts: Sequence[Transcript], shelf: Shelf, tokens: int) -> str:
    """For a model that cannot look: the skills that were used, and then the closest in words."""
    used = {name for transcript in transcripts for name in transcript.skills}
    said = {
        word
        for transcript in transcripts
        for each in transcript.entries_by("person")
        for word in terms(each.text)
    }
    closeness = {
        name: (name in used) + share(terms(f"{name} {description}"), said)
        for name, description in sorted(shelf.descriptions.items())
        if name not in shelf.outside
    }
    names = sorted(filter(closeness.get, closeness), key=lambda name: -closeness[name])[
        :_MOST_PASTED
    ]
    return "\n\n".join(
        f"# The text of {name}\n\n{head_within(redact(shelf.text_of(name)), tokens // len(names))}"
        for name in names
    )


def _rendered(transcripts: Sequence[Transcript], shelf: Shelf | None = None) -> str:
    parts = []
    for number, transcript in enumerate(transcripts, 1):
        remark = " (a recurring request)" if transcript.recurs else ""
        parts.append(f"# Transcript {number}{remark}")
        if shelf:
            used = [name for name in transcript.skills if name in shelf.descriptions]
            parts.append(f"Skills that it used: {', '.join(used) or 'none'}.")
        parts += map(render, transcript.turns)
    return "\n\n".join(parts)
