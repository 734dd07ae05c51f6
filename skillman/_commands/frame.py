"""The frame around every changing command: lock, recover, capture, the work, relink, apply."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

from skillman._credentials import without_credentials
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.objects import Objects, scratch_objects
from skillman._git.repository import Repository, create_repository, explaining_git_errors
from skillman._library import sandbox
from skillman._library.apply import Done, apply, exclusive, recover
from skillman._library.attributes import ATTRIBUTES
from skillman._library.capture import capture_edits
from skillman._library.change import Change
from skillman._library.config import TEMPLATE
from skillman._library.draft import Draft
from skillman._library.hook_settings import install_at_start
from skillman._library.marks import follow_marks, follow_swaps, marked_now
from skillman._library.plan import Plan, Step
from skillman._library.relink import relink
from skillman._library.report import Options, PathChange
from skillman._skill.tree import LINK
from skillman._sources.opening import Sources

_MOST_NAMED = 3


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
    """Yield a change to draft. It is applied when the block ends, unless that raises.

    `create` starts a library where there is none. `capture` first moves in-place edits into forks.
    In `summary`, `{skills}` stands for the skills that the report names. `looked_at` is given
    every path that is read. `in_sandbox_too` goes on where git's folder is read-only.
    """
    with explaining_git_errors(), ExitStack() as stack:
        if create and place.git_dir is None and not options.dry_run:
            create_repository(place.root)
            place = layout.place_at(place.root)
        repository: Repository | None
        recovery = []
        is_sandboxed = not options.dry_run and bool(place.git_dir) and sandbox.is_read_only(place)
        if options.dry_run:
            repository = Repository(place) if place.git_dir else None
            objects = _rehearsal_objects(stack, repository)
        elif is_sandboxed:
            if not in_sandbox_too:
                raise sandbox.read_only_error(place)
            repository = stack.enter_context(sandbox.scratch_repository(place))
            objects = repository.objects
        else:
            repository = Repository(place)
            stack.enter_context(exclusive(place))
            objects, recovery = repository.objects, recover(place)

        sources = sources or Sources(place, options.progress)
        draft = Draft(place, objects)
        draft.looked_at = looked_at
        change = Change(draft, options, summary, sources, repository)
        if is_sandboxed:
            change.commits_later, change.commits = change.commits, False
        if repository and change.commits:
            _commit_sandbox_edits(change, repository)
        change.draft.ask_git_ahead()
        if repository and change.commits:
            repository.require_committable()
        change.report.notices += recovery
        is_new = create and change.draft.kind(layout.CONFIG) is None
        if create:
            _write_missing_files(change)
        marked = marked_now(change) if capture else {}
        if capture:
            capture_edits(change)
        change.marked = marked
        yield change
        if not change.refused:
            if is_new and options.hook:
                # Only now, since the command may have chosen the agents.
                install_at_start(change)
            follow_marks(change, change.marked)
            follow_swaps(change)
            _finish(change, is_sandboxed=is_sandboxed)


def _rehearsal_objects(stack: ExitStack, repository: Repository | None) -> Objects:
    """Return a store for a dry run's objects, which lasts as long as the stack."""
    scratch = stack.enter_context(TemporaryDirectory(prefix="skillman-"))
    return repository.rehearsal_objects(scratch) if repository else scratch_objects(scratch)


def _write_missing_files(change: Change) -> None:
    """Draft the files that every library has."""
    draft = change.draft
    if draft.kind(layout.CONFIG) is None:
        draft.write_file(layout.CONFIG, TEMPLATE.encode())
        hint = (
            "Keep formatters off its pristine and generated files. In .prettierignore and the "
            f"like, add: {layout.UPSTREAM}/ {layout.STORE}/.*/ .agents/ .claude/skills/"
        )
        change.tell("note", "formatters", f"started a library in {change.place.root}", hint=hint)
    if draft.kind(layout.ATTRIBUTES) is None:
        draft.write_file(layout.ATTRIBUTES, ATTRIBUTES)
    if draft.kind(layout.LOCK) is None and not draft.entries(layout.UPSTREAM):
        change.start_lock()


def _commit_sandbox_edits(outer: Change, repository: Repository) -> None:
    """Give the edits that were made in a sandbox a commit of their own, before anything else."""
    keys = sandbox.pending_skills(outer.place)
    if outer.report.dry_run or not keys:
        return
    repository.require_committable()
    draft = Draft(outer.place, repository.objects)
    change = Change(draft, Options(commit=True), "improve {skills}", outer.sources, repository)
    for skill in map(change.evaluate().get, keys):
        if skill and skill.local:
            change.did(skill.key, "committed")
            for path in (skill.local, *layout.own_paths(skill.key), layout.ATTRIBUTES):
                draft.keep(path)
    _finish(change, is_sandboxed=False)
    sandbox.forget_pending(outer.place, keys)
    outer.report.notices += change.report.notices
    if commit := change.report.commit:
        message = f"`{change.report.summary}`, made in a sandbox, is committed as {commit[:7]}"
        outer.tell("note", "committed", message)


def _finish(change: Change, *, is_sandboxed: bool) -> None:
    """Work out the links, turn the draft into a plan, and apply it unless this is a dry run."""
    change.write_lock()
    shared_links = relink(change)
    plan, report, repository = _plan(change), change.report, change.repository
    report.summary = plan.summary
    report.changes = [_describe(step) for step in plan.steps if step.before != step.after]
    if report.dry_run or repository is None:
        return
    has_work = report.changes or plan.commit or plan.refs or plan.moves
    if is_sandboxed:
        if has_work:
            report.notices += sandbox.apply_in_sandbox(change, repository, plan).notices
        return
    with shared_links.kept_in_git():
        if has_work:
            _record(change, apply(change.draft, repository, plan))


def _record(change: Change, done: Done) -> None:
    """Put what was applied into the report."""
    if done.operation.plan.own_steps:
        change.report.operation = done.operation.id
    change.report.commit = done.operation.commit
    change.report.notices += done.notices


def _plan(change: Change) -> Plan:
    """Return the plan of a change: its steps, its commit and its refs."""
    repository = change.repository
    names = list(dict.fromkeys(outcome.name for outcome in change.report.skills))
    named = ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} skills"
    summary = without_credentials(change.report.summary.replace("{skills}", named).strip())
    plan = Plan(summary=summary, skills=names, steps=[], commit={}, refs={}, generated=[])
    if repository and not change.report.dry_run:
        for name, new in change.draft.refs.items():
            if (old := repository.ref(name)) != new:
                plan.refs[name] = [old, new]
        if change.commits:
            from skillman._library.commit import commit_of

            paths, staged = commit_of(change, repository, change.draft.steps())
            plan = plan._replace(commit=paths, staged=staged)
    # Working out the commit may have added to the draft.
    return plan._replace(
        steps=change.draft.steps(),
        generated=sorted(change.generated),
        undoes=change.undoes,
        moves=change.moves,
        withheld=change.withheld,
        details=without_credentials("\n\n".join(change.details)),
        overview=without_credentials(_overview(change)),
    )


def _overview(change: Change) -> str:
    """Return what the commit message says of a change that moves a source or merges a fork."""
    report = change.report
    if not (report.sources or any(outcome.action == "merged" for outcome in report.skills)):
        return ""
    from skillman._library.overview import Overview

    def is_shared(name: str | None) -> bool:
        return not (name and change.draft.is_of_ignored_skill(layout.local_folder(name)))

    skills = [outcome for outcome in report.skills if is_shared(outcome.name)]
    # A hint is for whoever ran the command, and may name a folder of their machine.
    notices = [replace(notice, hint="") for notice in report.notices if is_shared(notice.skill)]
    return Overview(replace(report, skills=skills, notices=notices)).text()


def _describe(step: Step) -> PathChange:
    """Return a step of the plan as the report has it."""
    if step.after is None:
        return PathChange(step.path, "delete")
    if step.after.mode == LINK:
        return PathChange(step.path, "link")
    return PathChange(step.path, "replace" if step.before else "create")
