"""`restore`: bringing back what a fork has lost, or the bytes that upstream shipped."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

from skillman._errors import NotFoundError, SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.history import own_operations
from skillman._operations.change.options import Options
from skillman._operations.change.report import Outcome, Report
from skillman._operations.skills import guarding
from skillman._operations.skills.notices import failure_notices
from skillman._operations.skills.pristine import pristine_base, pristine_original
from skillman._rules.gate.judge import judge
from skillman._rules.merge.values import FileMerge
from skillman._rules.skill.header import skill_file
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import FOLDER, Tree, changed_paths, fingerprint, fingerprints, with_lf
from skillman._storage import layout
from skillman._storage.git.objects import Node, node_of
from skillman._storage.layout import Place
from skillman._storage.provenance import Provenance, parse_provenance
from skillman._storage.records import CorruptError
from skillman._storage.serving import Standing


def restore(place: Place, options: Options, name: str, revision: str | None = None) -> Report:
    """Bring back the files that fail. Given a revision and no failure, bring back all of them."""
    with changing(place, options, "restore {skills}") as change:
        standing = change.survey().find(name)
        if standing.kind in ("fork", "learned") and standing.provenance is None:
            _restore_provenance(change, standing.key)
            standing = change.survey().find(name)
        if revision:
            _restore_from(change, standing, revision)
        elif standing.failures and standing.provenance:
            _restore_failing(change, standing, standing.provenance)
        elif standing.failures:
            _restore_from(change, standing, "HEAD")
        elif not change.report.skills:
            change.did(standing.key, "unchanged", "nothing in it fails the gate")
        change.report.notices += failure_notices(change.survey().find(standing.key))
    return change.report


def restore_pristine(place: Place, options: Options) -> Report:
    """Put back every upstream copy and base that a formatter, or anything else, has changed."""
    with changing(place, options, "restore pristine copies", capture=False) as change:
        library = change.library

        def put_back(key: str, folder: str, pristine: Tree) -> None:
            change.draft.write(folder, pristine)
            change.did(key, "restored", f"{folder}; `skillman undo` brings back what was there")

        for original in (each for originals in library.originals.values() for each in originals):
            with change.attempt(partial(change.tell_error, "not-restored", skill=original.key)):
                if not library.is_pristine(
                    change.draft.read_folder(original.folder) or {}, original.pin
                ):
                    put_back(original.key, original.folder, pristine_original(change, original))
        for key in change.survey().local_names():
            with change.attempt(partial(change.tell_error, "not-restored", skill=key)):
                provenance, folder = library.provenance(key), layout.base_folder(key)
                found = change.draft.read_folder(folder) or {}
                if provenance and not library.matches(found, provenance.base_files):
                    put_back(key, folder, pristine_base(change, key, provenance))
    return change.report


def _restore_failing(change: Change, standing: Standing, provenance: Provenance) -> None:
    key = standing.key
    for label, state in _earlier_states(change, key, provenance):
        tree = _with_files_of(standing, state)
        if not judge(
            key,
            tree,
            change.library.outlines.of(tree, key),
            change.library.guard(key, provenance, tree),
        ):
            _write(change, standing, tree, label)
            return
    base = apply_rewrites(pristine_base(change, key, provenance), provenance.rewrites)
    tree = _with_files_of(standing, base)
    _write(change, standing, tree, "the base")
    dropped = [
        path
        for path in sorted({failure.path for failure in standing.failures})
        if provenance.copy_files.get(path)
        != (fingerprint(base[path].data) if path in base else None)
    ]
    if dropped:
        message = f"no commit passes, so the fork's own edits to {', '.join(dropped)} are not back"
        change.tell("warning", "dropped", message, key)
        record = guarding.rebaselined(change.library, key, provenance, tree)
        guarding.write_guarded(change, key, tree, record, same_base=True)


def _restore_from(change: Change, standing: Standing, revision: str) -> None:
    repository = change.repository
    commit = repository.commit_at(revision) if repository else None
    node = repository.node_at(commit, standing.local) if repository and standing.local else None
    if node is None or node.mode != FOLDER:
        raise NotFoundError(
            f"'{revision}' is no commit with a local copy of '{standing.key}'.",
            f"`skillman log {standing.key}` lists the commits.",
        )
    state = change.draft.objects.read_tree(node)
    _write(
        change, standing, _with_files_of(standing, state) if standing.failures else state, revision
    )


def _restore_provenance(change: Change, key: str) -> None:
    path, base = layout.provenance_file(key), change.draft.read_folder(layout.base_folder(key))
    for label, node in _committed(change, path, None):
        data = change.draft.objects.read_file(node).data
        with suppress(CorruptError):
            if change.library.matches(base or {}, parse_provenance(data, key).base_files):
                change.draft.write_file(path, data)
                change.did(key, "restored", f"its provenance, from {label}")
                return
    raise SkillmanError(
        f"No commit has usable provenance for '{key}'.", f"`skillman accept {key}` rebuilds it."
    )


def _earlier_states(change: Change, key: str, provenance: Provenance) -> Iterator[tuple[str, Tree]]:
    """Only states on the present base: an older one would undo merges for good."""
    folder, objects = layout.local_folder(key), change.draft.objects
    base = (layout.base_folder(key), Node(FOLDER, provenance.base_tree))
    for label, node in _committed(change, folder, base):
        if node.mode == FOLDER:
            yield label, objects.read_tree(node)
    for operation in own_operations(change.place):
        for path, _, after in operation.plan.steps:
            tree = objects.find_tree(after.id) if path == folder and after else None
            if tree and fingerprints(tree) == provenance.copy_files:
                yield f"operation {operation.id}", tree


def _committed(
    change: Change, path: str, beside: tuple[str, Node] | None
) -> Iterator[tuple[str, Node]]:
    """Each distinct state of a path in history, newest first, while another path was as given."""
    if (repository := change.repository) is None:
        return
    seen = set()
    base_id = cache(lambda node: node and node_of(repository.objects.read(node)))
    for commit in repository.touching([path, *([beside[0]] if beside else [])]):
        node = repository.node_at(commit, path)
        fits = beside is None or base_id(repository.node_at(commit, beside[0])) == beside[1]
        if node and fits and node not in seen:
            seen.add(node)
            yield f"commit {commit.id[:7]}", node


def _with_files_of(standing: Standing, state: Tree) -> Tree:
    tree = dict(standing.tree)
    for failure in standing.failures:
        path = (skill_file(state) or "") if failure.path.lower() == "skill.md" else failure.path
        if path in state:
            displaced = [p for p in tree if p.startswith(f"{path}/") or path.startswith(f"{p}/")]
            for other in (failure.path, *displaced):
                tree.pop(other, None)
            tree[path] = state[path]
        elif failure.rule == "markers":
            tree.pop(failure.path, None)
    return tree


def _write(change: Change, standing: Standing, tree: Tree, label: str) -> None:
    assert standing.local
    tree = change.draft.privacy.of(standing.local).without_private_files(tree)
    change.draft.write(standing.local, tree)
    files = tuple(
        FileMerge(path, "restored", _what_drops(standing.tree, tree, path))
        for path in changed_paths(standing.tree, tree)
    )
    change.report.skills.append(Outcome(standing.key, "restored", f"from {label}", files))


def _what_drops(old: Tree, new: Tree, path: str) -> str:
    before, after = (
        set(with_lf(tree[path].data).split(b"\n")) if path in tree else set() for tree in (old, new)
    )
    count = sum(1 for line in before - after if line.strip())
    return f"drops {count} newer line(s), which `skillman undo` brings back" if count else ""
