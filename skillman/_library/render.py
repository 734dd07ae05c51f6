"""Rendering: a skill's files with their paths rewritten for the place where a copy will lie.

There are four places. A fork lies in `local/`. An upstream skill is served through a link. An
agent's folder may lie at another depth than the usual ones. An export stands alone; see
`standalone`. `without_rewrites` takes any of the first three back.
"""

import os
import posixpath
import re
from collections.abc import Sequence

from skillman._files import layout
from skillman._library.lock import PinnedSource
from skillman._library.provenance import Provenance
from skillman._library.view import LibraryView, Original
from skillman._skill.relocation import (
    TO_ROOT,
    Relocation,
    Sibling,
    SourceMap,
    plan_rewrites,
    works_in_place,
)
from skillman._skill.rewrite import Rewrite, Rewrites, apply_rewrites, replaced_texts
from skillman._skill.tree import LINK, Tree, decode, is_text, with_executables, with_folders

_WAY_UP = re.compile(r"(?<![\w.])(?<!\.\./)(?:\.\./)+(?=\.agents/)")


def fork_rewrites(
    library: LibraryView, original: Original, tree: Tree, known_places: Sequence[str] = ()
) -> Rewrites:
    """Return the rewrites that make a tree work as a fork of this original."""
    if layout.is_part(original.key):
        return {}  # A part was rendered when it was installed, and its fork lies just as deep.
    return plan_rewrites(tree, relocation(library, original, known_places, is_fork=True))


def render_fork(library: LibraryView, original: Original, tree: Tree) -> Tree:
    return apply_rewrites(tree, fork_rewrites(library, original, tree))


def served_rewrites(library: LibraryView, original: Original, pristine: Tree) -> Rewrites | None:
    """Return the rewrites for serving an upstream skill, or None if the pristine copy will do."""
    if layout.is_part(original.key):
        return None
    move = relocation(library, original, is_fork=False)
    rewrites = plan_rewrites(pristine, move)
    return None if works_in_place(pristine, rewrites, move) else rewrites


def depth_rewrites(tree: Tree, way_to_root: str) -> Rewrites:
    """Return the rewrites for a copy from whose folder `way_to_root` leads to the library."""
    rewrites: dict[str, list[Rewrite]] = {}
    for path, file in tree.items():
        if way_to_root == TO_ROOT or file.mode == LINK or not is_text(file.data):
            continue
        to_skill = "../" * path.count("/")
        for number, line in enumerate(decode(file.data).split("\n")):
            for match in _WAY_UP.finditer(line):
                if match[0] == to_skill + TO_ROOT:
                    rewrite = Rewrite(number, match.start(), len(match[0]), to_skill + way_to_root)
                    rewrites.setdefault(path, []).append(rewrite)
    return rewrites


def unedited_copy(library: LibraryView, key: str, provenance: Provenance | None) -> Tree:
    """Return what a guarded skill would be with no edits. The base is not verified."""
    base = library.read_or_nothing(layout.base_folder(key))
    if provenance is None:
        return base
    return apply_rewrites(with_executables(base, provenance.base.executable), provenance.rewrites)


def absolute_places(base: Tree, provenance: Provenance) -> list[str]:
    """Return the absolute paths that were rewritten on the machine where a fork was made."""
    return [old for _, old, _ in replaced_texts(base, provenance.rewrites) if os.path.isabs(old)]


def relocation(
    library: LibraryView, original: Original, known_places: Sequence[str] = (), *, is_fork: bool
) -> Relocation:
    """Describe a skill's move from its source to a fork, or to an agent's folder."""
    place, pin = library.place, original.pin
    source = library.config.sources.get(original.source)
    old_places = [original.folder, place.absolute(original.folder), *known_places]
    if source and source.url.startswith(("/", "./", "../", "~")):
        old_places.append(place.absolute(os.path.join(os.path.expanduser(source.url), pin.path)))
    if is_fork and not place.is_user:
        new_place = layout.local_folder(original.key)
    else:
        new_place = f"{_way_from_project(library)}{layout.SERVED}/{original.key}"
    return Relocation(
        key=original.key,
        source_path=pin.path,
        old_places=old_places,
        new_place=new_place,
        source=source_map(library, original.source, support=pin.support or original.source),
        home=_way_from_project(library),
        renamed=source is not None and pin.path in source.names,
    )


def support_relocation(library: LibraryView, source: str) -> Relocation:
    """Describe the move of a source's support files, which is that of one skill at its root."""
    home = _way_from_project(library)
    return Relocation(
        key="",
        source_path="",
        old_places=[],
        new_place=f"{home}{layout.SERVED_SUPPORT}/{source}",
        source=source_map(library, source, support=source),
        home=home,
    )


def source_map(library: LibraryView, source: str, support: str) -> SourceMap:
    """Return where agents find a source's paths, given the name of the support files to use."""
    if (source, support) not in library.source_maps:
        pinned = library.lock.get(source, PinnedSource(commit=None, skills={}))
        siblings = {path: Sibling(key, files=None) for path, key in pinned.others.items()}
        siblings |= {pin.path: Sibling(key, pin.files) for key, pin in pinned.skills.items()}
        part = pinned.parts.get(layout.support_key(support))
        paths = [path.rstrip("/") for path in with_folders(part.files)] if part else []
        places = {path: f"{layout.SERVED_SUPPORT}/{support}/{path}" for path in paths}
        places |= {posixpath.dirname(path): layout.SERVED for path in siblings}
        top_folders = {path.partition("/")[0] for path in (*siblings, *places) if "/" in path}
        library.source_maps[source, support] = SourceMap(siblings.get, places.get, top_folders)
    return library.source_maps[source, support]


def _way_from_project(library: LibraryView) -> str:
    """An agent runs in the project, so from there the user's library is reached through home."""
    return "~/" if library.place.is_user else ""
