"""How two wordings of one thing may differ, and how they may not. It is mostly English."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise

from skillman._skill.text.meaning import Meaning, content_words, meaning
from skillman._skill.text.words import CODE_SPAN, FILLER, spoken, stem, words

# Only words that mean the same in any instruction. The first of a row stands for the rest.
_SYNONYMS = (
    "run ran execute",
    "remove delete",
    "short brief concise",
    "reply replies answer response",
    "check verify",
    "write written wrote",
    "keep kept retain",
    "send sent",
    "hold held",
    "build built",
    "start begin",
    "large big",
    "folder directory",
    "config configuration",
    "repo repository",
    "doc documentation",
    "app application",
    "indent indentation",
)
_STANDS_FOR = {stem(word): stem(words(row)[0]) for row in _SYNONYMS for word in words(row)}
_OPPOSITES = (
    "enabled disabled, above below, high low, highest lowest, maximum minimum, max min, more less,"
    " most least, first last, public private, true false, allowed denied, required optional,"
    " ascending descending, new old, newest oldest, add remove, start stop, large small,"
    " over under"
)
_LIGHT = frozenset(
    map(
        stem,
        words(
            "use using used via project our live located hosted now please can get go btw ok okay"
        ),
    )
)
_NUMBERS = {
    word: str(value)
    for names, values in (
        ("zero one two three four five six seven eight nine ten eleven twelve", range(13)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        ("once twice fourteen fifteen", (1, 2, 14, 15)),
    )
    for word, value in zip(words(names), values, strict=True)
}
_CLAUSE_END = re.compile(r"[,;:](?!\w)|[()—，；：。]|\.\s| - |\b(?:but|so|because|since|then)\b")
_INSTEAD = re.compile(rf"({CODE_SPAN})|\b(?:instead of|rather than)\b", re.IGNORECASE)
_PLACING = frozenset(words("to from in on at by for with into of"))
_JOINING = ("and", "or")


def term(word: str) -> str:
    """The one form of a word, its synonyms and its number."""
    return _NUMBERS.get(word) or _levelled(stem(word))


def levelled_meaning(text: str) -> Meaning:
    """The same for two sentences that differ only in synonyms."""
    said = meaning(_INSTEAD.sub(lambda match: match[1] or "not", text))
    return said._replace(
        content=tuple(map(_levelled, said.content)),
        names=frozenset(map(_levelled, said.names)),
        turns=frozenset((turn, _levelled(root)) for turn, root in said.turns),
    )


def terms(text: str) -> list[str]:
    """The words that carry a text's subject, each in its one form."""
    return [term(word) for word in spoken(text) if is_term(word)]


def is_term(word: str) -> bool:
    return bool(content_words(word)) and stem(word) not in _LIGHT


def clauses(text: str) -> list[str]:
    return [clause for clause in _CLAUSE_END.split(text) if clause.strip()]


def exchanged(one: str, other: str) -> bool:
    """Whether two words have each other's places: "from A to B" and "from B to A"."""
    for step in (1, -1):
        was, now = _neighbours(one, step), _neighbours(other, step)
        moved = [word for word in was if word in now and was[word].isdisjoint(now[word])]
        if any(was[a] & now[b] and was[b] & now[a] for a, b in combinations(moved, 2)):
            return True
    return False


def opposite(one: str, other: str) -> tuple[str, str] | None:
    """A word that only the first text has, with its opposite that only the second has."""
    ours, theirs = (set(map(term, spoken(text))) for text in (one, other))
    for pair in map(words, _OPPOSITES.split(",")):
        for word, reverse in (pair, pair[::-1]):
            if term(word) in ours - theirs and term(reverse) in theirs - ours:
                return word, reverse
    return None


def _levelled(root: str) -> str:
    return _STANDS_FOR.get(root, root)


def _neighbours(text: str, step: int) -> dict[str, set[str]]:
    """What stands before each word, or with a `step` of -1 after it. A clause's edge is ""."""
    found = defaultdict(set)
    for clause in clauses(text):
        said = [
            word for word in spoken(clause) if word not in FILLER or word in {*_PLACING, *_JOINING}
        ]
        for neighbour, word in pairwise(["", *said[::step]]):
            if content_words(word):
                # The members of a list may come in any order.
                found[term(word)].add("" if neighbour in _JOINING else term(neighbour))
    return found


def share(wanted: Iterable[str], among: Iterable[str]) -> float:
    """How much of `wanted` is `among` the others, from 0 to 1."""
    unique = set(wanted)
    return len(unique.intersection(among)) / (len(unique) or 1)
