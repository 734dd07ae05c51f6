"""Which paths in a skill's text must change for a copy of it to work."""

import os

from skillman._rules.skill.rewrite import (
    Relocation,
    Rewrites,
    plan_rewrites,
    replaced_texts,
)
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.provenance import Provenance
from skillman._storage.view import LibraryView, Original


def rewrites_for(
    library: LibraryView, original: Original, tree: Tree, known_places: list[str] | None = None
) -> Rewrites:
    place, pin = library.place, original.pin
    old_places = [original.folder, place.absolute(original.folder), *(known_places or [])]
    source = library.config.sources.get(original.source)
    if source and source.url.startswith(("/", "./", "../", "~")):
        old_places.append(place.absolute(os.path.join(os.path.expanduser(source.url), pin.path)))
    # An agent runs in the project, so there the user's library can be reached only from home.
    served = f"~/{layout.SERVED}/{original.key}"
    new_place = served if place.is_user else layout.local_folder(original.key)
    siblings = library.sibling_finder(original.source)
    return plan_rewrites(tree, Relocation(original.key, pin.path, old_places, new_place, siblings))


def absolute_places(base: Tree, provenance: Provenance) -> list[str]:
    """The absolute paths that were rewritten where the fork was made, which may not be here."""
    return [old for _, old, _ in replaced_texts(base, provenance.rewrites) if os.path.isabs(old)]
