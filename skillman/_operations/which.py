"""`which`: the copy of a skill that serves."""

from skillman._errors import SkillmanError
from skillman._operations.list import Listed, listed
from skillman._operations.skills.reading import settled_library
from skillman._storage import layout
from skillman._storage.layout import Place
from skillman._storage.serving import Survey


def which(place: Place, name: str) -> Listed:
    library = settled_library(place)
    standing = Survey(library).find(name)
    if standing.serving == layout.stand_in_folder(standing.key):
        from skillman._operations.change.options import Options
        from skillman._operations.sync import sync

        sync(place, Options())  # Nothing else makes the stand-in.
    if standing.serving is None and not standing.failures:
        message = f"The upstream copy of '{standing.key}' is missing."
        raise SkillmanError(message, "`skillman sync` puts it back.")
    return listed(library, standing)
