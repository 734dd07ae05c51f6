"""Agents write through the links. An edit made to a copy that skillman owns moves into a fork."""

from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.skills.guarding import create_fork
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.rewriting import rewrites_for
from skillman._operations.skills.rewritten import write_rewritten
from skillman._rules.gate.judge import judge
from skillman._rules.gate.markers import marked_files
from skillman._rules.skill.rewrite import apply_rewrites, without_rewrites
from skillman._rules.tree import Tree, changed_paths
from skillman._storage import layout
from skillman._storage.copies import Copy, read_copies, record_path
from skillman._storage.git.repository import unfinished_git_work
from skillman._storage.serving import Standing, Survey
from skillman._storage.view import Original


def capture_edits(change: Change) -> None:
    def leave(folder: str, error: SkillmanError) -> None:
        change.damaged.add(folder)
        message = f"{folder} has changed, and was left so: {error.message}"
        change.tell("error", "edited-in-place", message, folder.rpartition("/")[2], error.hint)

    for copy in read_copies(change.draft).values():
        with change.attempt(partial(leave, copy.path)):
            _return_copy(change, copy)
    survey = None
    for originals in change.library.originals.values():
        for original in originals:
            with change.attempt(partial(leave, original.folder)):
                tree = change.draft.read_folder(original.folder)
                if not (tree and change.library.is_pristine(tree, original.pin)):
                    # A second source's copy of this name must see the fork that the first made.
                    survey = change.survey() if survey is None or originals[1:] else survey
                    _capture(change, survey, original, tree, original.folder)
            if original.serving != original.folder:
                with change.attempt(partial(leave, original.serving)):
                    _capture_rewritten(change, original)


def _capture_rewritten(change: Change, original: Original) -> None:
    tree = change.draft.read_folder(original.serving)
    if tree and change.library.is_pristine(tree, original.served_pin):
        return
    pristine, pinned = pristine_original(change, original), change.library.lock[original.source]
    pin, rewrites = write_rewritten(change, original, pristine)
    edited = without_rewrites(tree or {}, pristine, rewrites)
    if edited and changed_paths(edited, pristine):
        _capture(change, change.survey(), original, edited, original.serving)
    if pin != original.pin:
        change.pin(original.source, pinned._replace(skills=pinned.skills | {original.key: pin}))


def _return_copy(change: Change, copy: Copy) -> None:
    """Carry an edit of a served copy to the folder that it was made from."""
    draft, key = change.draft, copy.path.rpartition("/")[2]
    edited = draft.read_folder(copy.path)
    if not edited or change.library.is_pristine(edited, copy):
        return
    copied, origin = draft.objects.find_tree(copy.tree), draft.read_folder(copy.origin)
    edited = draft.modes.with_modes(edited, {path: it.mode for path, it in (copied or {}).items()})
    merged = _merged(copied, origin, edited) if copied and origin else None
    if merged is None or copy.origin.startswith(layout.STAND_IN):
        change.set_aside(key, edited, f"{copy.path} could not be merged into {copy.origin}")
    else:
        draft.write(copy.origin, merged)
        change.did(key, "captured", f"the edit to {copy.path} is now in the library")
    draft.remove(copy.path)
    draft.remove(record_path(change.place, copy.path))


def _capture(
    change: Change, survey: Survey, original: Original, edited: Tree | None, folder: str
) -> None:
    key = original.key
    if edited and unfinished_git_work(change.place) and marked_files(edited):
        raise SkillmanError(
            "git has left a conflict in it", "Take one side of it, and of the lock."
        )
    pristine = pristine_original(change, original)
    change.draft.write(original.folder, pristine)
    standing = survey.find(key)
    if not edited:
        change.did(key, "restored", f"{folder} was missing")
    elif standing.local is None:
        create_fork(change, original, pristine, edited)
        change.did(key, "forked", f"it was edited in {folder}")
    elif obstacle := _fold_into_fork(change, standing, original, pristine, edited):
        change.set_aside(key, edited, f"it was made in {folder}, and {obstacle}")
    else:
        change.did(key, "captured", f"the edit to {folder} is now in the fork")


def _fold_into_fork(
    change: Change, fork: Standing, original: Original, pristine: Tree, edited: Tree
) -> str | None:
    """Merge an edit into the fork, or say why not."""
    library = change.library
    if fork.failures:
        return "the fork is out of service"
    if not fork.provenance or fork.original != original:
        return f"{fork.local} is not a fork of that copy"
    before, after = (
        apply_rewrites(t, rewrites_for(library, original, t)) for t in (pristine, edited)
    )
    merged = _merged(before, fork.tree, after)
    if merged is None:
        return "it conflicts with the fork"
    outline = library.outlines.of(merged, fork.key)
    guard = library.guard(fork.key, fork.provenance, fork.tree)
    if not fork.human and (failures := judge(fork.key, merged, outline, guard)):
        return f"the fork would fail the gate with it: {failures[0].message}"
    change.draft.write(layout.local_folder(fork.key), merged)
    return None


def _merged(base: Tree, ours: Tree, theirs: Tree) -> Tree | None:
    from skillman._rules.merge.trees import merge_trees

    result = merge_trees(base, ours, theirs)
    return None if result.conflicts else result.tree
