"""The edits that `improve` can make: an addition, a patch, or a teammate's fork."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from skillman._errors import NotFoundError, SkillmanError
from skillman._rules.merge.trees import merge_trees
from skillman._rules.skill.header import SKILL_FILE, skill_file
from skillman._rules.skill.notes import with_addition
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import LINK, File, Tree, decode, encode, executables, with_executables
from skillman._storage import layout
from skillman._storage.files.disk import mode_of
from skillman._storage.files.writer import write_tree
from skillman._storage.git.command import GitError, run_git
from skillman._storage.git.repository import Repository, create_repository
from skillman._storage.layout import Place
from skillman._storage.provenance import parse_provenance
from skillman._storage.system import IS_WINDOWS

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
            patched = (
                path for path in Path(folder).rglob("*") if not path.is_dir() or path.is_symlink()
            )
            result: Tree = {path.relative_to(folder).as_posix(): _read(path) for path in patched}
        if IS_WINDOWS:
            result = with_executables(result, executables(tree))
        return {**{p: f for p, f in tree.items() if p not in files}, **result}

    return edit


def from_commit(place: Place, revision: str) -> Edit:
    """Merge in the own edits of the fork that another commit has of the same skill."""

    def edit(key: str, tree: Tree) -> Tree:
        repository = Repository(place)
        commit, objects = repository.commit_at(revision), repository.objects
        paths = layout.local_folder(key), layout.base_folder(key), layout.provenance_file(key)
        fork, base, record = (repository.node_at(commit, path) for path in paths)
        if not (fork and base and record):
            raise NotFoundError(
                f"'{revision}' is no commit with a fork of '{key}'.", "See `git log`."
            )
        rewrites = parse_provenance(objects.read_file(record).data, key).rewrites
        unedited = apply_rewrites(objects.read_tree(base), rewrites)
        merge = merge_trees(unedited, tree, objects.read_tree(fork))
        if merge.conflicts:
            raise SkillmanError(
                f"The two forks conflict in {', '.join(file.path for file in merge.conflicts)}.",
                f"See `git diff {revision} -- {paths[0]}`, make those places agree, and try again.",
            )
        return merge.tree

    return edit


def _read(path: Path) -> File:
    if path.is_symlink():
        return File(os.fsencode(path.readlink()), LINK)
    return File(path.read_bytes(), mode_of(path.stat()))


def _leading_folders(diff: str, key: str) -> int:
    """How many parts of the patch's paths come before the skill's own."""
    paths = re.findall(r"^(?:\+\+\+|---) \"?(?!/dev/null)([^\t\n]+)", diff, re.MULTILINE)
    parts = paths[0].split("/")[:-1] if paths else ["a"]
    return parts.index(key) + 1 if key in parts else int(parts[:1] in (["a"], ["b"]))
