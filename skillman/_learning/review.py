"""The two requests of a cycle: one finds lessons, and one judges them. Nothing is written here."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from skillman._learning import prompts
from skillman._learning.rules.evidence import Evidence, Record
from skillman._learning.rules.lessons import Findings, Lesson, is_order, ruling_on
from skillman._learning.rules.turns import Transcript, render
from skillman._learning.visible_skills import VisibleSkills
from skillman._model.asking import Question, ask
from skillman._model.conversation import head_within, shorten
from skillman._model.redaction import redact
from skillman._model.session import Session
from skillman._model.settings import Policy
from skillman._model.tools import inventory, skill_tools
from skillman._skill.notes import inert_line, visible
from skillman._skill.spec import DESCRIPTION_CHARACTERS, NAME_CHARACTERS
from skillman._skill.text.meaning import content_words

_MOST_LESSONS = 40
_MOST_TRANSCRIPT_TOKENS = 60_000
_MOST_PASTED = 4
_MOST_PASTED_TOKENS = 16_000


class Judged(NamedTuple):
    """A lesson with its `verdict`, which is apply, hold or reject, and the `reason` for that."""

    lesson: Lesson
    verdict: str
    reason: str


def transcript_tokens(budget: int) -> int:
    """Return the transcripts' share of a request. The rest is for what is known already."""
    return min(_MOST_TRANSCRIPT_TOKENS, budget * 2 // 5)


class Review:
    """Both requests begin with the same material, so that a provider can cache it.

    `known` has the texts that the model must not teach again, by their titles.
    """

    def __init__(
        self,
        transcripts: Sequence[Transcript],
        skills: VisibleSkills,
        known: Mapping[str, str],
        policy: Policy,
        budget: int,
    ) -> None:
        self._skills, self._record = skills, Record(transcripts)
        self._tools = skill_tools(skills.descriptions, skills.files_of, budget)
        self._kinds: list[str] = []
        sections = {
            title: shorten(redact(text), budget // 5 // len(known)) for title, text in known.items()
        }
        sections |= _inventory(skills, budget // 10)
        if policy.distill:
            self._kinds += ["fact", "instruction"]
        if policy.learn_skills:
            self._kinds += ["update", "create"]
            sections |= _likely_skills(transcripts, skills, min(_MOST_PASTED_TOKENS, budget // 10))
        # Indented, no line of a file can pass itself off as a heading or as a speaker.
        parts = [
            f"# {title}\n\n  " + "\n  ".join(text.strip().splitlines())
            for title, text in sections.items()
            if text.strip()
        ]
        self._material = "\n\n".join([*parts, _rendered(transcripts, skills)])

    def finding(self) -> Question[Findings]:
        """Return the request for lessons."""
        kinds = "\n".join(prompts.KINDS[kind] for kind in self._kinds)
        return self._question("find lessons", prompts.FIND.format(kinds=kinds))

    def judged_lessons(self, session: Session) -> list[Judged]:
        """Ask for lessons, check their facts, and have a second request judge those that remain."""
        found = ask(session, self.finding()).lessons[:_MOST_LESSONS]
        judged: list[Judged] = []
        candidates: dict[int, tuple[Lesson, Evidence]] = {}
        for given in found:
            if given.kind not in self._kinds:
                continue
            lesson = _as_written(given, self._skills)
            if fault := _malformed(lesson, self._skills):
                judged.append(Judged(lesson, "reject", fault))
                continue
            skill_text = self._skills.text_of(lesson.skill) if lesson.kind == "update" else ""
            evidence = self._record.evidence_for(lesson, skill_text)
            if evidence.fault:
                judged.append(Judged(lesson, "reject", evidence.fault))
            else:
                candidates[len(candidates) + 1] = lesson, evidence
        if not candidates:
            return judged
        listed = [
            _listed(number, lesson, evidence) for number, (lesson, evidence) in candidates.items()
        ]
        task = "\n\n".join([prompts.JUDGE, *listed])
        rulings = ask(session, self._question("judge lessons", task)).verdicts
        for number, (lesson, evidence) in candidates.items():
            ruling = ruling_on(number, rulings)
            if evidence.doubt and ruling.verdict != "reject":
                judged.append(Judged(lesson, "hold", evidence.doubt))
            else:
                judged.append(Judged(lesson, ruling.verdict, visible(ruling.reason)))
        return judged

    def _question(self, purpose: str, task: str) -> Question[Findings]:
        """Return a request that puts a task to the model, after the shared material."""
        return Question(
            purpose, prompts.LEARNING, task, Findings, self._tools, material=self._material
        )


def _as_written(lesson: Lesson, skills: VisibleSkills) -> Lesson:
    """Return a lesson as it would be written: its text inert, and its skill's name a slug."""
    name, kind, text = lesson.skill.strip(), lesson.kind, inert_line(lesson.text)
    if not (kind == "update" and name in skills.descriptions):
        name = "-".join(re.findall(r"[^\W_]+", name.lower()))
    if kind == "fact" and is_order(text):
        kind = "instruction"
    return replace(
        lesson,
        kind=kind,
        text=text,
        skill=name,
        title=inert_line(lesson.title) or name.replace("-", " ").capitalize(),
        steps=list(dict.fromkeys(filter(None, map(inert_line, lesson.steps)))),
        quotes=list(filter(None, map(visible, lesson.quotes))),
    )


def _malformed(lesson: Lesson, skills: VisibleSkills) -> str:
    """Return why a lesson cannot be written, or nothing."""
    if not lesson.text:
        return "it has no text"
    if lesson.kind in ("fact", "instruction"):
        return ""
    if not lesson.steps:
        return "it has no steps"
    if lesson.kind == "update":
        if lesson.skill in skills.outside:
            return "that skill is outside the library, until `skillman adopt` brings it in"
        if lesson.skill not in skills.descriptions:
            return f"there is no skill named {lesson.skill!r}"
        return ""
    if lesson.skill in {name.rpartition(":")[2] for name in skills.descriptions}:
        return "a skill has that name already"
    if not 0 < len(lesson.skill) <= NAME_CHARACTERS:
        return f"a name has 1 to {NAME_CHARACTERS} letters, digits and hyphens"
    if len(lesson.text) > DESCRIPTION_CHARACTERS:
        return f"a description has at most {DESCRIPTION_CHARACTERS} characters"
    return ""


def _listed(number: int, lesson: Lesson, evidence: Evidence) -> str:
    """Write out a lesson for the judge, with what code found."""
    fields = {name: value for name, value in asdict(lesson).items() if value and name != "quotes"}
    lines = [f"## Lesson {number}", json.dumps(fields, ensure_ascii=False), "Code found that:"]
    return "\n".join([*lines, *(f"- {fact}" for fact in evidence.facts)])


def _inventory(skills: VisibleSkills, tokens: int) -> dict[str, str]:
    """List the library's skills, and apart from them the others that the agents see."""

    def listed(names: set[str]) -> str:
        room = tokens * len(names) // max(1, len(skills.descriptions))
        return inventory({name: skills.descriptions[name] for name in names}, room)

    sections = {"Inventory of skills": listed(set(skills.descriptions) - skills.outside)}
    if skills.outside:
        sections["Other skills, which cannot be updated"] = listed(set(skills.outside))
    return sections


def _likely_skills(
    transcripts: Sequence[Transcript], skills: VisibleSkills, tokens: int
) -> dict[str, str]:
    """Return the texts of the skills that were used, and then of those closest in words."""
    used = {name for transcript in transcripts for name in transcript.skills}
    said = {
        word
        for transcript in transcripts
        for entry in transcript.entries_by("person")
        for word in content_words(entry.text)
    }
    closeness = {}
    for name, description in sorted(skills.descriptions.items()):
        subject = set(content_words(f"{name} {description}"))
        if name not in skills.outside and (name in used or subject & said):
            closeness[name] = (name in used, len(subject & said) / max(1, len(subject)))
    names = sorted(closeness, key=closeness.__getitem__, reverse=True)[:_MOST_PASTED]
    return {
        f"The text of the skill {name}": head_within(
            redact(skills.text_of(name)), tokens // len(names)
        )
        for name in names
    }


def _rendered(transcripts: Sequence[Transcript], skills: VisibleSkills) -> str:
    """Write out the conversations, with a line wherever the date changes."""
    parts = []
    for number, transcript in enumerate(transcripts, 1):
        remark = f" ({transcript.remark})" if transcript.remark else ""
        parts.append(f"# Conversation {number}{remark}")
        if used := [name for name in transcript.skills if name in skills.descriptions]:
            parts.append(f"Skills that it used: {', '.join(used)}.")
        day = ""
        for turn in transcript.turns:
            if turn[0].day not in ("", day):
                day = turn[0].day
                parts.append(f"Date: {day}")
            parts.append(render(turn))
    return "\n\n".join(parts)
