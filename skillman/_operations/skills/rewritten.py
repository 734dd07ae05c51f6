"""Keeping paths true in the copies that serve, as the files around a skill come and go."""

from collections.abc import Collection
from functools import partial

from skillman._operations.change.change import Change
from skillman._operations.skills.guarding import write_guarded
from skillman._operations.skills.rewriting import absolute_places, relocation, rewrites_for
from skillman._rules.skill.relocation import plan_rewrites, works_in_place
from skillman._rules.skill.rewrite import Rewrites, apply_rewrites
from skillman._rules.tree import Tree, changed_paths, fingerprint
from skillman._storage import layout
from skillman._storage.pins import Pin
from skillman._storage.provenance import Provenance
from skillman._storage.serving import Standing
from skillman._storage.view import Original


def refresh_paths(change: Change, source: str, keys: Collection[str] | None = None) -> None:
    """`keys` are the skills that have any path to rewrite, where that is known."""
    library, pins, survey = change.library, {}, change.survey()
    for original in library.originals_from(source):
        key = original.key
        pins[key] = original.pin
        with change.attempt(partial(change.tell_error, "not-rewritten", skill=key)):
            if keys is None or key in keys or original.pin.rewritten is not None:
                pristine = change.draft.read_folder(original.folder) or {}
                if library.is_pristine(pristine, original.pin):
                    pins[key] = write_rewritten(change, original, pristine)[0]
                _refresh_fork(change, original, survey.find(key))
    for key in change.draft.entries(layout.REWRITTEN + source):
        if key not in pins or pins[key].rewritten is None:
            _replace(change, key, layout.rewritten_folder(source, key), {})
    if source in library.lock and pins != library.lock[source].skills:
        change.pin(source, library.lock[source]._replace(skills=pins))


def write_rewritten(change: Change, original: Original, pristine: Tree) -> tuple[Pin, Rewrites]:
    """Make the copy that serves for an upstream skill, if it needs one."""
    move = relocation(change.library, original, fork=False)
    rewrites = plan_rewrites(pristine, move)
    if works_in_place(pristine, rewrites, move):
        return original.pin._replace(rewritten=None), {}
    copy = apply_rewrites(pristine, rewrites)
    _replace(change, original.key, layout.rewritten_folder(original.source, original.key), copy)
    differing = {path: fingerprint(copy[path].data) for path in changed_paths(pristine, copy)}
    return original.pin._replace(rewritten=differing), rewrites


def followed_paths(
    change: Change, original: Original, base: Tree, tree: Tree, record: Provenance
) -> tuple[Tree, Provenance]:
    """A fork with its rewritten paths up to date. A line that its owner has edited is theirs."""
    rewrites = rewrites_for(change.library, original, base, absolute_places(base, record))
    if rewrites == record.rewrites:
        return tree, record
    from skillman._rules.merge.trees import Strategy, merge_trees

    then, now = (apply_rewrites(base, it) for it in (record.rewrites, rewrites))
    return merge_trees(then, tree, now, Strategy("ours")).tree, record._replace(rewrites=rewrites)


def _refresh_fork(change: Change, original: Original, fork: Standing) -> None:
    """A fork that has drifted gets its paths when it is merged."""
    if not fork.provenance or fork.original != original or fork.drifted or fork.failures:
        return
    base = change.draft.read_folder(layout.base_folder(fork.key)) or {}
    if change.library.matches(base, fork.provenance.base_files):
        tree, record = followed_paths(change, original, base, fork.tree, fork.provenance)
        if record != fork.provenance:
            write_guarded(change, fork.key, tree, record, same_base=True)


def _replace(change: Change, key: str, folder: str, tree: Tree) -> None:
    found = change.draft.read_folder(folder) or {}
    if found and folder in change.damaged and found != tree:
        change.set_aside(key, found, f"{folder} could not be forked")
    if not tree:
        change.draft.remove(folder)
    elif changed_paths(found, tree):
        change.draft.write(folder, tree)
