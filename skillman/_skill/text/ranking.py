"""Ranking skills by some words: BM25, with a name and a description counting more than the text."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from skillman._skill.text.words import FILLER, stem, words

# Each field saturates alone, so no number of mentions in a text outweighs a name.
_WEIGHTS = (6, 2.5, 1)
_SATURATION, _LENGTH_MATTERS = 1.2, 0.5


class Counts(NamedTuple):
    """Of one field: how long it is, and how often it has each term."""

    length: int
    terms: Counter[str]


class Query:
    def __init__(self, text: str) -> None:
        every = words(text)
        telling = [word for word in every if word not in FILLER]
        self.terms = {stem(word) for word in telling or every}
        self._terms_of: dict[str, list[str]] = {}

    def count(self, text: str) -> Counts:
        """Return a text's length in words, and how often it has each of the query's terms."""
        found, terms = Counter(words(text)), Counter[str]()
        for word, times in found.items():
            for term in self._matched(word):
                terms[term] += times
        return Counts(found.total(), terms)

    def scores(self, skills: Sequence[Sequence[Counts]]) -> list[float]:
        """Return each skill's BM25 score, given the counts of its name, description and text.

        A skill that has fewer of the terms than some other skill scores 0.
        """
        mean_lengths = [
            sum(counts.length for counts in field) / len(skills) or 1
            for field in zip(*skills, strict=True)
        ]
        present = [{term for field in skill for term in field.terms} for skill in skills]
        skills_with = Counter(term for terms in present for term in terms)
        most_terms = max(map(len, present), default=0)

        def score(skill: Sequence[Counts], term: str) -> float:
            """Return one term's score: its weighted frequency in each field, times its rarity."""
            total = 0.0
            for weight, field, length in zip(_WEIGHTS, skill, mean_lengths, strict=True):
                times = field.terms[term] / (1 + _LENGTH_MATTERS * (field.length / length - 1))
                total += weight * times / (_SATURATION + times)
            return total * log(
                1 + (len(skills) - skills_with[term] + 0.5) / (skills_with[term] + 0.5)
            )

        return [
            sum(score(skill, term) for term in sorted(terms)) if len(terms) == most_terms else 0
            for skill, terms in zip(skills, present, strict=True)
        ]

    def _matched(self, word: str) -> list[str]:
        """Return the terms that are a word's stem, or that begin it and have over three letters."""
        if word not in self._terms_of:
            root = stem(word)
            self._terms_of[word] = [
                term
                for term in self.terms
                if term == root or (len(term) > 3 and word.startswith(term))
            ]
        return self._terms_of[word]
