"""`new` and `improve`: starting a skill, and adding to one through the gate."""

import os
import re
from collections.abc import Callable
from tempfile import TemporaryDirectory

from skillman._errors import SkillmanError
from skillman._operations import authoring
from skillman._operations.change import Change, Options
from skillman._operations.guarding import rewrites_for
from skillman._operations.report import Outcome, Report, placed
from skillman._operations.transacting import changing
from skillman._rules.hollowing import hollowing_warnings
from skillman._rules.names import key_of
from skillman._rules.notes import new_skill, visible, with_addition
from skillman._rules.patches import changed_paths, patch
from skillman._rules.rewrite import apply_rewrites
from skillman._rules.skill import SKILL_FILE, read_header, skill_file
from skillman._rules.spec import spec_warnings
from skillman._rules.tree import LINK, File, Tree, decode, encode
from skillman._rules.treemerge import FileMerge
from skillman._storage import layout
from skillman._storage.disk import Litter, scan
from skillman._storage.git_command import GitError, run_git
from skillman._storage.layout import Place
from skillman._storage.repository import create_repository
from skillman._storage.writer import write_tree

Edit = Callable[[str, Tree], Tree]
"""From a skill's key and files to its new files."""


def new(place: Place, options: Options, name: str, description: str | None) -> Report:
    """Write a hand-written skill that follows the specification."""
    key = key_of(name)
    description = visible(description or f"Say what {key} does, and when an agent should use it.")
    text = new_skill(key, description, visible(name), ["Write the first step here."])
    tree = {SKILL_FILE: File(encode(text))}
    if departures := spec_warnings(read_header(tree, key), text, key):
        raise SkillmanError(f"That is not a valid skill: {departures[0].message}.", "Change it.")
    with changing(place, options, f"new {key}", create=True) as change:
        folder = layout.local_folder(key)
        if change.survey().get(key) or change.draft.kind(folder):
            hint = f"Choose another name, or see `skillman show {key}`."
            raise SkillmanError(f"The library already has a skill named '{key}'.", hint)
        change.draft.write(folder, tree)
        change.did(key, "created", f"edit {folder}/{SKILL_FILE}")
    return change.report


def improve(place: Place, options: Options, name: str, edit: Edit) -> Report:
    """Edit a skill, forking it first if need be. If the gate refuses, nothing is written."""
    with changing(place, options, "improve {skills}") as change:
        try:
            _improve(change, name, edit)
        except authoring.GateError as error:
            change.refuse(error.message, error.hint)
    return change.report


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
        # Git would follow no link, but it is simplest that none is there.
        files = {path: file for path, file in tree.items() if file.mode != LINK}
        with TemporaryDirectory(prefix="skillman-") as scratch:
            folder, patch_file = os.path.join(scratch, "skill"), os.path.join(scratch, "patch")
            create_repository(scratch + "/git")
            write_tree(
                scratch, {"patch": File(diff), **{f"skill/{p}": f for p, f in files.items()}}
            )
            settings = ["-C", folder, "-c", "core.autocrlf=false", "-c", "core.attributesFile="]
            options = ["--recount", "--ignore-whitespace", "--whitespace=nowarn"]
            strip = f"-p{_leading_folders(decode(diff), key)}"
            try:
                run_git(scratch + "/git/.git", *settings, "apply", *options, strip, patch_file)
            except GitError as error:
                hint = f"Make it against the files in `skillman which {key}`."
                raise SkillmanError(f"The patch does not apply: {error.message}", hint) from None
            return {p: f for p, f in tree.items() if p not in files} | dict(
                scan(folder, Litter())[0]
            )

    return edit


def _improve(change: Change, name: str, edit: Edit) -> None:
    skill = change.survey().find(name)
    if skill.kind == "upstream" and skill.original:
        # The edit was made against what serves, which has not been rewritten yet.
        before = change.draft.read_folder(skill.original.folder) or {}
        after = edit(skill.key, before)
        tree = apply_rewrites(after, rewrites_for(change.library, skill.original, after))
    else:
        before = authoring.editable(change, name).tree
        tree = after = edit(skill.key, before)
    if before == after:
        change.did(skill.key, "unchanged", "it has that already")
        return
    skill = authoring.editable(change, name)
    authoring.revise(change, skill, tree)
    files = tuple(
        FileMerge(
            path, "added" if path not in before else "updated" if path in after else "deleted"
        )
        for path in changed_paths(before, after)
    )
    change.report.skills.append(Outcome(skill.key, "improved", "", files))
    warnings = hollowing_warnings(before, after)
    change.report.notices += [placed(notice, skill.key, skill.local or "") for notice in warnings]
    if change.report.dry_run:
        change.report.diff = patch(before, after)


def _leading_folders(diff: str, key: str) -> int:
    """How many parts of the patch's paths come before the skill's own."""
    paths = re.findall(r"^(?:\+\+\+|---) \"?(?!/dev/null)([^\t\n]+)", diff, re.MULTILINE)
    parts = paths[0].split("/")[:-1] if paths else ["a"]
    return parts.index(key) + 1 if key in parts else int(parts[:1] in (["a"], ["b"]))
