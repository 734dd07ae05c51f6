"""References that lead to no file."""

import posixpath
from collections.abc import Iterator

from skillman._rules.skill.references import Reference, is_example, references
from skillman._rules.skill.relocation import has_path
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.config import add_command
from skillman._storage.view import LibraryView


def dangling(
    library: LibraryView, folder: str, tree: Tree, path: str, text: str
) -> Iterator[Reference]:
    """Those in the `text` of one file, `path`, of the skill that is in `folder`."""
    found = references(text)
    dead = {
        it for it in {each.path for each in found} if not _resolves(library, folder, tree, path, it)
    }
    return (it for it in found if it.path in dead and not is_example(text, it))


def install_hint(library: LibraryView, reference: str) -> str:
    """The command for a reference to a skill that a source has, and the library has not."""
    key = reference.partition(f"{layout.SERVED}/")[2].partition("/")[0]
    for name, source in library.config.sources.items():
        if name in library.lock and key in library.lock[name].others.values():
            return f"Install it: `{add_command(source, name)} --skill {key}`."
    return ""


def _resolves(library: LibraryView, folder: str, tree: Tree, path: str, target: str) -> bool:
    beside = posixpath.join(posixpath.dirname(path), target)
    if has_path(tree, beside) or has_path(tree, target):
        return True
    places = (target, f"{folder}/{beside}", f"{layout.SERVED}/any/{beside}")
    return any(_exists(library, posixpath.normpath(place)) for place in places)


def _exists(library: LibraryView, path: str) -> bool:
    """A sibling is looked for in the library, since a clone need not have the agents' folders."""
    if path.startswith(layout.SERVED_SUPPORT):
        path = layout.SUPPORT + path.removeprefix(layout.SERVED_SUPPORT)
    inner = path.removeprefix(f"{layout.SERVED}/")
    if inner == path:
        return library.files.kind(path) is not None
    key = inner.partition("/")[0]
    homes = [posixpath.dirname(original.folder) for original in library.originals.get(key, [])]
    return any(
        library.files.kind(f"{home}/{inner}") for home in (layout.LOCAL, *homes, layout.SERVED)
    )
