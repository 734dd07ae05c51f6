"""`list`, `show` and `which`: what a library holds, and which copy of each skill serves."""

import os
from dataclasses import dataclass

from skillman._errors import SkillmanError
from skillman._operations.notices import failure_notices
from skillman._rules.notice import Notice
from skillman._storage import layout
from skillman._storage.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.library import Library
from skillman._storage.serving import Kind, Standing, State, Survey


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


@dataclass(frozen=True)
class Described(Listed):
    """`commit` is the source's as pinned, and `merged_commit` the one that a fork last merged.

    `files` has each file's state against the base: `same`, `edited`, `added` or `deleted`.
    """

    url: str | None
    source_path: str | None
    commit: str | None
    merged_commit: str | None
    base_commit: str | None
    local: str | None
    files: dict[str, str]
    accepted_losses: list[str]


def settled_library(place: Place) -> Library:
    """The library, with no operation half done."""
    if os.path.exists(place.journal):
        from skillman._operations.transacting import recover_if_needed

        recover_if_needed(place)
    return Library(Disk(place))


def list_skills(place: Place) -> list[Listed]:
    return [_listed(place, standing) for standing in Survey(settled_library(place))]


def which(place: Place, name: str) -> Listed:
    standing = Survey(settled_library(place)).find(name)
    if standing.serving == layout.stand_in_folder(standing.key):
        from skillman._operations.change import Options
        from skillman._operations.transacting import sync

        sync(place, Options())  # Nothing else makes the stand-in.
    if standing.serving is None and not standing.failures:
        message = f"The upstream copy of '{standing.key}' is missing."
        raise SkillmanError(message, "`skillman sync` puts it back.")
    return _listed(place, standing)


def describe(place: Place, name: str) -> Described:
    library = settled_library(place)
    standing = Survey(library).find(name)
    listed, original, record = _listed(place, standing), standing.original, standing.provenance
    origin = record and record.origin
    source = library.config.sources.get(listed.source or "")
    return Described(
        **vars(listed),
        url=source.url if source else None,
        source_path=original.pin.path if original else origin.path if origin else None,
        commit=original.commit if original else None,
        merged_commit=origin.commit if origin else None,
        base_commit=record.base_commit if record else None,
        local=standing.local,
        files=_file_states(library, standing),
        accepted_losses=[*record.guard.accepted.files, *record.guard.accepted.headings]
        if record
        else [],
    )


def _listed(place: Place, standing: Standing) -> Listed:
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
        path=standing.serving and place.absolute(standing.serving),
        notices=failure_notices(standing),
    )


def _file_states(library: Library, standing: Standing) -> dict[str, str]:
    from skillman._operations.diffing import rewritten_base
    from skillman._rules.tree import fingerprints

    if standing.kind == "upstream" and standing.original:
        then = standing.original.pin.files
        now = fingerprints(library.files.read_folder(standing.original.folder) or {})
    else:
        now = fingerprints(standing.tree)
        then = (
            now
            if standing.kind == "handwritten"
            else fingerprints(rewritten_base(library, standing))
        )

    def state(path: str) -> str:
        if path in then and path in now:
            return "same" if then[path] == now[path] else "edited"
        return "added" if path in now else "deleted"

    return {path: state(path) for path in sorted({*then, *now})}
