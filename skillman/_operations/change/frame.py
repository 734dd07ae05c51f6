"""The frame around every changing operation: lock, recover, capture, the work, relink, commit."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from tempfile import TemporaryDirectory

from skillman._credentials import without_credentials
from skillman._operations.change import sandbox
from skillman._operations.change.capture import capture_edits
from skillman._operations.change.change import Change
from skillman._operations.change.hook_settings import install_at_start
from skillman._operations.change.options import Options
from skillman._operations.change.relink import relink
from skillman._operations.change.report import PathChange
from skillman._operations.skills.marking import follow_marks
from skillman._rules.notice import Notice
from skillman._rules.tree import LINK
from skillman._storage import layout
from skillman._storage.config import TEMPLATE
from skillman._storage.files.disk import Disk
from skillman._storage.files.draft import Draft
from skillman._storage.files.plan import Plan, Step
from skillman._storage.files.transaction import Done, carry_out, exclusive, recover
from skillman._storage.git.objects import Node
from skillman._storage.git.repository import (
    Repository,
    create_repository,
    explaining_git_errors,
    scratch_objects,
)
from skillman._storage.layout import Place
from skillman._storage.sources.opening import Sources
from skillman._storage.view import LibraryView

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
    looked_at: set[str] | None = None,
    in_sandbox_too: bool = False,
) -> Iterator[Change]:
    """Yield a change to draft. It is carried out when the block ends, unless that raises.

    `create` starts a library where there is none. `capture` first moves in-place edits into forks.
    In `summary`, `{skills}` stands for the skills that the report names. `looked_at` is given
    every path that is read. `in_sandbox_too` goes on where git's folder is read-only.
    """
    with ExitStack() as stack:
        stack.enter_context(explaining_git_errors())
        if create and place.git_dir is None and not options.dry_run:
            create_repository(place.root)
            place = layout.place_at(place.root)
        repository = Repository(place) if place.git_dir or not options.dry_run else None
        is_sandboxed = not options.dry_run and sandbox.is_read_only(place)
        if is_sandboxed:
            if not in_sandbox_too:
                raise sandbox.read_only_error(place)
            repository = stack.enter_context(sandbox.scratch_repository(place))
            objects, recovery = repository.objects, []
        elif repository and not options.dry_run:
            stack.enter_context(exclusive(place))
            objects, recovery = repository.objects, _recover(place)
        else:
            scratch = stack.enter_context(TemporaryDirectory(prefix="skillman-"))
            objects, recovery = scratch_objects(scratch, repository), []
        sources = sources or Sources(place, options.progress)
        draft = Draft(place, objects)
        draft.looked_at = looked_at
        change = Change(draft, options, summary, sources, repository)
        commits_later, change.commits = change.commits, change.commits and not is_sandboxed
        if repository and change.commits:
            repository.require_committable()
            _commit_pending(change, repository)
        change.report.notices += recovery
        is_new = create and draft.kind(layout.CONFIG) is None
        if create:
            _scaffold(change)
        if capture:
            capture_edits(change)
        yield change
        if not change.refused:
            if is_new and options.hook:
                # Only now, since the command may have chosen the agents.
                install_at_start(change)
            follow_marks(change)
            in_sandbox = partial(sandbox.carry_out_in_sandbox, commits=commits_later)
            _finish(change, in_sandbox if is_sandboxed else _carry_out)


def recover_if_needed(place: Place) -> list[Notice]:
    """Settle an interrupted operation, for callers that read before they change."""
    if not os.path.exists(place.journal):
        return []
    with explaining_git_errors(), exclusive(place):
        return _recover(place)


def _recover(place: Place) -> list[Notice]:
    if not os.path.exists(place.journal):
        return []
    disk = Disk(place)
    LibraryView(disk)  # It gives the disk its ignore patterns.
    done = recover(disk)
    result = "finished" if done.is_finished else "rolled back"
    message = f"an interrupted `{done.operation.plan.summary}` was {result}"
    return [Notice("note", "recovered", message), *_displaced(done)]


def _displaced(done: Done) -> list[Notice]:
    return [
        Notice("warning", "set-aside", f"another file is at {wanted}, so yours is now {found}")
        for wanted, found in done.displaced
    ]


def _scaffold(change: Change) -> None:
    if change.draft.kind(layout.CONFIG) is None:
        change.draft.write_file(layout.CONFIG, TEMPLATE.encode())
        change.tell(
            "note",
            "formatters",
            f"started a library in {change.place.root}",
            hint="Keep formatters off its pristine and generated files. In .prettierignore and the "
            f"like, add: {layout.UPSTREAM}/ {layout.STORE}/.*/ .agents/ .claude/skills/",
        )
    if change.draft.kind(layout.ATTRIBUTES) is None:
        change.draft.write_file(layout.ATTRIBUTES, ATTRIBUTES)
    if change.draft.kind(layout.LOCK) is None and not change.draft.entries(layout.UPSTREAM):
        change.start_lock()


def _commit_pending(outer: Change, repository: Repository) -> None:
    """Edits that were made in a sandbox get a commit of their own, before anything else."""
    if outer.report.dry_run or not (keys := sandbox.pending_skills(outer.place)):
        return
    draft = Draft(outer.place, repository.objects)
    change = Change(draft, Options(commit=True), "improve {skills}", outer.sources, repository)
    for skill in filter(None, map(change.survey().get, keys)):
        if skill.local:
            change.did(skill.key, "committed")
            for path in (
                skill.local,
                layout.base_folder(skill.key),
                layout.provenance_file(skill.key),
            ):
                draft.keep(path)
    _finish(change, _carry_out)
    sandbox.forget_pending(outer.place, keys)
    outer.report.notices += change.report.notices
    if commit := change.report.commit:
        message = f"`{change.report.summary}`, made in a sandbox, is committed as {commit[:7]}"
        outer.tell("note", "committed", message)


def _carry_out(change: Change, repository: Repository, plan: Plan) -> Done:
    done = carry_out(change.draft, repository, plan)
    change.report.operation = done.operation.id if plan.own_steps else None
    change.report.commit = done.operation.commit
    return done


def _finish(change: Change, carry: Callable[[Change, Repository, Plan], Done]) -> None:
    change.write_lock()
    shared_links = relink(change)
    plan, report = _plan(change), change.report
    report.summary = plan.summary
    report.changes = [_describe(step) for step in plan.steps if step.before != step.after]
    if report.dry_run or change.repository is None:
        return
    # Saved first, so that encoding the cache does not add to a large commit's peak memory.
    change.library.outlines.save()
    with shared_links.kept_in_git() if carry is _carry_out else nullcontext():
        if report.changes or plan.commit or plan.refs or plan.moves:
            report.notices += _displaced(carry(change, change.repository, plan))


def _plan(change: Change) -> Plan:
    repository = change.repository
    names = list(dict.fromkeys(outcome.name for outcome in change.report.skills))
    summary = change.report.summary.replace("{skills}", _name_a_few(names)).strip()
    summary = without_credentials(summary)
    commit: dict[str, Node | None] = {}
    staged: dict[str, Node | None] = {}
    refs: dict[str, tuple[str | None, str | None]] = {}
    if repository and not change.report.dry_run:
        refs = {name: (repository.ref(name), new) for name, new in change.draft.refs.items()}
        refs = {name: (old, new) for name, (old, new) in refs.items() if old != new}
        if change.commits:
            from skillman._operations.change.commit import commit_of

            commit, staged = commit_of(change, repository, change.draft.steps())
    return Plan(
        *(summary, names, change.draft.steps(), commit, refs, sorted(change.generated)),
        *(change.undoes, staged, change.moves, change.withheld),
    )


def _name_a_few(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{len(names)} skills"


def _describe(step: Step) -> PathChange:
    if step.after is None:
        return PathChange(step.path, "delete")
    action = "link" if step.after.mode == LINK else "replace" if step.before else "create"
    return PathChange(step.path, action)
