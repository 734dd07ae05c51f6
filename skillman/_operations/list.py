"""`list`: what a library holds."""

from dataclasses import dataclass

from skillman._operations.skills.notices import failure_notices
from skillman._operations.skills.reading import settled_library
from skillman._rules.notice import Notice
from skillman._storage.layout import Place
from skillman._storage.serving import Kind, Standing, State, Survey
from skillman._storage.view import LibraryView


@dataclass(frozen=True)
class Listed:
    """`key` names its folders and links. `path` is the folder that serves, if any copy can."""

    name: str
    key: str
    state: State
    drifted: bool
    kind: Kind
    human: bool
    source: str | None
    description: str
    path: str | None
    notices: list[Notice]
    disabled: bool
    held: bool


def list_skills(place: Place) -> list[Listed]:
    library = settled_library(place)
    return [listed(library, standing) for standing in Survey(library)]


def listed(library: LibraryView, standing: Standing) -> Listed:
    origin = standing.original or (standing.provenance and standing.provenance.origin)
    return Listed(
        name=standing.name,
        key=standing.key,
        state=standing.state,
        drifted=standing.drifted,
        kind=standing.kind,
        human=standing.human,
        source=origin.source if origin else None,
        description=standing.description,
        path=standing.serving and library.place.absolute(standing.serving),
        notices=failure_notices(standing),
        disabled=library.is_disabled(standing.key),
        held=library.is_held(origin.source if origin else "", standing.key),
    )
