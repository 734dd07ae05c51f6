"""Finding what upstream has made of a passage, wherever in the skill that now is."""

from dataclasses import dataclass

from skillman._merge.edits import lines_in
from skillman._merge.following.blocks import blocks_of, markdown_paths
from skillman._skill.text.cues import topic
from skillman._skill.text.words import likeness
from skillman._skill.tree import Tree

# The share of their words of substance at which two passages are taken for one.
RELATED = 1 / 2


@dataclass(frozen=True)
class Counterpart:
    """Upstream's text for a passage, and where it is."""

    path: str
    section: str
    text: str


class Counterparts:
    """Looks through what upstream has written or moved since the base."""

    def __init__(self, base: Tree, upstream: Tree) -> None:
        self._passages: list[tuple[Counterpart, frozenset[str]]] = []
        markdown = markdown_paths(upstream)
        for path, file in upstream.items():
            if file == base.get(path):
                continue
            found = [Counterpart(path, "", line) for line in lines_in(file)]
            if path in markdown:
                blocks = blocks_of(file)
                found += [
                    Counterpart(path, blocks.title_above(index + 1), unit.text)
                    for index, unit in enumerate(blocks.units)
                ]
            self._passages += [(passage, topic(passage.text)) for passage in reversed(found)]

    def find(self, text: str) -> Counterpart | None:
        """Return upstream's passage that shares most words of substance with an older text.

        Return None if no passage is close enough to be a rewording of it.
        """
        wanted = topic(text)
        best, best_score = None, 0.0
        for passage, passage_topic in self._passages:
            score = likeness(wanted, passage_topic)
            if score > best_score:
                best, best_score = passage, score
        return best if best_score >= RELATED else None
