"""`show`: one skill in full."""

from dataclasses import dataclass

from skillman._operations.list import Listed, listed
from skillman._operations.skills.reading import rewritten_base, settled_library
from skillman._rules.tree import fingerprints
from skillman._storage.layout import Place
from skillman._storage.serving import Standing, Survey
from skillman._storage.view import LibraryView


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


def describe(place: Place, name: str) -> Described:
    library = settled_library(place)
    standing = Survey(library).find(name)
    entry, original, record = listed(library, standing), standing.original, standing.provenance
    origin = record and record.origin
    source = library.config.sources.get(entry.source or "")
    return Described(
        **vars(entry),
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


def _file_states(library: LibraryView, standing: Standing) -> dict[str, str]:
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
