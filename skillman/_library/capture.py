"""Capturing: the inverse of rendering. An edit to a copy that skillman made moves into a fork.

Agents write through the links, so such edits are the usual way in which a fork begins.
"""

import posixpath
from functools import partial

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._git.repository import unfinished_git_work
from skillman._library.change import Change
from skillman._library.copies import Copy, read_copies, record_path
from skillman._library.evaluate import Verdict, gate_failures
from skillman._library.forks import create_fork
from skillman._library.lock import Pin
from skillman._library.pristine import pristine_original
from skillman._library.refresh import write_served_copy
from skillman._library.render import depth_rewrites, render_fork, served_rewrites
from skillman._library.view import Original
from skillman._skill.rewrite import without_rewrites
from skillman._skill.tree import Tree, changed_paths


def capture_edits(change: Change) -> None:
    """Move every edit of a served copy or an original into a fork, and put the original back."""
    library = change.library
    git_work = _git_work_under_way(change)
    if git_work is None:
        # First, since such an edit may land in an original.
        for copy in read_copies(change.draft).values():
            with change.attempt(partial(_leave, change, copy.path)):
                _return_to_origin(change, copy)
    for original in library.every_original():
        copies = {original.folder: original.pin, original.serving: original.served_pin}
        for folder, pin in copies.items():
            if library.is_untouched(folder, pin):
                continue
            with change.attempt(partial(_leave, change, folder)):
                if git_work:
                    # What differs may be git's own half-done work, and nobody's edit.
                    message = f"git is in the middle of {git_work}"
                    raise SkillmanError(message, "Finish or abort that, and run `skillman sync`.")
                _capture(change, original, folder)


def _git_work_under_way(change: Change) -> str | None:
    if command := unfinished_git_work(change.place):
        return f"a {command}"
    if change.draft.status and change.draft.status.has_conflicts:
        return "a conflict"
    return None


def _leave(change: Change, folder: str, error: SkillmanError) -> None:
    """Report a copy that could not be captured, and keep later steps from overwriting it."""
    change.damaged.add(folder)
    message = f"{folder} has changed, and was left so: {error.message}"
    change.tell("error", "edited-in-place", message, layout.key_at(folder), error.hint)


def _return_to_origin(change: Change, copy: Copy) -> None:
    """Carry an edit of a copy in an agent's folder to the folder that it was made from."""
    draft = change.draft
    edited = draft.read_folder(copy.path)
    if not edited or change.library.is_pristine(edited, copy):
        return
    key = posixpath.basename(copy.path)
    copied, origin = draft.objects.find_tree(copy.tree), draft.read_folder(copy.origin)
    merged = None
    if copied and origin and not copy.origin.startswith(layout.STAND_IN):
        edited = draft.modes.with_modes(edited, {path: file.mode for path, file in copied.items()})
        unrendered = without_rewrites(edited, copied, depth_rewrites(copied, copy.way_to_root))
        merged = _merged(base=copied, ours=origin, theirs=unrendered)
    if merged is None:
        change.set_aside(key, edited, f"{copy.path} could not be merged into {copy.origin}")
    else:
        draft.write(copy.origin, merged)
        change.did(key, "captured", f"the edit to {copy.path} is now in the library")
    draft.remove(copy.path)
    draft.remove(record_path(change.place, copy.path))


def _capture(change: Change, original: Original, folder: str) -> None:
    """Restore one copy of an original, and move what was edited in it into the fork."""
    key, edited = original.key, change.draft.read_folder(folder)
    pristine = pristine_original(change, original)
    if folder == original.folder:
        change.draft.write(folder, pristine)
    else:
        rewrites = served_rewrites(change.library, original, pristine)
        _repin(change, original, write_served_copy(change, original, pristine, rewrites))
        edited = without_rewrites(edited or {}, pristine, rewrites or {})
        if not edited or not changed_paths(edited, pristine):
            return
    if not edited:
        change.did(key, "restored", f"{folder} was missing")
        return
    fork = change.local_verdict(key)
    if fork is None:
        create_fork(change, original, pristine, edited)
        change.did(key, "forked", f"it was edited in {folder}")
    elif obstacle := _fold_into_fork(change, fork, original, pristine, edited):
        change.set_aside(key, edited, f"it was made in {folder}, and {obstacle}")
    else:
        change.did(key, "captured", f"the edit to {folder} is now in the fork")


def _repin(change: Change, original: Original, pin: Pin) -> None:
    if pin.rewritten != original.pin.rewritten:
        pinned = change.library.lock[original.source]
        change.pin(original.source, pinned._replace(skills=pinned.skills | {original.key: pin}))


def _fold_into_fork(
    change: Change, fork: Verdict, original: Original, pristine: Tree, edited: Tree
) -> str | None:
    """Merge an edit into the fork. Return why not, if that cannot be done."""
    library = change.library
    if fork.failures:
        return "the fork is out of service"
    if not fork.provenance or fork.source != original.source:
        return f"{fork.local} is not a fork of that copy"
    before, after = render_fork(library, original, pristine), render_fork(library, original, edited)
    merged = _merged(base=before, ours=fork.tree, theirs=after)
    if merged is None:
        return "it conflicts with the fork"
    guard = library.guard(fork.key, fork.provenance, fork.tree)
    if not fork.human and (failures := gate_failures(fork.key, merged, guard)):
        return f"the fork would fail the gate with it: {failures[0].message}"
    change.draft.write(layout.local_folder(fork.key), merged)
    return None


def _merged(base: Tree, ours: Tree, theirs: Tree) -> Tree | None:
    """Merge three trees. Return None if they conflict."""
    from skillman._merge.trees import merge_trees

    result = merge_trees(base, ours, theirs)
    return None if result.conflicts else result.tree
