"""References that lead to no file."""

import posixpath

from skillman._files import layout
from skillman._library.config import add_command
from skillman._library.view import LibraryView
from skillman._skill.references import Reference, is_example, references
from skillman._skill.relocation import has_path
from skillman._skill.tree import Tree, text_of


def dangling(
    library: LibraryView, folder: str, tree: Tree, path: str, text: str
) -> list[Reference]:
    """Return the dead references in the `text` of the file `path`, of the skill in `folder`."""
    leaving = leaving_references(tree, path, text)
    return [found for found in leaving if not exists_elsewhere(library, folder, path, found.path)]


def leaving_references(tree: Tree, path: str, text: str) -> list[Reference]:
    """Return the references in one file's text that lead to nothing within its skill."""
    return [
        found
        for found in references(text)
        if not has_path(tree, found.path)
        and not has_path(tree, posixpath.join(posixpath.dirname(path), found.path))
        and not is_example(text, found)
    ]


def references_leaving(tree: Tree) -> list[tuple[str, int, str]]:
    """Return the file, the line and the path of each reference that leaves a skill's Markdown."""
    found = []
    for path, file in sorted(tree.items()):
        if path.lower().endswith(".md"):
            text = text_of(file)
            for reference in leaving_references(tree, path, text):
                found.append((path, text.count("\n", 0, reference.start) + 1, reference.path))
    return found


def exists_elsewhere(library: LibraryView, folder: str, path: str, target: str) -> bool:
    """Return whether a reference in the file `path` of a skill leads to something outside it."""
    beside = posixpath.join(posixpath.dirname(path), target)
    places = (target, f"{folder}/{beside}", f"{layout.SERVED}/any/{beside}")
    return any(_exists(library, posixpath.normpath(place)) for place in places)


def install_hint(library: LibraryView, reference: str) -> str:
    """Return the command for a reference to a skill that a source has, and the library has not."""
    key = reference.partition(f"{layout.SERVED}/")[2].partition("/")[0]
    for name, source in library.config.sources.items():
        if name in library.lock and key in library.lock[name].others.values():
            return f"Install it: `{add_command(source, name)} --skill {key}`."
    return ""


def _exists(library: LibraryView, path: str) -> bool:
    """Look for a path in the library, since a clone need not have the agents' folders."""
    for served in (layout.SERVED, layout.SERVED_SUPPORT):
        if path.startswith(f"{served}/"):
            name, _, inner = path.removeprefix(f"{served}/").partition("/")
            key = name if served == layout.SERVED else layout.support_key(name)
            originals = [original.folder for original in library.originals.get(key, [])]
            folders = [layout.local_folder(key), *originals, f"{served}/{name}"]
            return any(library.files.kind(f"{folder}/{inner}".rstrip("/")) for folder in folders)
    return library.files.kind(path) is not None
