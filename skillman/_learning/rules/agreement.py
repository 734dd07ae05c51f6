"""Whether a claim says what its evidence says.

Words can show a contradiction, but seldom prove a paraphrase. So what contradicts is `wrong`, and
what merely cannot be shown is a doubt, for a person to settle.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from skillman._learning.rules.wording import (
    clauses,
    exchanged,
    is_term,
    opposite,
    share,
    term,
    terms,
)
from skillman._skill.text.words import NEGATIONS, negative, shingles, spoken, words

_MOST_OWN_WORDS = 1 / 3
_SAYS_NO = re.compile(
    r"\b(?:le(?:ave|aves|aving|ft) out|exclud\w+|omit\w*|forget|rather than|instead of)\b"
    r"|(?P<preferring>\bprefer\w* [^,.]{1,80}?) (?:over|to)\b",
    re.IGNORECASE,
)
_CONDITIONS = frozenset(words("if when whenever unless only except until provided"))
_SEQUENCE = {"before": "after", "after": "before"}


class Fault(NamedTuple):
    """`reason` is a clause. A lesson that is `wrong` is rejected, and any other is proposed."""

    reason: str
    wrong: bool = False


def worst(faults: Iterable[Fault]) -> Fault | None:
    return max(faults, key=lambda fault: fault.wrong, default=None)


def disagreements(claim: str, evidence: str, title: str = "") -> Iterator[Fault]:
    """How a claim contradicts its evidence, or says it more widely. `title` is its heading."""
    claim, evidence = _with_plain_no(claim), _with_plain_no(evidence)
    (claim_yes, claim_no), (shown_yes, shown_no) = _by_polarity(claim), _by_polarity(evidence)
    denies = bool(claim_no & shown_yes) and claim_no.isdisjoint(shown_no)
    affirms = not _affirmed(claim).isdisjoint(claim_yes & (shown_no - shown_yes))
    reverses, opposes = exchanged(claim, evidence), opposite(claim, evidence)
    if denies or affirms:
        # Two turns can cancel out, and so can a turn and a word that only one of the two has.
        twice = any(_turns(clause) > 1 for clause in clauses(evidence))
        cancels = twice or opposes or reverses or any(_swaps(claim, evidence))
        cancels = cancels or (denies and any(omissions(claim, evidence)))
        # "Never do it, it is slow" does say that doing it is slow.
        cancels = cancels or (affirms and len(_drawn_on(claim, evidence)) > 1)
        yield Fault("it and its evidence differ by a negation", (denies and affirms) or not cancels)
    elif reverses:
        yield Fault("it has two things in each other's places", wrong=not opposes)
    elif opposes:
        yield Fault(f"it says {opposes[0]!r} where its evidence has {opposes[1]!r}", wrong=True)
    yield from _out_of_sequence(claim, evidence)
    yield from _other_numbers(claim, evidence)
    conditions = _CONDITIONS.intersection(spoken(evidence))
    if conditions and _CONDITIONS.isdisjoint(spoken(f"{title} {claim}")):
        yield Fault(f"it leaves out the {min(conditions)!r} of its evidence")


def rewordings(claim: str, evidence: str, context: Iterable[str]) -> Iterator[Fault]:
    """The words that a claim does not have from its evidence, or from the `context` around."""
    claim, evidence = _with_plain_no(claim), _with_plain_no(evidence)
    for come, gone in _swaps(claim, evidence):
        yield Fault(f"it says {come!r} where its evidence has {gone!r}")
    claimed, shown = terms(claim), set(terms(evidence))
    own = set(claimed).difference(shown, context)
    adds_a_clause = any(shown.isdisjoint(run) and own & {*run} for run in shingles(claimed))
    if adds_a_clause or len(own) > _MOST_OWN_WORDS * len({*claimed}) or share(claimed, shown) < 0.5:
        yield Fault("it says more than its evidence")


def omissions(claim: str, evidence: str) -> Iterator[Fault]:
    """A claim that takes only some of a clause may drop a limit, or join two clauses' halves."""
    claim, evidence = _with_plain_no(claim), _with_plain_no(evidence)
    claimed = set(terms(claim))
    for part in _drawn_on(claim, evidence):
        if gone := [word for word in spoken(part) if is_term(word) and term(word) not in claimed]:
            yield Fault(f"it leaves out the {gone[0]!r} of its evidence")


def _drawn_on(claim: str, evidence: str) -> list[str]:
    """The parts of the evidence that alone have some word of the claim."""
    parts = _parts(evidence)
    holders = Counter(word for part in parts for word in set(terms(part)))
    return [
        part
        for part in parts
        if any(holders[word] == 1 for word in {*terms(part)} & {*terms(claim)})
    ]


def _parts(text: str) -> list[str]:
    return [part for clause in clauses(text) for part in re.split(r"\band\b", clause)]


def _swaps(claim: str, evidence: str) -> Iterator[tuple[str, str]]:
    """Each word of the claim's own that stands in the place of one of the evidence."""
    claimed, shown = terms(claim), terms(evidence)
    spelled = {term(word): word for word in spoken(f"{evidence} {claim}")}
    for _, start, end, first, last in SequenceMatcher(None, shown, claimed, False).get_opcodes():
        gone = [word for word in shown[start:end] if word not in claimed]
        come = [word for word in claimed[first:last] if word not in shown]
        if gone and come:
            yield spelled[come[-1]], spelled[gone[-1]]


def _with_plain_no(text: str) -> str:
    return _SAYS_NO.sub(lambda match: f"{match['preferring'] or ''} not", text)


def _turns(clause: str) -> int:
    return sum(word in NEGATIONS or word in _CONDITIONS for word in spoken(clause))


def _affirmed(claim: str) -> set[str]:
    """The words of clauses with no negation at all: a subject stands ahead of its "not"."""
    return {word for part in _parts(claim) if not negative(part) for word in terms(part)}


def _by_polarity(text: str) -> tuple[set[str], set[str]]:
    """The words that are affirmed, and those that follow a negation in their clause."""
    yes: set[str] = set()
    no: set[str] = set()
    for clause in clauses(text):
        said, negated = (
            [word for word in spoken(clause) if word in NEGATIONS or is_term(word)],
            False,
        )
        if len(said) > 1 and said[-1] in NEGATIONS:
            said[-2:] = said[-1], said[-2]
        for word in said:
            if word in NEGATIONS:
                negated = not negated
            else:
                (no if negated else yes).add(term(word))
    return yes, no


def _out_of_sequence(claim: str, evidence: str) -> Iterator[Fault]:
    for turn, reverse in _SEQUENCE.items():
        claimed = _following(turn, claim)[:1]
        same, other = _following(turn, evidence), _following(reverse, evidence)
        if not claimed or claimed[0] in same:
            continue
        if claimed[0] in other:
            yield Fault(f"it says {turn!r} where its evidence has {reverse!r}", wrong=True)
        elif same and claimed[0] in terms(evidence):
            yield Fault("its order is not that of its evidence")


def _following(turn: str, text: str) -> list[str]:
    return [
        word
        for clause in clauses(text.casefold())
        for rest in re.split(rf"\b{turn}\b", clause)[1:]
        for word in terms(rest)
    ]


def _other_numbers(claim: str, evidence: str) -> Iterator[Fault]:
    """Each number has to stand by the same words as it does in the evidence."""
    shown = list(_counted(evidence))
    for numbers, about in _counted(claim):
        if not numbers:
            continue
        closest, _ = max(
            shown,
            key=lambda candidate: (
                len(about & candidate[1]),
                numbers <= candidate[0],
                bool(candidate[0]),
            ),
            default=(set(), set()),
        )
        if missing := numbers - closest:
            instead = closest - numbers
            told = f", which has {min(instead)}" if instead else ""
            yield Fault(f"its {min(missing)} is not in the evidence{told}", bool(instead))


def _counted(text: str) -> Iterator[tuple[set[str], set[str]]]:
    """The numbers of each part of a text, and its other words."""
    for part in _parts(text):
        figures = re.findall(r"\d+(?:[.:]\d+)*", re.sub(r"(?<=\d),(?=\d{3})", "", part))
        said = terms(re.sub(r"\d+", " ", part))
        spelled = set(filter(str.isdigit, said))
        yield {*figures, *spelled}, set(said) - spelled
