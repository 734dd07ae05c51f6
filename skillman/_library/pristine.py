"""Getting back the bytes that upstream shipped, wherever they still are."""

from collections.abc import Iterator
from contextlib import suppress

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library.change import Change
from skillman._library.provenance import Origin, Provenance
from skillman._library.snapshot import CommitSnapshot
from skillman._library.view import Original
from skillman._skill.tree import FOLDER, Tree, with_executables


def origin_of(original: Original) -> Origin:
    return Origin(original.source, original.pin.path, original.commit)


def pristine_original(change: Change, original: Original) -> Tree:
    """Return an upstream skill as it was installed, even if its folder has been edited."""
    pin = original.pin
    if pin.tree and change.draft.committed_id(original.folder) == pin.tree:
        found = change.draft.read_folder(original.folder) or {}
    else:
        found = _find(change, original.folder, pin.tree, pin.files, origin_of(original))
    return with_executables(found, pin.executable)


def pristine_base(change: Change, key: str, provenance: Provenance) -> Tree:
    """Return a fork's base as it was merged, even if its folder has been edited."""
    base = provenance.base
    found = _find(change, layout.base_folder(key), base.tree, base.files, provenance.origin)
    return with_executables(found, base.executable)


def _find(
    change: Change, folder: str, tree: str | None, files: dict[str, str], origin: Origin | None
) -> Tree:
    """Return the first candidate that has these fingerprints."""
    with suppress(SkillmanError):
        for candidate in _candidates(change, folder, tree, files, origin):
            shipped = {path: file for path, file in (candidate or {}).items() if path in files}
            if shipped and change.library.matches(shipped, files):
                return shipped
    raise SkillmanError(
        f"the pristine bytes of {folder} are neither in this clone nor at its source",
        "Run `git fetch --unshallow`, or make the source reachable, and try again.",
    )


def _candidates(
    change: Change, folder: str, tree: str | None, files: dict[str, str], origin: Origin | None
) -> Iterator[Tree | None]:
    """Yield the trees that may be a folder's pristine bytes: cheapest first, the network last."""
    key, draft = layout.key_at(folder), change.draft
    if tree:
        yield draft.objects.find_tree(tree)
    yield draft.read_folder(layout.base_folder(key))
    if origin:
        yield draft.read_folder(layout.upstream_folder(origin.source, key))
    if repository := change.repository:
        for commit in repository.touching([folder]):
            yield CommitSnapshot(change.place, repository.objects, commit.tree).read_folder(folder)
    source = change.library.config.sources.get(origin.source) if origin else None
    if origin and source and not layout.is_part(key):
        contents = change.sources.at(source, origin.commit)
        if contents and (found := contents.resolve(origin.path)) and found[1].mode == FOLDER:
            yield contents.read_skill(found[0], draft.privacy, files).tree
