"""Getting back the bytes that upstream shipped, wherever they still are."""

from collections.abc import Iterator
from contextlib import suppress

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._rules.tree import FOLDER, Tree, with_executables
from skillman._storage import layout
from skillman._storage.files.committed import Committed
from skillman._storage.provenance import Origin, Provenance
from skillman._storage.view import Original


def pristine_original(change: Change, original: Original) -> Tree:
    pin = original.pin
    origin = Origin(original.source, pin.path, original.commit)
    found = _find(change, original.key, pin.tree, pin.files, origin, original.folder)
    return with_executables(found, pin.executable)


def pristine_base(change: Change, key: str, provenance: Provenance) -> Tree:
    tree, files = provenance.base_tree, provenance.base_files
    found = _find(change, key, tree, files, provenance.origin, layout.base_folder(key))
    return with_executables(found, provenance.base_executable)


def _find(
    change: Change, key: str, tree: str, files: dict[str, str], origin: Origin | None, folder: str
) -> Tree:
    with suppress(SkillmanError):
        for candidate in _candidates(change, key, tree, files, origin, folder):
            shipped = {path: file for path, file in (candidate or {}).items() if path in files}
            if shipped and change.library.matches(shipped, files):
                return shipped
    raise SkillmanError(
        f"the pristine bytes of {folder} are neither in this clone nor at its source",
        "Run `git fetch --unshallow`, or make the source reachable, and try again.",
    )


def _candidates(
    change: Change, key: str, tree: str, files: dict[str, str], origin: Origin | None, folder: str
) -> Iterator[Tree | None]:
    """Cheapest first; the network last."""
    yield change.draft.objects.find_tree(tree)
    yield change.draft.read_folder(layout.base_folder(key))
    if repository := change.repository:
        head = repository.head()
        yield Committed(change.draft, repository.objects, head and head.tree).read_folder(folder)
    if origin and (source := change.library.config.sources.get(origin.source)):
        yield change.draft.read_folder(layout.upstream_folder(origin.source, key))
        contents = change.sources.at(source, origin.commit)
        if contents and (found := contents.resolve(origin.path)) and found[1].mode == FOLDER:
            yield contents.read_skill(found[0], change.draft.privacy, files).tree
