"""`restore`: bringing back what a fork has lost, or the bytes that upstream shipped."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from skillman._commands.frame import changing
from skillman._errors import NotFoundError, SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.records import CorruptError
from skillman._git.objects import Node
from skillman._git.patches import patch
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, gate_failures
from skillman._library.history import own_operations
from skillman._library.last_good import last_good
from skillman._library.notices import failure_notices
from skillman._library.pristine import pristine_base, pristine_original
from skillman._library.provenance import Provenance, parse_provenance
from skillman._library.report import Options, Outcome, Report
from skillman._library.snapshot import CommitSnapshot
from skillman._merge.values import FileMerge
from skillman._skill.header import skill_file
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import FOLDER, Tree, changed_paths, with_lf

_KEPT = "its last state that passed, which was not committed"


def restore(place: Place, options: Options, name: str, revision: str | None = None) -> Report:
    """Bring back the files that fail. Given a revision and no failure, bring back all of them."""
    with changing(place, options, "restore {skills}") as change:
        verdict = change.evaluate().find(name)
        if verdict.kind in ("fork", "learned") and verdict.provenance is None:
            _restore_provenance(change, verdict.key)
            verdict = change.evaluate().find(name)
        if revision:
            _restore_from(change, verdict, revision)
        elif verdict.failures and verdict.provenance:
            _restore_failing(change, verdict, verdict.provenance)
        elif verdict.failures:
            _restore_from(change, verdict, "HEAD")
        elif not change.report.skills:
            change.did(verdict.key, "unchanged", "nothing in it fails the gate")
        change.report.notices += failure_notices(change.evaluate().find(verdict.key))
    return change.report


def restore_pristine(place: Place, options: Options) -> Report:
    """Put back every upstream copy and base that a formatter, or anything else, has changed."""
    with changing(place, options, "restore pristine copies", capture=False) as change:
        library = change.library

        def put_back(key: str, folder: str, pristine: Tree) -> None:
            change.draft.write(folder, pristine)
            change.did(key, "restored", f"{folder}; `skillman undo` brings back what was there")

        for original in library.every_original():
            with change.attempt(partial(change.tell_error, "not-restored", skill=original.key)):
                if not library.is_untouched(original.folder, original.pin):
                    put_back(original.key, original.folder, pristine_original(change, original))
        for key in change.evaluate().local_keys():
            with change.attempt(partial(change.tell_error, "not-restored", skill=key)):
                provenance = library.provenance(key)
                if provenance and not library.has_sound_base(key, provenance):
                    put_back(key, layout.base_folder(key), pristine_base(change, key, provenance))
    return change.report


def _restore_failing(change: Change, verdict: Verdict, provenance: Provenance) -> None:
    """Take the failing files from the newest earlier state that passes, or else from the base."""
    key = verdict.key
    for label, state in _earlier_states(change, key, provenance):
        tree = _with_files_of(verdict, state)
        if not gate_failures(key, tree, change.library.guard(key, provenance, tree)):
            _write(change, verdict, tree, label)
            return
    base = apply_rewrites(pristine_base(change, key, provenance), provenance.rewrites)
    tree = _with_files_of(verdict, base)
    _write(change, verdict, tree, "the base")
    vouched, unedited = provenance.baseline.outline.sizes, provenance.copy.outline.sizes
    failing = sorted({failure.path for failure in verdict.failures})
    if dropped := [path for path in failing if vouched.get(path) != unedited.get(path)]:
        message = f"no commit passes, so the fork's own edits to {', '.join(dropped)} are not back"
        change.tell("warning", "dropped", message, key)
        forks.write_revision(change, key, tree, forks.rebaselined(key, provenance, tree))


def _restore_from(change: Change, verdict: Verdict, revision: str) -> None:
    """Take a skill's failing files from a commit, or all of its files if none fails."""
    repository = change.repository
    commit = repository.commit_at(revision) if repository else None
    node = repository.node_at(commit, verdict.local) if repository and verdict.local else None
    if node is None or node.mode != FOLDER:
        raise NotFoundError(
            f"'{revision}' is no commit with a local copy of '{verdict.key}'.",
            f"`skillman log {verdict.key}` lists the commits.",
        )
    state = change.draft.objects.read_tree(node)
    _write(change, verdict, _with_files_of(verdict, state) if verdict.failures else state, revision)


def _restore_provenance(change: Change, key: str) -> None:
    """Bring back the newest committed records that describe the present base."""
    repository, base = change.repository, change.library.read_or_nothing(layout.base_folder(key))
    paths = [layout.provenance_file(key), layout.baseline_file(key)]
    for commit in repository.touching(paths) if repository else ():
        files = CommitSnapshot(change.place, change.draft.objects, commit.tree)
        record, baseline = map(files.read_file, paths)
        with suppress(CorruptError):
            provenance = parse_provenance(record or b"", key, baseline)
            if change.library.matches(base, provenance.base.files):
                change.draft.write_file(layout.provenance_file(key), record or b"")
                if baseline:
                    change.draft.write_file(layout.baseline_file(key), baseline)
                else:
                    change.draft.remove(layout.baseline_file(key))
                change.did(key, "restored", f"its provenance, from commit {commit.id[:7]}")
                return
    raise SkillmanError(
        f"No commit has usable provenance for '{key}'.", f"`skillman accept {key}` rebuilds it."
    )


def _earlier_states(change: Change, key: str, provenance: Provenance) -> Iterator[tuple[str, Tree]]:
    """Yield a skill's states from commits and then from operations, newest first, with a label.

    The state that `sync` last kept comes just before the commit that it was an edit of. They are
    all on the present base, since an older one would undo merges for good.
    """
    folder, base_folder = layout.local_folder(key), layout.base_folder(key)
    base, objects = Node(FOLDER, provenance.base.tree), change.draft.objects
    kept = last_good(change, key, base.id)
    if kept and kept.committed is None:
        yield _KEPT, kept.tree
    if repository := change.repository:
        for commit in repository.touching([folder, base_folder]):
            node = repository.node_at(commit, folder)
            if kept and node and node == kept.committed:
                yield _KEPT, kept.tree
            if node and node.mode == FOLDER and repository.node_at(commit, base_folder) == base:
                yield f"commit {commit.id[:7]}", objects.read_tree(node)
    for operation in own_operations(change.place):
        after = {step.path: step.after for step in operation.plan.steps}
        node = after.get(folder)
        if node and after.get(base_folder) == base and (tree := objects.find_tree(node.id)):
            yield f"operation {operation.id}", tree


def _with_files_of(verdict: Verdict, state: Tree) -> Tree:
    """Return a skill's files, with each one that fails taken from another state of it."""
    tree = dict(verdict.tree)
    for failure in verdict.failures:
        path = (skill_file(state) or "") if failure.path.lower() == "skill.md" else failure.path
        if path in state:
            displaced = [p for p in tree if p.startswith(f"{path}/") or path.startswith(f"{p}/")]
            for other in (failure.path, *displaced):
                tree.pop(other, None)
            tree[path] = state[path]
        elif failure.rule == "markers":
            tree.pop(failure.path, None)
    return tree


def _write(change: Change, verdict: Verdict, tree: Tree, label: str) -> None:
    """Put restored files into a skill's folder. `label` says where they came from."""
    assert verdict.local
    tree = change.draft.privacy.of(verdict.local).without_private_files(tree)
    change.draft.write(verdict.local, tree)
    files = tuple(
        FileMerge(path, "restored", _what_drops(verdict.tree, tree, path))
        for path in changed_paths(verdict.tree, tree)
    )
    change.report.skills.append(Outcome(verdict.key, "restored", f"from {label}", files))
    if change.report.dry_run:
        change.report.diff += patch(verdict.tree, tree, verdict.local)


def _what_drops(old: Tree, new: Tree, path: str) -> str:
    """Say how many lines of a file a restore takes away, if any."""
    before, after = (
        set(with_lf(tree[path].data).split(b"\n")) if path in tree else set() for tree in (old, new)
    )
    count = sum(1 for line in before - after if line.strip())
    return f"drops {count} newer line(s), which `skillman undo` brings back" if count else ""
