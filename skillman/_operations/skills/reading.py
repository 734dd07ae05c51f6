"""Looking at a library without changing it."""

import os

from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import Tree, with_executables
from skillman._storage import layout
from skillman._storage.files.disk import Disk
from skillman._storage.layout import Place
from skillman._storage.serving import Standing
from skillman._storage.view import LibraryView


def settled_library(place: Place) -> LibraryView:
    """The library, with no operation half done."""
    if os.path.exists(place.journal):
        from skillman._operations.change.frame import recover_if_needed

        recover_if_needed(place)
    return LibraryView(Disk(place))


def rewritten_base(library: LibraryView, skill: Standing) -> Tree:
    """What a guarded skill would be with no edits. It is not verified."""
    base = library.files.read_folder(layout.base_folder(skill.key)) or {}
    if skill.provenance is None:
        return base
    base = with_executables(base, skill.provenance.base_executable)
    return apply_rewrites(base, skill.provenance.rewrites)
