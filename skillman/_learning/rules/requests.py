"""When people ask for the same thing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from skillman._learning.rules.turns import Turn
from skillman._learning.rules.wording import terms
from skillman._skill.text.words import likeness

TIMES = 3

_LONGEST = 200
_ALIKE = 0.6
# Words that any request may have, and those that change from one occasion to the next.
_INCIDENTAL = frozenset(
    terms(
        "hi hello hey thanks thank ok okay yes could help want like let again now today time usual"
        " same another other some what how why look give show do go ahead continue last next"
        " monday tuesday wednesday thursday friday saturday sunday january february march april"
        " june july august september october november december"
    )
)


def first_request(turns: Iterable[Turn]) -> str:
    """The start of the first message that asks for something, which a greeting does not."""
    messages = (entry.text for turn in turns for entry in turn if entry.speaker == "person")
    starts = (" ".join(text.split())[:_LONGEST] for text in messages)
    return next((text for text in starts if len(_subject(text)) > 1), "")


def recurring(requests: Sequence[str]) -> list[int]:
    """The places of the first requests that are alike and at least three, or none."""
    subjects = list(map(_subject, requests))
    holders = defaultdict(set)
    for place, subject in enumerate(subjects):
        for word in subject:
            holders[word].add(place)
    for subject in subjects:
        near = sorted(set().union(*(holders[word] for word in subject)))
        alike = [place for place in near if _are_alike(subject, subjects[place])]
        if len(alike) >= TIMES:
            return alike
    return []


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    """By most of their words, or by nearly all of the shorter one's, where those are several."""
    shared = len(one & other)
    within = shared >= max(3, 0.75 * min(len(one), len(other)))
    return shared > 1 and (within or likeness(one, other) >= _ALIKE)


def _subject(request: str) -> frozenset[str]:
    command = [
        word for word in request.split()[:1] if word.startswith("/") and word.count("/") == 1
    ]
    said = [
        term
        for term in terms(request)
        if term not in _INCIDENTAL and not any(map(str.isdigit, term))
    ]
    return frozenset([*command, *said])
