"""Writing a guarded skill: its folder, its base and its provenance, always together."""

from skillman._operations.change.change import Change
from skillman._operations.skills.rewriting import rewrites_for
from skillman._rules.gate.judge import Guard, Losses, measure
from skillman._rules.skill.rewrite import (
    Rewrites,
    apply_rewrites,
)
from skillman._rules.tree import FOLDER, Tree, executables, fingerprints
from skillman._storage import layout
from skillman._storage.config import set_member
from skillman._storage.git.objects import Node, fixed_commit_id
from skillman._storage.provenance import Origin, Provenance, dump_provenance
from skillman._storage.view import LibraryView, Original

NO_LOSSES = Losses([], [])
_BASE_MESSAGE = "skillman base"


def origin_of(original: Original) -> Origin:
    return Origin(original.source, original.pin.path, original.commit)


def create_fork(
    change: Change, original: Original, pristine: Tree, edited: Tree | None = None
) -> None:
    """Fork a skill. An edited copy is baselined on the pristine one, so the gate judges it."""
    library, key = change.library, original.key
    rewrites = rewrites_for(library, original, pristine)
    provenance = new_provenance(change, key, pristine, origin_of(original), rewrites)
    if edited is None:
        copy = apply_rewrites(pristine, rewrites)
    else:
        copy = apply_rewrites(edited, rewrites_for(library, original, edited))
    write_guarded(change, key, copy, provenance)


def new_provenance(
    change: Change, key: str, base: Tree, origin: Origin | None, rewrites: Rewrites
) -> Provenance:
    """The record of an unedited copy of `base`."""
    copy = apply_rewrites(base, rewrites)
    outline = change.library.outlines.of(copy, key)
    measured = measure(copy, outline)
    tree = change.draft.store(layout.base_folder(key), base).id
    return Provenance(
        name=outline.name,
        description=outline.description,
        origin=origin,
        base_commit=base_commit_id(tree),
        base_tree=tree,
        base_files=fingerprints(base),
        base_executable=executables(base),
        copy_files=fingerprints(copy),
        rewrites=rewrites,
        guard=Guard(measured, measured, NO_LOSSES),
    )


def rebaselined(
    library: LibraryView,
    key: str,
    provenance: Provenance,
    tree: Tree,
    accepted: Losses | None = None,
) -> Provenance:
    """The record with `tree` as the state that the gate guards."""
    outline = library.outlines.of(tree, key)
    baseline = measure(tree, outline)
    return provenance._replace(
        name=outline.name,
        description=outline.description,
        copy_files=fingerprints(tree),
        guard=Guard(baseline, provenance.guard.base, accepted or provenance.guard.accepted),
    )


def write_guarded(
    change: Change, key: str, tree: Tree, provenance: Provenance, *, same_base: bool = False
) -> None:
    """Unless `same_base`, the base that the provenance names is written too."""
    draft = change.draft
    draft.write(layout.local_folder(key), tree)
    if same_base:
        draft.keep(layout.base_folder(key))
    else:
        draft.set(layout.base_folder(key), Node(FOLDER, provenance.base_tree))
        set_base_ref(change, key, provenance.base_tree)
    write_provenance(change, key, provenance)


def write_provenance(change: Change, key: str, provenance: Provenance) -> None:
    change.draft.write_file(layout.provenance_file(key), dump_provenance(provenance))


def remove_guarded(change: Change, key: str) -> None:
    for path in (layout.provenance_file(key), layout.base_folder(key), layout.local_folder(key)):
        change.draft.remove(path)
    change.draft.set_ref(layout.base_ref(key), None)
    set_human(change, key, False)


def base_commit_id(tree: str) -> str:
    return fixed_commit_id(tree, _BASE_MESSAGE)


def set_base_ref(change: Change, key: str, tree: str | None) -> None:
    """Point a skill's base ref at a commit of this tree. A skill that git ignores has no ref."""
    commit = None
    if tree and not change.draft.is_of_ignored_skill(layout.base_folder(key)):
        commit = change.draft.objects.put_fixed_commit(tree, _BASE_MESSAGE)
    change.draft.set_ref(layout.base_ref(key), commit)


def set_human(change: Change, key: str, human: bool) -> None:
    if (key in change.library.config.human) != human:
        with change.editing_config() as document:
            set_member(document, "human", key, human)
