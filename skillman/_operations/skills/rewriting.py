"""Which paths in a skill's text must change for a copy of it to work."""

import os
from collections.abc import Sequence

from skillman._rules.skill.relocation import Relocation, plan_rewrites
from skillman._rules.skill.rewrite import Rewrites, replaced_texts
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.provenance import Provenance
from skillman._storage.view import LibraryView, Original


def rewrites_for(
    library: LibraryView, original: Original, tree: Tree, known_places: list[str] | None = None
) -> Rewrites:
    """For a fork."""
    return plan_rewrites(tree, relocation(library, original, known_places or []))


def relocation(
    library: LibraryView, original: Original, known_places: Sequence[str] = (), *, fork: bool = True
) -> Relocation:
    place, pin, name = library.place, original.pin, original.source
    old_places = [original.folder, place.absolute(original.folder), *known_places]
    source = library.config.sources.get(name)
    if source and source.url.startswith(("/", "./", "../", "~")):
        old_places.append(place.absolute(os.path.join(os.path.expanduser(source.url), pin.path)))
    # An agent runs in the project, so there the user's library can be reached only from home.
    home = "~/" * place.is_user
    served = f"{home}{layout.SERVED}/{original.key}"
    new_place = layout.local_folder(original.key) if fork and not home else served
    return Relocation(
        *(original.key, pin.path, old_places, new_place, library.sibling_finder(name)),
        *(library.support_finder(name), home, bool(source and pin.path in source.names)),
    )


def support_relocation(library: LibraryView, source: str) -> Relocation:
    """A source's support files move as one skill at its root would."""
    home = "~/" * library.place.is_user
    place = f"{home}{layout.SERVED_SUPPORT}/{source}"
    finders = library.sibling_finder(source), library.support_finder(source)
    return Relocation("", "", [], place, *finders, home)


def absolute_places(base: Tree, provenance: Provenance) -> list[str]:
    """The absolute paths that were rewritten where the fork was made, which may not be here."""
    return [old for _, old, _ in replaced_texts(base, provenance.rewrites) if os.path.isabs(old)]
