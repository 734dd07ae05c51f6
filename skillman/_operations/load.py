"""Loading the skills that serve, for a program that does not read the agents' folders."""

from skillman._operations.list import Listed, list_skills
from skillman._operations.skills.reading import settled_library
from skillman._rules.limits import UnreadableError
from skillman._storage import layout
from skillman._storage.layout import Place
from skillman._storage.view import LibraryView


def load_skills(place: Place) -> list[Listed]:
    """Every skill, judged now. It writes only where a `sync` has to come first."""
    library = settled_library(place)
    skills = list_skills(place)
    stand_ins = place.absolute(layout.STAND_IN)
    if any((skill.path or "").startswith(stand_ins) for skill in skills) or _is_edited(library):
        from skillman._operations.change.options import Options
        from skillman._operations.sync import sync

        sync(place, Options())
        return list_skills(place)
    return skills


def _is_edited(library: LibraryView) -> bool:
    """The gate sees an edit to an upstream copy only once it has been moved into a fork."""
    try:
        return not all(
            library.is_pristine(
                library.files.read_folder(original.serving) or {}, original.served_pin
            )
            for originals in library.originals.values()
            for original in originals
        )
    except UnreadableError:
        return True
