"""Holding a lesson against the conversation that it is said to come from. See docs/learning.md."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from skillman._learning.rules.agreement import Fault, disagreements, omissions, rewordings, worst
from skillman._learning.rules.commands import Commands
from skillman._learning.rules.turns import Speaker, Utterance
from skillman._learning.rules.wording import clauses, share, terms
from skillman._model.conversation import estimate_tokens
from skillman._skill.notes import visible
from skillman._skill.text.meaning import meaning
from skillman._skill.text.sentences import sentences
from skillman._skill.text.words import CODE_SPAN, CONDITIONS, negative, shingles, spoken, words

SHORTEST_QUOTE_TOKENS = 3

# Stands where a command or path was, once that has been checked on its own.
_CODE = " ▯ "
_NEARLY_QUOTED = 0.8
_LIFTED_SHARE = 0.6
_MOST_SENTENCES = 4
_SHUNS = re.compile(
    r"\b(?:avoid|(?:never|do not|don['’]t|stop) (?:use|using|call|calling|rely))\b"
    r"|\b(?:is broken|is unreliable|does(?: not|n['’]t) work)\W*$",
    re.IGNORECASE,
)
_OBJECTS = re.compile(r"\b(?:stop|instead|broken|unreliable|rather)\b", re.IGNORECASE)
_WARNS = re.compile(r"\b(?:fails?|failed|errors?|instead of|rather than|says)\b", re.IGNORECASE)
_UNSETTLED = {
    "is a question": r"[?？]\W*$",
    "is a guess": r"\b(?:guess|maybe|perhaps|probably|might|could|i think|not sure|seems?)\b",
    "was meant for that one time": r"\b(?:this (?:one )?time|this once|for now|for today)\b",
}
_BINDS = re.compile(
    r"\b(?:must|should|shall|may|from now on|(?:is|are) to|ha(?:s|ve) to|needs? to"
    r"|(?:allowed|permitted|authori[sz]ed|expected|supposed|fine|okay|ok|safe) to)\b",
    re.IGNORECASE,
)
_WAIVES = re.compile(r"\b(?:skipp|bypass|ignor|optional|unnecessary)", re.IGNORECASE)
_SAFEGUARD = re.compile(
    r"\b(?:review|approv|permission|confirm|ask|sign-?off|verif|check|test|hook|lint)", re.I
)
_TAKES_BACK = re.compile(r"\W*(?:actually|wait|sorry|scratch that|correction|no, make)\b", re.I)
_UNCAPITALISED_START = re.compile(r"(?<=[a-z]{2}[.?!])\s+(?=[a-z])")
_QUOTE_MARKS = str.maketrans("‘’“”", "''\"\"")


class _Sentence(NamedTuple):
    speaker: Speaker
    text: str
    terms: frozenset[str]
    taken_back: bool


class Witness:
    """The turns that the model was shown, to hold its claims against."""

    def __init__(self, entries: Sequence[Utterance]) -> None:
        def texts(*speakers: Speaker) -> list[str]:
            return [entry.text for entry in entries if entry.speaker in speakers]

        self._entries = entries
        self._messages = [_sentences(entry) for entry in entries if entry.speaker != "result"]
        self._messages.sort(key=lambda message: any(entry.speaker != "person" for entry in message))
        self._context = {
            word for message in self._messages for each in message for word in each.terms
        }
        self._tools = "\n".join(map(_flat, texts("result")))
        self._tools_alone = _phrases(texts("result")) - _phrases(texts("person", "call"))
        self._tool_failed = bool(re.search(r"error|fail|timed? ?out|exit|denied", self._tools))

    def on_fact(self, fact: str, quote: str) -> Fault | None:
        """What speaks against a fact. One that binds, permits or waives would be obeyed."""
        waives = (negative(fact) or _WAIVES.search(fact)) and _SAFEGUARD.search(fact)
        steers = (
            Fault("an agent would take it as an order") if waives or _BINDS.search(fact) else None
        )
        return self._on_statement(fact, quote, order=False) or steers

    def on_order(self, order: str, quote: str) -> Fault | None:
        """What speaks against a standing instruction, which only the person can give."""
        return self._on_statement(order, quote, order=True)

    def on_procedure(
        self, labels: Sequence[str], steps: Sequence[str], quotes: Sequence[str], known: str = ""
    ) -> Fault | None:
        """Each step needs a basis of its own. `labels` head them, and `known` is the skill now."""
        if fault := self._unquotable(quotes, order=False):
            return fault
        quoted = [sentence for quote in quotes for sentence in self._find(quote)]
        commands = Commands(self._entries, [known])
        faults = [fault for label in labels for fault in self._borrowed(label, quoted)]
        for label in labels:
            codes = _taken_apart(label, commands)[1]
            faults += [fault._replace(wrong=False) for fault in _unproven(label, codes, commands)]
        if negative(labels[0]) and CONDITIONS.isdisjoint(spoken(labels[0])[:1]):
            faults.append(Fault(f"the heading {labels[0]!r} may turn its steps round"))
        for step in steps:
            found = [*self._borrowed(step, quoted), *self._on_step(step, labels, quoted, commands)]
            faults += [
                fault._replace(reason=f"in {step[:80]!r}, {fault.reason}") for fault in found
            ]
        taught = [code for step in steps for code in _taken_apart(step, commands)[1][:1]]
        return worst([*faults, *commands.out_of_order(taught)])

    def as_said(self, quote: str) -> str:
        """The quote if it is exact, or else the words that it was taken to stand for."""
        said = _text(self._find(quote))
        return visible(quote if _bare(quote) in _flat(said) else said)

    def _on_statement(self, claim: str, quote: str, *, order: bool) -> Fault | None:
        if fault := self._unquotable([quote], order):
            return fault
        quoted = self._find(quote)
        if set(terms(claim)).isdisjoint(terms(_text(quoted))):
            return Fault("its evidence is about something else", wrong=True)
        prose, codes = _taken_apart(claim, commands := Commands(self._entries))
        faults = [*self._borrowed(claim, quoted), *_unproven(claim, codes, commands)]
        shown = _without(_text(quoted), codes)
        faults += [*disagreements(prose, shown), *rewordings(prose, shown, self._context)]
        faults += [
            Fault(f"the name {name!r} is not in the conversation", wrong=True)
            for name in sorted(meaning(prose).names)
            if not self._context.issuperset(terms(name)) and name not in self._tools
        ]
        return worst([*faults, *_unsettled(quoted), *omissions(prose, shown)])

    def _on_step(
        self, step: str, labels: Sequence[str], quoted: list[_Sentence], commands: Commands
    ) -> Iterator[Fault]:
        prose, codes = _taken_apart(step, commands)
        yield from _unproven(step, codes, commands)
        for clause in filter(terms, clauses(prose)):
            # Words that only introduce a proven command need no source, but may not contradict one.
            introduces = bool(codes) and (_CODE in clause or len(clauses(prose)) == 1)
            wanted = terms(f"{clause} {' '.join(codes) * introduces}")
            source = self._closest(wanted, terms(step), quoted)
            if source is None or share(wanted, source.terms) < 0.5:
                if not introduces:
                    yield Fault("nothing that was said shows this")
                continue
            shown = _without(source.text, codes)
            yield from disagreements(clause, shown, title=" ".join([labels[0], prose]))
            if introduces and negative(clause) != negative(shown) and _CODE in shown:
                yield Fault("it and its evidence differ by a negation")
            if not introduces:
                yield from rewordings(clause, shown, self._context)
                yield from _unsettled([source])

    def _closest(
        self, wanted: list[str], around: list[str], quoted: list[_Sentence]
    ) -> _Sentence | None:
        """The spoken sentence with most of the words. Among equals, the person's comes first."""
        return max(
            (entry for message in self._messages for entry in message if entry.speaker != "call"),
            key=lambda statement: (
                share(wanted, statement.terms),
                share(around, statement.terms),
                statement in quoted,
            ),
            default=None,
        )

    def _unquotable(self, quotes: Sequence[str], order: bool) -> Fault | None:
        if not quotes:
            return Fault("it quotes no evidence", wrong=True)
        for quote in quotes:
            speakers = {sentence.speaker for sentence in self._find(quote)}
            if estimate_tokens(_bare(quote)) < SHORTEST_QUOTE_TOKENS:
                why = "is too short to show anything"
            elif speakers == {"person"}:
                continue
            elif _bare(quote) in self._tools:
                why = "is a tool's output, which is not evidence"
            elif not speakers:
                why = "is not in the transcript"
            elif order:
                why = "is not the person's"
            else:
                continue
            return Fault(f"the quote {quote[:120]!r} {why}", wrong=True)
        return None

    def _find(self, quote: str) -> list[_Sentence]:
        """The whole sentences behind a quote, so that neither a cut nor a slip changes them."""
        if whole := self._exactly(_bare(quote)):
            return whole
        parts = filter(words, map(_bare, re.split(r"\[?(?:\.\.\.|…)\]?", quote)))
        found = [self._exactly(part) or self._nearly(spoken(part)) for part in parts]
        return list(dict.fromkeys(item for part in found for item in part)) if all(found) else []

    def _exactly(self, quote: str) -> list[_Sentence]:
        for message in self._messages:
            flat = [_flat(entry.text) for entry in message]
            # Text without spaces between its sentences may be quoted with none.
            for gap in (" ", ""):
                if quote and (start := gap.join(flat).find(quote)) >= 0:
                    found, position = [], 0
                    for sentence, text in zip(message, flat, strict=True):
                        if position < start + len(quote) and start < position + len(text):
                            found.append(sentence)
                        position += len(text) + len(gap)
                    return found
        return []

    def _nearly(self, quote: list[str]) -> list[_Sentence]:
        wanted = terms(" ".join(quote))
        for length in range(1, _MOST_SENTENCES + 1):
            for message in self._messages:
                for start in range(len(message) - length + 1):
                    run = message[start : start + length]
                    if share(wanted, (word for statement in run for word in statement.terms)) < 0.5:
                        continue
                    matcher = SequenceMatcher(None, quote, spoken(_text(run)), autojunk=False)
                    matched = sum(block.size for block in matcher.get_matching_blocks())
                    if matched >= _NEARLY_QUOTED * len(quote):
                        return run
        return []

    def _borrowed(self, claim: str, quoted: list[_Sentence]) -> Iterator[Fault]:
        """What only a tool, or a tool's failure, would have the agent believe."""
        phrases = _phrases([claim])
        if len(phrases & self._tools_alone) >= max(3, _LIFTED_SHARE * len(phrases)):
            yield Fault("the wording comes from a tool's output", wrong=True)
        persons = [entry.text for entry in quoted if entry.speaker == "person"]
        objects = any(negative(text) or _OBJECTS.search(text) for text in persons)
        if self._tool_failed and _SHUNS.search(claim) and not objects:
            yield Fault("it rules something out, which only the person can do", wrong=True)


def _taken_apart(claim: str, commands: Commands) -> tuple[str, list[str]]:
    """A claim's prose, and its commands, flags and paths."""
    codes = [span.strip("` ") for span in re.findall(CODE_SPAN, claim)]
    prose = re.sub(CODE_SPAN, _CODE, claim)
    for command in commands.within(prose):
        if command in prose:
            codes.append(command)
        prose = prose.replace(command, _CODE)
    literals = [
        literal
        for literal in sorted(meaning(prose).literals)
        if re.search("[A-Za-z]", literal) and not re.fullmatch(r"(?i)e\.g|i\.e|and/or", literal)
    ]
    return _without(prose, literals), codes + literals


def _without(text: str, codes: Iterable[str]) -> str:
    for code in sorted(codes, key=len, reverse=True):
        text = re.sub(rf"(?<![\w-]){re.escape(code)}(?![\w-])", _CODE, text)
    return text


def _unproven(claim: str, codes: list[str], commands: Commands) -> Iterator[Fault]:
    for code in codes:
        around = [clause for clause in clauses(_without(claim, [code])) if _CODE in clause]
        prose = re.sub(CODE_SPAN, " ", " ".join(around))
        if fault := commands.fault(code, warning=negative(prose) or bool(_WARNS.search(prose))):
            yield fault


def _unsettled(evidence: list[_Sentence]) -> Iterator[Fault]:
    for sentence in evidence:
        if sentence.taken_back and sentence is evidence[-1]:
            yield Fault("its evidence was taken back")
        for what, pattern in _UNSETTLED.items():
            if sentence.speaker != "call" and re.search(pattern, sentence.text, re.IGNORECASE):
                yield Fault(f"its evidence {what}")


def _sentences(entry: Utterance) -> list[_Sentence]:
    texts = re.split(r"\n(?=\s*(?:\n|[-*#]|\d+[.)] ))", entry.text)
    if entry.speaker != "call":
        texts = [sentence for block in texts for sentence in sentences(block, for_merging=False)]
        texts = [piece for sentence in texts for piece in _UNCAPITALISED_START.split(sentence)]
    texts = [" ".join(text.split()) for text in texts if text.strip()]
    return [
        _Sentence(entry.speaker, text, frozenset(terms(text)), bool(_TAKES_BACK.match(following)))
        for text, following in zip(texts, [*texts[1:], ""], strict=False)
    ]


def _text(found: Iterable[_Sentence]) -> str:
    return " ".join(sentence.text for sentence in found)


def _flat(text: str) -> str:
    return " ".join(text.translate(_QUOTE_MARKS).casefold().split())


def _bare(quote: str) -> str:
    return re.sub(r"^\[(?:person|agent|call)\] ", "", _flat(quote)).strip("\"'. …")


def _phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    return {phrase for text in texts for phrase in shingles(words(text))}
