"""Keeping paths true in the copies that serve, as the files around a skill come and go."""

from collections.abc import Collection
from functools import partial

from skillman._files import layout
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.lock import Pin
from skillman._library.provenance import Provenance
from skillman._library.render import absolute_places, fork_rewrites, served_rewrites
from skillman._library.view import Original
from skillman._skill.rewrite import Rewrites, apply_rewrites
from skillman._skill.tree import Tree, changed_paths, fingerprint


def refresh_paths(change: Change, source: str, keys: Collection[str] | None = None) -> None:
    """Render the served copies and the forks of some of a source's skills again, or of all."""
    library, verdicts = change.library, change.evaluate()
    forked = set(verdicts.local_keys())
    pins = {}
    for original in library.skills_from(source):
        key = original.key
        pins[key] = original.pin
        if keys is not None and key not in keys:
            continue
        with change.attempt(partial(change.tell_error, "not-rewritten", skill=key)):
            if library.is_untouched(original.folder, original.pin):
                pristine = change.draft.read_folder(original.folder) or {}
                rewrites = served_rewrites(library, original, pristine)
                pins[key] = write_served_copy(change, original, pristine, rewrites)
            # A fork that has drifted gets its paths when it is merged, which a held one never is.
            if key in forked and (fork := verdicts.evaluate(key)).original == original:
                if not fork.failures and (fork.is_held or not fork.drifted):
                    _refresh_fork(change, original, fork)
    for key in change.draft.entries(layout.REWRITTEN + source):
        if key not in pins or pins[key].rewritten is None:
            _keep_if_damaged(change, layout.rewritten_folder(source, key), successor={})
            change.draft.remove(layout.rewritten_folder(source, key))
    if source in library.lock and pins != library.lock[source].skills:
        change.pin(source, library.lock[source]._replace(skills=pins))


def write_served_copy(
    change: Change, original: Original, pristine: Tree, rewrites: Rewrites | None
) -> Pin:
    """Write the copy that serves for an upstream skill, if it needs one. Return its new pin."""
    if rewrites is None:
        return original.pin._replace(rewritten=None, rewritten_tree=None)
    folder = layout.rewritten_folder(original.source, original.key)
    copy = apply_rewrites(pristine, rewrites)
    _keep_if_damaged(change, folder, successor=copy)
    if changed_paths(change.library.read_or_nothing(folder), copy):
        node = change.draft.write(folder, copy)
    else:
        node = change.draft.store(folder, copy)
    differing = {path: fingerprint(copy[path].data) for path in changed_paths(pristine, copy)}
    return original.pin._replace(rewritten=differing, rewritten_tree=node.id)


def followed_paths(
    change: Change, original: Original, base: Tree, tree: Tree, record: Provenance
) -> tuple[Tree, Provenance]:
    """Return a fork and its record with the rewritten paths up to date.

    A line that the fork has edited stays as it is.
    """
    rewrites = fork_rewrites(change.library, original, base, absolute_places(base, record))
    if rewrites == record.rewrites:
        return tree, record
    from skillman._merge.trees import Strategy, merge_trees

    then, now = apply_rewrites(base, record.rewrites), apply_rewrites(base, rewrites)
    followed = forks.new_provenance(change, original.key, base, record.origin, rewrites)
    merged = merge_trees(then, tree, now, Strategy(side="ours")).tree
    return merged, followed._replace(baselines=record.baselines)


def _refresh_fork(change: Change, original: Original, fork: Verdict) -> None:
    if fork.provenance and change.library.has_sound_base(fork.key, fork.provenance):
        base = change.library.read_base(fork.key, fork.provenance)
        tree, record = followed_paths(change, original, base, fork.tree, fork.provenance)
        if record != fork.provenance:
            forks.write_revision(change, fork.key, tree, record)


def _keep_if_damaged(change: Change, folder: str, successor: Tree) -> None:
    """Set aside a served copy that is about to go, if it has an edit that was not captured."""
    if folder in change.damaged:
        found = change.draft.read_folder(folder)
        if found and found != successor:
            change.set_aside(layout.key_at(folder), found, f"{folder} could not be forked")
