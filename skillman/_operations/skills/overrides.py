"""What a fork has declined of upstream's text."""

from skillman._operations.skills.reading import rewritten_base
from skillman._storage.serving import Standing
from skillman._storage.view import LibraryView


def declined_count(library: LibraryView, standing: Standing) -> int:
    """The passages and files in which the fork still goes against a change of upstream's."""
    if not standing.provenance or not standing.provenance.overrides:
        return 0
    from skillman._rules.merge.following.overrides import spots

    base = rewritten_base(library, standing)
    return len(spots(standing.provenance.overrides, base, standing.tree))
