"""`improve`: changing a skill, through the gate."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from skillman._commands.frame import changing
from skillman._errors import NotFoundError, SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.system import IS_WINDOWS
from skillman._git.command import GitError, run_git
from skillman._git.patches import patch
from skillman._git.repository import Commit, Repository, create_repository
from skillman._library import authoring
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.pristine import pristine_original
from skillman._library.provenance import parse_provenance
from skillman._library.reasons import read_reasons, write_reasons
from skillman._library.render import render_fork, served_rewrites
from skillman._library.report import Options, Outcome, Report, placed
from skillman._library.snapshot import CommitSnapshot, mode_of
from skillman._library.view import LibraryView
from skillman._library.writer import write_tree
from skillman._merge.values import FileMerge
from skillman._skill.header import SKILL_FILE, skill_file
from skillman._skill.hollowing import hollowing_warnings
from skillman._skill.notes import with_addition
from skillman._skill.rewrite import apply_rewrites, without_rewrites
from skillman._skill.tree import (
    LINK,
    File,
    Tree,
    changed_paths,
    decode,
    encode,
    executables,
    with_executables,
)

Edit = Callable[[str, Tree], Tree]
"""From a skill's key and files to its new files."""


def addition(section: str, text: str) -> Edit:
    """Add text at the end of a section of SKILL.md, which is made if there is none."""
    if not text.strip() or not section.strip("# "):
        raise SkillmanError("There is nothing to add.", "Give a section's title, and some text.")

    def edit(key: str, tree: Tree) -> Tree:
        file = skill_file(tree)
        if file is None:
            raise SkillmanError(f"'{key}' has no {SKILL_FILE}.", "Add one first.")
        added = with_addition(decode(tree[file].data), section, text)
        return {**tree, file: tree[file]._replace(data=encode(added))}

    return edit


def patching(diff: bytes) -> Edit:
    """Apply a unified diff, whose paths are from the skill's folder or lead through it."""

    def edit(key: str, tree: Tree) -> Tree:
        # With no link there, nothing can be written through one.
        files = {path: file for path, file in tree.items() if file.mode != LINK}
        with TemporaryDirectory(prefix="skillman-") as scratch:
            folder, patch_file = os.path.join(scratch, "skill"), os.path.join(scratch, "patch")
            create_repository(scratch + "/git")
            write_tree(folder, files)
            Path(patch_file).write_bytes(_with_one_line_end(diff))
            settings = ["-C", folder, "-c", "core.autocrlf=false", "-c", "core.attributesFile="]
            options = ["--recount", "--ignore-whitespace", "--whitespace=nowarn"]
            strip = f"-p{_leading_folders(decode(diff), key)}"
            try:
                run_git(scratch + "/git/.git", *settings, "apply", *options, strip, patch_file)
            except GitError as error:
                hint = f"Make it against the files in `skillman which {key}`."
                raise SkillmanError(f"The patch does not apply: {error.message}", hint) from None
            patched = (
                path for path in Path(folder).rglob("*") if not path.is_dir() or path.is_symlink()
            )
            result: Tree = {path.relative_to(folder).as_posix(): _read(path) for path in patched}
        if IS_WINDOWS:
            result = with_executables(result, executables(tree))
        links = {path: file for path, file in tree.items() if file.mode == LINK}
        return {**links, **result}

    return edit


def _with_one_line_end(diff: bytes) -> bytes:
    """Return a patch that ends in exactly one line end, as git wants and editors do not ensure."""
    if b"GIT binary patch" in diff:
        # There a blank line ends the data.
        return diff
    line_end = b"\r\n" if diff.endswith(b"\r\n") else b"\n"
    return diff.rstrip(b"\r\n") + line_end


def _read(path: Path) -> File:
    if path.is_symlink():
        return File(os.fsencode(path.readlink()), LINK)
    return File(path.read_bytes(), mode_of(path.stat()))


def _leading_folders(diff: str, key: str) -> int:
    """Return how many parts of the patch's paths come before the skill's own."""
    paths = re.findall(r"^(?:\+\+\+|---) \"?(?!/dev/null)([^\t\n]+)", diff, re.MULTILINE)
    parts = paths[0].split("/")[:-1] if paths else ["a"]
    if key in parts:
        return parts.index(key) + 1
    return 1 if parts[:1] in (["a"], ["b"]) else 0


def improve(place: Place, options: Options, name: str, edit: Edit, why: str = "") -> Report:
    """Edit a skill, forking it first if need be. If the gate refuses, nothing is written."""
    with changing(place, options, "improve {skills}", in_sandbox_too=True) as change:
        try:
            _improve(change, name, edit, why)
        except authoring.GateError as error:
            change.refuse(error.message, error.hint)
    return change.report


def improve_from(place: Place, options: Options, name: str, revision: str) -> Report:
    """Merge in the edits that another commit has to the same fork. A conflict waits as a merge."""
    with changing(place, options, "improve {skills}", in_sandbox_too=True) as change:
        try:
            _merge_other_fork(change, authoring.editable(change, name), revision)
        except authoring.GateError as error:
            change.refuse(error.message, error.hint)
    return change.report


def _improve(change: Change, name: str, edit: Edit, why: str = "") -> None:
    """Draft an edit, and report it. It is made to the copy that serves, as its author saw that."""
    skill, library = change.evaluate().find(name), change.library
    if skill.kind == "upstream" and skill.original:
        original = skill.original
        before = change.draft.read_folder(original.serving) or {}
        tree = after = edit(skill.key, before)
        if original.serving != original.folder:
            pristine = pristine_original(change, original)
            rewrites = served_rewrites(library, original, pristine)
            tree = without_rewrites(after, pristine, rewrites or {})
        tree = render_fork(library, original, tree)
    else:
        before = authoring.editable(change, name).tree
        tree = after = edit(skill.key, before)
    if before == after:
        change.did(skill.key, "unchanged", "it has that already")
        return
    skill = authoring.editable(change, name)
    authoring.revise(change, skill, tree, why)
    files = [FileMerge(path, _action(path, before, after)) for path in changed_paths(before, after)]
    change.report.skills.append(Outcome(skill.key, "improved", files=tuple(files)))
    warnings = hollowing_warnings(before, after)
    change.report.notices += [placed(notice, skill.key, skill.local or "") for notice in warnings]
    if change.report.dry_run:
        change.report.diff = patch(before, after)


def _action(path: str, before: Tree, after: Tree) -> str:
    if path not in before:
        return "added"
    return "updated" if path in after else "deleted"


def _take_reasons(change: Change, key: str, commit: Commit) -> None:
    """Add the reasons that a fork has at another commit to its own."""
    other = LibraryView(CommitSnapshot(change.place, change.draft.objects, commit.tree))
    own = read_reasons(change.library, key)
    if new := [reason for reason in read_reasons(other, key) if reason not in own]:
        write_reasons(change, key, own + new)


def _merge_other_fork(change: Change, skill: Verdict, revision: str) -> None:
    """Merge the edits that a fork has at another revision. A conflict leaves a merge waiting."""
    from skillman._merge.trees import merge_trees
    from skillman._upstream.merging import ForkMerger
    from skillman._upstream.waiting import Notes, Waiting, file_choices, read_waiting

    key, repository = skill.key, Repository(change.place)
    commit = repository.commit_at(revision)
    theirs = _fork_at(repository, commit, key)
    if commit is None or theirs is None:
        raise NotFoundError(f"'{revision}' is no commit with a fork of '{key}'.", "See `git log`.")
    _take_reasons(change, key, commit)
    merge = merge_trees(_common_state(repository, commit, key), skill.tree, theirs)
    if not merge.conflicts:
        _improve(change, key, lambda key, tree: merge.tree)
        return
    record = skill.provenance
    if record is None or skill.kind != "fork" or read_waiting(change.draft, key):
        paths = ", ".join(file.path for file in merge.conflicts)
        hint = f"See `git diff {revision} -- {skill.local}`, make those agree, and try again."
        raise SkillmanError(f"The two forks conflict in {paths}.", hint)
    base = change.library.read_base(key, record)
    notes = Notes(files=merge.files, choices=file_choices(merge))
    waiting = Waiting(fork=skill.tree, previous=record, upstream=base, next=record, notes=notes)
    ForkMerger(change, skill).wait(merge, waiting)


def _fork_at(repository: Repository, commit: Commit | None, key: str) -> Tree | None:
    """Return a fork's files in a commit, if that has the fork with its base and its record."""
    files = CommitSnapshot(repository.place, repository.objects, commit.tree if commit else None)
    if files.kind(layout.base_folder(key)) and files.kind(layout.provenance_file(key)):
        return files.read_folder(layout.local_folder(key))
    return None


def _common_state(repository: Repository, commit: Commit, key: str) -> Tree:
    """Return the state from which a commit's own edits to a fork are measured.

    That is the fork where the commit's branch left this one, if it had the same base then. Else it
    is the unedited copy.
    """
    head, base = repository.head(), layout.base_folder(key)
    if head and commit.id in head.parents[1:]:
        head = repository.commit_at(head.parents[0])
    fork_point = repository.merge_base(head, commit) if head else None
    # A commit that git merged long ago is its own fork point, whatever that merge dropped.
    if fork_point and fork_point.id != commit.id:
        has_same_base = repository.node_at(fork_point, base) == repository.node_at(commit, base)
        if has_same_base and (shared := _fork_at(repository, fork_point, key)):
            return shared
    files = CommitSnapshot(repository.place, repository.objects, commit.tree)
    record = parse_provenance(files.read_file(layout.provenance_file(key)) or b"", key)
    return apply_rewrites(files.read_folder(base) or {}, record.rewrites)
