"""The frame around every changing operation: lock, recover, capture, the work, relink, commit."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from skillman._errors import SkillmanError
from skillman._operations.capture import capture_edits
from skillman._operations.change import Change, Options
from skillman._operations.relink import relink
from skillman._operations.report import PathChange, Report
from skillman._rules.notice import Notice
from skillman._rules.tree import LINK
from skillman._storage import layout
from skillman._storage.config import TEMPLATE
from skillman._storage.disk import Disk
from skillman._storage.draft import Draft
from skillman._storage.layout import Place
from skillman._storage.library import Library
from skillman._storage.objects import Node, Objects
from skillman._storage.plan import Plan, Step
from skillman._storage.repository import (
    Repository,
    create_repository,
    explaining_git_errors,
    scratch_objects,
    unfinished_git_work,
)
from skillman._storage.sources import Sources
from skillman._storage.transaction import carry_out, exclusive, recover

ATTRIBUTES = b"""\
# Skills are fingerprinted and merged by their bytes, so git must not convert them.
* -text -filter -ident -working-tree-encoding

# Where `merge.skillman.driver` is set, git merges skills as skillman does.
local/*/** merge=skillman
"""


@contextmanager
def changing(
    place: Place,
    options: Options,
    summary: str,
    *,
    create: bool = False,
    capture: bool = True,
    sources: Sources | None = None,
) -> Iterator[Change]:
    """Yield a change to draft. It is carried out when the block ends, unless that raises.

    `create` starts a library where there is none. `capture` first moves in-place edits into forks.
    In `summary`, `{skills}` stands for the skills that the report names.
    """
    with ExitStack() as stack:
        stack.enter_context(explaining_git_errors())
        if options.dry_run:
            scratch = stack.enter_context(TemporaryDirectory(prefix="skillman-"))
            objects, recovery = scratch_objects(scratch, place), None
        else:
            if create and place.git_dir is None:
                create_repository(place.root)
                place = layout.place_at(place.root)
            objects = Repository(place).objects
            stack.enter_context(exclusive(place))
            recovery = _recover(place)
        change = _begin(place, objects, options, summary, sources)
        change.report.notices += [recovery] if recovery else []
        if create:
            _scaffold(change)
        if capture:
            capture_edits(change)
        yield change
        if not change.refused:
            _finish(change)


def sync(place: Place, options: Options) -> Report:
    """Make the agents' folders true. It never commits."""
    with changing(place, options._replace(commit=False), "sync") as change:
        change.reports_every_quarantine = True
    return change.report


def recover_if_needed(place: Place) -> Notice | None:
    """Settle an interrupted operation, for callers that read before they change."""
    if not os.path.exists(place.journal):
        return None
    with explaining_git_errors(), exclusive(place):
        return _recover(place)


def _recover(place: Place) -> Notice | None:
    if not os.path.exists(place.journal):
        return None
    disk = Disk(place)
    Library(disk)  # It gives the disk its ignore patterns.
    operation, finished = recover(disk)
    result = "finished" if finished else "rolled back"
    return Notice("note", "recovered", f"an interrupted `{operation.plan.summary}` was {result}")


def _begin(
    place: Place, objects: Objects, options: Options, summary: str, sources: Sources | None
) -> Change:
    change = Change(
        Draft(place, objects), options, summary, sources or Sources(place, options.progress)
    )
    if change.commits and (command := unfinished_git_work(place)):
        raise SkillmanError(
            f"The repository is in the middle of a {command}, so skillman cannot commit.",
            f"Run `git {command} --continue` or `git {command} --abort` first, or add --no-commit.",
        )
    return change


def _scaffold(change: Change) -> None:
    if change.draft.kind(layout.CONFIG) is None:
        change.draft.write_file(layout.CONFIG, TEMPLATE.encode())
        change.tell(
            "note",
            "formatters",
            f"started a library in {change.place.root}",
            hint="Keep formatters off its pristine copies. In .prettierignore and the like, add: "
            f"{layout.UPSTREAM}/ {layout.BASE}/",
        )
    if change.draft.kind(layout.ATTRIBUTES) is None:
        change.draft.write_file(layout.ATTRIBUTES, ATTRIBUTES)
    if change.draft.kind(layout.LOCK) is None and not change.draft.entries(layout.UPSTREAM):
        change.start_lock()


def _finish(change: Change) -> None:
    change.write_lock()
    relink(change)
    plan, report = _plan(change), change.report
    report.summary = plan.summary
    report.changes = [_describe(step) for step in plan.steps if step.before != step.after]
    if report.dry_run or change.repository is None:
        return
    # Saved first, so that encoding the cache does not add to a large commit's peak memory.
    change.library.outlines.save()
    if report.changes or plan.commit or plan.refs:
        operation = carry_out(change.draft, change.repository, plan)
        report.operation = operation.id if plan.own_steps else None
        report.commit = operation.commit


def _plan(change: Change) -> Plan:
    steps, repository = change.draft.steps(), change.repository
    names = list(dict.fromkeys(outcome.name for outcome in change.report.skills))
    summary = change.report.summary.replace("{skills}", _name_a_few(names)).strip()
    commit: dict[str, Node | None] = {}
    refs: dict[str, tuple[str | None, str | None]] = {}
    if repository:
        refs = {name: (repository.ref(name), target) for name, target in change.refs.items()}
        refs = {name: (old, new) for name, (old, new) in refs.items() if old != new}
    if repository and change.commits:
        head = repository.head()
        for path, _, after in steps:
            if not os.path.isabs(path):
                node, tracked = change.committed_as.get(path, after), repository.node_at(head, path)
                # A link that replaces a copy is still hidden by the copy's own exclusion.
                name = f"{path}-link" if path in change.former_copies else path
                if tracked or (node and (_is_ours(path) or not repository.is_ignored(name))):
                    commit[path] = node
        if all(repository.node_at(head, path) == node for path, node in commit.items()):
            commit = {}
    return Plan(summary, names, steps, commit, refs, sorted(change.generated), change.undoes)


def _is_ours(path: str) -> bool:
    """A .gitignore must not hide the library from its own commits."""
    return path in (layout.CONFIG, layout.LOCK) or path.startswith(f"{layout.STORE}/")


def _name_a_few(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{len(names)} skills"


def _describe(step: Step) -> PathChange:
    if step.after is None:
        return PathChange(step.path, "delete")
    action = "link" if step.after.mode == LINK else "replace" if step.before else "create"
    return PathChange(step.path, action)
