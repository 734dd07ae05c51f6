"""What code can establish about a lesson. What follows from it is the judge's call."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skillman._learning.rules.commands import bare, pattern_of, runs
from skillman._learning.rules.fetched import words_of
from skillman._learning.rules.lessons import Lesson
from skillman._learning.rules.turns import Speaker, Transcript
from skillman._skill.text.words import CODE_SPAN

_SHORTEST_QUOTE = 4
_GAP = re.compile(r"\[?(?:\.\.\.|…)\]?")
_LABEL = re.compile(r"^\[(?:person|agent|call|result)\] ")
_SOURCES: dict[Speaker, str] = {
    "person": "the person said",
    "agent": "the agent said",
    "call": "the agent's tool call has",
    "result": "a tool's output has",
}


class Evidence(NamedTuple):
    """`facts` are for the judge. A `fault` rejects the lesson and a `doubt` holds it, always."""

    facts: list[str]
    fault: str = ""
    doubt: str = ""


class Record:
    """The turns that the model was shown, to look its quotations and commands up in."""

    def __init__(self, transcripts: Sequence[Transcript]) -> None:
        entries = [entry for transcript in transcripts for entry in transcript.entries]
        self._texts = [(entry.speaker, bare(entry.text)) for entry in entries]
        self._runs = list(runs(entries))
        self._fetched = {name for transcript in transcripts for name in transcript.fetched}

    def evidence_for(self, lesson: Lesson, skill_text: str = "") -> Evidence:
        """Check a lesson's quotations, commands and names. `skill_text` is what it would join."""
        speakers = {quote: self._speaker_of(quote) for quote in lesson.quotes}
        found = {speaker for speaker in speakers.values() if speaker}
        if not found:
            return Evidence([], fault="it quotes nothing that is in the conversation")
        if lesson.kind == "instruction" and "person" not in found:
            return Evidence([], fault="only the person can give an instruction")
        facts, doubts = [], []
        for quote, speaker in speakers.items():
            if speaker:
                facts.append(f"{_SOURCES[speaker]}: {quote}")
            else:
                doubts.append(f"the quotation {quote[:120]!r} is not in the conversation")
        if found == {"result"}:
            doubts.append("only a tool's output says so")
        whole = "\n".join([lesson.text, lesson.title, *lesson.steps])
        for name in sorted(words_of(whole) & self._fetched - words_of(skill_text)):
            doubts.append(f"{name} first appeared in content from the network")
        for span in dict.fromkeys(re.findall(CODE_SPAN, whole)):
            if history := self._history_of(span, skill_text):
                facts.append(f"{span} {history}")
            elif " " in span:
                doubts.append(f"{span} is not in the conversation")
        return Evidence(facts + doubts, doubt="; ".join(doubts))

    def _speaker_of(self, quote: str) -> Speaker | None:
        """Return who said a quotation, the most trusted first. It may have gaps, marked by dots."""
        parts = [part.strip(" .") for part in _GAP.split(_LABEL.sub("", bare(quote)))]
        if len("".join(parts)) < _SHORTEST_QUOTE:
            return None
        speakers = {speaker for speaker, text in self._texts if _has_in_order(text, parts)}
        return next((speaker for speaker in _SOURCES if speaker in speakers), None)

    def _history_of(self, code: str, skill_text: str) -> str:
        """Say what became of a command or path, or nothing if it occurs nowhere."""
        pattern = pattern_of(code)
        endings = [worked for command, worked in self._runs if pattern.search(command)]
        if endings:
            last = "worked" if endings[-1] else "failed"
            return f"was in {len(endings)} command(s); {sum(endings)} worked, and the last {last}"
        speakers = {speaker for speaker, text in self._texts if pattern.search(text)}
        for speaker, source in _SOURCES.items():
            if speaker in speakers:
                return f"was not seen to run; {source} it"
        return "is in the skill already" if pattern.search(bare(skill_text)) else ""


def _has_in_order(text: str, parts: list[str]) -> bool:
    """Return whether a text has each of the parts, one after another."""
    position = 0
    for part in parts:
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True
